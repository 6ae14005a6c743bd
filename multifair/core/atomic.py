"""Write a file so that it appears whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from multifair.core.errors import InputError


def expanded(path: str | PathLike[str]) -> Path:
    """With ``~`` as the home folder. Path.expanduser fails on a name such as ``~p.json``."""
    return Path(os.path.expanduser(path))


def require_writable(path: str | PathLike[str]) -> None:
    given = expanded(path)
    if given.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Name a file.")
    if not given.exists() and not given.resolve().parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {given.parent} does not exist.")


@contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[Path]:
    """A path to append to, which takes the place of ``path`` if the block ends without an error."""
    given = expanded(path)
    require_writable(path)
    # A pipe or a device must not be replaced, nor the log that standard output is sent to.
    is_stream = given.is_relative_to("/dev/fd") or str(given) in ("/dev/stdout", "/dev/stderr")
    if is_stream or (given.exists() and not given.is_file()):
        yield given
        return
    target = given.resolve()
    temporary = target.with_name(f".{secrets.token_hex(4)}.{target.name[-100:]}")
    try:
        temporary.touch()
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: str | PathLike[str], text: str) -> None:
    with replacing(path) as temporary, temporary.open("a", encoding="utf-8") as file:
        file.write(text)
