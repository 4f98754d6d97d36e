"""The tokens that each presence has used, by day and purpose, and the budget for unattended work."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import get_args

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from bide.database import Database
from bide.errors import BudgetSpent
from bide.shapes import DayUsage, Purpose, TokenCount
from bide.work.metrics import Metrics
from bide.work.tables import presences, usage

KEPT = timedelta(days=400)


@dataclass(frozen=True)
class Meter:
    """One presence's account on one day of its owner's calendar."""

    database: Database
    presence_id: str
    today: date
    budget: int | None
    metrics: Metrics

    def check(self, purpose: Purpose) -> None:
        """Comes before each model call. The call that crosses the budget is the day's last."""
        if purpose != "chat" and self.budget is not None and self.unattended() >= self.budget:
            raise BudgetSpent(
                f"Today's budget of {self.budget:,} tokens for unattended work is spent.",
                "It starts afresh at midnight. To raise it: `bide prefs set daily_tokens N`.",
            )

    def record(self, purpose: Purpose, input_tokens: int, output_tokens: int) -> None:
        self.metrics.tokens.labels(purpose, "input").inc(input_tokens)
        self.metrics.tokens.labels(purpose, "output").inc(output_tokens)
        counts = {"calls": 1, "input_tokens": input_tokens, "output_tokens": output_tokens}
        insert = (sqlite.insert if self.database.is_sqlite else postgresql.insert)(usage)
        statement = insert.on_conflict_do_update(
            index_elements=[*usage.primary_key],
            set_={name: usage.c[name] + insert.excluded[name] for name in counts},
        )
        row = {"presence_id": self.presence_id, "day": self.today.isoformat(), "purpose": purpose}
        with self.database.write() as connection:
            if connection.scalar(sa.select(presences.c.id).where(presences.c.id == self.presence_id)):
                connection.execute(statement, {**row, **counts})

    def unattended(self) -> int:
        today = self.days(1)[0]
        return sum(c["input_tokens"] + c["output_tokens"] for c in (today["automations"], today["compactor"]))

    def days(self, count: int) -> list[DayUsage]:
        """Today, and those of the days before it that had a call."""
        first, today = (self.today - timedelta(days=count - 1)).isoformat(), self.today.isoformat()
        query = usage.select().where(
            usage.c.presence_id == self.presence_id, usage.c.day.between(first, today)
        )
        with self.database.read() as connection:
            rows = connection.execute(query).all()
        days = {day: _unused(day) for day in sorted({today, *(row.day for row in rows)}, reverse=True)}
        for row in rows:
            purpose: Purpose = row.purpose
            days[row.day][purpose] = TokenCount(
                calls=row.calls, input_tokens=row.input_tokens, output_tokens=row.output_tokens
            )
        return [*days.values()]


def prune_usage(database: Database, today: date) -> None:
    with database.write() as connection:
        connection.execute(usage.delete().where(usage.c.day < (today - KEPT).isoformat()))


def _unused(day: str) -> DayUsage:
    nothing = TokenCount(calls=0, input_tokens=0, output_tokens=0)
    return DayUsage(day=day, **dict.fromkeys(get_args(Purpose), nothing))
