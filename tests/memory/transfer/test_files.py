import io
import json
import os
import zipfile
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bide.errors import InvalidRequest, NotFound, TooLarge
from bide.memory.transfer.files import SMALL_ENTRY
from bide.memory.transfer.json_stream import JsonStream

NAMES = ["chatgpt.json", "claude.json", "messages.jsonl", "mem0.json", "mneno.json", "MEMORY.md"]


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_a_file_saved_on_windows_reads_the_same(read, save, samples, name, encoding):
    text = (
        (samples / name)
        .read_text("utf-8")
        .translate({code: f"\\u{code:x}" for code in range(0xE200, 0xE203)})
    )
    clean, saved = read(samples / name), read(save(text.replace("\n", "\r\n").encode(encoding), name))
    assert (saved.said, saved.times, saved.entries) == (clean.said, clean.times, clean.entries)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Моя сестра живёт в Казани и работает врачом в городской больнице", "cp1251"),
        ("来週は歯医者に行きます。そのあとで友達と駅の近くで昼ご飯を食べる予定です。", "cp932"),
        ("Zoë’s café – “très bien”, déjà vu à Besançon, où l'été coûte 5 €", "cp1252"),
    ],
)
def test_other_code_pages_are_recognised_and_named(read, save, text, encoding):
    found = read(save(f"- {text}\n".encode(encoding), "notes.md"))
    assert found.notes == [text]
    assert encoding in found.warnings[0]


@pytest.mark.parametrize("name", NAMES)
def test_the_format_comes_from_the_content(read, save, samples, name):
    assert read(save((samples / name).read_bytes(), "download")) == read(samples / name)


def test_slips_that_have_one_meaning_are_mended(read, save):
    text = '```json\n[{"memory": "NaN,] stays", "score": NaN,},]\n```\n'
    assert read(save(text)).notes == ["NaN,] stays"]


@given(st.lists(st.text(st.sampled_from('\\u"d83🙂é\n\ud83d\ude00 ')), max_size=4), st.integers(1, 20))
def test_escapes_survive_any_cut_into_blocks(texts, size):
    written = json.dumps(texts)
    source = io.StringIO(written)
    stream = JsonStream("file", lambda _: source.read(size))
    expected = [text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in texts]
    assert [stream.value(event) for event in stream.items()] == [expected]


KEYS = "mapping message messages parent role content parts memory results memories metadata created_at author"
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["user", "parent", "", "x"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5)
    ),
)


@given(ANY_JSON)
def test_json_of_any_shape_is_read_or_explained(read, save, value):
    with suppress(InvalidRequest):
        assert read(save([value])).formats


PIECES = [
    "\n",
    "\n\n",
    "- ",
    "  ",
    "# ",
    "word",
    "**",
    "_",
    "~~",
    "<!--",
    "-->",
    "```",
    "|",
    "---",
    "[x]",
    "§",
    ":",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_markdown_of_any_shape_is_read(read, save, text):
    assert read(save(f"- First\n\n{text}", "notes.md")).notes[0].startswith("First")


def test_json_that_only_looks_like_lines_is_read_whole(read, save):
    assert read(save('{"results": [{"memory": "Rows"}]\n}\n')).notes == ["Rows"]


def test_a_zip_gives_its_shards_but_not_what_was_attached(read, save, samples):
    first, second = json.loads((samples / "chatgpt.json").read_bytes())
    files = {
        "export/conversations-000.json": json.dumps([first]),
        "export/conversations-001.json": json.dumps([second]),
        "export/user.json": '{"id": "user-1", "email": "ana@example.com"}',
        "export/group_chats.json": '{"chats": [{"messages": [{"role": "user", "text": "I am a guest."}]}]}',
        "export/essay.md": "- I am a lighthouse keeper",
        "export/chat.html": "<html>",
        "__MACOSX/export/._conversations-000.json": b"\0\5",
    }
    for packed in (zipped(files), zipped({"part-1.zip": zipped(files)})):
        found = read(save(packed, "export.zip"))
        assert (found.said, found.notes) == (read(samples / "chatgpt.json").said, [])


def test_a_workspace_gives_its_memory_but_not_its_agents_instructions(read, save):
    for name in ("SOUL.md", "skills/pay/SKILL.md", ".git/notes.md", "USER.md", "memory/2025-01-02.md"):
        save(f"- From {name}", f"workspace/{name}")
    assert read(save("{oops", "workspace/tsconfig.json").parent).notes == [
        "From USER.md",
        "From memory/2025-01-02.md",
    ]


def test_no_link_is_followed_out_of_a_folder(read, save):
    outside, folder = save("- Private", "outside/diary.md"), save("- Mine", "folder/notes.md").parent
    (folder / "file.md").symlink_to(outside)
    (folder / "more").symlink_to(outside.parent)
    os.mkfifo(folder / "pipe.md")
    found = read(folder)
    assert (found.notes, found.skipped) == (["Mine"], {"link or special file": 3})


def test_one_bad_shard_fails_the_whole_folder(read, save, samples):
    save((samples / "chatgpt.json").read_bytes(), "export/conversations-000.json")
    with pytest.raises(InvalidRequest, match=r"conversations-001.json' is truncated"):
        read(save('[{"title": "Mov', "export/conversations-001.json").parent)


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        (b"", "file.json", "is empty"),
        (b'[{"role": "user", "content": "Hi"}, {"role": "us', "file.json", "is truncated"),
        (
            b'[\n{"role": "user", "content": "Hi"},\n{"role" "user"}\n]',
            "file.json",
            "not valid JSON in line 3",
        ),
        (b'{"name": "left-pad"}', "file.json", "no chats or notes in a known format"),
        (b'[{"memory": "x", "id": ' + b"9" * 5000 + b"}]", "file.json", "not valid JSON"),
        (b'[{"memory": "x", "id": 1e99999999999999999999}]', "file.json", "not valid JSON"),
        (b"Not found", "file.json", "not valid JSON"),
        (b"name,age\nOda,41\n", "people.csv", "unknown format"),
        (b"<!DOCTYPE html><p>Sign in", "download", "neither JSON nor Markdown"),
        (bytes(range(256)) * 4, "notes.md", "neither JSON nor Markdown"),
        (zipped({"notes.md": "- One"})[:-30], "export.zip", "damaged, cut short"),
        (zipped({"photo.png": "x"}), "export.zip", "no file with chats or notes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_an_error_that_names_the_cause(read, save, content, name, cause):
    with pytest.raises(InvalidRequest, match=cause):
        read(save(content, name))


def test_a_missing_path_is_not_found(read, tmp_path):
    with pytest.raises(NotFound, match="no file or folder"):
        read(tmp_path / "absent.json")


@pytest.mark.parametrize("opening", ['{"a":', '{"messages":[', '[{"a":'])
def test_deep_nesting_is_refused(read, save, opening):
    with pytest.raises(TooLarge, match="nested"):
        read(save(opening * 5000))


def test_a_zip_that_unpacks_to_far_more_than_it_holds_is_refused(read, save):
    with pytest.raises(TooLarge, match="times its packed size"):
        read(save(zipped({"conversations.json": b" " * (SMALL_ENTRY + 1)}), "export.zip"))


@pytest.mark.parametrize("zip64_from", [0, 65_535])
def test_a_zip_of_too_many_entries_is_refused_before_they_are_listed(read, save, monkeypatch, zip64_from):
    monkeypatch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", zip64_from)
    file = save(zipped({f"{number}.md": "- One" for number in range(50)}), "export.zip")
    assert len(read(file).notes) == 50
    monkeypatch.setattr("bide.memory.transfer.files.ENTRIES", 5)
    monkeypatch.delattr(zipfile, "ZipFile")
    with pytest.raises(TooLarge, match="files and folders"):
        read(file)


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("files.ENTRIES", 1, "files and folders"),
        ("files.TOTAL_BYTES", 1000, "unpacked"),
        ("records.RECORDS", 1, "messages and notes"),
        ("json_stream.RECORD_CHARS", 70_000, "a record of more than"),
    ],
)
def test_limits_are_enforced(read, save, monkeypatch, limit, value, cause):
    monkeypatch.setattr(f"bide.memory.transfer.{limit}", value)
    files = {"a.md": "- One\n- Two", "b.json": json.dumps([{"memory": "x" * 200_000}])}
    with pytest.raises(TooLarge, match=cause):
        read(save(zipped(files), "export.zip"))
