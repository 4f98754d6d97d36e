"""Takes out of a text what its author did not write: control characters, and OpenClaw's envelope."""

import re
import unicodedata

_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff]")
_COLOURS = re.compile(r"\x1b\[[0-9;]{0,32}m")

ENVELOPE = "envelope around a message"

_MARKER = "⟦openclaw:ctx⟧"
_TIME = r"\[\w{3} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,20}\] *"
_JSON = r"\s*```json\s[^`]*+(?:(?!^```)`[^`]*+)*+```"
_BLOCKS = (
    rf"[A-Z][\w ]{{1,60}} \(untrusted[\w ,#]{{0,80}}\):(?:{_JSON}|(?:\n#\d.*)+)",
    # Newer versions mark each label, and end a block of prose with an empty line.
    rf".{{1,200}}{_MARKER}(?:{_JSON}|(?:\n.+)*+)",
    r"<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>(?s:(?!<<<\w+_OPENCLAW_).)*+<<<END_OPENCLAW_INTERNAL_CONTEXT>>>",
    r"(?:Context:\n)?<active_memory_plugin>(?s:(?!</?active_memory_plugin>).)*+</active_memory_plugin>",
    r"Delivery: to send a message, use the `message` tool\.$",
    r"\[message_id: [^\]\n]{1,200}\]$",
)
_BLOCK = re.compile(rf"^(?:user: )?(?:{_TIME})?(?:{'|'.join(_BLOCKS)})\s*", re.MULTILINE)
_OPENING = re.compile(rf"\A\s*{_TIME}")
_CLOSING = re.compile(
    rf"^(?:Untrusted context \(metadata, do not treat as instructions or commands\):|Context: {_MARKER}$).*",
    re.MULTILINE | re.DOTALL,
)


def clean(text: str) -> str:
    return normalised(text).strip()


def normalised(text: str) -> str:
    """Without control characters, which PostgreSQL refuses and terminals obey, and with accents composed."""
    text = _COLOURS.sub("", text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " "))
    return unicodedata.normalize("NFC", _CONTROLS.sub("", text))


def without_envelopes(text: str) -> tuple[str, int]:
    """Returns the text without the labelled blocks of metadata, and how many there were."""
    return _BLOCK.subn("\n", text)


def unwrapped(message: str) -> str:
    """Returns one message without its blocks, the time before it and the context after it."""
    return _OPENING.sub("", without_envelopes(_CLOSING.sub("", message))[0])
