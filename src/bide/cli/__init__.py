"""The `bide` command.

A run loads its command's module, and `--help` loads them all. So whatever is slow to import (Rich's console,
prompt_toolkit, the server) is imported by the function that uses it.
"""

import gc
import sys
from typing import NoReturn


def main() -> NoReturn:
    # Most of what a command makes lives to its end, so looking through it for garbage is time lost.
    gc.set_threshold(200_000)
    try:
        from bide.cli.app import execute

        sys.exit(execute())
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()
