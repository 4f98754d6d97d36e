"""What comes from a chat app: the pairing code, and then its owner's messages and presses.

The cursor moves only after an update has been handled, and handling one again changes nothing.
"""

import hashlib
import logging
import secrets
from contextlib import suppress
from datetime import timedelta

from bide import attachments
from bide.channels import File, Message, Press, SignedOut, Trouble, Update
from bide.channels.text import from_markdown
from bide.errors import (
    BideError,
    Conflict,
    DownloadFailed,
    InvalidRequest,
    PolicyBlock,
    StorageFailed,
    TooLarge,
)
from bide.faculties.channels.session import Ended, Session, code_digest
from bide.memory.notes import OWNER
from bide.presence.holds.kinds import Answer
from bide.shapes import MOST_BYTES
from bide.text.forms import read_answer
from bide.work.progress import OWN_FAULT

FRESH = timedelta(hours=1)
"""An older message, which waited while the daemon was down, does not pay."""
SKEW = timedelta(minutes=1)
"""How far the app's clock may be behind ours."""
_UNREADABLE = BideError(
    "A message in the encrypted room could not be decrypted.",
    "Let your client send keys to unverified devices, type /discardsession there, and send it again.",
)
_CROWDED = BideError(
    "Someone else is in the paired room, so your messages there are ignored.", "Be alone with the bot there."
)

log = logging.getLogger(__name__)


async def receive(session: Session) -> None:
    updates, cursor = await session.bot.updates(session.channel.cursor, session.channel.chat)
    for update in updates:
        if await _admit(session, update):
            await _handle(session, update)
    await session.save(cursor=cursor)
    await session.note("receiving", None)


async def _admit(session: Session, update: Update) -> bool:
    """Says whether it is the owner's, in the paired chat, and for the presence."""
    channel = session.channel
    if channel.chat and (update.chat, update.sender) != (channel.chat, channel.owner):
        return False
    if not update.private:
        if channel.chat:
            await session.note("reading", _CROWDED)
        return False
    if isinstance(update, Message):
        await session.note("reading", _UNREADABLE if update.encrypted else None)
        if not update.forwarded and secrets.compare_digest(code_digest(update.text), channel.code):
            await _pair(session, update)
            return False
    return channel.chat is not None


async def _pair(session: Session, message: Message) -> None:
    name, last_event = await session.ask(lambda p: (p.profile.name, p.events.last(p.id)))
    if session.channel.chat is None:
        if session.channel.code_until <= session.clock():
            return
        owner = {"chat": message.chat, "owner": message.sender, "owner_name": message.sender_name}
        await session.save(last_event=last_event, **owner)
    await _tell(session, message, f"This chat is now paired with {name}. Reminders and holds come here too.")


async def _handle(session: Session, update: Update) -> None:
    """An update that cannot be taken is answered with the reason, and holds up no other."""
    try:
        if isinstance(update, Press):
            await _answer(session, update)
        elif isinstance(update, Message):
            await _accept(session, update)
    except (Ended, SignedOut, StorageFailed, Trouble):
        raise
    except BideError as error:
        await _tell(session, update, str(error))
    except Exception:
        log.exception("A chat app's update failed.")
        await _tell(session, update, " ".join(OWN_FAULT))


async def _accept(session: Session, message: Message) -> None:
    id = session.prefix + _key(message)
    if message.encrypted:
        raise _UNREADABLE
    text, files = message.text, [await _download(message.file, message.forwarded)] if message.file else []
    if not files and not text.strip():
        raise InvalidRequest(
            "I cannot read that kind of message.", "Send text, a photo, a document or a voice note."
        )
    if message.forwarded and text.strip():
        text, files = "", [attachments.forwarded(text), *files]
    if text == "/start":  # Telegram sends this by itself when a chat is opened.
        return
    holds = await session.ask(session.holds.open) if read_answer(text) else ()
    if any(hold.created_at > message.at + SKEW for hold in holds):
        raise Conflict(
            "Your answer was delayed, and a hold was raised since, so I have not taken it.",
            "Send it again if you mean it.",
        )
    scopes, may_act = session.scopes, session.channel.may_act and session.clock() - message.at < FRESH
    await session.ask(
        lambda p: p.accept(id, text, scopes=scopes, allow_act=may_act, origin=OWNER, digest=id, files=files)
    )
    session.busy.set()


async def _download(file: File, forwarded: bool) -> attachments.File:
    if file.size > MOST_BYTES:
        raise TooLarge(f"The file has more than {MOST_BYTES // 2**20} MB.", "Send a smaller one.")
    try:
        sent = attachments.File(file.name, await file.fetch(), forwarded)
    except Trouble as trouble:
        if trouble.wait:
            raise
        raise DownloadFailed(f"The file did not arrive. {trouble.cause}", "Send it again.") from None
    # Otherwise any recording that is sent alone would be taken for the owner's own words.
    return sent._replace(forwarded=True) if attachments.audio_format(sent) and not file.voice else sent


async def _answer(session: Session, press: Press) -> None:
    """The hold itself tells the owner how it ends."""
    also = [int(press.button)] if press.button.isdecimal() else []
    answer = Answer(approve=press.button == "yes" or bool(also), also=also, ref=session.prefix + _key(press))
    closed = True
    try:
        outcome = await session.ask(lambda p: session.holds.answer(p, press.hold, answer, session.may))
        if outcome["status"] == "pending":
            await _tell(session, press, outcome["text"])
    except PolicyBlock:
        pass
    except BideError as error:
        closed = isinstance(error, Conflict)
        raise
    finally:
        with suppress(Trouble):
            await session.bot.pressed(press, closed=closed)


async def _tell(session: Session, update: Update, markdown: str) -> None:
    for place, part in enumerate(session.bot.parts(from_markdown(markdown))):
        await session.send(part, f"{_key(update)}-{place}")


def _key(update: Update) -> str:
    return hashlib.sha256(update.id.encode()).hexdigest()[:20]
