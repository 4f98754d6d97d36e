import json
from contextlib import closing
from datetime import UTC
from pathlib import Path
from types import SimpleNamespace

import pytest

from bide.memory.transfer.detect import read_path
from bide.memory.transfer.records import Spool


@pytest.fixture
def samples():
    """mneno.json was written by Mneno 0.4.0, and its dates moved back. The others are made up."""
    return Path(__file__).parent / "samples"


@pytest.fixture
def save(tmp_path):
    def save(content, name="file.json"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


@pytest.fixture
def read(clock):
    """What the readers find at a path, with no memory involved."""

    def read(path):
        with closing(Spool(UTC, clock())) as spool:
            found = read_path(path, spool, lambda done, total: None)
            messages = [message for chat in found.conversations for message in chat.messages]
            entries = [spool.entry(kept.place) for kept in found.entries]
            return SimpleNamespace(
                formats=found.formats,
                conversations=len(found.conversations),
                said=[tuple(spool.get(message.place)[:2]) for message in messages],
                times=[message.at for message in messages],
                entries=entries,
                notes=[entry.content for entry in entries],
                skipped=dict(found.skipped),
                warnings=found.warnings,
            )

    return read
