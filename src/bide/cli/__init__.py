"""The `bide` command.

A run loads its command's module, and `--help` loads them all. So whatever is slow to import (Rich's console,
prompt_toolkit, the server) is imported by the function that uses it.
"""

import gc
import sys
from typing import NoReturn


def main() -> NoReturn:
    try:
        # What imports make lives to the end, so looking through it for garbage is time lost.
        gc.disable()
        from bide.cli.app import execute

        gc.freeze()
        gc.enable()
        sys.exit(execute())
    except KeyboardInterrupt:
        sys.exit(130)
