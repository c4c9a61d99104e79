"""A small pipeline that has nothing to do with tapes, for the lake's own tests."""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from lakehouse import Block, Choice, DatasetSpec, Source, Stage
from lakehouse.schema import Variable


def declare(name, extents=None, **variables):
    declared = {
        key: Variable(dims, dtype, "1", key, **(more[0] if more else {}))
        for key, (dims, dtype, *more) in variables.items()
    }
    return DatasetSpec(name, name, declared, labels=("tape",), extents=extents or {})


SIGNAL = {"value": (("profile", "sample"), "float64"), "length": (("profile",), "int32")}
SCANS = declare("scans", {"sample": "length"}, **SIGNAL)
SCALED = declare("scaled", {"sample": "length"}, **SIGNAL)
PEAKS = declare(
    "peaks",
    {"peak": "count"},
    height=(("profile", "peak"), "float64", {"ragged": True}),
    count=(("profile",), "int32"),
)
FIELDS = declare(
    "fields",
    time=(("time",), "float64"),
    decay=(("profile", "time"), "float64"),
    shape=(("profile", "sample"), "float64"),
    field=(("profile", "time", "sample"), "float64", {"product": ("decay", "shape")}),
)
TIMES = np.array([0.0, 0.5, 2.0])
POISON = 666.0


def source(values, name=None, **labels):
    values = np.asarray(values, dtype=float)
    key = hashlib.sha256(values.tobytes()).hexdigest()[:16]
    piece = {"value": values, "length": np.full(len(values), values.shape[1])}
    return Source(key, name or f"{key}.csv", [piece], labels)


def noise(seed, rows=3, length=20):
    return np.random.default_rng(seed).normal(size=(rows, length))


def scale(factor, block):
    if (block["value"] == POISON).any():
        raise ValueError("poisoned")
    return {"scaled": Block(block.rows, {**block.arrays, "value": factor * block["value"]})}


def describe(block):
    positive = block["value"] > 0
    order = np.argsort(~positive, axis=1, kind="stable")
    heights = np.take_along_axis(np.where(positive, block["value"], np.nan), order, axis=1)
    decay = np.tile(np.exp(-TIMES), (len(block), 1))
    return {
        "peaks": Block(block.rows, {"height": heights, "count": positive.sum(axis=1)}),
        "fields": Block(block.rows, {"time": TIMES, "decay": decay, "shape": block["value"]}),
    }


def stages(factor=2.0, name="double", version=1):
    parameters = {"factor": factor}
    choice = Choice("gain", name, parameters)
    return [
        Stage("scale", version, "scans", (SCALED,), partial(scale, factor), parameters, choice),
        Stage("describe", 1, "scaled", (PEAKS, FIELDS), describe),
    ]


def files_in(lake, folder=""):
    """The content and modification time of each file, by path."""
    paths = (path for path in Path(lake.location, folder).rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in paths}


def everything(lake):
    """Every dataset in memory, in an order that doesn't depend on how it was added."""
    return {
        name: lake.read(name).compute().sortby("profile").drop_attrs(deep=False)
        for name in sorted(lake.datasets)
    }


def assert_same(found, expected):
    assert list(found) == list(expected)
    for name in expected:
        xr.testing.assert_identical(found[name], expected[name])
