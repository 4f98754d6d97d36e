"""The chat apps of each presence. A row holds no token and no message."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa

from bide.database import Database, Moment, metadata, presence_column
from bide.shapes.channels import App, ChannelProblem

channels = sa.Table(
    "bide_channels",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    presence_column(),
    sa.Column("app", sa.Text, nullable=False),
    sa.Column("account", sa.Text, nullable=False),
    sa.Column("login", sa.Text, nullable=False),
    sa.Column("may_act", sa.Boolean, nullable=False),
    sa.Column("may_confirm", sa.Boolean, nullable=False),
    sa.Column("code", sa.Text, nullable=False),
    sa.Column("code_until", Moment, nullable=False),
    sa.Column("chat", sa.Text),
    sa.Column("owner", sa.Text),
    sa.Column("owner_name", sa.Text),
    sa.Column("stopped", sa.Text),
    sa.Column("problems", sa.JSON, nullable=False),
    sa.Column("lease", sa.Integer, nullable=False),
    sa.Column("cursor", sa.Text, nullable=False),
    sa.Column("last_event", sa.BigInteger, nullable=False),
    sa.Column("parts_sent", sa.Integer, nullable=False),
    sa.Column("created_at", Moment, nullable=False),
    sa.UniqueConstraint("app", "account"),
)
ROW = channels.c


def _running(now: object) -> sa.ColumnElement[bool]:
    return ROW.stopped.is_(None) & (ROW.chat.is_not(None) | (ROW.code_until > now))


CHANNELS_DUE = sa.select(ROW.id).where(_running(sa.bindparam("now", type_=Moment)))


@dataclass(frozen=True, kw_only=True)
class Channel:
    id: str
    presence_id: str
    app: App
    account: str
    login: str
    """Names the folder of its secrets."""
    may_act: bool
    may_confirm: bool
    code: str
    """The digest of the pairing code."""
    code_until: datetime
    chat: str | None = None
    owner: str | None = None
    owner_name: str | None = None
    stopped: Literal["signed_out", "restored"] | None = None
    problems: dict[str, ChannelProblem] = field(default_factory=dict[str, ChannelProblem])
    """By the work that each holds up."""
    lease: int = 0
    """Rises when a worker starts to poll. Only the holder of the latest may go on."""
    cursor: str
    """The app's updates up to here have been handled."""
    last_event: int
    """The presence's events up to this one have been sent, and `parts_sent` messages of the next."""
    parts_sent: int = 0
    created_at: datetime


class ChannelStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, channel: Channel) -> None:
        self._database.execute(channels.insert(), vars(channel))

    def where(self, *conditions: sa.ColumnElement[bool]) -> list[Channel]:
        query = channels.select().where(*conditions).order_by(ROW.created_at, ROW.id)
        with self._database.read() as connection:
            return [Channel(**row) for row in connection.execute(query).mappings()]

    def paired(self, presence_id: str) -> list[Channel]:
        return self.where(ROW.presence_id == presence_id, ROW.chat.is_not(None), ROW.stopped.is_(None))

    def change(self, *conditions: sa.ColumnElement[bool], **changes: Any) -> Channel | None:
        """Returns the first that it changed."""
        update = channels.update().where(*conditions).values(changes).returning(channels)
        with self._database.write() as connection:
            return next((Channel(**row) for row in connection.execute(update).mappings().all()), None)

    def claim(self, id: str, now: datetime) -> Channel | None:
        """Takes it from any worker that still polls it."""
        return self.change(ROW.id == id, _running(now), lease=ROW.lease + 1)

    def remove(self, id: str) -> None:
        self._database.execute(channels.delete().where(ROW.id == id))

    def after_restore(self) -> None:
        """The original may still be running, and would answer the same messages."""
        self.change(stopped="restored", problems={})
