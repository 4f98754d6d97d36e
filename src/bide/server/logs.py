"""The daemon's log. It says where a fault happened, and never what was being worked on."""

import logging
import sys
import threading
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path

from bide.errors import BudgetSpent, DownloadFailed, RouteFailed, StorageFailed, Unavailable

MOST_BYTES = 2_000_000
OLD_FILES = 2
# Any other exception may quote a message, a note or a key.
_ABOUT_MACHINERY = (BudgetSpent, DownloadFailed, RouteFailed, StorageFailed, Unavailable)

log = logging.getLogger(__name__)


def log_to(file: Path) -> None:
    """Also takes what libraries, warnings and dying threads would print to standard error."""
    try:
        rotating = RotatingFileHandler(file, maxBytes=MOST_BYTES, backupCount=OLD_FILES, encoding="utf-8")
    except OSError as error:
        raise StorageFailed(
            f"{file} cannot be written: {error.strerror}.", "Free some space, or check its permissions."
        ) from error
    handlers: list[logging.Handler] = [rotating, logging.StreamHandler()]
    if not sys.stderr.isatty():
        handlers.pop()
    for handler in handlers:
        handler.setFormatter(Discreet())
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    # On a full disk, logging would print each record as it was given.
    logging.raiseExceptions = False
    logging.captureWarnings(True)
    # Finding no handler, DBOS adds its own for standard error.
    logging.getLogger("dbos").handlers = [logging.NullHandler()]
    logging.getLogger("dbos").propagate = True
    threading.excepthook = lambda death: log.error("A thread died.", exc_info=death.exc_value)


class Discreet(logging.Formatter):
    """Of an exception it keeps the type and the stack, and of a library's message the first line."""

    def format(self, record: logging.LogRecord) -> str:
        text = _named(record.msg) if isinstance(record.msg, BaseException) else str(record.msg)
        arguments = record.args
        if isinstance(arguments, tuple):
            arguments = tuple(_named(a) if isinstance(a, BaseException) else a for a in arguments)
        text = (text % arguments if arguments else text).strip().partition("\n")[0]
        lines = [f"{self.formatTime(record)} {record.levelname} {record.name}: {text}\n"]
        if record.exc_info and record.exc_info[1]:
            lines += _stacks(record.exc_info[1], set())
        return "".join(lines).rstrip()


def _named(error: BaseException) -> str:
    name = type(error).__name__
    return f"{name}: {error}" if isinstance(error, _ABOUT_MACHINERY) else name


def _stacks(error: BaseException, seen: set[int]) -> list[str]:
    """Its own, and then those of what led to it."""
    seen.add(id(error))
    lines = [*traceback.format_tb(error.__traceback__), f"{_named(error)}\n"]
    members: tuple[BaseException, ...] = getattr(error, "exceptions", ())
    for earlier in (error.__cause__ or error.__context__, *members):
        if isinstance(earlier, BaseException) and id(earlier) not in seen:
            lines += ["It came of:\n", *_stacks(earlier, seen)]
    return lines
