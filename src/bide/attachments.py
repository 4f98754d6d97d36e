"""Turns the files that come with a message into what is stored: a small JPEG, or text without secrets."""

import io
import re
import threading
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from bide.errors import InvalidRequest, TooLarge
from bide.pdf import MOST_CHARACTERS, is_pdf, read_pdf
from bide.shapes import MOST_BYTES, MOST_FILES, AttachmentKind
from bide.text.decode import decode
from bide.text.secrets import mask

MOST_PIXELS = 50_000_000
LONGEST_SIDE = 1568
"""In pixels. Providers shrink anything larger themselves."""

Transcribe = Callable[[str, bytes], str]
"""Takes the extension of a recording's format, and the recording."""

_DECODING = threading.Semaphore(2)
"""An image or a PDF can take hundreds of megabytes while it is read, so they take turns."""
_IMAGE = re.compile(rb"\xff\xd8\xff|\x89PNG|GIF8[79]a|RIFF....WEBP|....ftypavi[fs]|BM....\0\0\0\0", re.S)
_HEIC = re.compile(rb"....ftyp(hei|hev|mif1|msf1)", re.S)
_AUDIO = re.compile(
    rb"(?P<ogg>OggS\0)|(?P<wav>RIFF....WAVE)|(?P<flac>fLaC[\0\x80])|(?P<webm>\x1aE\xdf\xa3)"
    rb"|(?P<mp3>ID3[\2-\4]|\xff[\xe3\xf2\xf3\xfa\xfb])|(?P<m4a>....ftyp(?:M4A|mp4|iso|3gp))",
    re.S,
)
_VIDEO = (".mp4", ".m4v", ".mov", ".mkv")
_NOT_IN_TEXT = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\ufffd]")


class File(NamedTuple):
    """A file as it was sent. Its kind is told from its content."""

    name: str
    content: bytes
    forwarded: bool = False
    """Someone else made it. Such text is a forwarded message, and such audio is never a voice note."""


class Attachment(NamedTuple):
    name: str
    kind: AttachmentKind
    stored: Mapping[str, bytes]
    """What goes into the space, by the ending that is added to the name."""
    masked: Sequence[str] = ()


def forwarded(text: str, sender: str = "") -> File:
    """Wraps someone else's message, which must not become the text of the owner's."""
    words = f"From {sender}:\n{text}" if sender else text
    return File("forwarded.txt", words.encode(errors="replace"), forwarded=True)


def receive(text: str, files: Sequence[File], transcribe: Transcribe) -> tuple[str, list[Attachment]]:
    """Returns the message's text and attachments. Audio that is sent alone is a voice note: the text."""
    if len(files) > MOST_FILES or sum(len(file.content) for file in files) > MOST_BYTES:
        cause = f"A message takes at most {MOST_FILES} files, of {MOST_BYTES // 2**20} MB together."
        raise TooLarge(cause, "Send fewer or smaller ones.")
    if len(files) == 1 and not (text.strip() or files[0].forwarded) and (format := audio_format(files[0])):
        return transcribe(format, files[0].content), [Attachment("voice-note", "voice", {})]
    return text, [_read(file, transcribe) for file in files]


def safe_name(given: str) -> str:
    """Keeps the letters, digits and dots of a path's last part, which no shell or prompt misreads."""
    last = unicodedata.normalize("NFC", mask(re.split(r"[/\\]", given[-1000:])[-1]).text)
    kept = "".join(c if c in "._" or unicodedata.category(c)[0] in "LMN" else " " for c in last)
    path = PurePosixPath("-".join(kept.split()).replace("-.", ".").strip(".-") or "file")
    return path.stem[:48] + path.suffix[:10]


def _read(file: File, transcribe: Transcribe) -> Attachment:
    name, content = safe_name(file.name), file.content
    if _IMAGE.match(content):
        with _DECODING:
            return Attachment(f"{PurePosixPath(name).stem}.jpg", "image", {"": _shrunk(name, content)})
    if _HEIC.match(content):
        raise InvalidRequest(f"{name} is a HEIC image, which bide cannot read.", "Export it as a JPEG.")
    if is_pdf(content):
        with _DECODING:
            found = mask(read_pdf(content, name).text)
        # A secret cannot be cut out of a PDF, so then only its text is kept.
        original = {} if found.kinds else {"": content}
        return Attachment(name, "pdf", {**original, ".txt": found.text.encode()}, found.kinds)
    if format := audio_format(file):
        found = mask(transcribe(format, content))
        return Attachment(name, "recording", {".txt": found.text.encode()}, found.kinds)
    found = mask(_text(name, content))
    return Attachment(name, "forwarded" if file.forwarded else "text", {"": found.text.encode()}, found.kinds)


def audio_format(file: File) -> str | None:
    found = None if file.name.lower().endswith(_VIDEO) else _AUDIO.match(file.content)
    return found.lastgroup if found else None


def _text(name: str, content: bytes) -> str:
    start = decode(content[:16_384]).rstrip("\0")
    if len(_NOT_IN_TEXT.findall(start)) > 1 + len(start) / 50:
        raise InvalidRequest(
            f"{name} is not a kind of file that bide can read.",
            "Send an image (JPEG, PNG, GIF, WebP, AVIF or BMP), a PDF, plain text or a voice note.",
        )
    text = decode(content[: 4 * MOST_CHARACTERS + 8]).replace("\0", "")
    if len(text) > MOST_CHARACTERS:
        raise TooLarge(f"{name} has more than {MOST_CHARACTERS:,} characters.", "Send the part that matters.")
    if not text.strip():
        raise InvalidRequest(f"{name} is empty.", "Check that it was saved.")
    return re.sub(r"\r\n?", "\n", text)


def _shrunk(name: str, content: bytes) -> bytes:
    """Returns the image upright on a new, white one, which has none of its EXIF data or other metadata."""
    from PIL import ExifTags, Image, ImageOps

    too_large = TooLarge(
        f"{name} has more than {MOST_PIXELS // 10**6} million pixels.", "Send a smaller copy."
    )
    try:
        image = Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "GIF", "WEBP", "AVIF", "BMP"))
        # Only the header has been read so far. A JPEG can be decoded at a fraction of its size.
        image.draft(None, (LONGEST_SIDE, LONGEST_SIDE))
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        if image.mode == "I;16":
            image = image.point(lambda value: value / 256)  # pyright: ignore[reportUnknownMemberType]
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        turned = image.getexif().get(ExifTags.Base.Orientation)
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError):
        raise InvalidRequest(f"{name} is a damaged image.", "Save or export it again.") from None
    plain, saved = Image.new("RGB", image.size, "white"), io.BytesIO()
    plain.paste(image, mask=image if image.mode == "RGBA" else None)
    # Only this tag is passed on, since cameras write others that Pillow cannot write back.
    plain.getexif()[ExifTags.Base.Orientation] = turned
    ImageOps.exif_transpose(plain, in_place=True)
    plain.save(saved, "JPEG", quality=85)
    return saved.getvalue()
