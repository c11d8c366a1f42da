"""Running a command: results to standard output, notices and one-line errors to standard error."""

from __future__ import annotations

import gc
import io
import os
import shlex
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

from functree.cli.parser import command_parser
from functree.errors import FunctreeError, FunctreeNotice, Message, Option

DIFFERENT, MISTAKE, UNDECIDED, INTERRUPTED, PIPE_CLOSED = 1, 2, 3, 130, 141

_OPPOSITES = {"header": "--no-header", "day_first": "--month-first"}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line, and return the exit status."""
    if argv is not None:
        return _guarded(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    with _quick_start():
        return _guarded(sys.argv[1:])


@contextmanager
def _quick_start() -> Iterator[None]:
    """Skip what would take much of a short run, and that nothing here needs."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's threads for linear algebra.
    # numba imports SciPy's linear algebra if it can. The libraries that `import` opens need it.
    hidden = sys.argv[1:2] != ["import"] and sys.modules.setdefault("scipy", None) is None  # type: ignore[arg-type]
    gc.set_threshold(200_000)  # Collections as the libraries load...
    try:
        yield
    finally:
        gc.freeze()  # ...and as they unload.
        if hidden:
            del sys.modules["scipy"]


def _guarded(argv: Sequence[str]) -> int:
    try:
        return _run(argv)
    except FunctreeError as error:
        _tell("error", error)
    except MemoryError:
        _tell("error", "there is not enough memory")
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        # What is still buffered could not be written at exit either.
        if sys.stdout is sys.__stdout__:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            return PIPE_CLOSED
        _tell("error", ": ".join(map(str, filter(None, [error.filename, error.strerror or error]))))
    return MISTAKE


def _run(argv: Sequence[str]) -> int:
    arguments = command_parser().parse_args(argv or ["--help"])
    told: set[str] = set()

    def tell_once(message: Warning | str, *_: object, **__: object) -> None:
        if str(message) not in told:
            told.add(str(message))
            _tell("note", message)

    with warnings.catch_warnings():
        warnings.simplefilter("always", FunctreeNotice)
        warnings.showwarning = tell_once
        report = import_module(f"functree.cli.{arguments.command}").run(arguments)
    if report is not None:
        print(report.json() if arguments.json else report.text)
    sys.stdout.flush()
    if report is None or report.ok:
        return 0
    return UNDECIDED if report.facts.get("status") == "undecided" else DIFFERENT


def _tell(kind: str, message: object) -> None:
    text = message.spelt(_as_flag) if isinstance(message, Message) else str(message)
    shown = "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
    print(f"functree: {kind}: {shown}", file=sys.stderr)


def _as_flag(option: Option) -> str:
    name, value = option
    if value is False and name in _OPPOSITES:
        return _OPPOSITES[name]
    flag = f"--{name.replace('_', '-')}"
    return flag if value is ... or value is True else f"{flag} {shlex.quote(str(value))}"
