import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lakehouse.errors import InputError
from pipelines.tape.decisions.calibration.measurements import read_measurements

CLEAN = [("007", 0.625, {"speed_mm_s": 100, "pressure_mpa": 0.5}), ("B", 0.8, {"speed_mm_s": 50})]


def read(path, text):
    path.write_text(text, encoding="utf-8")
    return read_measurements(path)


def essentials(rows):
    return [(row.tape, round(row.dic, 9), pytest.approx(row.settings)) for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "tape,speed_mm_s,pressure_mpa,dic\n007,100,0.5,0.625\nB,50,,0.8\n",
        "Trials\n\nTape;Speed (m/min);Pressure [bar];DIC (%)\n007;6;5;62,5\n\nB;3;;80\n",
        "Value\tTAPE\tspeed (m/s)\tpressure (kPa)\n62.5%\t007\t0.1\t500\n80 %\tB\t0.05\t\n",
        "tape;speed;pressure;dic\n;mm/s;MPa;%\n007;100;0,5;62,5\nB;50;;80\n",
    ],
)
def test_tables_as_people_write_them(tmp_path, text):
    assert essentials(read(tmp_path / "t.csv", text)[0]) == CLEAN


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["tape", "speed (mm/s)", "pressure (MPa)", "measured DIC"])
    book.active.append(["007", 100, 0.5, 0.625])
    book.active.append(["B", 50, None, 0.8])
    book.save(tmp_path / "t.xlsx")
    assert essentials(read_measurements(tmp_path / "t.xlsx")[0]) == CLEAN


@given(st.lists(st.integers(11, 1000), min_size=1, max_size=20), st.sampled_from(["%", " %", ""]))
def test_percentages_and_their_errors_become_fractions(tmp_path_factory, permille, sign):
    body = "".join(f"A,{value / 10}{sign},1.5{sign}\n" for value in permille)
    rows, _ = read(tmp_path_factory.getbasetemp() / "t.csv", "tape,dic (%),sd\n" + body)
    assert [row.dic for row in rows] == pytest.approx([value / 1000 for value in permille])
    assert {row.sd for row in rows} == {0.015}


def test_what_is_passed_over_is_said(tmp_path):
    rows, notes = read(
        tmp_path / "t.csv", "tape,operator,dic,speed_mm_s\nA,x,0.5,9\nA,y,,9\nA,z,0.6,\n"
    )
    assert [row.origin[-6:] for row in rows] == ["line 2", "line 4"]
    assert notes == [
        "Columns that were not used: operator.",
        "Rows without speed_mm_s took it from the process: 1.",
        "Rows without a DIC were passed over: 1.",
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tape,dic\nA,0.5\nA,62\n", "line 3: a DIC of 62"),
        ("tape,dic\nA,0.5\n,0.6\n", "line 3: names neither"),
        ("tape,dic\nA,50%\nA,0.6\n", "line 3, column dic: others have a % sign"),
        ("tape,dic (%)\nA,0.5\nA,0.6\n", "says percent"),
        ("tape,result\nA,0.5\n", "no column is named 'dic'"),
        ("specimen,dic\nA,0.5\n", "tape or batch"),
        ("tape,speed,dic\nA,6,0.5\n", "column speed: has no unit"),
        ("tape,temperature (K),dic\nA,650,0.5\n", "'K' is not known"),
        ("tape,laser power,dic\nA,900,0.5\n", "looks like a setting"),
        ("tape,speed_mm_s,dic\nA,5,0.5\nA,#REF!,0.5\n", "line 3, column speed_mm_s: '#REF!'"),
        ("tape,dic,sd\nA,0.5,0\n", "an sd of 0"),
        ("tape,dic\n" + "A,0.5\n" * 1001, "more than 1,000 rows"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "t.csv", text)
