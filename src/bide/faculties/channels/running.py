"""Keeps a chat app going: it receives, sends and shows the typing sign, each at its own pace."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bide.channels import SignedOut, Trouble
from bide.errors import BideError, StorageFailed
from bide.faculties.channels.receiving import receive
from bide.faculties.channels.sending import send_news
from bide.faculties.channels.session import Ended, Session, add_again, topic
from bide.presence.presence import Presence

PAUSES = (1, 2, 5, 10, 30, 60)
"""Seconds between failed attempts. The last is repeated."""
LOOK_SECONDS = 10
"""How often it looks for what the bus may have failed to tell it."""
TYPING_SECONDS = 4
FINISH_SECONDS = 5

log = logging.getLogger(__name__)


async def run(session: Session) -> None:
    with suppress(Ended):
        try:
            await _run(session)
        except SignedOut as error:
            problem = {"detail": error.cause, "fix": add_again(session.channel)}
            await session.save(stopped="signed_out", problems={"signing in": problem})


async def _run(session: Session) -> None:
    bot, presence_id = session.bot, session.channel.presence_id
    soon, changed = asyncio.get_running_loop().call_soon_threadsafe, asyncio.Event()

    def waking(event: asyncio.Event) -> Callable[..., None]:
        def wake(*_: object) -> None:
            with suppress(RuntimeError):  # The loop has just closed.
                soon(event.set)

        return wake

    async def send() -> None:
        await send_news(session)
        await session.note("sending", None)
        await _until(session.news, LOOK_SECONDS)

    with (
        session.bus.listening(presence_id, waking(session.news)),
        session.bus.listening(topic(presence_id), waking(changed)),
    ):
        work = [_keep(session, "receiving", lambda: receive(session)), _keep(session, "sending", send)]
        tasks = [*map(asyncio.create_task, (*work, _show_typing(session), _watch(session, changed)))]
        try:
            await asyncio.gather(*tasks)
        finally:
            # A message that was cut off on its way would be sent again.
            with suppress(TimeoutError):
                await asyncio.wait_for(session.sending.acquire(), FINISH_SECONDS)
            # An HTTP library may swallow a cancellation that comes as it connects.
            while running := [task for task in tasks if task.cancel()]:
                await asyncio.wait(running, timeout=0.1)
            await bot.close()


async def _keep(session: Session, work: str, step: Callable[[], Awaitable[None]]) -> None:
    """Takes the step again and again. A step that fails has lost nothing, and starts over after a pause."""
    failures = 0
    while True:
        try:
            await step()
            failures = 0
            continue
        except (Ended, SignedOut):
            raise
        except BideError as error:
            failure = error
        except Exception:
            log.exception("A chat app failed.")
            failure = BideError("It failed on a fault in bide itself.", "The daemon's log has the details.")
        asked = failure.wait if isinstance(failure, Trouble) else 0
        with suppress(StorageFailed):
            await session.note(work, failure)
        await asyncio.sleep(asked or PAUSES[min(failures, len(PAUSES) - 1)])
        failures += 1


async def _watch(session: Session, changed: asyncio.Event) -> None:
    """Raises `Ended` in the middle of a poll or a pause."""
    while session.channel.chat or session.channel.code_until > session.clock():
        with suppress(StorageFailed):
            await session.ask(lambda _: None)
        await _until(changed, LOOK_SECONDS)
    raise Ended


async def _show_typing(session: Session) -> None:
    def is_answering(presence: Presence) -> bool:
        return any(map(session.is_own, presence.inbox.waiting(presence.id)))

    shown = False
    while True:
        await _until(session.busy, TYPING_SECONDS if shown else None)
        was, shown = shown, False
        with suppress(Trouble, StorageFailed):
            shown = await session.ask(is_answering)
            if (shown or was) and time.monotonic() >= session.quiet_until:
                await session.bot.typing(session.channel.chat or "", shown)


async def _until(event: asyncio.Event, seconds: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    event.clear()
