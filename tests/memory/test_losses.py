"""What tighter settings would take is counted first."""

from dataclasses import replace

import pytest

from bide.memory import Losses
from support.compactors import states


@pytest.mark.parametrize(
    ("changes", "losses"),
    [
        ({"fade_days": 0}, Losses(faded_notes=2)),
        ({"bin_days": 0}, Losses(erased_notes=1)),
        ({"fade_days": 0, "bin_days": 0}, Losses(erased_notes=3)),
        ({"fade_days": 3, "bin_days": None}, Losses()),
    ],
)
def test_the_count_is_what_the_change_then_takes(talk, changes, losses):
    memory = talk.memory
    talk.say("The van is blue.", states("van"))
    talk.say("Ilse is away.", states("ilse"))
    memory.add("The gate is green.", key="gate")
    memory.edit("gate", "The gate is red.")
    settings, live, binned = memory.settings, memory.notes(), memory.notes("faded")

    assert memory.preview_settings(replace(settings, **changes)) == losses
    assert (memory.settings, memory.notes(), memory.notes("faded")) == (settings, live, binned)
    memory.configure(replace(settings, **changes))
    memory.settle()
    assert len(memory.notes("faded")) + len(memory.notes()) == 4 - losses.erased_notes
    assert len(memory.notes()) == (1 if changes.get("fade_days") == 0 else 3)
