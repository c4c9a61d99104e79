import numpy as np
import pytest

from lakehouse import Lake
from pipelines.outbreak import Outbreak, ingest_outbreak, load_outbreak


@pytest.fixture(scope="session")
def yemen(shared_data, tmp_path_factory):
    folder = shared_data / "yemen"
    lake = Lake.open(tmp_path_factory.mktemp("yemen") / "lake", create=True)
    ingest_outbreak(
        lake,
        folder / "who_governorate_cumulative.csv",
        counts="cumulative",
        regions=folder / "regions.csv",
        neighbours=folder / "neighbours.csv",
        covariates={name: folder / f"{name}.csv" for name in ("rain", "conflict")},
        exclude=["Say'on"],
    )
    return load_outbreak(lake)


@pytest.fixture(scope="session")
def weekly():
    """Makes an outbreak of new counts (week, region), with the first report on day 0."""

    def make(counts, **fields):
        counts = np.asarray(counts, dtype=float)
        cases = np.full((7 * len(counts) - 6, counts.shape[1]), np.nan)
        cases[::7] = counts
        names = tuple(f"R{number}" for number in range(counts.shape[1]))
        start = np.datetime64("2024-01-07")
        return Outbreak(names, start, cases, False, np.isfinite(cases), **fields)

    return make
