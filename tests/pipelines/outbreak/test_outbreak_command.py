import json
import sys
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from lakehouse.errors import InputError
from pipelines.cli.outbreak import app
from pipelines.outbreak import backtest, generate_outbreak, write_report
from pipelines.outbreak.demo import write_tables


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


@pytest.fixture(scope="module")
def lake(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outbreak")
    tables = write_tables(generate_outbreak(2, regions=3, weeks=30), folder)
    files = [
        part for name in ("cases", "regions", "neighbours") for part in (f"--{name}", tables[name])
    ]
    said = run(
        "ingest", folder / "lake", *files, "--counts=new", f"--covariate=rain={tables['rain']}"
    )
    assert "93 reports of 3 regions" in said
    return folder / "lake"


def test_backtest_prints_four_of_each_score(lake):
    scores = json.loads(run("backtest", lake, "--from", "2021-04-04", "--json"))
    for values in (scores["rmse"], scores["persistence_rmse"], scores["wis"]):
        assert len(values) == 4 and min(values) > 0
    assert list(scores["coverage"]) == ["50", "80", "95"]
    baseline = json.loads(
        run("backtest", lake, "--from=2021-04-04", "--recipe=persistence", "--json")
    )
    assert baseline["rmse"] == scores["persistence_rmse"]
    assert "leaks" in run("backtest", lake, "--protocol", "original")


def test_horizons_without_an_outcome_have_no_score(lake):
    scores = json.loads(run("backtest", lake, "--from", "2021-07-11", "--json"))
    assert scores["rmse"][0] > 0 and scores["rmse"][1:] == [None] * 3


def test_forecast_ranks_and_shares_out(lake):
    regions = json.loads(run("forecast", lake, "--supplies", 100, "--json"))["regions"]
    cases = [region["cases"] for region in regions]
    assert cases == sorted(cases, reverse=True)
    assert sum(region["supplies"] for region in regions) == 100
    assert f"1. {regions[0]['region']}" in run("forecast", lake)


def test_the_report_has_a_figure_for_each_region(lake, tmp_path):
    run("report", lake, "-o", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert page.count("<svg") == 2 + 3 and "synthetic" not in page


def test_names_stay_text_in_the_report(tmp_path):
    outbreak = replace(generate_outbreak(0, regions=1, weeks=12), regions=("<b>$x$</b>",))
    page = write_report(backtest(outbreak), tmp_path / "page.html").read_text()
    assert "&lt;b&gt;$x$" in page and "<b>$x$" not in page


def test_the_demo_is_marked_as_synthetic_and_spares_other_folders(tmp_path, lake, monkeypatch):
    monkeypatch.setattr("pipelines.outbreak.report.MOST_PLOTTED_REGIONS", 1)
    assert "synthetic" in run("demo", tmp_path / "demo")
    assert "synthetic" in (tmp_path / "demo" / "report.html").read_text()
    assert json.loads(run("forecast", tmp_path / "demo" / "lake", "--json"))["synthetic"]
    with pytest.raises(InputError, match="Name a new folder"):
        run("demo", lake.parent)


def test_without_the_extra_calm_says_what_to_install(lake, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("pipelines.outbreak.calm")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "xgboost", None)
    with pytest.raises(InputError, match=r"pip install .*\[outbreak\]"):
        run("forecast", lake, "--recipe", "calm")
