"""What has to come before web3 or eth_account is imported."""

import importlib
import sys
from functools import cache

_RAISED = 100_000
_USUAL = 1000


@cache
def keep_recursion_limit() -> None:
    """Both import py_ecc, which raises the limit so far that deeply nested JSON would crash the process.

    It does so once, so it is imported here first, alone, which takes a few milliseconds.
    """
    before = sys.getrecursionlimit()
    importlib.import_module("py_ecc")
    sys.setrecursionlimit(_USUAL if before == _RAISED else before)
