"""The examples in docs/http.md run."""

import json
import re
import subprocess

from support.manual import snippets


def test_the_examples_run(ada, daemon, model, monkeypatch, capsys):
    setting_up, request = snippets("docs/http.md", "sh")
    monkeypatch.setenv("BIDE_URL", daemon.url)
    monkeypatch.setenv("BIDE_TOKEN", ada.create_key(re.findall(r"--scope (\S+)", setting_up))["secret"])
    model.script("In Lisbon.", "Still in Lisbon.", "A quiet day.")

    answer = subprocess.run(["sh", "-c", request], capture_output=True, check=True).stdout
    names = {}
    exec("\n".join(snippets("docs/http.md")), names)
    names["client"].close()

    assert json.loads(answer)["reply"] == "In Lisbon."
    assert capsys.readouterr().out.startswith("Still in Lisbon.\nA quiet day.This key lacks the admin scope.")
    assert len(ada.memory()["pinned"]) == 1
