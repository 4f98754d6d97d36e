"""`make run` picks a Python that has wheels. Each one here is the real Python, reporting another machine."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "find-python.sh"
POSING = """#!{python} -IS
import platform, sys
sys.version_info = {version}
platform.system, platform.machine = lambda: {system!r}, lambda: {machine!r}
platform.mac_ver, platform.libc_ver = lambda: ({macos!r},), lambda: {libc}
exec(sys.argv[2])
"""
LINUX = {"version": (3, 12), "system": "Linux", "machine": "x86_64", "macos": "", "libc": ("glibc", "2.28")}
MAC = {"system": "Darwin", "machine": "arm64", "macos": "14.0", "libc": ("", "")}


def find(folder, pythons):
    for name, differences in pythons.items():
        (folder / name).write_text(
            POSING.format(python=os.path.realpath(sys.executable), **LINUX | differences)
        )
        (folder / name).chmod(0o755)
    (folder / "cat").symlink_to("/bin/cat")
    return subprocess.run(
        ["/bin/sh", SCRIPT, "python3"], env={"PATH": folder}, capture_output=True, text=True
    )


@pytest.mark.parametrize(
    ("pythons", "chosen"),
    [
        ({"python3": {}, "python3.14": {"version": (3, 14)}}, "python3"),
        ({"python3": {"version": (3, 15)}, "python3.12": {}}, "python3.12"),
        (
            {"python3": MAC | {"version": (3, 9)}, "python3.13": MAC | {"machine": "x86_64"}, "python": MAC},
            "python",
        ),
    ],
)
def test_the_first_python_with_wheels_is_picked(tmp_path, pythons, chosen):
    assert find(tmp_path, pythons).stdout == f"{chosen}\n"


@pytest.mark.parametrize(
    ("python", "cause"),
    [
        ({"version": (3, 15)}, "it is Python 3.15"),
        (MAC | {"macos": "13.6.1"}, "this is macOS 13.6.1"),
        (MAC | {"machine": "x86_64"}, "Intel Macs"),
        ({"libc": ("musl", "1.2")}, "no glibc 2.28"),
        ({"libc": ("glibc", "2.17")}, "no glibc 2.28"),
        ({"machine": "armv7l"}, "Linux on armv7l"),
    ],
)
def test_the_error_names_the_cause_and_the_supported_platforms(tmp_path, python, cause):
    done = find(tmp_path, {"python3": python})

    assert (done.returncode, done.stdout) == (1, "")
    assert all(words in done.stderr for words in (cause, "3.11 to 3.14", "macOS 14", "PYTHON="))
