"""Running a command, and turning each way that it can end into a message and an exit status."""

import io
import os
import sys

import typer

from bide.cli.app import build
from bide.cli.terminal import complain
from bide.errors import BideError

_BROKEN_PIPE = 141


def execute() -> int:
    _prepare_streams()
    try:
        status = build().main(prog_name="bide", standalone_mode=False)
        sys.stdout.flush()
    except BideError as error:
        complain(error)
        status = 1
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "bide")
        cause = error.format_message().replace("Value error, ", "")
        complain(
            BideError(cause if cause.endswith((".", "?", ")")) else f"{cause}.", f"See `{path} --help`.")
        )
        status = error.exit_code
    except typer.Abort:
        status = 130
    except OSError as error:
        # Python would try the unwritten output again on its way out, and print that failure too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return _BROKEN_PIPE
        complain(BideError(f"{error.filename or 'Input or output failed'}: {error.strerror or error}."))
        status = 1
    return status or 0


def _prepare_streams() -> None:
    """Files and pipes get UTF-8 whatever the locale. A terminal gets what it can show."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))
        elif mode == "w" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
