"""`ETag` and `If-Match`, by which a form that was opened earlier cannot undo a later change."""

from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, TypeVar

from fastapi import Depends, Header, Response

from bide.errors import Stale
from bide.presence import Presence
from bide.shapes.etags import etag

T = TypeVar("T")


@dataclass(frozen=True)
class Condition:
    expected: str | None

    @contextmanager
    def unchanged(self, presence: Presence, what: str, read: Callable[[], object]) -> Generator[None]:
        """Opens a write, if `read` still gives what the caller saw. Such writes take turns."""
        with presence.locked():
            if self.expected is not None:
                presence.profile = presence.profiles.get(presence.id)
                # A proxy that compresses marks the tag as weak.
                tags = {tag.strip().removeprefix("W/") for tag in self.expected.split(",")}
                if tags.isdisjoint(("*", etag(read()))):
                    raise Stale(
                        f"Nothing was saved, since {what} changed after you looked.",
                        "Load the present version, and make your change again.",
                    )
            yield


async def _condition(
    if_match: Annotated[str | None, Header(description="The `ETag` of what the change is based on")] = None,
) -> Condition:
    return Condition(if_match)


IfMatch = Annotated[Condition, Depends(_condition)]


def tagged(response: Response, value: T) -> T:
    response.headers["ETag"] = etag(value)
    return value
