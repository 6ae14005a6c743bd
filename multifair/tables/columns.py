"""Which columns of a table play which part, and how their names are matched."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from multifair.core.errors import InputError
from multifair.core.labels import listed


@dataclass(frozen=True)
class Wanted:
    """The columns to read, as the user or a policy names them.

    Attributes
    ----------
    scores : str or tuple of str
        A column of binary scores or the prefix of one column for each class; or whole names.
    key : str
        An id, or whatever else ties rows to a person.
    if_present : tuple of str
        Those of ``true`` and ``weight`` that a table may lack altogether.
    partly_labelled : bool
        Whether a true label may be empty.
    """

    true: str | None = None
    pred: str | None = None
    scores: str | tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    weight: str | None = None
    key: str | None = None
    date: str | None = None
    if_present: tuple[str, ...] = ()
    partly_labelled: bool = False

    def named_in(self, header: Sequence[str]) -> int:
        """How many of these columns a line names, which tells a header from a title."""
        found = {plain(name) for name in header}
        names = [self.true, self.pred, *self.groups, self.weight, self.key, self.date]
        if isinstance(self.scores, str):
            return len(with_prefix(header, self.scores)[:1]) + _count(names, found)
        return _count([*names, *self.scores], found)


def _count(names: Sequence[str | None], found: set[str]) -> int:
    return sum(plain(name) in found for name in names if name is not None)


def plain(name: str) -> str:
    """A name without its case and padding, and with spaces and hyphens as underscores."""
    return re.sub(r"[\s-]", "_", unicodedata.normalize("NFKC", unpadded(name)).casefold())


def unpadded(name: str) -> str:
    return name.strip().strip('"\ufeff')


def matches(header: Sequence[str], name: str) -> list[int]:
    """The columns that ``name`` could mean. An exact match beats a loose one."""
    exact = [at for at, found in enumerate(header) if unpadded(found) == unpadded(name)]
    return exact or [at for at, found in enumerate(header) if plain(found) == plain(name)]


def with_prefix(header: Sequence[str], prefix: str) -> list[int]:
    return [at for at, found in enumerate(header) if plain(found).startswith(plain(prefix))]


def position(header: Sequence[str], name: str, option: str, file: str) -> int:
    found = matches(header, name)
    if len(found) > 1:
        places = " and ".join(str(at + 1) for at in found)
        raise InputError(f"{file} has {len(found)} columns called {name!r} ({places}). Rename one.")
    if not found:
        raise no_such_column(header, repr(name), option, file)
    return found[0]


def no_such_column(header: Sequence[str], name: str, option: str, file: str) -> InputError:
    shown = listed([unpadded(found)[:60] for found in header], 40)
    hint = " If these are not its columns, give --sep or --skip." if len(header) < 2 else ""
    if "." in name and matches(header, name.strip("'").partition(".")[0]):
        hint = " A field inside a column cannot be named: save it as a column of its own."
    if "," in name and option in ("--group", "--scores"):
        option += ", once for each column"
    return InputError(
        f"{file} has no column {name}. Its columns are {shown}. Choose with {option}.{hint}"
    )
