"""Tables whose header names their columns: which hold positions, which heights, which neither."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from pipelines.common.tables.headers import name_key
from pipelines.tape.ingest.formats.column_names import ColumnName
from pipelines.tape.ingest.formats.points import looks_like_grid, to_grid
from pipelines.tape.ingest.formats.settings import Settings
from pipelines.tape.ingest.measurement import UNSTATED, Axis, Kind, Measurement, ScanError
from pipelines.tape.ingest.positions import is_count, is_even, is_monotonic
from pipelines.tape.ingest.spill import load, transposed

GLANCE = 2**18
"""Rows that are enough to tell what a column holds."""


@dataclass
class Columns:
    """The numeric columns of a table."""

    values: np.ndarray
    names: list[ColumnName]
    settings: Settings
    notes: list[str] = field(default_factory=list)

    def glance(self, column: int) -> np.ndarray:
        return load(self.values[:GLANCE, column])

    def with_role(self, *roles: str) -> list[int]:
        return [column for column, name in enumerate(self.names) if name.role in roles]

    def label(self, column: int) -> str:
        return self.names[column].header or f"column {column + 1}"

    def axis(self, column: int, positions: np.ndarray) -> Axis:
        name, settings = self.names[column], self.settings
        if name.unit is None and "x_step" in settings.lengths and is_count(positions):
            return settings.axes(1, len(positions))[0]
        unit = None if name.unknown_unit else settings.x_unit
        return Axis(positions=positions, unit=name.unit or unit)

    def measurement(
        self, column: int, values: np.ndarray, kind: Kind, along: Axis, across: Axis = UNSTATED
    ) -> Measurement:
        """Of values that are in the unit of this column."""
        foreign, settings = self.names[column].unknown_unit, self.settings
        not_heights = f"the unit {foreign}" if foreign else settings.not_heights
        unit = self.height_unit(column)
        return Measurement(
            values, kind, unit, along, across, settings.factor, self.notes, not_heights
        )

    def height_unit(self, column: int) -> float | None:
        """Its own, or that of its series ("z1 (µm)", "z2"), or the one stated above the table."""
        name = self.names[column]
        if name.unit or name.unknown_unit:
            return name.unit
        series = {other.unit for other in self.names if other.stem == name.stem and other.unit}
        return series.pop() if len(series) == 1 and name.stem else self.settings.unit


def read_named(columns: Columns, channel: str | None) -> list[Measurement] | None:
    """None if the names show no positions and the heights may as well lie along the rows."""
    positions = _position_columns(columns)
    if not positions and len(columns.names) > min(64, max(3, len(columns.values))) and not channel:
        return None
    lines = _line_column(columns, positions)
    heights = _height_columns(columns, [*positions, *lines], channel)
    if lines:
        return _listed_points(columns, positions[0], lines[0], heights)
    return read_profiles(columns, positions, heights)


def read_profiles(columns: Columns, positions: list[int], heights: list[int]) -> list[Measurement]:
    """Each column of heights is a profile, at the nearest positions to its left, or the first."""

    def kind(place: tuple[int, int]) -> tuple[int, int | None, float | None]:
        index, column = place
        position = max(
            (at for at in positions if at < column), default=min(positions, default=None)
        )
        return column - index, position, columns.height_unit(column)

    found = []
    for (_, position, _), group in groupby(enumerate(heights), kind):
        run = [column for _, column in group]
        values = transposed(columns.values[:, run[0] : run[-1] + 1])
        if position is None:
            parts = [(values, columns.settings.axes(1, values.shape[1])[0])]
        else:
            parts = [
                (values[:, rows], columns.axis(position, along))
                for rows, along in _traces(load(columns.values[:, position]), values)
            ]
        found += [columns.measurement(run[0], part, "profiles", axis) for part, axis in parts]
    return found


def read_points(columns: Columns, x: int, y: int, z: int) -> Measurement:
    along, across, heights = to_grid(*(columns.values[:, column] for column in (x, y, z)))
    x_axis, y_axis = columns.axis(x, along), columns.axis(y, across)
    unit = columns.names[y].unit or columns.settings.y_unit or x_axis.unit
    if y_axis.positions is not None:
        y_axis = replace(y_axis, unit=unit)
    if len(across) < 3:
        y_axis = Axis(abs(across[-1] - across[0]) or None, unit=unit)
    return columns.measurement(z, heights, "map", x_axis, y_axis)


def _traces(positions: np.ndarray, values: np.ndarray) -> list[tuple[slice, np.ndarray]]:
    """The rows of each trace: all but an empty end, cut wherever the positions start again."""
    end = len(positions)
    if end and np.isnan(positions[-1]):
        filled = np.flatnonzero(~np.isnan(positions) | ~np.isnan(values).all(axis=0))
        end = filled[-1] + 1 if filled.size else 0
    starts = [0]
    if end > 5 and positions[1] != positions[0]:
        again = np.flatnonzero(positions[:end] == positions[0])
        if len(again) > 1 and np.diff(again, append=end).min() >= 3:
            starts = again.tolist()
    parts = [slice(start, stop) for start, stop in zip(starts, [*starts[1:], end], strict=True)]
    if len(parts) > 1 and not all(is_monotonic(positions[part]) for part in parts):
        parts = [slice(0, end)]
    return [(part, positions[part]) for part in parts]


def _position_columns(columns: Columns) -> list[int]:
    named = columns.with_role("x")
    if len(named) > 1 and len(named) > len(columns.names) / 2:
        # X1, X2, X3, ... is how R names any columns.
        return []
    if named:
        return named
    # A "distance" may be what the sensor measured, and "y" the direction in which it moved.
    candidates = columns.with_role("position")
    if columns.with_role("height"):
        candidates += columns.with_role("y")
    if found := [column for column in candidates if _advances(columns.glance(column))]:
        return sorted(found)
    unnamed = [column for column in columns.with_role("")[:1] if len(columns.names) > 1]
    is_position = is_monotonic if len(columns.names) == 2 else is_even
    return [
        column
        for column in unnamed
        if sum(name.stem == columns.names[column].stem for name in columns.names) == 1
        or is_even(columns.glance(column))
        if is_position(columns.glance(column))
    ]


def _advances(values: np.ndarray) -> bool:
    """Whether values move one way, but for a few fresh starts."""
    steps = np.diff(values[np.isfinite(values)])
    rising, falling = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return max(rising, falling) > max(10 * min(rising, falling), len(steps) // 10)


def _line_column(columns: Columns, positions: list[int]) -> list[int]:
    """The column that says which line a point is on, as y does in a list of x, y, z."""
    if len(positions) != 1:
        return []
    across = [column for column in columns.with_role("y") if column not in positions]
    others = set(columns.with_role("height", "roughness", "")) - set(positions)
    if len(across) != 1 or not others:
        return []
    if columns.with_role("height"):
        return across
    x, y = columns.glance(positions[0]), columns.glance(across[0])
    return across if np.ptp(y) == 0 or looks_like_grid(x, y) else []


def _listed_points(columns: Columns, x: int, y: int, heights: list[int]) -> list[Measurement]:
    along, across = columns.glance(x), columns.glance(y)
    moves = [is_monotonic(along), is_monotonic(across)]
    reach = [
        float(np.nanmax(v, initial=-np.inf) - np.nanmin(v, initial=np.inf)) for v in (along, across)
    ]
    main = int(reach[1] > reach[0])
    if moves[main] and len(np.unique((along, across)[main])) > 0.5 * len(along):
        # One line, which need not follow an axis.
        if all(moves) and columns.names[x].unit == columns.names[y].unit:
            columns.values = load(columns.values)
            offsets = columns.values[:, [x, y]] - columns.values[0, [x, y]]
            columns.values[:, (x, y)[main]] = np.hypot(*offsets.T)
        return read_profiles(columns, [(x, y)[main]], heights)
    if len(heights) > 1:
        names = ", ".join(map(columns.label, heights))
        raise ScanError(f"the heights could be in any of {names}. Name one with --channel.")
    return [read_points(columns, x, y, heights[0])]


def _height_columns(columns: Columns, taken: list[int], channel: str | None) -> list[int]:
    names = columns.names
    rest = [column for column in range(len(names)) if column not in taken]
    if channel is not None:
        chosen = [
            at
            for at in rest
            if name_key(channel) in (name_key(names[at].header), name_key(names[at].stem))
        ]
        if not chosen:
            present = ", ".join(map(columns.label, rest[:20]))
            raise ScanError(f"no column is named {channel!r}. Pass --channel one of: {present}.")
        return chosen
    possible = [column for column in rest if _may_be_height(columns, column)]
    # From the surest sign of measured heights to the weakest. Filtered curves are no new profiles.
    measured = [at for at in possible if names[at].role not in ("derived", "roughness")]
    sure = [at for at in measured if names[at].role == "height" or names[at].unit]
    stems = {names[at].stem for at in sure}
    chosen = (
        [at for at in measured if names[at].stem in stems or at in sure]
        or _longest_series(columns, measured)
        or [at for at in possible if names[at].role == "roughness"]
        or possible
    )
    if not chosen:
        present = ", ".join(map(columns.label, range(len(names))[:20]))
        raise ScanError(
            f"no column holds heights (it has {present}). Export them, or name one with --channel."
        )
    left_out = [at for at in rest if at not in chosen and names[at].role != "validity"]
    if named := [names[at].header for at in left_out if names[at].header]:
        columns.notes.append(f"not taken for heights: {', '.join(named[:10])}")
    return chosen


def _longest_series(columns: Columns, candidates: list[int]) -> list[int]:
    """All of them, but for one odd column at the end of a series such as "P1", "P2", "P3"."""
    stems = [columns.names[column].stem for column in candidates]
    is_series = len(stems) > 2 and len(set(stems[:-1])) == 1 and stems[-1] != stems[0]
    return candidates[:-1] if is_series else candidates


def _may_be_height(columns: Columns, column: int) -> bool:
    name = columns.names[column]
    if name.role in ("validity", "other", "x") or (name.unknown_unit and name.role != "height"):
        return False
    if name.role in ("count", "line"):
        values = columns.glance(column)
        values = values[~np.isnan(values)]
        return not ((values == np.round(values)).all() and (np.diff(values) >= 0).all())
    return True
