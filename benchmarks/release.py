"""Release 0.1.0 as a yardstick: its source from the repository's history, on today's libraries.

A function that is sent to its process, and that function's module, may import only what the release had.
"""

import multiprocessing
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import bide

COMMIT = "ec9a180"


def fresh_process() -> ProcessPoolExecutor:
    """Of today's code."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


@contextmanager
def process() -> Generator[ProcessPoolExecutor]:
    """One in which `bide` is the release."""
    with tempfile.TemporaryDirectory() as folder, fresh_process() as pool:
        archive, source = Path(folder, "release.zip"), Path(folder, "src")
        command = ["git", "archive", "--output", archive, COMMIT, "src"]
        if subprocess.run(command, cwd=Path(__file__).parents[1]).returncode:
            sys.exit(f"This benchmark needs commit {COMMIT}. Run it in a clone with the full history.")
        shutil.unpack_archive(archive, folder)
        # The process starts with its first task, and takes this one's path as it is then.
        with mock.patch.object(sys, "path", [str(source), *sys.path]):
            imported = pool.submit(_imported).result()
        if not imported.is_relative_to(source):
            raise AssertionError(f"The release's process imported {imported}.")
        yield pool


def _imported() -> Path:
    return Path(bide.__file__)
