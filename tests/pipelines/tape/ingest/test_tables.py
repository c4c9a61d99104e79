"""Tables as instruments and people write them. All heights here are synthetic."""

import gzip

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lakehouse.errors import InputError
from pipelines.tape.ingest import spill
from pipelines.tape.ingest.reading import inspect_scans, read_scans

N = 120
X = np.arange(N) * 3.5
Z = np.random.default_rng(0).normal(0, 2, (20, N)).round(3)
ONES, COUNT = np.ones(N), np.arange(N)
UM = {"unit": "um"}
BARE = {"unit": "um", "spacing": "3.5um"}


def rows(*columns, between=","):
    def cell(value):
        return value if isinstance(value, str) else "" if np.isnan(value) else f"{value:.9g}"

    return "".join(between.join(map(cell, row)) + "\n" for row in zip(*columns, strict=True))


def matrix(values, between=","):
    return rows(*np.transpose(values), between=between)


def listed_points(between=",", order=slice(None)):
    y, x = np.meshgrid(np.arange(20) * 3.5, X, indexing="ij")
    return rows(x.ravel()[order], y.ravel()[order], Z.ravel()[order], between=between)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("scans") / "scan.csv"

    def read_text(content, encoding="utf-8", **options):
        path.write_bytes(content.encode(encoding))
        return read_scans(path, **options)

    return read_text


def assert_scan(scans, heights, spacing=3.5):
    (scan,) = scans
    np.testing.assert_allclose(scan.heights, np.atleast_2d(heights), rtol=1e-8, atol=1e-9)
    assert scan.spacing == pytest.approx(spacing, rel=1e-6)


def quoted(text, end=""):
    return "".join(f'"{line}"{end}\n' for line in text.splitlines())


XZ = rows(X, Z[0])
NAMED = "x (um),z (um)\n" + XZ
MM_NM = rows(X / 1e3, Z[0] * 1e3)
WITH_UNITS = rows([f"{x * 1e3:.0f} nm" for x in X], [f"{z} µm" for z in Z[0]])
ONE_PROFILE = {
    "quoted lines": (quoted(NAMED), {}),
    "quoted lines in a wider sheet": (quoted(NAMED, ";;"), {}),
    "lines in a wider sheet": (NAMED.replace("\n", ";;\n"), {}),
    "units in the cells": ("x,z\n" + WITH_UNITS, {}),
    "units in one cell": (NAMED.replace("3.5,", "3.5 um,", 1), {}),
    "units between spaces": (WITH_UNITS.replace(",", " "), {}),
    "listed units": ("Units: mm, nm\n" + MM_NM, {}),
    "listed units with axes": ("# units: z nm, x mm\n" + MM_NM, {}),
    "titled row of units": ("x,z\nUnits,mm,nm\n" + MM_NM, {}),
    "units as settings": ("XUnit,mm\nZUnit,nm\n" + MM_NM, {}),
    "units without a colon": ("# x unit mm\n# heights measured in nm\n" + MM_NM, {}),
    "joined units": ("Xmm,z-nm\n" + MM_NM, {}),
    "power of ten": ("x (10^-3 m),z (height in nm)\n" + MM_NM, {}),
    "lost micro sign": ("x (?m),z (\ufffdm)\n" + XZ, {}),
    "a size with its unit above": ("Height (mm): 0.2\n" + XZ, UM),
    "note in the margin": ("x (um),z (um),,Ra,1.5\n" + XZ.replace("\n", ",,Rq,2.1\n", 1), {}),
    "comment on the first row": ("x,z,comment\n" + XZ.replace("\n", ",start\n", 1), UM),
    "mean below": (NAMED + "\n,0.123\n", {}),
    "repeated header": (NAMED.replace("\n210,", "\nx (um),z (um)\n210,"), {}),
    "a title of two words": ("# height profile\n" + XZ, UM),
    "words that are no units": ("Position: M\nUnit in use: 3\n" + XZ, UM),
    "the tape's width": ("x (um),z (um),width (mm)\n" + rows(X, Z[0], Z[1] / 99 + 6), {}),
    "constant length": ("x (um),z (um),tape\n" + rows(X, Z[0], ["6 mm"] * N), {}),
    "constant column": ("x,run,value\n" + rows(X, ONES * 17, Z[0]), UM),
    "brackets": ("x (um),z (um)\n" + XZ, {}),
    "metres": ("x [m],z [m]\n" + rows(X / 1e6, Z[0] / 1e6), {}),
    "mm and nm": ("x_mm,height_nm\n" + rows(X / 1e3, Z[0] * 1e3), {}),
    "slashes": ("Position / mm,Höhe / µm\n" + rows(X / 1e3, Z[0]), {}),
    "in": ("x in mm,z in microns\n" + rows(X / 1e3, Z[0]), {}),
    "inches": ("x (in),z (µin)\n" + rows(X / 25400, Z[0] / 0.0254), {}),
    "camel case": ("XPos(mm),ZPos(um)\n" + rows(X / 1e3, Z[0]), {}),
    "x and y": ("X (um),Y (um)\n" + XZ, {}),
    "row of units": ("x,z\nmm,µm\n" + rows(X / 1e3, Z[0]), {}),
    "units above the names": ("mm,µm\nx,z\n" + rows(X / 1e3, Z[0]), {}),
    "only units": ("mm,µm\n" + rows(X / 1e3, Z[0]), {}),
    "row of dashes": ("x (um),z (um)\n-,-\n" + XZ, {}),
    "comment": ("# units: um\n" + XZ, {}),
    "two comments": ("# X unit: mm\n# Z unit = µm\nx,z\n" + rows(X / 1e3, Z[0]), {}),
    "prose": ("# x in mm, z in um\n" + rows(X / 1e3, Z[0]), {}),
    "units in one comment": ("# units: x=mm, z=um\n" + rows(X / 1e3, Z[0]), {}),
    "unit as a setting": ("Unit,um\n" + XZ, {}),
    "savetxt": ("# x (mm) z (um)\n" + rows(X / 1e3, Z[0], between=" "), {}),
    "spaces": ("  Scan pos [um]    Total height [um]\n" + rows(X, Z[0], between="   "), {}),
    "settings": ("Tester 5\nPoints,120\nSpeed,0.5\nWidth,6.35 mm\n\nx (um),z (um)\n" + XZ, {}),
    "results above": ("Ra,Rq\n1.5,2.1\n\nx (um),z (um)\n" + XZ, {}),
    "results below": ("x (um),z (um)\n" + XZ + "\nMean,0.1\nEnd\n", {}),
    "count above": ("120\n" + XZ, UM),
    "headerless": (XZ, UM),
    "comma and space": ("x (um), z (um)\n" + rows(X + 0.25, Z[0], between=", "), {}),
    "lateral unit": (rows(X / 1e3, Z[0]), UM | {"lateral_unit": "mm"}),
    "options do not overrule": ("x (um),z (um)\n" + XZ, {"unit": "mm", "spacing": 9}),
    "override": ("x (m),z (m)\n" + XZ, UM | {"lateral_unit": "um", "override": True}),
    "swapped": ("z (um),x (um)\n" + rows(Z[0], X), {}),
    "swapped and headerless": (rows(Z[0], X), UM),
    "descending": ("x (um),z (um)\n" + rows(X[::-1], Z[0, ::-1]), {}),
    "sorted by height": ("x (um),z (um)\n" + rows(X[Z[0].argsort()], np.sort(Z[0])), {}),
    "offset": ("x (um),z (um)\n" + rows(X - 1e4, Z[0]), {}),
    "index": (",x (um),z (um)\n" + rows(COUNT, X, Z[0]), {}),
    "index without units": ("No.,x,z\n" + rows(COUNT + 1, X, Z[0]), UM),
    "headerless index": (rows(COUNT + 1, X, Z[0]), UM),
    "index for x": ("index,z\n" + rows(COUNT, Z[0]), BARE),
    "pixels for x": ("x (px),z (um)\n" + rows(COUNT, Z[0]), {"spacing": 3.5}),
    "time for x": ("time (s),distance (um)\n" + rows(COUNT / 50, Z[0]), {"spacing": 3.5}),
    "sensor": ("position (um),distance (um)\n" + rows(X, -Z[0]), {"invert": True}),
    "intensity": ("x,intensity,z\n" + rows(X, Z[1] + 50, Z[0]), UM),
    "unknown column": ("x (um),z (um),gain\n" + rows(X, Z[0], Z[1]), {}),
    "text column": ("x (um),z (um),operator\n" + rows(X, Z[0], ["A B"] * N), {}),
    "timestamps": ("when,x (um),z (um)\n" + rows(["2024-01-02 10:00"] * N, X, Z[0]), {}),
    "filtered curves": ("x,Primary,Waviness,Roughness\n" + rows(X, *Z[:3]), UM),
    "channel": ("x,Primary,Roughness\n" + rows(X, Z[1], Z[0]), UM | {"channel": "roughness"}),
    "constant y": ("x,y,z\n" + rows(X, ONES, Z[0]), UM),
    "constant x": ("x,y,z\n" + rows(ONES, X, Z[0]), UM),
    "headerless constant y": (rows(X, ONES, Z[0]), UM),
    "diagonal": ("x,y,z\n" + rows(X * 0.6, X * 0.8, Z[0]), UM),
    "ångströms": ("Lateral(mm),Total Profile(A)\n" + rows(X / 1e3, Z[0] * 1e4, [""] * N), {}),
    "the part's size above": ("Width: 6 mm\nHeight: 0.2 mm\n" + XZ, UM),
    "one column": (rows(Z[0]), BARE),
    "one named column": ("Height (um)\n" + rows(Z[0]), {"spacing": 3.5}),
    "one column of commas": (rows(Z[0]).replace(".", ","), BARE),
    "one column under a count": ("0.42\n120\n" + rows(Z[0]), BARE),
    "one column under settings": ("Line A\nStep: 3.5 um\nUnit: um\n" + rows(Z[0]), {}),
    "spacing in the key": ("spacing_um,3.5\nheight_um\n" + rows(Z[0]), {}),
    "one row": (matrix(Z[:1]), BARE),
    "x and z as rows": (matrix([X, Z[0]]), UM),
    "named rows": (rows(["x (mm)", "z (um)"], *np.c_[X / 1e3, Z[0]]), {}),
    "decimal commas": ("x (um);z (um)\n" + rows(X, Z[0], between=";").replace(".", ","), {}),
}


@pytest.mark.parametrize("case", ONE_PROFILE)
def test_one_profile(read, case):
    content, options = ONE_PROFILE[case]
    assert_scan(read(content, **options), Z[0])


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig", "cp437", "cp932", "gbk"])
def test_the_micro_sign_in_any_encoding(read, encoding):
    micro = "μ" if encoding in ("cp932", "gbk") else "µ"
    assert_scan(read(f"x ({micro}m),z ({micro}m)\n" + XZ, encoding), Z[0])


NUMBERS = ",".join(map(str, range(N)))
SIDES = f"# Width: {N * 3.5} µm\n# Height: 0.07 mm\n# Value units: nm\n"
ROWS = {"direction": "rows"}
LINE_OF, ALONG = np.indices(Z.shape)
MANY_PROFILES = {
    "one without a sign": ("x,z_left,centre" + ",z_right" * 18 + "\n" + rows(X, *Z), UM),
    "named by place": ("x" + "".join(f",z at {i} mm" for i in range(20)) + "\n" + rows(X, *Z), UM),
    "named by position": ("x" + "".join(f",Pos {i}" for i in range(20)) + "\n" + rows(X, *Z), UM),
    "long without x": ("line,z\n" + rows(LINE_OF.ravel(), Z.ravel()), BARE),
    "long with names": ("line,z\n" + rows([f"L{i}" for i in LINE_OF.ravel()], Z.ravel()), BARE),
    "long by x": ("x,profile,z\n" + rows(*(a.T.ravel() for a in (X[ALONG], LINE_OF, Z))), UM),
    "row and column": ("row,col,z\n" + rows(*(a.ravel() for a in (LINE_OF, ALONG, Z))), BARE),
    "counted points": (rows(range(Z.size), listed_points().split()), UM | ROWS),
    "named": ("x," + ",".join(f"P{i}" for i in range(20)) + "\n" + rows(X, *Z), UM),
    "numbered": ("x," + ",".join(map(str, range(20))) + "\n" + rows(X, *Z), UM),
    "unit once": (
        "x (um),z1 (um)," + ",".join(f"z{i}" for i in range(2, 21)) + "\n" + rows(X, *Z),
        {},
    ),
    "unit row": ("x" + ",line" * 20 + "\nmm" + ",um" * 20 + "\n" + rows(X / 1e3, *Z), {}),
    "mixed units": ("x (um)" + ",z (um)" * 19 + ",z (nm)\n" + rows(X, *Z[:19], Z[19] * 1e3), {}),
    "one name for all": ("x (um),z (um)\n" + rows(X, *Z), {}),
    "headerless": (rows(X, *Z), UM),
    "pairs": (",".join(["x (um),z (um)"] * 20) + "\n" + rows(*(c for z in Z for c in (X, z))), {}),
    "headerless pairs": (rows(*(column for z in Z for column in (X, z))), UM),
    "without x": (",".join(f"line {i}" for i in range(20)) + "\n" + rows(*Z), BARE),
    "lettered": ("pos," + ",".join("ABCDEFGHIJKLMNTUVXYZ") + "\n" + rows(X, *Z), UM),
    "odd names": ("x,good,bad,Tape X,T700" + ",b" * 16 + "\n" + rows(X, *Z), UM),
    "numbered positions": (
        "DataLine," + ",".join(f"POS = {i}" for i in range(N)) + "\n" + rows(range(20), *Z.T),
        BARE,
    ),
    "stacked": ("x (um),z (um)\n" + "".join(rows(X, z) + "\n" for z in Z), {}),
    "long": ("profile,x,z\n" + "".join(rows(ONES * i, X, z) for i, z in enumerate(Z)), UM),
    "matrix": (matrix(Z), BARE),
    "matrix with spaces": (matrix(Z, "  "), BARE),
    "matrix under its size": ("20 120\n" + matrix(Z, " "), BARE),
    "indented matrix": (rows([""] * 20, *Z.T, between="\t"), BARE),
    "transposed": (matrix(Z.T), BARE | {"direction": "columns"}),
    "from pandas": (NUMBERS + "\n" + matrix(Z), BARE),
    "from pandas with index": ("," + NUMBERS + "\n" + rows(range(20), *Z.T), BARE),
    "from pandas, by x": ("," + NUMBERS[:49] + "\n" + rows(X, *Z), UM),
    "from R": (",".join(f"X{i + 1}" for i in range(N)) + "\n" + matrix(Z), BARE),
    "numbered rows": (rows(range(1, 21), *Z.T), BARE),
    "named rows": (rows([f"line {i}" for i in range(20)], *Z.T), BARE),
    "x above": (matrix([X, *Z]), UM),
    "x above, y beside": (matrix([[np.nan, *X]]) + rows(X[:20], *Z.T), UM | ROWS),
    "corner": ("y\\x," + matrix([X]) + rows(X[:20], *Z.T), UM | ROWS),
    "sides": (SIDES + matrix(Z * 1e3, "\t"), ROWS),
    "microscope": (
        '"Model","VK"\n"XY Calibration","3500","nm"\n"Output image data","Height"\n"Horizontal",'
        '"120"\n"Vertical","20"\n"Minimum value","-7"\n"Unit","µm"\n\n"Height"\n' + matrix(Z),
        ROWS,
    ),
    "scaled": (
        "h=20 w=120\npixel size=3.5e-6 m\ndata unit=rad\nheight conversion factor (-> m)=2e-6\n"
        + matrix(Z / 2, " "),
        ROWS,
    ),
    "map in one column": ("NX = 120\nNY = 20\n" + rows(Z.ravel()), BARE | ROWS),
    "points": ("X (um),Y (um),Z (um)\n" + listed_points(), ROWS),
    "headerless points": (listed_points(" "), UM | ROWS),
    "points by x": (listed_points(order=np.arange(20 * N).reshape(20, N).T.ravel()), UM | ROWS),
    "shuffled points": (
        listed_points(order=np.random.default_rng(1).permutation(20 * N)),
        UM | ROWS,
    ),
}


@pytest.mark.parametrize("case", MANY_PROFILES)
def test_many_profiles(read, case):
    content, options = MANY_PROFILES[case]
    assert_scan(read(content, **options), Z)


@pytest.mark.parametrize("case", ["named", "matrix", "transposed", "points", "points by x"])
def test_a_table_that_is_kept_on_disk_reads_the_same(read, case, monkeypatch):
    monkeypatch.setattr(spill, "IN_MEMORY", 100)
    monkeypatch.setattr(spill, "PIECE", 500)
    content, options = MANY_PROFILES[case]
    assert_scan(read(content, **options), Z)


GAPS = np.isin(COUNT, [0, 17, 18, 60])
WITH_GAPS = np.where(GAPS, np.nan, Z[0])


@pytest.mark.parametrize(
    ("header", "columns", "options"),
    [
        ("x,z", [WITH_GAPS], {}),
        ("x,z", [["No Data" if gap else z for gap, z in zip(GAPS, Z[0], strict=True)]], {}),
        ("x,z", [np.where(GAPS, -9999, Z[0])], {}),
        ("x,z", [np.where(GAPS, -99999.9999, Z[0])], {}),
        ("x,z", [np.where(GAPS, 3.4e38, Z[0])], {}),
        ("x,z", [np.where(GAPS, -77, Z[0])], {"missing": -77}),
        ("X,Y,valid", [Z[0], ~GAPS * 1.0], {}),
        ("x,z,Valid", [Z[0], np.where(GAPS, "FALSE", "TRUE")], {}),
        ("x,z,valid", [Z[0], np.where(GAPS, "invalid", "valid")], {}),
        ("x,z,invalid", [Z[0], GAPS * 1.0], {}),
        ("x,z,flag", [Z[0], GAPS * 4.0], {}),
        ("x,z,status", [Z[0], np.where(GAPS, "low signal", "OK")], {}),
        ("", [Z[0], ~GAPS * 1.0], {}),
    ],
)
def test_gaps(read, header, columns, options):
    assert_scan(read(header + "\n" + rows(X, *columns), **UM, **options), WITH_GAPS)


@pytest.mark.parametrize(
    ("above", "marks"),
    [("", [-9999, -999, -999, -9999]), ("", -9.999), ("NoData: -7\n", -7)],
)
def test_several_small_and_stated_marks_are_gaps(read, above, marks):
    heights = Z[0] / 10
    heights[GAPS] = marks
    assert_scan(read(above + "x (um),z (um)\n" + rows(X, heights)), WITH_GAPS / 10)


def test_in_one_column_a_quoted_blank_is_a_gap_and_an_empty_line_is_noted(read):
    content = "z\n" + rows(WITH_GAPS)
    assert_scan(
        read("".join((line or '""') + "\n" for line in content.split("\n")[:-1]), **BARE), WITH_GAPS
    )
    (scan,) = read(content, **BARE)
    assert "write NaN" in scan.notes[0]


def test_a_number_above_a_matrix_is_left_out_with_a_note(read):
    scans = read("5\n" + matrix(Z), **BARE)
    assert_scan(scans, Z)
    assert scans[0].notes == ("the line '5' above the table was left out",)


def test_a_long_gap_at_the_start_is_not_taken_for_a_preamble(read):
    heights = np.where(COUNT < 100, np.nan, Z[0])
    assert_scan(read("x (um),z (um)\n" + rows(X, heights)), heights)


def test_points_that_may_mark_thousands_are_refused_until_settled(read):
    lines = (f"{x * 1e3:_.0f};{z * 1e3:_.0f}\n" for x, z in zip(X, Z[0], strict=True))
    content = "x (nm);z (nm)\n" + "".join(lines).replace("_", ".")
    with pytest.raises(InputError, match=r"line 3.*decimals or thousands.*--decimal"):
        read(content)
    assert_scan(read(content, decimal=","), Z[0])


def test_rows_that_were_left_out_are_gaps(read):
    assert_scan(read(rows(X[~GAPS], Z[0, ~GAPS]), **UM), WITH_GAPS[1:])


def test_a_height_of_999_among_its_like_is_no_gap(read):
    heights = Z[0] - Z[0].max() + 999
    assert_scan(read(rows(X, heights), **UM), heights)


def test_ragged_columns_are_profiles_of_different_lengths(read):
    short = np.where(COUNT < 70, Z[1], np.nan)
    (scan,) = read(("x,a,b\n" + rows(X, Z[0], short)).replace(",\n", "\n"), **UM)
    assert scan.lengths.tolist() == [N, 70]


def test_ragged_rows_are_profiles_of_different_lengths(read):
    lengths = [90] * 70
    lengths[0], lengths[33] = 50, N
    (scan,) = read("".join(matrix([Z[0, :length]]) for length in lengths), **BARE)
    assert scan.lengths.tolist() == lengths


def test_a_matrix_that_was_cut_off_says_so(read):
    (scan,) = read(matrix(Z)[:-400], **BARE)
    assert scan.lengths[-1] < N
    assert "end early" in scan.notes[0]


def test_heights_in_tenths_are_read_with_a_power_of_ten(read):
    content = "x (um),z (0.1 um)\n" + rows(X, Z[0] * 10)
    assert_scan(read(content, unit="1e-1um", override=True), Z[0])


def test_pairs_of_columns_keep_their_own_spacings(read):
    scans = read("x1,z1,x2,z2\n" + rows(X, Z[0], X / 7, Z[1]), **UM)
    assert [(scan.spacing, scan.first_line) for scan in scans] == [(3.5, 0), (0.5, 1)]


def test_x_from_half_to_480_in_960_points_has_a_step_of_half(read):
    (scan,) = read(rows(np.arange(1, 961) / 2, Z.ravel()[:960]), **UM)
    assert (scan.spacing, scan.heights.shape) == (0.5, (1, 960))


def test_sixteen_points_are_a_four_by_four_map(read):
    y, x = np.mgrid[:4, :4]
    assert_scan(read(rows(x.ravel(), y.ravel(), Z[:4, :4].ravel()), **UM), Z[:4, :4], 1)


def test_points_with_scatter_and_holes_find_their_grid(read):
    random = np.random.default_rng(2)
    y, x = np.mgrid[:20, :N] * 3.5 + random.uniform(-0.1, 0.1, (2, 20, N))
    kept = random.random(Z.shape) > 0.05
    (scan,) = read("x,y,z\n" + rows(x[kept], y[kept], Z[kept]), **UM, **ROWS)
    np.testing.assert_array_equal(scan.heights, np.where(kept, Z, np.nan))
    assert scan.spacing == pytest.approx(3.5, rel=1e-3)


@given(step=st.floats(0.03, 9), digits=st.integers(1, 3))
def test_rounded_positions_leave_the_heights_alone(read, step, digits):
    (scan,) = read(
        "x,z\n" + rows((np.arange(Z.size) * step).round(digits), Z.ravel()), **UM, lateral_unit="um"
    )
    np.testing.assert_array_equal(scan.heights[0], Z.ravel())
    assert scan.spacing == pytest.approx(step, rel=1e-3)


def test_uneven_positions_are_interpolated_but_holes_are_not(read):
    x = np.random.default_rng(3).uniform(1, 4, 300).cumsum()
    x[200:] += 100
    (scan,) = read("x (um),z (um)\n" + rows(x, 0.01 * x))
    even = x[0] + scan.spacing * np.arange(scan.heights.shape[1])
    expected = np.where((even > x[199]) & (even < x[200]), np.nan, 0.01 * even)
    np.testing.assert_allclose(scan.heights[0], expected, rtol=1e-6)


@given(seed=st.integers(0, 999), roughness=st.floats(0.01, 3))
def test_a_tilted_matrix_keeps_its_first_row_and_column(read, seed, roughness):
    noise = np.random.default_rng(seed).normal(0, roughness, (20, 40))
    tilted = (noise + np.arange(20)[:, None] * 3 + np.arange(40) * 2).round(3)
    assert_scan(read(matrix(tilted), **BARE), tilted)


@given(seed=st.integers(0, 9999), lines=st.integers(1, 12), samples=st.integers(4, 12))
def test_a_small_matrix_is_not_taken_for_anything_else(read, seed, lines, samples):
    heights = np.random.default_rng(seed).normal(0, 2, (lines, samples)).round(3)
    assert_scan(read(matrix(heights), **BARE), heights)


def test_a_tilted_profile_beside_its_positions(read):
    tilted = Z[:3] / 50 + X
    assert_scan(read(rows(X, *tilted), **UM), tilted)
    assert_scan(read("Position,Distance\n" + rows(X, tilted[0]), **UM), tilted[0])


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,z\n" + XZ, {}, "heights have no unit. Pass --unit"),
        ("x,z (um)\n" + XZ, UM, "positions have no unit"),
        ("x (um),z (furlong)\n" + XZ, {}, "no unit"),
        ("x (um),z (V)\n" + XZ, UM, "unit V says that the values are not heights"),
        ("x (um),z (0.1 um)\n" + XZ, UM, "unit 0.1 um"),
        (matrix(Z), UM, "Pass --spacing"),
        (matrix(Z[:5].T), BARE, "--direction columns"),
        ("x (um),z (um)\n0,1\n", {}, "1 point is too short"),
        ("5\n", BARE, "1 point is too short"),
        ("x (um),z (um)\n", {}, "no numbers"),
        (rows(X), BARE, "positions, not heights"),
        ("x (m),z (um)\n" + XZ, {}, "no scan is 420 m wide"),
        ("x (um),z (m)\n" + XZ, {}, "implausible"),
        ("x (um),z (mm)\n" + XZ, {}, "implausible"),
        (rows(X, Z[0] / 1e6), UM, "m taken for a smaller unit"),
        (rows(X / 1e3, Z[0]), UM, "--lateral-unit"),
        ("x,z\n" + rows(np.r_[X[:60], X[:60][::-1]], Z[0]), UM, "turn back"),
        (WITH_UNITS.replace("-0.264 µm", "-264 nm"), {}, "line 2.*'-264 nm' is not a number"),
        ("x (um),z (nm)\n" + rows(X, [f"{z} um" for z in Z[0]]), {}, "is not a number"),
        (WITH_UNITS.replace(",", " ").replace("-0.264 µm", "-264 nm"), {}, "unit in column 4"),
        ("x (um),z (um)\n" + XZ.replace("\n", ",start\n", 1), {}, "line 2: 3 cells"),
        ("x,y,z\n" + rows(*Z[:3]), UM, "not on a grid"),
        ("h=21 w=120\n" + matrix(Z, " "), BARE, "promises 21 rows"),
        ("# Value units: V\n" + matrix(Z), BARE, "not heights"),
        ("Output image data,Laser intensity\n" + matrix(Z), BARE, "not heights"),
        ("x a b c\n" + rows(X, WITH_GAPS, *Z[:2], between=" "), UM, "spaces do not show"),
        (XZ, UM | {"window": "1mm"}, "does not fit"),
        (XZ, UM | {"trim": "1mm"}, "leaves nothing"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_refusals_name_the_file_and_the_cause_in_one_line(read, content, options, message):
    with pytest.raises(InputError, match=rf"^\S*scan\.csv.*{message}.*\Z"):
        read(content, **options)


def test_inspect_shows_a_reading_that_ingest_would_refuse(tmp_path):
    (tmp_path / "scan.csv").write_text(rows(X / 1e3, Z[0]))
    (seen,) = inspect_scans(tmp_path, unit="um")
    assert seen.spacing_um == 0.0035
    assert "--lateral-unit" in seen.doubt


def test_a_packed_table(tmp_path):
    (tmp_path / "scan.csv.gz").write_bytes(gzip.compress(XZ.encode()))
    assert_scan(read_scans(tmp_path, unit="um"), Z[0])


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(list(line))
    book.save(path)
    return path


def test_sheets_of_one_form_are_all_read_and_summaries_are_not(tmp_path):
    first, second = ([["x (um)", "z (um)"], *np.c_[X, z]] for z in Z[:2])
    path = save_workbook(tmp_path / "a.xlsx", Summary=[["Ra", 1], ["Rq", 2]], A=first, B=second)
    assert_scan(read_scans(path), Z[:2])
    assert_scan(read_scans(path, sheet="b"), Z[1])
    path = save_workbook(tmp_path / "b.xlsx", Primary=first, Waviness=second)
    with pytest.raises(InputError, match="--sheet"):
        read_scans(path)


@pytest.mark.parametrize(
    "lines",
    [
        [[line] for line in NAMED.splitlines()],
        [["x", "z", None, "Ra", 1.5], [X[0], Z[0, 0], None, "Rq", 2.1], *np.c_[X, Z[0]][1:]],
        [[X[0], Z[0, 0], None, 2.1], *np.c_[X, Z[0]][1:]],
    ],
    ids=["lines in column A", "notes in the margin", "a figure in the margin"],
)
def test_sheets_as_people_leave_them(tmp_path, lines):
    assert_scan(read_scans(save_workbook(tmp_path / "a.xlsx", A=lines), **UM), Z[0])


def test_a_surftest_workbook_gives_the_profile_among_its_curves(tmp_path):
    data = [[None, None, i / 2, 99 - i, x / 1e3, z] for i, (x, z) in enumerate(np.c_[X, Z[0]])]
    data[0][0] = "Ra  1.6  µm"
    path = save_workbook(tmp_path / "a.xlsx", Certificate=[["Cut-Off", "0.8mm"]], DATA=data)
    assert_scan(read_scans(path), Z[0])


@given(
    st.lists(
        st.sampled_from([*"0123,,; \n\n\n-.", "x", "z", "y", "nan", "valid", "1e99"]), max_size=50
    )
)
def test_any_text_is_read_or_refused_without_a_crash(read, pieces):
    try:
        scans = read("".join(pieces), **BARE)
    except InputError as error:
        assert "scan.csv" in str(error)
    else:
        assert all(scan.spacing > 0 and scan.heights.size for scan in scans)
