"""Builds the wheel, installs it outside the checkout with only what it declares, and uses it.

`make wheel` runs this. Given a requirement, such as git+file:///path/to/clone, it installs that instead.
"""

import json
import os
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path

from support.daemon import eventually
from support.scripted import ScriptedRoute

CHECKOUT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def install(folder, requirement):
    def uv(*arguments):
        subprocess.run([UV, "--quiet", *arguments], cwd=folder, check=True)

    if requirement is None:
        uv("build", "--wheel", "--out-dir", folder, CHECKOUT)
        (requirement,) = folder.glob("*.whl")
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", "venv", "--constraint", CHECKOUT / "requirements.lock", requirement)


def files_of(package):
    return {file.relative_to(package) for file in package.rglob("*.*") if "__pycache__" not in file.parts}


def use(folder, model):
    kept = {name: value for name, value in os.environ.items() if name.startswith(("PATH", "HF_HUB_", "SSL_"))}
    models = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")
    environment = {**kept, "HOME": str(folder), "BIDE_HOME": str(folder / "home"), "HF_HOME": models}

    def bide(*arguments):
        command = [folder / "venv" / "bin" / "bide", *arguments]
        return subprocess.check_output(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, text=True
        )

    try:
        bide("raise", "Ada", "--instruction", "Be honest.", "--route", "scripted", "--base-url", model.url)
        assert bide("say", "Remember: my boat is in berth 42.").strip() == "Noted."
        assert (
            "berth 42" in eventually(lambda: json.loads(bide("memory", "ls", "--json"))["pinned"])[0]["note"]
        )
        url = json.loads(bide("status", "--json"))["url"]
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
            assert b"<script" in page.read()
    finally:
        bide("stop")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, ScriptedRoute() as scripted:
        place = Path(name)
        install(place, sys.argv[1] if sys.argv[1:] else None)
        (installed,) = place.glob("venv/lib/*/site-packages/bide")
        assert not (missing := files_of(CHECKOUT / "src" / "bide") - files_of(installed)), missing
        use(place, scripted)
    print("The installed package talks, remembers and serves its page.")
