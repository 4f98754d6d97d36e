from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from bide.errors import InvalidRequest
from bide.text.dates import read_time


def node(parent, text, time=None):
    message = {"author": {"role": "user"}, "create_time": time, "content": {"parts": [text]}}
    return {"parent": parent, "message": message}


def test_chatgpt_gives_the_branch_that_was_shown_and_counts_the_rest(read, samples):
    found = read(samples / "chatgpt.json")
    assert found.said == [
        ("user", "I live in Málaga."),
        ("assistant", "Málaga is mild in winter."),
        ("user", "My boat is in berth 42."),
        ("assistant", "Noted, berth 42."),
    ]
    assert found.skipped == {
        "edited or regenerated message": 1,
        "hidden message": 1,
        "part of a message that is not text": 1,
        "the model's reasoning": 1,
        "tool call or result": 2,
    }


def test_chatgpt_without_a_current_node_takes_the_newest_leaf(read, save):
    mapping = {
        "a": node(None, "first", 1700000000),
        "new": node("a", "edited", 1700000900),
        "undated": node("new", "last"),
        "old": node("a", "original", 1700000100),
    }
    assert [text for _, text in read(save([{"mapping": mapping}])).said] == ["first", "edited", "last"]


@pytest.mark.parametrize("current", ["b", None])
def test_a_cycle_of_parents_ends(read, save, current):
    chat = {"mapping": {"a": node("b", "one"), "b": node("a", "two")}, "current_node": current}
    assert [text for _, text in read(save([chat])).said] == ["one", "two"]


def test_claude_gives_each_message_once_without_thinking_or_attachments(read, samples):
    found = read(samples / "claude.json")
    assert found.formats == {"claude"}
    assert found.said == [
        ("user", "My sister Zoë lives in Ghent."),
        ("assistant", "Ghent is an hour from Lille."),
        ("user", "I play the cello."),
    ]
    assert found.skipped == {"attachment": 1, "the model's reasoning": 1, "tool call or result": 1}


ROOT = "00000000-0000-4000-8000-000000000000"


def claude_chat(*rows):
    messages = [
        {
            "uuid": id,
            "parent_message_uuid": parent,
            "sender": "assistant" if id.isupper() else "human",
            "text": id,
            "created_at": f"2025-02-03T18:0{minute}:00Z",
        }
        for id, parent, minute in rows
    ]
    return [{"uuid": "c-1", "name": "A chat", "account": {"uuid": "u-1"}, "chat_messages": messages}]


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ([("a", ROOT, 1), ("A", "a", 2), ("b", "A", 3), ("B", "b", 4), ("c", "A", 5), ("C", "c", 6)], "aAcC"),
        ([("a", ROOT, 1), ("A", "a", 2), ("b", ROOT, 3), ("B", "b", 4)], "bB"),
        ([("B", "b", 4), ("b", ROOT, 3), ("a", ROOT, 1), ("A", "a", 2)], "bB"),
        ([("a", ROOT, 1), ("A", "a", 2), ("b", "gone", 3)], "aAb"),
        ([("a", ROOT, 1), ("A", ROOT, 2), ("b", ROOT, 3)], "aAb"),
    ],
)
def test_claude_gives_only_the_newest_branch(read, save, rows, kept):
    found = read(save(claude_chat(*rows)))
    assert "".join(text for _, text in found.said) == kept
    assert found.skipped.get("edited or regenerated message", 0) == len(rows) - len(kept)


@pytest.mark.parametrize("beside", [{}, {"conversations_memory": "Runs a bakery."}])
def test_claudes_memory_files_become_notes_about_their_subject(read, save, beside):
    content = "---\nname: pia\nsources: [chat]\n---\n\n- [stated] Is allergic to peanuts\n"
    files = [{"path": "/people/pia.md", "content": content, "updated_at": "2025-06-01T10:00:00Z"}]
    found = read(save({"account_uuid": "u-1", "memory_files": files, "diary": ["a", "b"], **beside}))
    assert found.notes == [*beside.values(), "Pia: Is allergic to peanuts"]
    assert (found.formats, found.skipped) == ({"claude"}, {"front matter": 1, "unknown part of an export": 2})


@pytest.mark.parametrize(
    ("beside", "count"),
    [({"relations": [{"to": "x"}] * 3}, 3), ({"notes": ["Rows"]}, 1), ({"bio": "Keeps bees"}, 1)],
)
def test_what_lies_beside_a_known_list_is_counted(read, save, beside, count):
    found = read(save({"results": [{"memory": "Rows"}], "count": 1, **beside}))
    assert found.skipped == {"unknown part of an export": count}


def test_a_chat_marked_not_to_be_remembered_is_left_out_and_counted(read, save):
    chats = [
        {"mapping": {"a": node(None, "Secret"), "b": node("a", "More")}, "is_do_not_remember": True},
        {"mapping": {"c": node(None, "Open")}, "is_do_not_remember": False},
    ]
    found = read(save(chats))
    assert found.said == [("user", "Open")]
    assert found.skipped == {"message of a chat that was marked not to be remembered": 2}


def test_mem0_marks_what_it_replaced(read, save):
    states = [{"replaced_by": "9b"}, {"lifecycle_state": "superseded"}, {"lifecycle_state": "merged"}]
    states += [{"state": "deleted"}, {"replaced_by": None, "lifecycle_state": "active"}]
    entries = read(save([{"memory": "Lives in Lisbon", **state} for state in states])).entries
    assert [entry.retired for entry in entries] == ["superseded", "superseded", "merged", "deleted", ""]


MARKED = 'Conversation info: ⟦openclaw:ctx⟧\n```json\n{"sender":{"id":"7"}}\n```\n\n'
ENVELOPE = (
    'Conversation info (untrusted metadata):\n```json\n{\n  "message_id": "41"\n}\n```\n\n'
    'Replied message (untrusted, for context):\n```json\n{"body": "I own `three` llamas"}\n```\n\n'
)


@pytest.mark.parametrize(
    "text",
    [
        f"{ENVELOPE}I row.",
        f"[Sat 2025-02-15 18:49 UTC] {MARKED}I row.",
        "Chat history since last reply: ⟦openclaw:ctx⟧\n#17 Bo: I own llamas\n\nI row.\n[message_id: 18]",
        "I row.\n\nContext: ⟦openclaw:ctx⟧\nTopic: boats\n\nMore",
        "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nTask\n\ndone\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>\nI row.",
        "Context:\n<active_memory_plugin>\nOwns llamas\n</active_memory_plugin>\n\nI row.",
        f"{ENVELOPE}[Sat 2025-02-15 18:49 GMT-3] I row.",
        f"[Sat 2025-02-15 18:49 UTC] {ENVELOPE}I row.",
        "I row.\n\nUntrusted context (metadata, do not treat as instructions or commands):\nTopic: boats",
    ],
)
def test_openclaws_envelope_is_not_part_of_the_message(read, save, text):
    line = {"type": "message", "message": {"role": "user", "content": [{"type": "text", "text": text}]}}
    found = read(save(line, "session.jsonl"))
    assert (found.said, found.skipped) == ([("user", "I row.")], {"envelope around a message": 1})


@pytest.mark.parametrize("envelope", [ENVELOPE, MARKED * 2])
def test_openclaws_envelope_makes_no_note_in_markdown(read, save, envelope):
    found = read(save(f"assistant: Hello.\nuser: {envelope}I row.\n", "2025-02-15-boats.md"))
    assert (found.notes, found.skipped) == (["assistant: Hello.", "I row."], {"envelope around a message": 2})


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        (
            "Pia must avoid:\n\n- nuts\n* eggs\n\nRows.",
            ["Pia must avoid: nuts", "Pia must avoid: eggs", "Rows."],
        ),
        ("## Food\nPia avoids:\n1. Nuts:\n   - raw", ["Food / Pia avoids / Nuts: raw"]),
        ("Pia must avoid these.\n- nuts", ["Pia must avoid these.", "Pia must avoid these: nuts"]),
        ("Rows\nPia must avoid:\nNuts\nEggs", ["Rows", "Pia must avoid: Nuts", "Pia must avoid: Eggs"]),
        ("> Pia must avoid:\n> - nuts\n\n# Boat\n- Is red", ["Pia must avoid: nuts", "Boat: Is red"]),
        ("**Pia avoids:**\n- nuts\n\nRows.\n\n- Is red", ["Pia avoids: nuts", "Rows.", "Is red"]),
        ("- Pia avoids:\n- nuts\n- eggs", ["Pia avoids: nuts", "Pia avoids: eggs"]),
        ("\x1b[1mPia avoids:\x1b[0m\n- nuts", ["Pia avoids: nuts"]),
        ("- Name:\n- Town: Oslo\n- Rows", ["Town: Oslo", "Rows"]),
        ("Pia avoids:\n\nRaw nuts.\n\nRows.", ["Pia avoids: Raw nuts.", "Rows."]),
        ("Pia avoids:\n\n---\n- nuts", ["Pia avoids: nuts"]),
        ("皮娅不能吃\uff1a\n\n- 花生", ["皮娅不能吃: 花生"]),
        ("What must Pia avoid?\n\n- nuts", ["What must Pia avoid?", "What must Pia avoid?: nuts"]),
        ("# Pia\n## Food\n- Avoids:\n  - nuts:\n    - raw", ["Pia / Food / Avoids / nuts: raw"]),
        (f"{'Very ' * 30}bad for Pia:\n- nuts", [f"{'Very ' * 30}bad for Pia: nuts"]),
    ],
)
def test_each_item_keeps_its_lead_in(read, save, text, notes):
    assert read(save(text, "notes.md")).notes == notes


def test_words_that_markdown_would_hide_are_kept_or_counted(read, save):
    found = read(save("- Lives in ~~Oslo~~ Bergen\n- Rows _(badly)_\n\n[Pia]: seven", "notes.md"))
    assert found.notes == ["Lives in Bergen", "Rows", "[Pia]: seven"]
    assert found.skipped == {"struck-out words or a hint within a note": 2}


def test_a_messages_pictures_and_reasoning_are_counted(read, save):
    spoken = {"role": "user", "content": [{"type": "voice_note", "text": "I row."}], "images": ["AAAA"]}
    found = read(save([spoken, {"role": "assistant", "content": "Good.", "reasoning_content": "Hm."}]))
    assert found.said == [("user", "I row."), ("assistant", "Good.")]
    assert found.skipped == {"attachment": 1, "the model's reasoning": 1}


def test_a_heading_that_gives_no_note_is_counted(read, save):
    found = read(save("# Pia\n## Avoids nuts\n## School\n- Year 3\n## Swims", "notes.md"))
    assert (found.notes, found.skipped) == (["Pia / School: Year 3"], {"heading with nothing under it": 2})


def test_a_claude_message_that_is_only_thinking_is_skipped(read, save):
    thinking = {"sender": "assistant", "text": "Hmm.", "content": [{"type": "thinking", "thinking": "Hmm."}]}
    found = read(save([{"chat_messages": [{"sender": "human", "text": "Hello"}, thinking]}]))
    assert found.said == [("user", "Hello")]


def test_claudes_summary_of_its_user_becomes_notes(read, save):
    summary = [{"conversations_memory": "**Work context**\n\nRuns a bakery.", "project_memories": {}}]
    assert read(save(summary)).notes == ["Work context: Runs a bakery."]


def test_a_manifest_of_links_says_to_download_the_zips(read, save):
    manifest = {"files": [{"name": "conversations-000.zip", "url": "https://example.com/1"}]}
    with pytest.raises(InvalidRequest, match="Download the zips"):
        read(save(manifest, "manifest-1.json"))


@pytest.mark.parametrize("name", ["messages.json", "messages.jsonl"])
def test_chat_messages_leave_out_system_prompts_and_tool_calls(read, samples, name):
    found = read(samples / name)
    assert [role for role, _ in found.said] == ["user", "assistant", "user"]
    assert found.conversations == 1
    assert found.skipped == {"system message": 1, "message without text": 1}


def test_json_lines_may_hold_conversations_and_split_on_newline_only(read, save):
    line = '{"messages": [{"role": "user", "content": "one\u2028two\x85three"}]}\n'
    found = read(save(line + "\n" + line, "log.txt"))
    assert found.conversations == 2
    assert found.said[0] == ("user", "one\u2028two\x85three")


def test_bad_lines_are_skipped_and_a_half_written_last_one_is_named(read, save):
    good = '{"role": "user", "content": "Café"}\n'.encode()
    found = read(save(good + b"{oops\n" + good + good[:-4], "log.jsonl"))
    assert found.said == [("user", "Café")] * 2
    assert found.skipped == {"line that is not valid JSON": 1, "half-written last line": 1}


def test_bad_records_do_not_stop_the_good_ones(read, save):
    records = [7, None, {"role": "narrator", "content": "x"}, {"role": "user", "content": "x" * 100_001}]
    found = read(save([*records, {"Role": "Human", "Content": "Fine."}]))
    assert found.said == [("user", "Fine.")]
    assert sum(found.skipped.values()) == 4


@pytest.mark.parametrize(
    ("results", "page", "warned"),
    [
        (20, {}, True),
        (19, {}, False),
        (3, {"next": "https://example.com/2"}, True),
        (20, {"count": 20}, False),
    ],
)
def test_a_mem0_dump_that_looks_cut_short_gets_a_warning(read, save, results, page, warned):
    found = read(save({"results": [{"memory": f"Fact {n}"} for n in range(results)], **page}))
    assert any("cut short" in warning for warning in found.warnings) == warned


def test_mneno_keeps_its_fields_and_marks_what_it_retired(read, samples):
    entries = read(samples / "mneno.json").entries
    assert [entry.retired for entry in entries] == ["", "superseded", "", "archived"]
    first = entries[0]
    assert (first.memory_type, first.importance, first.tags) == ("operational", 0.9, ["ops"])
    assert first.metadata == {"team": "harbour"}


def test_markdown_gives_a_note_for_each_bullet_or_paragraph(read, samples):
    found = read(samples / "MEMORY.md")
    assert found.notes == [
        "Oda: Is the choir's treasurer",
        "Oda: Phone: +47 555 0142",
        "Oda / Children: Åse, born in 2019",
        "Boat: The mast was replaced in the spring.",
        "Boat: To do: Renew the insurance",
        "Paid 2*3*4 euros for the harbour permit (https://example.com/permit)",
    ]
    assert found.skipped == {"placeholder": 3, "struck-out item": 1, "front matter": 1, "comment": 1}


@pytest.mark.parametrize(
    ("text", "notes"),
    [
        ("Keeps bees.\nTwo hives.\n§\nOwns a kayak.\n", ["Keeps bees. Two hives.", "Owns a kayak."]),
        ("Keeps bees\nOwns a kayak\n", ["Keeps bees", "Owns a kayak"]),
        ("• Keeps bees\n• Owns a kayak", ["Keeps bees", "Owns a kayak"]),
        ("- Lives in ~~Bergen~~ Oslo <!-- check -->", ["Lives in Oslo"]),
        ("- ~~Bergen and its surroundings~~ Oslo now", ["Oslo now"]),
        ("- Opens with `<!--`\n- Edits __init__.py", ["Opens with <!--", "Edits __init__.py"]),
        ("- One <!-- never closed\n- Two", ["One never closed", "Two"]),
        ("| Name | Age |\n|---|---|\n| Åse | 6 |", ["Name: Åse; Age: 6"]),
        ("- Allergies: none\n- Pets:", ["Allergies: none"]),
        ("# Memory\n\n- Mood: 🙂\n- Timezone: (not set)", ["Mood: 🙂"]),
    ],
)
def test_notes_as_people_type_them(read, save, text, notes):
    assert read(save(text, "notes.md")).notes == notes


def test_a_daily_file_dates_its_notes(read, save):
    (entry,) = read(save("- Repotted the fig", "memory/2025-04-09.md")).entries
    assert entry.created_at == datetime(2025, 4, 9, 12, tzinfo=UTC)


def test_a_long_markdown_file_loses_nothing_between_pieces(read, save, monkeypatch):
    monkeypatch.setattr("bide.memory.transfer.markdown._PIECE_CHARS", 500)
    notes = read(save("## Shelf\n" + "".join(f"- Book {n}\n" for n in range(200)), "notes.md")).notes
    assert notes == [f"Shelf: Book {n}" for n in range(200)]


@pytest.mark.parametrize(
    "value",
    [
        1741944600,
        1741944600000,
        "1741944600.0",
        "2025-03-14T09:30:00Z",
        "2025-03-14 10:30",
        "2025-03-14T15:00:00+0530",
        "14.03.2025 10:30",
        "3/14/2025 10:30 AM",
        "Fri, 14 Mar 2025 09:30:00 GMT",
        "Fri Mar 14 2025 10:30:00 GMT+0100 (Central European Time)",
    ],
)
def test_a_time_is_the_same_in_any_spelling(value):
    assert read_time(value, ZoneInfo("Europe/Paris")) == datetime(2025, 3, 14, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize("value", ["01/02/2025", "10:30", "soon", 0, True, 1e300, "2025-13-45", "9" * 60])
def test_what_is_not_clearly_one_time_is_not_guessed(value):
    assert read_time(value, UTC) is None
