"""A file's bytes as text, whatever encoding and line ends it was saved with."""

import codecs
import io
import re
from collections.abc import Callable
from typing import IO

import charset_normalizer

from bide.memory.transfer.files import explained

BLOCK = 1 << 16

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CODE_PAGES = [f"cp{number}" for number in (*range(1250, 1258), 874, 932, 949, 950)] + ["gb18030"]
_STRAY = re.compile("[\udc80-\udcff]")
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")
_SIGN_IN_WORD = re.compile(rb"[a-z][\xa3\xa5\xb3\xb9\xbe\xbf][a-z]")


class Text:
    """Reads a file by blocks or by lines. `on_read` hears how far into its bytes the reading is."""

    def __init__(self, stream: IO[bytes], name: str, on_read: Callable[[int], object]) -> None:
        self.name = name
        self._stream = stream
        self._on_read = on_read
        self._told = 0
        with explained(name):
            self.encoding = _encoding(stream)
            stream.seek(0)
            errors = "surrogateescape" if self.encoding == "utf-8" else "replace"
            self._text = io.TextIOWrapper(stream, self.encoding, errors)
            self.head = self._text.read(4 * BLOCK).lstrip("\ufeff")
        self.rewind()

    def rewind(self) -> None:
        with explained(self.name):
            self._text.seek(0)
            if self._text.read(1) != "\ufeff":
                self._text.seek(0)

    def read(self, size: int, *, line: bool = False) -> str:
        """Up to `size` characters. With `line`, stops after a newline."""
        with explained(self.name):
            text = self._text.readline(size) if line else self._text.read(size)
        self._told += len(text)
        if self._told >= BLOCK:
            self._told = 0
            self._on_read(self._stream.tell())
        return text if text.isascii() else _STRAY.sub(_as_windows, text)


def _as_windows(stray: re.Match[str]) -> str:
    """A byte that is not UTF-8, in a file that otherwise is, was most likely added by a Windows program."""
    return bytes([ord(stray[0]) - 0xDC00]).decode("cp1252", "replace")


def _encoding(stream: IO[bytes]) -> str:
    block = stream.read(BLOCK)
    for mark, encoding in _MARKS:
        if block.startswith(mark):
            return encoding
    even, odd = block[0::2].count(0), block[1::2].count(0)
    if max(even, odd) > max(len(block) / 20, 4 * min(even, odd), 1):
        return "utf-16-le" if odd > even else "utf-16-be"
    while block and block.isascii():
        block = stream.read(BLOCK)
    sample = block + stream.read(BLOCK)
    # Not final: a character that is cut in half at the end says nothing against UTF-8.
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(sample)
    stray = len(_STRAY.findall(text))
    sound = len(text) - len(text.encode("ascii", "ignore")) - stray
    return "utf-8" if stray <= sound else _code_page(sample)


def _code_page(sample: bytes) -> str:
    # Only the passages around the telling bytes: in JSON, the keys would make every file look English.
    passages = b" ".join(part for part in re.split(rb'["\n]', sample) if not part.isascii())
    runs = _HIGH_RUN.findall(passages)
    # Statistics cannot tell Latin code pages apart on a few accents, and the Western one is the commonest.
    if sum(map(len, runs)) < 1.5 * len(runs) and not _SIGN_IN_WORD.search(passages):
        return "cp1252"
    best = charset_normalizer.from_bytes(passages, cp_isolation=_CODE_PAGES).best()
    return best.encoding if best else "cp1252"
