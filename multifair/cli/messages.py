"""The library's messages, in the command line's words."""

import re
import sys

from multifair.core.text import printable

_PHRASES = {
    r"use ScoreAdjuster \(or --scores\)": "use --scores",
    r"\bshrink=True\b": "--shrink",
    r"\bconstraint=None\b": "--constraint none",
    r"(?<= )(tolerance|confidence|loss|cv)=": r"--\1 ",
    r"(?<=error: )(id|date)s(?= has )": r"--\1",
    r", or pass them as dates": ", or give --date-format",
    r", or pass an array in the order of the classes": "",
    r"If these are logits, apply": "Check that the prefix fits no other column. Percentages need "
    "their % sign, and logits",
    r"but row \d+ is": "but one row is",  # the library sees a batch, not the file
}
_OPTIONS = {
    "ScoreAdjuster": "--scores",
    "sensitive_features": "--group",
    "sample_weight": "--weight",
    "y_true": "--true",
    "random_state": "--seed",
    "min_ratio": "--min-ratio",
    "min_rate": "--min-rate",
    "only_classes": "--only-classes",
    "single_threshold": "--single-threshold",
    "score_for": "--score-for",
    "accuracy_budget": "--accuracy-budget",
}
_ARGUMENT = re.compile(rf"(?<![\w/.-])({'|'.join(_OPTIONS)})(?![\w/]|\.\w)(=?)")  # not in a path
_QUOTED = re.compile(r"""((?<!\w)'[^']*'|"[^"]*")""")


def reworded(message: str) -> str:
    """Name options in place of Python's arguments, and leave quoted labels alone.

    Examples
    --------
    >>> reworded("Name 'min_rate' in only_classes, or try tolerance=0.05.")
    "Name 'min_rate' in --only-classes, or try --tolerance 0.05."
    """
    parts = _QUOTED.split(message)
    parts[::2] = map(_with_options, parts[::2])
    return "".join(parts)


def _with_options(text: str) -> str:
    for pattern, words in _PHRASES.items():
        text = re.sub(pattern, words, text)
    return _ARGUMENT.sub(lambda found: _OPTIONS[found[1]] + " " * len(found[2]), text)


def say(message: str) -> None:
    """One line on standard error. Any terminal codes in it are shown, not obeyed."""
    print(f"multifair: {printable(reworded(message))}", file=sys.stderr)
