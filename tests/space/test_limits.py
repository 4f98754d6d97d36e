"""A command past a limit is ended, and the limit is named."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bide.errors import Conflict, Unavailable
from bide.space import Job, Sandbox
from bide.space.limits import Monitor
from support.daemon import eventually

HOLD = "python3 -c 'import time; held = b\"x\" * ({} << 20); time.sleep(600)'"


@pytest.mark.parametrize(
    ("source", "limits", "limit", "words"),
    [
        ("trap '' TERM; sleep 600", {"seconds": 0.3}, "time", "time limit of 0.3 s"),
        ("exec >&- 2>&-; sleep 600", {"seconds": 0.3}, "time", "time limit"),
        ("yes", {"output_kb": 4}, "output", "output limit of 4 KB"),
        ("yes >&2", {"output_kb": 4}, "output", "output limit"),
        (HOLD.format(40), {"memory_mb": 32}, "memory", "memory limit of 32 MB"),
        (f"for i in 1 2 3; do {HOLD.format(12)} & done; wait", {"memory_mb": 32}, "memory", "memory limit"),
        ("head -c 20M /dev/zero > /tmp/a; sleep 600", {"memory_mb": 16}, "memory", "/tmp"),
        ("for i in $(seq 40); do sleep 600 & done; wait", {"processes": 8}, "processes", "8 processes"),
        ("cat /dev/zero > big", {"disk_mb": 2}, "disk", "disk limit (2 MB"),
        ('python3 -c \'open("big", "wb").write(bytes(3 << 20))\'', {"disk_mb": 2}, "disk", "disk limit"),
        ("for i in 1 2 3; do head -c 1M /dev/zero > $i; done", {"disk_mb": 2}, "disk", "disk limit"),
        (
            "for i in 1 2 3; do head -c 1M /dev/zero > $i; done; sleep 600",
            {"disk_mb": 2},
            "disk",
            "disk limit",
        ),
        ("truncate -s 1G holes", {"disk_mb": 2}, "disk", "disk limit"),
        (
            "exec 3>a 4>b; rm a b; head -c 1500K /dev/zero >&3; head -c 1500K /dev/zero >&4; sleep 600",
            {"disk_mb": 2},
            "disk",
            "disk limit",
        ),
        ("mkdir -p $(printf 'd/%.0s' {1..101})", {}, "disk", "100 deep"),
    ],
)
def test_the_limit_is_named(run, source, limits, limit, words):
    outcome = run(source, limits=limits)

    assert (outcome.ok, outcome.limit) == (False, limit)
    assert words in outcome.failure
    assert len(outcome.stdout) + len(outcome.stderr) <= outcome.limits.output_kb * 1024


def test_what_was_printed_before_the_limit_is_kept(run):
    assert run("echo early; yes >&2", limits={"output_kb": 4}).stdout == "early\n"


def test_memory_that_children_share_counts_once(run):
    script = "import os, time\nheld = b'x' * (20 << 20)\nos.fork(); os.fork()\ntime.sleep(0.4)"

    assert run(script, python=True, limits={"memory_mb": 60}).ok


def test_the_kernel_caps_processes_between_two_looks(run, monkeypatch):
    monkeypatch.setattr(Monitor, "exceeded", lambda *_: None)
    script = "import os, time\nfor n in range(40):\n    os.fork() or time.sleep(600)\n    print(n)"

    outcome = run(script, python=True, limits={"processes": 8})

    assert "BlockingIOError" in outcome.failure
    assert len(outcome.stdout.split()) < 16


def test_a_full_space_takes_no_writes_and_can_be_emptied(run, space):
    small = {"disk_mb": 2}
    run("for i in 1 2 3; do head -c 1M /dev/zero > $i; done")
    held = space.usage().size

    assert run("ls", limits=small).ok
    assert run("echo more >> 1", limits=small).limit == "disk"
    assert space.usage().size == held
    assert run("rm 1 2", limits=small).ok
    assert run("echo more >> 3", limits=small).ok


def test_a_folder_closed_to_its_owner_still_counts(run, space):
    run("mkdir -p a/b; head -c 1M /dev/zero > a/b/big; ln a/b/big again; chmod 0 a/b; chmod 400 a")

    assert 2**20 <= space.usage().size < 2**21


def test_a_large_space_is_counted_again_once_it_may_be_full(run):
    run("touch {1..300}")

    assert (
        run("for i in a b c; do head -c 1M /dev/zero > $i; done; sleep 600", limits={"disk_mb": 2}).limit
        == "disk"
    )


def test_a_reset_ends_a_running_command(run, space, root):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(run, "touch started; sleep 600")
        eventually((root / "started").exists)
        space.reset()

        with pytest.raises(Conflict, match="reset"):
            running.result()
    assert list(root.parent.iterdir()) == []


def test_a_stopping_daemon_ends_a_running_command(space):
    sandbox, looked = Sandbox(), threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(space.run, sandbox, Job(source="sleep 600", check=looked.set))
        looked.wait()
        sandbox.halt()

        with pytest.raises(Unavailable):
            running.result()
