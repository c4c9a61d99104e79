"""tsfresh, as the oracle and the peer for CALM's features."""

import warnings

import numpy as np
import pandas as pd
import tsfresh


def tsfresh_features(windows):
    """A table of all tsfresh's features, a row for each of (window, day)."""
    ids = np.arange(len(windows)).repeat(windows.shape[1])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return tsfresh.extract_features(
            pd.DataFrame({"id": ids, "x": windows.ravel()}),
            column_id="id",
            n_jobs=0,
            disable_progressbar=True,
        )


def reproduced(ours, theirs):
    """For each of tsfresh's columns that varies, whether one of ours equals it on every window.

    The two libraries name their features differently, so columns are matched by value.
    """
    varying = theirs.loc[:, theirs.nunique() > 1].replace([np.inf, -np.inf], np.nan)
    return {
        name.removeprefix("x__"): np.isclose(
            ours, column.to_numpy()[:, None], rtol=1e-4, atol=1e-6, equal_nan=True
        )
        .all(axis=0)
        .any()
        for name, column in varying.items()
    }
