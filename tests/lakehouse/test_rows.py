import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lakehouse.rows import Rows

keys = st.tuples(st.sampled_from("ab"), st.integers(0, 3), st.integers(-1, 2))


@given(st.lists(keys, min_size=1, max_size=30), st.booleans())
def test_runs_keep_every_row_in_order(rows, ordered):
    source, line, part = zip(*(sorted(rows) if ordered else rows), strict=True)
    given_rows = Rows(np.array(source, object), np.array(line), np.array(part))
    assert Rows.from_runs(given_rows.to_runs()).ids() == given_rows.ids()


def test_consecutive_lines_and_parts_make_one_run_each():
    runs = [["a", 0, 1000], ["b", 7, 3, 0]]
    rows = Rows.from_runs(runs)
    assert rows.ids()[999:] == ["a-999", "b-7.0", "b-7.1", "b-7.2"]
    assert rows.to_runs() == runs
