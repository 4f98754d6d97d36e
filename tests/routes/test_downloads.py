import os
import shutil
import socket
import stat

import pytest

from bide.downloads import cached, discard, fetch
from bide.errors import DownloadFailed


@pytest.fixture(autouse=True)
def published(hub):
    hub.files["acme/tiny/model.bin"] = b"w" * 1000


def test_a_file_is_fetched_once_quietly_and_with_progress(hub, home, capfd):
    progress = []
    assert cached("acme/tiny", "model.bin") is None
    path = fetch("acme/tiny", "model.bin", lambda *step: progress.append(step))
    assert path.read_bytes() == b"w" * 1000
    assert (progress[0], progress[-1]) == (
        ("Downloading acme/tiny", 0, 1000),
        ("Downloading acme/tiny", 1000, 1000),
    )
    assert capfd.readouterr() == ("", "")
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    hub.asked.clear()
    assert fetch("acme/tiny", "model.bin") == cached("acme/tiny", "model.bin") == path
    assert hub.asked == []


@pytest.mark.parametrize(("repo", "complaint"), [("acme/none", "HTTP 404"), ("a/b/c", "owner/name")])
def test_a_wrong_name_is_explained(repo, complaint):
    with pytest.raises(DownloadFailed, match=complaint):
        fetch(repo, "model.bin")


def test_an_unreachable_hub_is_not_waited_for(monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: pytest.fail("waited to retry"))
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        template = f"http://127.0.0.1:{unheard.getsockname()[1]}/{{repo_id}}/{{revision}}/{{filename}}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        with pytest.raises(DownloadFailed, match="Check the network"):
            fetch("acme/tiny", "model.bin")


def test_a_broken_transfer_leaves_nothing_and_can_be_repeated(hub, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda _: None)
    hub.breaks_off = True
    with pytest.raises(DownloadFailed, match="broke off"):
        fetch("acme/tiny", "model.bin")
    assert cached("acme/tiny", "model.bin") is None
    hub.breaks_off = False
    assert fetch("acme/tiny", "model.bin").stat().st_size == 1000


def test_a_nearly_full_disk_is_noticed_before_the_download(hub, home, monkeypatch):
    usage = shutil.disk_usage("/")._replace(free=5000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with pytest.raises(DownloadFailed, match=r"no room for model\.bin"):
        fetch("acme/tiny", "model.bin")
    assert len(hub.asked) == 1


def test_what_a_killed_download_left_is_removed(home):
    left = home / "models/models--acme--tiny/blobs/etag.1234.incomplete"
    left.parent.mkdir(parents=True)
    left.write_bytes(b"w")
    os.utime(left, (0, 0))
    fetch("acme/tiny", "model.bin")
    assert not left.exists()


def test_a_cache_that_other_programs_share_is_never_pruned(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "theirs"))
    path = fetch("acme/tiny", "model.bin")
    discard("acme/tiny")
    assert path.exists()
