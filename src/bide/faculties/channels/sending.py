"""What goes to the paired chat: replies to its messages, what is said unasked, and holds.

It follows the presence's event log, so whatever was stored is sent, in order, whichever worker stored it.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import partial

from bide.channels import Buttons
from bide.channels.text import Text, from_markdown
from bide.errors import NotFound
from bide.faculties.channels.session import Session
from bide.faculties.wallet.chat import MAY_NOT_ACT, NO_SCOPE
from bide.loop.attachments import attachments_of
from bide.presence.holds.kinds import Hold
from bide.presence.holds.store import ROW, HoldStore
from bide.presence.presence import Presence
from bide.shapes.holds import Item
from bide.work.events import Event

MOST_CHOICES = 9
"""Choices of a hold that get a button each."""
_IN_A_CHAT = {
    NO_SCOPE: "Nothing was sent: this chat may not pay. `bide channels add` with `--allow-act` changes that.",
    MAY_NOT_ACT: "Nothing was sent: I pay only on a message of the last hour. Send it again if you mean it.",
}


@dataclass(frozen=True)
class Part:
    text: Text
    buttons: Buttons | None = None


async def send_news(session: Session) -> None:
    while session.channel.chat and (news := await session.ask(partial(_next, session))):
        number, parts = news
        for place, part in [*enumerate(parts)][session.channel.parts_sent :]:
            event, sent = (number - 1, place + 1) if place + 1 < len(parts) else (number, 0)
            await session.send(
                part.text, f"{number}-{place}", part.buttons, last_event=event, parts_sent=sent
            )
        await session.save(last_event=number, parts_sent=0)
        if parts:
            session.busy.set()


def _next(session: Session, presence: Presence) -> tuple[int, list[Part]] | None:
    """Returns the number of the next event that has something to send, or else of the last one."""
    events = presence.events.after(presence.id, session.channel.last_event)
    for event in events:
        try:
            parts = _parts(session, presence, event)
        except NotFound:  # What it is about has been erased since.
            parts = []
        if parts or session.channel.parts_sent:
            return event.number, parts
    return (events[-1].number, []) if events else None


def _parts(session: Session, presence: Presence, event: Event) -> list[Part]:
    if event.type == "reply" and session.is_own(event.data["id"]):
        return _heard(session, presence, event.data["id"]) + _reply(session, presence, event.data["id"])
    if event.type == "needs_confirm":
        hold = _open_hold(session, presence, event.data["id"])
        # One that a message of this chat has raised follows its reply.
        return _asking(session, presence, hold) if hold and not session.is_own(hold.turn_id) else []
    if event.type != "message" or not _is_for_the_chat(session, presence, event):
        return []
    return _said(session, told["text"]) if (told := session.feed.worded(presence, event)) else []


def _is_for_the_chat(session: Session, presence: Presence, message: Event) -> bool:
    """The reply after a yes to a call goes only where the call was asked for and where the yes was given."""
    cause, id = message.data.get("cause"), message.data.get("turn_id", "")
    if cause == "hold":
        return not id.endswith("-held")  # That only repeats the hold.
    after = presence.inbox.get(presence.id, id.removesuffix("-reply")) if cause == "resume" else None
    if after is None or after.kind != "approved" or after.intent_id:
        return True
    holds = HoldStore(presence.database).where(ROW.id == after.id.removeprefix("approved_"))
    return any(map(session.is_own, [after.turn_id, *(hold.answer_ref for hold in holds)]))


def _heard(session: Session, presence: Presence, id: str) -> list[Part]:
    """Shows what was made of a voice note, which may have been misheard."""
    turn = presence.memory.thread.get(id)
    if turn and any(file["kind"] == "voice" for file in attachments_of(turn)):
        return [*map(Part, session.bot.parts(Text().add(f"I heard: {turn.text}", "i")))]
    return []


def _reply(session: Session, presence: Presence, id: str) -> list[Part]:
    result = presence.result(id)
    words = _IN_A_CHAT.get(result["reply"], result["reply"])
    if hold := _open_hold(session, presence, result.get("confirm_id")):
        before = words.partition(f"Held for your answer: {hold.info['summary']}")[0]
        return _said(session, before) + _asking(session, presence, hold)
    if error := result.get("error"):
        words += f"\n\n{error['detail']} {error['fix']}"
    elif result.get("truncated"):
        words += "\n\n*The reply ran into the model's limit.*"
    return _said(session, words)


def _said(session: Session, markdown: str) -> list[Part]:
    return [*map(Part, session.bot.parts(from_markdown(markdown)))]


def _open_hold(session: Session, presence: Presence, id: str | None) -> Hold | None:
    holds = session.holds.open(presence, session.may) if id else ()
    return next((hold for hold in holds if hold.id == id), None)


def _asking(session: Session, presence: Presence, hold: Hold) -> list[Part]:
    """Shows all of the hold, and none of it as Markdown. The buttons come after the last of it."""
    info = hold.info
    text = (
        Text().add("Held for your answer: ", "b").add(_visible(f"{info['summary']}. {info['reason'] or ''}"))
    )
    # Or asking in the terminal to forget a note would copy it to the chat app, where it stays.
    withheld = "items" in info and hold.turn_id and not session.is_own(hold.turn_id)
    if "items" in info and not withheld:
        for item in info["items"]:
            _list(text.end_line(2), item)
        if info["choices"]:
            text.end_line(2).add("A plain yes leaves these out. A number says yes with that one:")
        for number, choice in enumerate(info["choices"], 1):
            _list(text.end_line(2).add(f"{number}. "), choice)
            for item in choice["along"]:
                _list(text.end_line().add("With it: "), item)
    end = datetime.fromisoformat(info["expires_at"] or info["created_at"])
    until = f"by {end.astimezone(presence.local_time().tzinfo):%H:%M on %A}."
    if session.may(hold.scope) and not withheld:
        numbers = map(str, range(1, min(hold.choices, MOST_CHOICES) + 1))
        buttons = Buttons(hold.id, ["yes", "no", *numbers])
        text.end_line(2).add(f"{session.bot.how_to_press} {until}")
    else:
        buttons = None
        why = "Its details are shown where it was asked for." if withheld else "This chat may not answer it."
        text.end_line(2).add(f"{why} Use the page or ")
        text.add(f"bide confirm {hold.id}", "code").add(f" {until}")
    *first, last = session.bot.parts(text)
    return [*map(Part, first), Part(last, buttons)]


def _list(text: Text, item: Item) -> None:
    text.add(_visible(item["label"]), "i")
    if item["text"]:
        text.add("\n").add("\n".join(map(_visible, item["text"].split("\n"))), "pre")


def _visible(line: str) -> str:
    """Spells out the characters that would hide or reorder others."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in line)
