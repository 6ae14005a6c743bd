"""The library's messages, in the command line's words."""

import re
import sys

_SETTINGS = "min_ratio|min_rate|only_classes|accuracy_budget|tolerance|confidence|shrink|loss|cv"
_WORDS = {
    r"use ScoreAdjuster \(or --scores\)": "use --scores",
    r"\bScoreAdjuster\b": "--scores",
    r"\bsensitive_features\b": "--group",
    r"\bsample_weight\b": "--weight",
    r"\by_true\b": "--true",
    r"\brandom_state\b": "--seed",
    r"\bshrink=True\b": "--shrink",
    r"\bconstraint=None\b": "--constraint none",
    r"\bsingle_threshold\b": "--single-threshold",
    r", or pass them as dates": ", or give --date-format",
    r"but row \d+ is": "but one row is",  # the library sees a batch, not the file
    rf"\b({_SETTINGS})=": r"--\1 ",
    r"(?<![-\w])(min_ratio|min_rate|only_classes|accuracy_budget)\b": r"--\1",
    r"(--(?:min|only|accuracy))_": r"\1-",
}
_QUOTED = re.compile(r"""((?<!\w)'[^']*'|"[^"]*")""")


def reworded(message: str) -> str:
    """Name options in place of Python's arguments, and leave quoted labels alone.

    Examples
    --------
    >>> reworded("Name 'min_rate' in only_classes, or try tolerance=0.05.")
    "Name 'min_rate' in --only-classes, or try --tolerance 0.05."
    """
    parts = _QUOTED.split(message)
    for pattern, words in _WORDS.items():
        parts[::2] = [re.sub(pattern, words, part) for part in parts[::2]]
    return "".join(parts)


def say(message: str) -> None:
    """One line on standard error. Any terminal codes in it are shown, not obeyed."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in reworded(message))
    print(f"multifair: {shown}", file=sys.stderr)
