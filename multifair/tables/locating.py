"""The files that a path stands for, and what their names say about them."""

import glob
import os
from pathlib import Path
from urllib.parse import unquote

from multifair.core.errors import InputError

_FORMATS = {
    **dict.fromkeys([".parquet", ".pq", ".parq"], "Parquet"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "JSON"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"], "workbook"),
    **dict.fromkeys([".zip", ".bz2", ".xz", ".zst", ".lz4", ".7z", ".tar"], "archive"),
}
_VERSIONED = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def format_of(path: Path) -> str:
    name = path.name.lower().removesuffix(".gz")
    return _FORMATS.get(Path(name).suffix, "CSV")


def stored_format(path: Path) -> str:
    """Parquet goes by many names, and warehouses give it no ending at all."""
    with path.open("rb") as file:
        return "Parquet" if file.read(4) == b"PAR1" and path.suffix != ".csv" else format_of(path)


def files_at(location: str) -> list[Path]:
    """The file, the files in a folder, or those that a pattern matches."""
    name = os.path.expanduser(location)
    names = [name] if os.path.exists(name) else sorted(glob.glob(name, recursive=True))
    found = [Path(each) for each in names]
    files = [file for each in found for file in (_inside(each) if each.is_dir() else [each])]
    if not files:
        raise InputError(f"There is no file {'in' if found else 'at'} {location or repr('')}.")
    for file in files:
        if os.fsencode(file).decode(errors="replace") != str(file):
            raise InputError(f"Cannot read {str(file)!a}: its name is not UTF-8. Rename it.")
    return list(dict.fromkeys(files))


def is_one_file(location: str) -> bool:
    """Whether it is a file or a pipe, and not a folder or a pattern."""
    name = os.path.expanduser(location)
    return name == "-" or (os.path.exists(name) and not os.path.isdir(name))


def _inside(folder: Path) -> list[Path]:
    """Spark and the like leave markers beside the data, and Excel leaves a lock."""
    paths = sorted(folder.rglob("*"))
    for path in paths:
        if path.name in _VERSIONED:
            raise InputError(
                f"{path.parent} is a {_VERSIONED[path.name]} table, whose files also hold the rows "
                "of earlier versions. Export it as plain Parquet."
            )
    return [
        path
        for path in paths
        if path.is_file()
        and not any(part.startswith((".", "_", "~$")) for part in path.relative_to(folder).parts)
    ]


def partitions(path: Path, location: str) -> dict[str, str | None]:
    """The values that folders such as ``group=north`` give to the rows of a file at ``location``.

    Examples
    --------
    >>> partitions(Path("logs/group=far%20north/1.csv"), "logs/*/*.csv")
    {'group': 'far north'}
    """
    if is_one_file(location):
        return {}
    given = os.path.expanduser(location)
    folders = (path.relative_to(given) if os.path.isdir(given) else path).parent.parts
    pairs = (folder.partition("=") for folder in folders)
    return {
        unquote(name): None if value == _NO_PARTITION else unquote(value)
        for name, sign, value in pairs
        if name and sign
    }
