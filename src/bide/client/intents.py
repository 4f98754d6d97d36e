"""`client.intents`."""

from typing import Unpack

from bide.client.transport import Calls, given, segment
from bide.shapes.intents import IntentFields, IntentInfo, IntentSet, RunInfo, ScheduleInfo


class IntentCalls(Calls):
    def all(self) -> list[IntentInfo]:
        return self._api.call("GET", "/intents")

    def get(self, intent: str) -> IntentInfo:
        """Here and below, by its name or id."""
        return self._api.call("GET", f"/intents/{segment(intent)}")

    def add(self, *, idempotency_key: str | None = None, **fields: Unpack[IntentFields]) -> IntentSet:
        return self._api.call("POST", "/intents", fields, idempotency_key=idempotency_key)

    def edit(self, intent: str, **fields: Unpack[IntentFields]) -> IntentSet:
        """None clears a field."""
        return self._api.call("PATCH", f"/intents/{segment(intent)}", fields)

    def remove(self, intent: str) -> None:
        self._api.call("DELETE", f"/intents/{segment(intent)}")

    def pause(self, intent: str) -> IntentInfo:
        return self._api.call("POST", f"/intents/{segment(intent)}/pause")

    def resume(self, intent: str) -> IntentSet:
        return self._api.call("POST", f"/intents/{segment(intent)}/resume")

    def run(self, intent: str, *, idempotency_key: str | None = None) -> RunInfo:
        """A script, a thought or a spend is still under way when this returns."""
        return self._api.call("POST", f"/intents/{segment(intent)}/run", idempotency_key=idempotency_key)

    def log(self, intent: str | None = None, *, limit: int = 50) -> list[RunInfo]:
        """The latest first."""
        return self._api.call("GET", "/runs", params=given(intent=intent, limit=limit))

    def preview(
        self,
        schedule: str,
        *,
        timezone: str | None = None,
        count: int | None = None,
        until: str | None = None,
    ) -> ScheduleInfo:
        params = given(text=schedule, timezone=timezone, count=count, until=until)
        return self._api.call("GET", "/schedule", params=params)
