"""Column names, and the units that stand in them or in a row of their own."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from pipelines.common.tables.cells import Cell, Row, as_text, is_missing
from pipelines.common.tables.splitting import SEPARATORS, SPACES, filled_width, split

_BRACKETED = re.compile(r"(.*?)\s*[(\[{<]([^()\[\]{}<>]*)[)\]}>]")
_UNIT = re.compile(
    r"[pnuμmck]?(?:m|s|v|n|g)|.{1,2}m(?<![a-z]m)|å|%|°c?|deg|px|pixels?|in|inch|μin|mils?|microns?"
    r"|(?:micro|milli|nano)?met(?:er|re)s?|sec|min|(?:milli|micro|kilo)?(?:second|volt|newton)s?|[km]?hz|counts?|a\.u\.|[a-z]{1,2}/[a-z]2?",
    re.IGNORECASE,
)


def name_key(name: str) -> str:
    """A name without what people vary: case, spaces, punctuation and a unit in brackets."""
    return re.sub(r"[\W_]+", "", name_and_unit(name)[0].casefold())


@lru_cache(maxsize=1024)
def name_and_unit(header: str) -> tuple[str, str]:
    """("Height", "µm") from "Height [µm]". The unit is empty if there is none in brackets."""
    match = _BRACKETED.fullmatch(
        header.translate({0xFF08: "(", 0xFF09: ")", 0xFF3B: "[", 0xFF3D: "]"})
    )
    return (match[1], match[2].strip()) if match else (header, "")


def is_unit(cell: Cell) -> bool:
    text = unicodedata.normalize("NFKC", as_text(cell))
    return bool(_UNIT.fullmatch(text)) or (text != "" and not name_and_unit(text)[0])


def is_unit_row(row: Sequence[Cell]) -> bool:
    filled = [cell for cell in row if not is_missing(cell)]
    return bool(filled) and 2 * sum(map(is_unit, filled)) > len(filled)


def split_header(line: str, separator: str, width: int) -> Row:
    """A line as `width` names, if some way of splitting gives as many; else as the data splits.

    Headers are typed by people: as a comment, with another separator, or with spaces in names.
    """
    line = re.sub(r"^\s*(?:#+|%+|//)\s*(?![,;\t])", "", line)
    usual = split(line, separator)
    if separator != SPACES and (width == 1 or filled_width(usual) > 1):
        return usual
    ways: list[Row] = [split(line, other) for other in SEPARATORS if other != SPACES]
    ways += [list(re.split(r"\s{2,}", line.strip())), _words_with_units(line), usual]
    return next((cells for cells in ways if filled_width(cells) == width), usual)


def _words_with_units(line: str) -> Row:
    names: list[str] = []
    for word in map(as_text, split(line, SPACES)):
        if names and (is_unit(word) or word == "/") and not is_unit(names[-1]):
            names[-1] += " " + word
        else:
            names.append(word)
    return list(names)
