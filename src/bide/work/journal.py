"""The steps of a turn in progress, so that a retry after a crash takes none of them twice."""

from collections.abc import Callable
from typing import Any

import sqlalchemy as sa

from bide.database import Database
from bide.work.inbox import LeaseLost, Stimulus, held
from bide.work.tables import steps, stimuli

Scrub = Callable[[Any], Any]
"""Returns JSON without a value that was forgotten."""


class Journal:
    def __init__(self, database: Database, stimulus: Stimulus, scrub: Scrub) -> None:
        self._database = database
        self._stimulus = stimulus
        self._scrub = scrub
        self._results: dict[str, Any] = {}
        # Only an earlier attempt, or the owner's yes to a call, can have left steps.
        if stimulus.lease > 1 or stimulus.kind == "approved":
            self.load()

    def load(self) -> None:
        rows = self._database.rows(steps.select().where(steps.c.stimulus_id == self._stimulus.id))
        self._results = {row.step: row.result for row in rows}

    def recorded(self, step: str) -> Any:
        """The step's result, or None if it has none yet."""
        return self._results.get(step)

    def record(self, step: str, result: Any) -> None:
        with self._database.write() as connection:
            if not connection.scalar(sa.select(stimuli.c.id).where(held(self._stimulus)).with_for_update()):
                raise LeaseLost
            add_step(self._database, self._stimulus.id, step, self._scrub(result))
        self._results[step] = result


def thought(number: int) -> str:
    """Names the step that holds the model's answer in that round."""
    return f"think {number}"


def add_step(database: Database, stimulus_id: str, step: str, result: Any) -> None:
    database.execute(steps.insert(), {"stimulus_id": stimulus_id, "step": step, "result": result})


def has_step(database: Database, stimulus_id: str, step: str) -> bool:
    query = sa.select(steps.c.step).where(steps.c.stimulus_id == stimulus_id, steps.c.step == step)
    return database.scalar(query) is not None


def scrub_steps(database: Database, presence_id: str, scrub: Scrub) -> None:
    query = steps.select().join(stimuli).where(stimuli.c.presence_id == presence_id)
    with database.write() as connection:
        for row in connection.execute(query).all():
            this = (steps.c.stimulus_id == row.stimulus_id) & (steps.c.step == row.step)
            connection.execute(steps.update().where(this).values(result=scrub(row.result)))
