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
        if stimulus.lease > 1:  # Only an earlier attempt can have left steps.
            with database.read() as connection:
                rows = connection.execute(steps.select().where(steps.c.stimulus_id == stimulus.id))
                self._results = {row.step: row.result for row in rows}

    def recorded(self, step: str) -> Any:
        """The step's result, or None if it has none yet."""
        return self._results.get(step)

    def record(self, step: str, result: Any) -> None:
        with self._database.write() as connection:
            if not connection.scalar(sa.select(stimuli.c.id).where(held(self._stimulus)).with_for_update()):
                raise LeaseLost
            row = {"stimulus_id": self._stimulus.id, "step": step, "result": self._scrub(result)}
            connection.execute(steps.insert(), row)
        self._results[step] = result


def scrub_steps(database: Database, presence_id: str, scrub: Scrub) -> None:
    query = steps.select().join(stimuli).where(stimuli.c.presence_id == presence_id)
    with database.write() as connection:
        for row in connection.execute(query).all():
            this = (steps.c.stimulus_id == row.stimulus_id) & (steps.c.step == row.step)
            connection.execute(steps.update().where(this).values(result=scrub(row.result)))
