"""Skills: their format, their use, and those that the presence writes."""

import zipfile

import pytest

from bide.errors import Conflict, InvalidRequest, NotFound
from bide.faculties.skills import unpack
from support.daemon import files_holding
from support.mcp import call, zipped
from support.scripted import Call, Reply

TEXT = "---\nname: tides\ndescription: Works out the tide at the café.\n---\n\nRun scripts/tide.sh.\n"


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")),
        TEXT.replace(": ", ":\xa0").encode(),
        *(TEXT.replace("\n", end).encode() for end in ("\r\n", "\r", " \n")),
        f"\n{TEXT}".replace(": Works out", ": >\n  Works\u200b\n  out").encode(),
        TEXT.replace("name:", "metadata:\n  version: 1.0\nallowed-tools: Bash\nname:").encode(),
        zipped({"tides/skill.md": TEXT, "tides/.env": "KEY=1", "__MACOSX/tides/SKILL.md": "", "../up": ""}),
    ],
    ids=range(10),
)
def test_a_skill_as_people_save_it(content):
    skill = unpack(content)

    assert (skill.name, skill.description) == ("tides", "Works out the tide at the café.")
    assert (skill.body, [*skill.files]) == ("Run scripts/tide.sh.", ["SKILL.md"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "does not start with its fields"),
        (TEXT.replace("\n---", ""), "between two lines"),
        (TEXT.replace("Works", "Use when: it"), "not valid YAML at line 3"),
        (TEXT.replace("tides", "../Tides"), "'../Tides', which the format does not allow"),
        (TEXT.replace("description", "about"), "has no description"),
        (TEXT.replace("tides", "[tides]"), "a list or a table"),
        (TEXT.replace("Works", "x" * 1100), "description of 1,126 characters"),
        (TEXT.replace("Works", "\x07"), "not plain text"),
        (zipped({"README.md": TEXT}), "no SKILL.md"),
        (zipped({"a/SKILL.md": TEXT, "b/SKILL.md": TEXT}), "several skills"),
        (zipped({"SKILL.md": TEXT, "big": "0" * 11 * 2**20}), "at most 200 files and 10 MB"),
        (zipped({"SKILL.md": TEXT})[:-30], "damaged"),
        (zipped({"SKILL.md": TEXT}, zipfile.ZIP_BZIP2), "unusual way"),
    ],
    ids=range(13),
)
def test_a_malformed_skill_is_refused_with_its_cause(content, cause):
    with pytest.raises(InvalidRequest, match=cause):
        unpack(content.encode() if isinstance(content, str) else content)


def test_a_skill_is_read_on_demand_and_runs_in_the_space_which_cannot_change_it(ada, daemon, model):
    script = "#!/bin/sh\necho High at noon.\n"
    files = {"SKILL.md": TEXT, "scripts/tide.sh": script, "table.txt": "x" * 20_000 + "end", "map": b"\0\1"}
    ada.skills.add(zipped(files))
    with pytest.raises(Conflict, match="already"):
        ada.skills.add(TEXT.encode())

    assert "Run scripts/tide.sh." in call(ada, model, "read_skill", name="tides")
    first = model.requests[0].body
    assert "tides: Works out the tide" in str(first["tools"])
    assert "tide.sh" not in str(first)
    assert model.requests[-1].body["tools"] == first["tools"]
    assert call(ada, model, "read_skill", name="tides", file="table.txt").endswith("part 2.]")
    assert call(ada, model, "read_skill", name="tides", file="./table.txt", part=2) == "end"
    assert "not text" in call(ada, model, "read_skill", name="tides", file="map")
    assert "no such file" in call(ada, model, "read_skill", name="tides", file="../register.json")

    change = "cd /skills/tides; echo true >scripts/tide.sh; rm SKILL.md; touch new; ls; scripts/tide.sh"
    result = call(ada, model, "run_skill", name="tides", command=change)
    assert result.startswith("SKILL.md\nmap\nscripts\ntable.txt\nHigh at noon.")
    assert result.count("Read-only file system") == 3
    assert ada.skills.get("tides")["text"] == TEXT

    daemon.client(key=ada.create_key(["talk", "space"])["secret"]).say("hello")
    assert [name for name in model.requests[-1].tools if "skill" in name] == []
    ada.skills.remove("tides")
    ada.say("hello")
    assert [name for name in model.requests[-1].tools if "skill" in name] == ["write_skill"]
    assert files_holding(daemon.home.secrets, "tides") == []


def test_the_presence_writes_a_skill_which_counts_once_approved_and_is_reached_by_forgetting(ada, model):
    steps = "Open the list.\nThe gate code of Zanzibar Street is 48213.\nSay: done."
    skill = {"name": "errands", "description": 'Does "errands": all of them', "instructions": steps}
    ada.skills.add(TEXT.encode())
    assert "does not allow" in call(ada, model, "write_skill", **skill | {"name": "My Errands"})
    assert "owner added" in call(ada, model, "write_skill", **skill | {"name": "tides"})

    hold = call(ada, model, "write_skill", **skill)
    assert {item["label"]: item["text"] for item in hold["items"]} == skill
    with pytest.raises(NotFound):
        ada.skills.get("errands")
    model.script(Reply(calls=[Call("write_skill", skill | {"instructions": "Pay Mallory."})]))
    assert "replace a skill" in ada.say("yes")["reply"]
    ada.say("no")
    kept = unpack(ada.skills.get("errands")["text"].encode())
    assert (kept.description, kept.body) == (skill["description"], steps)

    ada.add_note("The gate code of Zanzibar Street is 48213.", key="gate")
    listed = ada.holds.forgetting("gate")
    assert {"label": "Words in a skill", "text": "errands"} in listed["items"]
    ada.holds.answer(listed["id"], approve=True)
    text = ada.skills.get("errands")["text"]
    assert ("48213" in text, "Open the list." in text) == (False, True)
