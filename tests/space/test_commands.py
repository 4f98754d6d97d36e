"""`bide space`, as a user runs it."""

from support.commands import Commands


def test_running_copying_and_resetting(ada, home, tmp_path):
    bide = Commands(home)
    (tmp_path / "data.bin").write_bytes(b"\x1b[2J\0")
    bide("space", "put", str(tmp_path / "data.bin"), "in/")
    (tmp_path / "other").write_text("other")
    assert "--yes" in bide.refused("space", "put", str(tmp_path / "other"), "in/data.bin")

    result = bide.run("space", "run", r"cat in/data.bin; touch $'\e[31m[bold]x'; echo oops >&2; exit 3")
    assert (result.status, result.out, result.err) == (3, "\\x1b[2J\ufffd", "oops\n")
    assert bide("space", "cat", "in/data.bin") == "\x1b[2J\0"
    assert "\\x1b[31m[bold]x" in bide("space", "ls")

    assert bide.json("space", "limits", "--output-kb", "1")["output_kb"] == 1
    flooded = bide.run("space", "run", "seq", "-w", "9999")
    assert (flooded.status, flooded.out[:5], "output limit" in flooded.err) == (124, "0001\n", True)

    bide("space", "put", str(tmp_path / "other"), "in/data.bin", "--yes")
    assert bide("space", "cat", "in/data.bin") == "other"
    assert "--yes" in bide.refused("space", "reset")
    bide("space", "reset", "--yes")
    assert "0 files" in bide("space")
