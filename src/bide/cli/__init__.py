"""The `bide` command.

Every run loads every module in `commands`, so whatever is slow to import (Rich's console, prompt_toolkit,
the server) is imported by the command that uses it.
"""

import io
import os
import sys
from typing import NoReturn

import typer

from bide.cli.app import build
from bide.cli.terminal import complain
from bide.errors import BideError

_BROKEN_PIPE = 141


def main() -> NoReturn:
    _prepare_streams()
    try:
        status = build().main(prog_name="bide", standalone_mode=False)
        sys.stdout.flush()
    except BideError as error:
        complain(error)
        status = 1
    except typer.TyperException as error:
        path = getattr(getattr(error, "ctx", None), "command_path", "bide")
        complain(BideError(error.format_message(), f"See `{path} --help`."))
        status = error.exit_code
    except (typer.Abort, KeyboardInterrupt):
        status = 130
    except OSError as error:
        # Python would try the unwritten output again on its way out, and print that failure too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            sys.exit(_BROKEN_PIPE)
        complain(BideError(f"{error.filename or 'Input or output failed'}: {error.strerror or error}."))
        status = 1
    sys.exit(status or 0)


def _prepare_streams() -> None:
    """Files and pipes get UTF-8 whatever the locale. A terminal gets what it can show."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        stream = getattr(sys, name)
        if stream is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, os.O_RDWR), mode))
        elif mode == "w" and isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="replace")
