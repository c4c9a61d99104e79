"""Plain Zarr v3 groups, written once and read without opening their metadata.

The ledger holds each array's layout and its chunks' checksums. So a read is one request a chunk,
and a chunk that is missing, altered or swapped raises, where a Zarr reader would give fill values.
"""

from __future__ import annotations

import re
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from math import ceil
from typing import Any, NamedTuple, TypedDict

import google_crc32c
import numpy as np
import orjson
from numcodecs import VLenUTF8, blosc

from lakehouse.errors import DamageError
from lakehouse.storage.stores import Store

CHUNK_BYTES = 4 * 2**20
METADATA = "zarr.json"
# On noisy heights zstd saves about one part in a hundred more, and takes four times as long.
COMPRESSOR, LEVEL = "lz4", 5

# Dask's threads already use the cores, and Blosc's own pool takes a global lock.
blosc.use_threads = False


class Array(NamedTuple):
    values: np.ndarray
    dims: Sequence[str] | None
    attrs: Mapping[str, Any]


class Layout(TypedDict):
    shape: list[int]
    dtype: str
    chunk: int
    """Length of a chunk along the first axis. Other axes are not divided."""
    crc: list[int]


class Group(TypedDict):
    path: str
    crc: int
    arrays: dict[str, Layout]


def fresh_path(folder: str) -> str:
    """A name that no group has had. It begins with the time, which `vacuum` goes by."""
    return f"{folder}/{time.time_ns() // 10**6:013d}-{uuid.uuid4().hex[:12]}"


def is_group_path(path: str) -> bool:
    """Whether `fresh_path` could have made this name."""
    return re.fullmatch(r".*/\d{13}-[0-9a-f]{12}", path) is not None


def creation_time(path: str) -> float:
    """When `fresh_path` made this name, in seconds since 1970."""
    return int(path.rpartition("/")[2].partition("-")[0]) / 1000


def write_group(
    store: Store, folder: str, arrays: Mapping[str, Array], attrs: Mapping[str, Any]
) -> Group:
    path = fresh_path(folder)
    files, layouts, documents = {}, {}, {}
    for name, array in arrays.items():
        layouts[name], chunks = _encode(array.values)
        documents[name] = _array_metadata(array, layouts[name])
        files[f"{path}/{name}/{METADATA}"] = orjson.dumps(documents[name])
        for index, chunk in enumerate(chunks):
            files[_chunk_key(path, name, layouts[name], index)] = chunk
    consolidated = {"kind": "inline", "must_understand": False, "metadata": documents}
    group = {"zarr_format": 3, "node_type": "group", "attributes": attrs}
    files[f"{path}/{METADATA}"] = orjson.dumps(group | {"consolidated_metadata": consolidated})
    store.put_all(files)
    return {
        "path": path,
        "crc": google_crc32c.value(files[f"{path}/{METADATA}"]),
        "arrays": layouts,
    }


def read_array(
    store: Store, path: str, name: str, layout: Layout, rows: np.ndarray | None = None
) -> np.ndarray:
    """The array, or the given positions along its first axis."""
    shape, size = layout["shape"], layout["chunk"]
    wanted = np.arange(len(layout["crc"])) if rows is None else np.unique(rows // size)
    keys = [_chunk_key(path, name, layout, index) for index in wanted.tolist()]
    dtype = object if layout["dtype"] == "str" else layout["dtype"]
    values = np.empty((len(wanted), size, *shape[1:]), dtype)
    for chunk, index, key, content in zip(values, wanted, keys, store.get_all(keys), strict=True):
        if fault := _chunk_fault(content, layout["crc"][index]):
            raise DamageError(f"{store.location}/{key}: {fault}. Run `tapelake verify`.")
        _decode(memoryview(content or b"")[:-4], chunk)
    values = values.reshape(len(wanted) * size, *shape[1:])
    if rows is not None:
        return values[np.searchsorted(wanted, rows // size) * size + rows % size]
    return values[: shape[0]] if shape else values.reshape(())


def find_damage(store: Store, group: Group) -> Iterator[tuple[str, str]]:
    """The key and the fault of each file that is not as it was written."""
    path = group["path"]
    content = store.get(f"{path}/{METADATA}")
    if content is None or google_crc32c.value(content) != group["crc"]:
        yield f"{path}/{METADATA}", "missing" if content is None else "altered"
    else:
        for name, document in orjson.loads(content)["consolidated_metadata"]["metadata"].items():
            if (found := store.get(f"{path}/{name}/{METADATA}")) != orjson.dumps(document):
                yield f"{path}/{name}/{METADATA}", "missing" if found is None else "altered"
    for name, layout in group["arrays"].items():
        for index, crc in enumerate(layout["crc"]):
            key = _chunk_key(path, name, layout, index)
            if fault := _chunk_fault(store.get(key), crc):
                yield key, fault


def _chunk_key(path: str, name: str, layout: Layout, index: int) -> str:
    position = f".{index}" + ".0" * (len(layout["shape"]) - 1) if layout["shape"] else ""
    return f"{path}/{name}/c{position}"


def _chunk_fault(content: bytes | None, crc: int) -> str | None:
    if content is None:
        return "missing"
    # A CRC-32C taken over a message and its own checksum always leaves this remainder.
    intact = google_crc32c.value(content) == 0x48674BC7 and content[-4:] == _crc_bytes(crc)
    return None if intact else "truncated or altered"


def _crc_bytes(crc: int) -> bytes:
    return crc.to_bytes(4, "little")


def _encode(values: np.ndarray) -> tuple[Layout, list[bytes]]:
    text = values.dtype.kind in "OUT"
    rows = np.ascontiguousarray(values, dtype=object if text else None)
    count = ceil(len(rows) / max(1, CHUNK_BYTES // rows[:1].nbytes)) if rows.size else 0
    size = ceil(len(rows) / count) if count else 1
    layout: Layout = {
        "shape": list(values.shape),
        "dtype": "str" if text else values.dtype.name,
        "chunk": size,
        "crc": [],
    }
    chunks = []
    for start in range(0, len(rows) if count else 0, size):
        chunk = rows[start : start + size]
        if len(chunk) < size:  # Zarr stores whole chunks, and ignores what lies past the end.
            chunk = np.concatenate([chunk, chunk[-1:].repeat(size - len(chunk), axis=0)])
        raw = VLenUTF8().encode(chunk.ravel()) if text else chunk.reshape(-1).view(np.uint8)
        item_bytes = 1 if text else chunk.itemsize
        packed = blosc.compress(raw, COMPRESSOR.encode(), LEVEL, blosc.SHUFFLE, 0, item_bytes)
        layout["crc"].append(google_crc32c.value(packed))
        chunks.append(packed + _crc_bytes(layout["crc"][-1]))
    return layout, chunks


def _decode(packed: memoryview, into: np.ndarray) -> None:
    if into.dtype == object:
        into[...] = VLenUTF8().decode(blosc.decompress(packed)).reshape(into.shape)
    else:
        blosc.decompress(packed, into.reshape(-1).view(np.uint8))


def _array_metadata(array: Array, layout: Layout) -> dict[str, Any]:
    text, dtype, shape = layout["dtype"] == "str", array.values.dtype, layout["shape"]
    data_type: Any = "string" if text else dtype.name
    if dtype.kind == "M":
        time_unit = {"unit": np.datetime_data(dtype)[0], "scale_factor": 1}
        data_type = _named("numpy.datetime64", **time_unit)
    chunk_shape = [layout["chunk"], *(max(size, 1) for size in shape[1:])] if shape else []
    packing = {"cname": COMPRESSOR, "clevel": LEVEL, "shuffle": "shuffle", "blocksize": 0}
    return {
        "zarr_format": 3,
        "node_type": "array",
        "shape": shape,
        "data_type": data_type,
        "chunk_grid": _named("regular", chunk_shape=chunk_shape),
        "chunk_key_encoding": _named("default", separator="."),
        "fill_value": "" if text else {"f": "NaN", "b": False, "M": "NaT"}.get(dtype.kind, 0),
        "codecs": [
            _named("vlen-utf8") if text else _named("bytes", endian="little"),
            _named("blosc", typesize=1 if text else dtype.itemsize, **packing),
            {"name": "crc32c"},
        ],
        "attributes": array.attrs,
    } | ({} if array.dims is None else {"dimension_names": array.dims})


def _named(name: str, **configuration: Any) -> dict[str, Any]:
    return {"name": name, "configuration": configuration}
