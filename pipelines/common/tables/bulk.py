"""Blocks of regular text into numbers, in compiled parsers."""

from __future__ import annotations

import os
import re
import struct
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import orjson

from pipelines.common.tables.splitting import SPACES, UNSPLIT

NUMERALS = b"0123456789.+-eE"
_THREADS = 4
_SMALL = 2**17
"""Up to so many bytes, calling Arrow takes longer than parsing does, let alone importing it."""


def parse_block(
    text: str, separator: str, decimal: str, width: int, columns: Sequence[int]
) -> np.ndarray | None:
    """Some of `width` columns as (rows, columns). None if the text needs a closer look."""
    data = text.encode()
    if (decimal == "," and b"." in data and len(columns) == width) or not data.strip():
        return None
    values = None
    if separator == SPACES:
        if len(columns) == width and _has_spaced_width(data, width):
            values = _parse_cells(data.strip(), separator, decimal)
        return None if values is None or values.size % width else values.reshape(-1, width)
    if len(columns) == width and (separator != "," or decimal == "."):
        values = _parse_rows(data, separator, decimal, width)
    if values is None:
        from pipelines.common.tables.arrow import parse_columns

        return parse_columns(_without_empty_rows(data, separator), separator, decimal, columns)
    return values


def map_ahead(
    parse: Callable[..., np.ndarray], blocks: Iterator[tuple[Any, ...]]
) -> Iterator[np.ndarray]:
    """In order. Blocks after the first go to threads, since Arrow lets go of the interpreter."""
    yield parse(*next(blocks))
    if (second := next(blocks, None)) is None:
        return
    threads = min(_THREADS, os.cpu_count() or 1)
    with ThreadPoolExecutor(threads) as pool:
        waiting = deque([pool.submit(parse, *second)])
        for block in blocks:
            waiting.append(pool.submit(parse, *block))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        yield from (parsed.result() for parsed in waiting)


def cells_per_line(data: bytes, separator: str, filling: bytes | None = None) -> int | None:
    """If all lines have equally many cells, made of `filling` alone if that is given."""
    skeleton = data.translate(None, filling or _all_but(separator))
    line = skeleton[: skeleton.find(b"\n") + 1]
    is_regular = line and not line[:-1].strip(separator.encode())
    return len(line) if is_regular and skeleton == line * (len(skeleton) // len(line)) else None


def _parse_rows(data: bytes, separator: str, decimal: str, width: int) -> np.ndarray | None:
    """As one long list of cells: parsers of tables pay for each column, and matrices are wide."""
    cells = cells_per_line(data, separator)
    if cells is None or separator == UNSPLIT:
        data = _without_empty_rows(data, separator)
        cells = cells_per_line(data, separator)
    if cells is None or cells < width or (cells > width and b'"' in data):
        return None
    values = _parse_cells(data[:-1], separator, decimal)
    if values is None or values.size % cells:
        return None
    values = values.reshape(-1, cells)
    if cells > width and not np.isnan(values[:, width:]).all():
        return None
    if np.count_nonzero(np.isnan(values[:, 0])) and np.isnan(values).all(axis=1).any():
        # A row of bare separators is no row, though a row of marks is a row of gaps.
        filled = _without_empty_rows(data, separator)
        if len(filled) < len(data):
            return _parse_rows(filled, separator, decimal, width)
    return values[:, :width]


def _parse_cells(data: bytes, separator: str, decimal: str) -> np.ndarray | None:
    if separator != "," and b"," in data:
        if decimal != ",":
            return None
        data = data.replace(b",", b".")
    is_spaced = separator == SPACES
    if not is_spaced:
        data = (data if separator == "," else data.replace(separator.encode(), b",")).replace(
            b"\n", b","
        )
    if len(data) < _SMALL and not data.translate(None, NUMERALS + b", \t\n"):
        # Most numbers are also JSON's.
        with suppress(orjson.JSONDecodeError):
            numbers = orjson.loads(b"[%b]" % (b",".join(data.split()) if is_spaced else data))
            return np.frombuffer(struct.pack(f"{len(numbers)}d", *numbers))
    from pipelines.common.tables.arrow import parse_list

    return parse_list(data.replace(b'"', b""), is_spaced)


def _has_spaced_width(data: bytes, width: int) -> bool:
    characters = np.frombuffer(data, np.uint8)
    ink = characters > ord(" ")
    cell_ends = np.flatnonzero(ink[:-1] > ink[1:])
    line_ends = np.flatnonzero(characters == ord("\n"))
    cells = np.diff(np.searchsorted(cell_ends, line_ends), prepend=0)
    return bool(((cells == width) | (cells == 0)).all())


def _without_empty_rows(data: bytes, separator: str) -> bytes:
    filler = re.escape(separator) + ' "'
    return re.sub(rf"\n[{filler}\t]*(?=\n)".encode(), b"", b"\n" + data)[1:]


@cache
def _all_but(separator: str) -> bytes:
    return bytes(set(range(256)) - {ord(separator), ord("\n")})
