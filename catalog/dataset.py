"""The declarations of stored datasets, one file each in `datasets/`."""

import tomllib
from functools import cache
from pathlib import Path

from lakehouse.schema import DatasetSpec

FOLDER = Path(__file__).parent / "datasets"


def dataset_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.toml"))


@cache
def load_dataset(name: str) -> DatasetSpec:
    keys = tomllib.loads((FOLDER / f"{name}.toml").read_text(encoding="utf-8"))
    return DatasetSpec.from_json(keys | {"name": name})
