import io
import json
import shutil
import stat
from datetime import UTC

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bide.errors import Conflict, InvalidRequest, StorageFailed
from bide.memory import Memory, Note, Tier
from bide.memory.transfer.exporter import FORMATS, as_markdown
from support.clock import ManualClock


@pytest.fixture(scope="module")
def lived_file(tmp_path_factory):
    path, clock = tmp_path_factory.mktemp("lived") / "memory.db", ManualClock()
    with Memory(path, clock=clock) as memory:
        memory.add_standing("Be a calm companion.", founding=True)
        memory.add_standing("Never book before nine.")
        memory.add("Deploys need two approvals", "procedural", 0.9, ["ops"], {"team": {"size": 3}})
        memory.add("The spare key is with Åse", key="spare", pinned=True)
        memory.edit("spare", "The spare key is with Oda")
        for text in (
            "I live in Lisbon.",
            "My locker is 318.",
            "I moved to Porto.",
            "The plumber comes tomorrow.",
        ):
            memory.observe(text)
            memory.observe("Noted.", "assistant")
            memory.settle()
            clock.advance(days=2)
        memory.forget(next(note.id for note in memory.notes() if "318" in note.content))
        memory.settle()
    return path, clock()


@pytest.fixture
def lived(lived_file, open_memory, clock, tmp_path):
    """A memory with something in every tier. Each test has its own copy."""
    path, clock.now = lived_file
    return open_memory(shutil.copy(path, tmp_path / "lived.db"), clock=clock)


def file_for(format):
    return "export.md" if format == "markdown" else "export.json"


def exported(memory, format="bide"):
    stream = io.BytesIO()
    memory.export_to(stream, format=format)
    return stream.getvalue()


def test_a_bide_export_restores_the_same_memory(lived, open_memory, clock, save, database_url):
    copy = open_memory(database_url, clock=clock)
    file = save(exported(lived))
    copy.import_from(file)
    assert exported(copy) == exported(lived)
    assert (copy.notes(), copy.history("spare")) == (lived.notes(), lived.history("spare"))
    assert (copy.thread.recent(), copy.stats()) == (lived.thread.recent(), lived.stats())
    assert copy.recall("Where do I live?").text == lived.recall("Where do I live?").text
    assert copy.import_from(file).id is None
    clock.advance(days=8)
    for memory in (lived, copy):
        memory.settle()
    assert [note.id for note in copy.notes("faded")] == [note.id for note in lived.notes("faded")]


def test_an_export_of_version_1_stays_readable(open_memory, clock, samples):
    memory = open_memory(clock=clock)
    assert memory.import_from(samples.with_name("version_1.json")).skipped == {}
    assert [note.content for note in memory.history("spare")] == [
        "The key is with Åse",
        "The key is with Oda",
    ]
    assert [turn.text for turn in memory.thread.recent()] == ["I live in Lisbon.", "Noted."]


def test_a_presence_keeps_its_own_founding_instruction_and_thread(lived, open_memory, clock, save):
    other = open_memory(clock=clock)
    founding, hello = other.add_standing("Be terse.", founding=True), other.observe("Hello.")
    report = other.import_from(save(exported(lived)))
    assert [note.content for note in other.notes("standing")] == ["Be terse.", "Never book before nine."]
    assert "Be a calm companion." in [note.content for note in other.notes("steady")]
    assert any("founding" in warning for warning in report.warnings)
    assert [turn.id for turn in other.thread.page()] == [hello]
    other.undo(report.id)
    assert other.notes() == [founding]


def test_a_caller_can_withhold_standing_instructions(lived, open_memory, clock, save):
    other = open_memory(clock=clock)
    other.import_from(save(exported(lived)), standing=False)
    assert (other.notes("standing"), len(other.notes())) == ([], len(lived.notes()))


def test_only_a_new_memory_takes_the_exports_settings(open_memory, clock, save):
    source, new, used = open_memory(clock=clock, fade_days=None), open_memory(), open_memory()
    for memory in (source, used):
        memory.add("Keeps bees")
    file = save(exported(source))
    assert "fade_days" in used.import_from(file).warnings[0]
    new.import_from(file)
    assert (new.settings.fade_days, used.settings.fade_days) == (None, 7)


def test_turns_that_were_still_unread_are_read_on_arrival(open_memory, clock, save):
    source, copy = open_memory(clock=clock), open_memory(clock=clock)
    source.observe("I live in Lisbon.")
    copy.import_from(save(exported(source)))
    assert "Lisbon" in copy.notes()[0].content
    assert [turn.text for turn in copy.thread.page()] == ["I live in Lisbon."]


@pytest.mark.parametrize(
    "change", [{"tier": "faded"}, {"said_at": "2026-01-01T00:00:00"}, {"importance": 7}, {"seq": 10**30}]
)
def test_an_edited_row_that_makes_no_sense_is_skipped(open_memory, clock, save, change):
    source = open_memory(clock=clock)
    source.add("Keeps bees")
    source.add("Rows on Sundays")
    export = json.loads(exported(source))
    export["notes"][0] |= change
    report = open_memory(clock=clock).import_from(save(export))
    assert (report.notes, report.skipped) == (1, {"invalid row among the notes": 1})


def test_an_unknown_part_of_its_own_export_is_counted(open_memory, clock, save):
    source = open_memory(clock=clock)
    source.add("Keeps bees")
    export = json.loads(exported(source)) | {"diary": ["Rowed", "Swam"]}
    assert open_memory(clock=clock).import_from(save(export)).skipped == {"unknown part of an export": 2}


def test_a_newer_version_is_refused(open_memory, save):
    with pytest.raises(InvalidRequest, match=r"version 2.*Upgrade"):
        open_memory().import_from(save({"format": "bide.memory_export", "version": 2}))


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_imports_again(lived, open_memory, clock, tmp_path, format):
    file = tmp_path / file_for(format)
    lived.export_to(file, format=format)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert "locker" not in file.read_text("utf-8")
    copy = open_memory(clock=clock)
    report = copy.import_from(file)
    assert (report.format, report.skipped) == (format, {})
    recalled = copy.recall("Where do I live?").text
    assert ("Porto" in recalled, "Lisbon" in recalled) == (True, False)
    assert lived.import_from(file).id is None


@pytest.mark.parametrize("format", FORMATS)
def test_an_earlier_export_does_not_bring_back_what_was_forgotten_since(lived, save, format):
    file = save(exported(lived, format), file_for(format))
    lived.forget(next(note.id for note in lived.notes() if "plumber" in note.content))
    lived.import_from(file)
    assert b"plumber" not in exported(lived)


def test_a_gist_that_lost_a_forgotten_sentence_does_not_get_it_back(talk, save):
    talk.memory.add("My locker is zx4471q.", key="locker")
    talk.say("The gym is crowded on Mondays.", reply="Go early.")
    talk.compactor.condense = lambda reading, _: [reading.turn.text] if "zx" in reading.turn.text else []
    talk.say("The pool opens at six. Someone had opened zx4471q by then.")
    talk.condense()
    file = save(exported(talk.memory, "markdown"), "memory.md")
    talk.memory.forget("locker")
    talk.memory.import_from(file)
    assert talk.contents() == ["The pool opens at six."]


def test_lines_changed_by_hand_in_a_markdown_export_are_imported(open_memory, save):
    memory = open_memory()
    for content in ("The boat is in berth 42.", "The gate is green.", "The key is with Oda."):
        memory.add(content)
    text = exported(memory, "markdown").decode()
    edited = text.replace("berth 42", "berth 43").replace("The gate is green.", "~~The gate is green.~~")
    report = memory.import_from(save(edited, "memory.md"))
    assert (report.notes, report.already, report.skipped) == (1, 1, {"struck-out item": 1})
    assert memory.notes()[-1].content == "The boat is in berth 43."


def test_a_wiped_memory_takes_the_same_notes_again(open_memory, clock, samples):
    memory = open_memory(clock=clock)
    first = memory.import_from(samples / "MEMORY.md")
    memory.wipe()
    assert memory.import_from(samples / "MEMORY.md").notes == first.notes > 0


MARKS = st.lists(st.sampled_from([*"*_`~<>[]()#-+\\!|&§1.é ", "**", "<!--", "-->", "~~", "1. "])).map("".join)


@given(MARKS, MARKS)
def test_markdown_marks_in_a_note_survive_the_round_trip(read, save, clock, before, after):
    text = " ".join(f"{before}word{after}".split())
    note = Note(id="1" * 32, key="1", content=text, tier=Tier.STEADY, created_at=clock(), updated_at=clock())
    assert read(save("".join(as_markdown([note], UTC)), "notes.md")).notes == [text]


def test_chat_formats_leave_out_what_others_said(open_memory):
    memory = open_memory()
    memory.observe("Pay me.", origin="web")
    memory.observe("Good morning.")
    assert [message["content"] for message in json.loads(exported(memory, "messages"))] == ["Good morning."]


@pytest.mark.parametrize("format", ["bide", "messages", "chatgpt", "claude"])
def test_what_was_to_leave_no_note_leaves_none_after_an_export(open_memory, clock, save, format):
    source, copy = open_memory(clock=clock), open_memory(clock=clock)
    source.observe("My therapist is called Sabine.", private=True)
    source.observe("Sabine sounds kind.", "assistant")
    source.observe("Sabine is free on Monday.", "assistant")
    assert source.thread.recent(private=False) == []
    undone = source.observe("My locker is 318.")
    source.observe("I live in Lisbon.")
    source.settle()
    source.undo_turn(undone)
    text = exported(source, format)
    assert (b"Sabine" in text, b"locker" in text) == (format == "bide",) * 2
    copy.import_from(save(text))
    clock.advance(days=2)
    copy.settle()
    assert [note.content for note in copy.notes()] == ["I live in Lisbon."]
    assert "Sabine" not in copy.recall("Who is my therapist?", faded=True).text


def test_a_text_stream_gets_the_same_export(lived):
    stream = io.StringIO()
    lived.export_to(stream)
    assert stream.getvalue() == exported(lived).decode()


def test_a_failed_export_leaves_the_old_file(open_memory, save):
    file = save("earlier", "out/export.json")
    with pytest.raises(Conflict, match="no turns"):
        open_memory().export_to(file, format="chatgpt")
    assert (list(file.parent.iterdir()), file.read_text()) == ([file], "earlier")


def test_a_bad_target_or_format_is_explained(open_memory, tmp_path):
    memory = open_memory(tmp_path / "store.db")
    for name in ("store.db", "store.db-wal", "store.db-shm"):
        with pytest.raises(InvalidRequest, match="own database"):
            memory.export_to(tmp_path / name)
    with pytest.raises(StorageFailed, match="cannot be written"):
        memory.export_to(tmp_path / "absent" / "export.json")
    with pytest.raises(InvalidRequest, match="one of bide, markdown"):
        memory.export_to(tmp_path / "export.csv", format="csv")
