"""A text file as blocks of whole lines, so that one of any size is read in bounded memory."""

from __future__ import annotations

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lakehouse.errors import InputError

BLOCK_SIZE = 2**20
LONGEST_LINE = 2**26

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
# Western text has its accents and its "µ" one or two at a time, too few to tell a code page from.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{3}|\0")
_ENCODINGS = ["cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1251", "cp932", "gb18030"]


def encoding_of(head: bytes) -> str | None:
    """The encoding of a file that begins with these bytes, or None if it is not text."""
    if b"\0" not in head:
        with suppress(UnicodeDecodeError):
            # The head may end within a character.
            codecs.getincrementaldecoder("utf-8")().decode(head, final=len(head) < BLOCK_SIZE)
            return "utf-8-sig"
    if not _OTHER_SCRIPT.search(head):
        return "cp1252"
    from charset_normalizer import from_bytes

    match = from_bytes(head, cp_isolation=_ENCODINGS, threshold=0.5).best()
    return match.encoding if match and not _CONTROL.search(str(match)[:4096]) else None


def text_blocks(path: Path, head: bytes, encoding: str) -> Iterator[str]:
    """The text with "\\n" after each line. `head` is the file's first block of bytes."""
    if len(head) < BLOCK_SIZE:
        text = head.decode(encoding, errors="replace")
        yield _ended(text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text)
        return
    with path.open(encoding=encoding, errors="replace") as stream:
        block = _whole_lines(stream, path)
        while len(following := _whole_lines(stream, path)) >= BLOCK_SIZE:
            yield block
            block = following
        # A short rest stays with the last block, which then holds all that follows the data.
        yield _ended(block + following)


def _whole_lines(stream: io.TextIOBase, path: Path) -> str:
    block, rest = stream.read(BLOCK_SIZE), stream.readline(LONGEST_LINE)
    if len(rest) == LONGEST_LINE:
        raise InputError(f"{path}: a line is longer than the limit of {LONGEST_LINE >> 20} MiB.")
    return block + rest


def _ended(text: str) -> str:
    # DOS programs end a file with Ctrl-Z.
    text = text.rstrip("\x1a").removeprefix("\ufeff")
    return text if text.endswith("\n") else text + "\n"
