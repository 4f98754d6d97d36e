"""`bide memory`."""

import json
import zipfile

import pytest

from bide.cli.commands.transfer import packed
from bide.cli.files import save
from bide.cli.terminal import Meter
from bide.errors import StorageFailed
from support.daemon import eventually
from support.scripted import Reply

TWO_USERS = [
    {"id": "1", "memory": "Keeps bees on the roof", "user_id": "ana"},
    {"id": "2", "memory": "Plays the oboe", "user_id": "bo"},
]


def live(api):
    return sorted(note["note"] for tier in ("pinned", "steady", "fading") for note in api.memory()[tier])


def test_forgetting_shows_its_list_and_takes_the_owners_choice(bide, api):
    for text in ("Zebediah is my boyfriend.", "Zebediah drives a Volvo.", "Zebediah hates olives."):
        api.add_note(text)
    assert "--yes" in bide.refused("memory", "forget", "--about", "boyfriend")
    assert api.holds.list() == []
    with bide.on_terminal("memory", "forget", "--about", "boyfriend") as terminal:
        terminal.expect("hates olives")
        terminal.answer("[y/N]", "yes 3")
        terminal.expect("numbers from 1 to 2")
        terminal.answer("[y/N]", "yes 2")
        assert terminal.finish() == 0
    assert live(api) == ["Zebediah drives a Volvo."]

    id = api.holds.forgetting(about="Volvo")["id"]
    assert "drives a Volvo" in bide("confirm")
    assert "--yes" in bide.refused("confirm", id)
    assert "Erased 1 note" in bide("confirm", id, "--yes")


def test_a_note_is_added_changed_recalled_and_forgotten(bide, api):
    assert "No notes yet" in bide("memory")
    assert "(pinned)" in bide(
        "memory", "add", "My boat is in berth 42.", "--key", "boat:berth", "--tag", "sea"
    )
    bide("memory", "edit", "boat:berth", "My boat is in berth 17.")
    assert "berth 17" in bide("memory", "recall", "where", "is", "my", "boat")
    assert "berth 42" in bide("memory", "history", "boat:berth")
    assert bide.json("memory", "unpin", "boat:berth")["tier"] != "pinned"
    assert bide.json("memory", "pin", "boat:berth")["tier"] == "pinned"
    with bide.on_terminal("memory", "forget", "boat:berth") as terminal:
        terminal.expect("berth 17")
        terminal.answer("[y/N]", "")
        assert terminal.finish() == 1
    assert live(api) == ["My boat is in berth 17."]
    assert "Backups and exports are untouched" in bide("memory", "forget", "boat:berth", "--yes")
    assert live(api) == []
    assert "boat:berth" in bide.refused("memory", "pin", "boat:berth")


def test_the_listing_has_tiers_and_days_left_and_fits_a_narrow_terminal(bide, api):
    api.add_note(
        "The spare key to the boat shed hangs behind the third rafter from the door.", key="shed:key"
    )
    api.say("I live in Lisbon.")
    api.say("I am really tired today.")
    eventually(lambda: api.memory()["fading"])
    with bide.on_terminal("memory", "ls", columns=50) as terminal:
        lasting = ("Standing (1)", "Pinned (1)", "shed:key", "Steady (1)", "Lisbon")
        for text in (*lasting, "Fading (1)", "tired", "7 days left"):
            terminal.expect(text)
        assert terminal.finish() == 0
    assert max(map(len, terminal.text.splitlines())) <= 50


def test_a_terminal_gets_the_newest_of_a_long_tier_and_a_pipe_gets_all(bide, api):
    for number in range(45):
        api.add_note(f"Shelf {number} holds jars.", key=f"shelf:{number}")
    assert bide("memory", "ls").count("holds jars") == 45
    with bide.on_terminal("memory", "ls") as terminal:
        terminal.expect("Shelf 44")
        terminal.expect("and 5 more: bide memory ls --tier pinned")


def test_a_preview_gives_reasons_and_is_applied_undone_and_restored_from(bide, api):
    # Or the compactor would merge them first.
    api.set_preferences({"memory": {"policy": {"merge_duplicates": False}}})
    api.add_note("The van is blue.", from_owner=False, importance=0.9)
    api.add_note("the van is blue", from_owner=False, importance=0.9)
    api.add_note("The kettle is dented.", key="kettle", from_owner=False, importance=0.1)
    before = live(api)
    preview = bide("memory", "compact", "--preview", "--max-memories", "2", "--merge-duplicates")
    assert live(api) == before
    planned = api.compact(preview=True, policy={"max_memories": 2, "merge_duplicates": True})
    assert all(decision["reason"] in preview for decision in planned["merged"] + planned["discarded"])
    assert "-  The kettle is dented." in preview
    assert "~  the van is blue" in preview
    assert "bide memory undo" in bide(*preview.rpartition("bide ")[2].split())
    assert len(live(api)) == 1
    bide("memory", "undo")
    assert live(api) == before
    assert "bide memory undo" in bide("memory", "compact", "--max-memories", "2", "--merge-duplicates")
    assert "kettle" in bide("memory", "ls", "--tier", "faded")
    bide("memory", "restore", "kettle")
    assert "The kettle is dented." in live(api)
    assert "min_score_to_keep" in bide.refused("memory", "compact", "--min-score-to-keep", "7")


def test_a_folder_is_packed_with_its_names_and_without_its_links(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "private.md").write_text("- Not for import.")
    folder = tmp_path / "notes"
    (folder / "días").mkdir(parents=True)
    (folder / "días" / "2025-03-01.md").write_text("- Met Oda.")
    (folder / "caf\udce9.md").write_text("- Coffee.")
    (folder / "photo.png").write_bytes(b"png")
    (folder / "link.md").symlink_to(tmp_path / "outside" / "private.md")
    (folder / "linked").symlink_to(tmp_path / "outside")
    with packed(folder, Meter()) as (name, file):
        assert name == "notes.zip"
        assert sorted(zipfile.ZipFile(file).namelist()) == ["notes/caf%e9.md", "notes/días/2025-03-01.md"]


def test_a_folder_is_previewed_imported_and_undone(bide, api, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "2025-03-01.md").write_text("- Oda is the choir's treasurer.\n")
    assert "without --preview" in bide("memory", "import", tmp_path / "notes", "--preview")
    assert live(api) == []
    report = bide("memory", "import", tmp_path / "notes")
    assert api.memory()["steady"][0]["created_at"].startswith("2025-03-01")
    [past] = bide.json("memory", "imports")
    assert "notes.zip" in bide("memory", "imports")
    heading, note = bide("memory", "imports", past["id"]).splitlines()
    assert (heading, "treasurer" in note) == ("notes.zip/notes/2025-03-01.md (1)", True)
    assert "no import" in bide.refused("memory", "imports", "import-0")
    bide(*report.rpartition("bide ")[2].split(), "--yes")
    assert live(api) == []


def test_a_dump_of_several_users_needs_a_choice(bide, api, tmp_path):
    dump = tmp_path / "mem0.json"
    dump.write_text(json.dumps({"results": TWO_USERS}))
    assert "--user" in bide.refused("memory", "import", dump)
    with bide.on_terminal("memory", "import", dump) as terminal:
        terminal.answer("Whose memories?", "bo")
        assert terminal.finish() == 0
    assert live(api) == ["Plays the oboe"]
    assert bide.json("memory", "import", dump, "--user", "ana")["notes"] == 1


def test_a_hosted_compactor_spends_tokens_only_when_allowed(bide, api, model, tmp_path):
    api.set_route("scripted", purpose="compactor", base_url=model.url)
    model.default = "{}"
    for number, town in enumerate(("Lisbon", "Porto")):
        (tmp_path / f"{number}.json").write_text(
            json.dumps([{"role": "user", "content": f"I live in {town}."}])
        )
    assert "--use-model" in bide.run("memory", "import", tmp_path / "0.json").err
    assert live(api)
    assert model.requests == []
    with bide.on_terminal("memory", "import", tmp_path / "1.json") as terminal:
        terminal.expect("tokens to read")
        assert model.requests == []
        terminal.answer("[y/N]", "y")
        model.wait_for_requests(1)
    assert "Porto" in model.requests[0].text


def test_ctrl_c_stops_an_import_and_a_second_run_finishes_it(bide, api, shared, model, tmp_path):
    api.set_route("scripted", purpose="compactor", base_url=model.url)
    model.default = Reply('{"notes": []}', delay=0.2)
    chat = tmp_path / "chat.json"
    chat.write_text(json.dumps([{"role": "user", "content": f"Shelf {n} holds my jars."} for n in range(60)]))
    with bide.on_terminal("memory", "import", chat, "--use-model") as terminal:
        model.wait_for_requests(2)
        terminal.type("\x03")
        terminal.expect("Run it again to finish")
    eventually(lambda: not any(shared.home.uploads.iterdir()))
    report = bide.json("memory", "import", chat, "--no-use-model")
    assert report["turns"] + report["already"] == 60
    assert min(report["turns"], report["already"]) > 0


def test_an_export_is_private_whole_and_importable(bide, api, tmp_path):
    api.add_note("Größe 42 fits.")
    (tmp_path / "out").mkdir()
    file = tmp_path / "out" / "memory.json"
    file.write_text("earlier")
    bide.refused("memory", "export", file, "--format", "punchcards", "--yes")
    assert "--yes" in bide.refused("memory", "export", file, input="y\n")
    assert file.read_text() == "earlier"
    bide("memory", "export", file, "--yes")
    assert file.stat().st_mode & 0o777 == 0o600
    assert list(file.parent.iterdir()) == [file]
    assert "Größe 42 fits." in bide("memory", "export", "--format", "markdown")
    assert bide.json("memory", "export", tmp_path / "memory.md")["format"] == "markdown"
    assert "cannot be written" in bide.refused("memory", "export", tmp_path / "nowhere" / "memory.json")
    assert "would be replaced" in bide.refused("memory", "export", bide.home / "bide.db")
    api.wipe_memory()
    bide("memory", "import", file)
    assert "--yes" in bide.refused("memory", "undo")
    assert live(api) == ["Größe 42 fits."]
    bide("memory", "undo", "--yes")
    assert live(api) == []


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    def blocks():
        (tmp_path / "out").write_text("another program's")
        yield b"ours"

    with pytest.raises(StorageFailed, match="exists"):
        save(tmp_path / "out", blocks(), replace=False)
    assert (tmp_path / "out").read_text() == "another program's"


def test_an_exports_standing_instructions_come_back_only_when_asked(bide, api, shared, model, name, tmp_path):
    api.add_standing("Answer in Welsh.")
    bide("memory", "export", tmp_path / "memory.json")
    for heir, flags in ((f"{name}a", []), (f"{name}b", ["--standing"])):
        client = shared.raise_presence(model, heir)
        bide("memory", "import", tmp_path / "memory.json", "--presence", heir, *flags)
        assert ("Answer in Welsh." in [note["note"] for note in client.standing()]) == bool(flags)
