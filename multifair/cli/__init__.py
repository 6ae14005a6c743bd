"""The ``multifair`` command. Only the chosen command is imported, so that help is instant."""

import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from multifair.cli.messages import say
from multifair.cli.parser import build_parser

CHECK_FAILED = 1
BAD_INPUT = 2
CRASHED = 3
_SIGNALLED = 128


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status.

    Examples
    --------
    >>> main(["--version"])  # doctest: +ELLIPSIS
    multifair ...
    0
    """
    try:
        options = build_parser().parse_args(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    from multifair.core.errors import InputError, SolverError

    try:
        with warnings.catch_warnings(), _interruptible():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            command = import_module(f"multifair.cli.commands.{options.command}")
            status = command.run(options)
            sys.stdout.flush()
            return status
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _SIGNALLED + 13
    except KeyboardInterrupt:
        say("interrupted")
        return _SIGNALLED + signal.SIGINT
    except (InputError, SolverError) as error:
        say(f"error: {error}")
    except OSError as error:
        say(f"error: {error.strerror or error}" + (f": {error.filename}" if error.filename else ""))
    except MemoryError:
        say("error: There is not enough memory for this job. Give it a sample of the rows.")
    except Exception:  # Python's own status, 1, would be taken for a failed check
        traceback.print_exc()
        return CRASHED
    return BAD_INPUT


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ctrl-C and a scheduler's SIGTERM both unwind, and so leave no partial or temporary file."""
    received = []

    def interrupt(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    before = {
        number: signal.signal(number, interrupt)
        for number in (signal.SIGINT, signal.SIGTERM)
        if is_main and signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    except Exception as error:
        if received:  # DuckDB turns the interrupt into an error of its own
            raise KeyboardInterrupt from error
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
