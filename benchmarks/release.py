"""Release 0.1.0 as a yardstick: its source from the repository's history, on today's libraries.

`python -m benchmarks.release NAME [OPTIONS]` runs a benchmark on it: the release's own, if it had that one.
A function that is sent to its process, and that function's module, may import only what the release had.
"""

import multiprocessing
import os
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
CHECKOUT = Path(__file__).parents[1]


def fresh_process() -> ProcessPoolExecutor:
    """Of today's code."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


@contextmanager
def unpacked() -> Generator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "release.zip")
        command = ["git", "archive", "--output", archive, COMMIT, "src", "tests/support", "benchmarks"]
        if subprocess.run(command, cwd=CHECKOUT).returncode:
            sys.exit(f"This benchmark needs commit {COMMIT}. Run it in a clone with the full history.")
        shutil.unpack_archive(archive, folder)
        yield Path(folder)


@contextmanager
def process() -> Generator[ProcessPoolExecutor]:
    """One in which `bide` is the release."""
    with unpacked() as folder, fresh_process() as pool:
        source = folder / "src"
        # The process starts with its first task, and takes this one's path as it is then.
        with mock.patch.object(sys, "path", [str(source), *sys.path]):
            imported = pool.submit(_imported).result()
        if not imported.is_relative_to(source):
            raise AssertionError(f"The release's process imported {imported}.")
        yield pool


def _imported() -> Path:
    return Path(bide.__file__)


def main(name: str, *options: str) -> int:
    with unpacked() as folder:
        root = folder if (folder / "benchmarks" / f"{name}.py").exists() else CHECKOUT
        path = os.pathsep.join([str(folder / "src"), str(root / "tests")])
        models = {"HF_HOME": str(Path.home() / ".cache" / "huggingface")}
        environment = {**models, **os.environ, "PYTHONPATH": path}
        command = [sys.executable, "-m", f"benchmarks.{name}", *options]
        return subprocess.run(command, cwd=root, env=environment).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
