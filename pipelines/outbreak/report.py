"""One HTML page: the latest forecast, and forecast against outcome by region and horizon."""

from __future__ import annotations

import math
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.common.page.document import Page, Tile
from pipelines.common.page.style import BLUE, FAINT, INK, MUTED, legend_above
from pipelines.outbreak import summaries
from pipelines.outbreak.forecasts import WEEKS, Forecasts
from pipelines.outbreak.intervals import LEVELS
from pipelines.outbreak.kernels.series import FORTNIGHT, trailing

MOST_PLOTTED_REGIONS = 30
SHOWN = LEVELS.index(int(summaries.SHOWN_LEVEL))


def write_report(backtest: Forecasts, path: str | PathLike[str]) -> Path:
    """Save the page for a backtest. Its last origin is shown as the current forecast."""
    outbreak, scores, ranking = backtest.outbreak, backtest.scores(), backtest.ranking()
    page = Page(
        "Synthetic outbreak: forecast" if outbreak.synthetic else "Outbreak forecast",
        f"{len(outbreak.regions)} regions, from {ranking['origin']}, recipe {backtest.recipe}",
    )
    if outbreak.synthetic:
        page.notice(summaries.SYNTHETIC)
    if backtest.protocol == "original":
        page.notice(summaries.LEAKY, "bad")
    page.tiles(_headlines(ranking, scores))

    page.section("Where cases are expected", "Cases in each fortnight, with their 80 % interval.")
    page.table(*summaries.ranking_table(ranking))
    if ranking["without_forecast"]:
        page.text(f"Too few reports for a forecast: {', '.join(ranking['without_forecast'])}.")

    page.section(
        "How good earlier forecasts were",
        f"A forecast was made for every day from {scores['from']}. Errors are in {outbreak.unit} "
        "a fortnight. Persistence repeats the last known fortnight. WIS is the weighted interval "
        "score; like the RMSE, lower is better.",
    )
    page.table(*summaries.score_table(scores))
    with page.plot("All regions: reports and the forecast") as ax:
        _plot_total(ax, backtest)
    with page.plot("Error by horizon") as ax:
        _plot_errors(ax, scores)
    regions = [entry["region"] for entry in ranking["regions"]]
    page.table(*_errors_by_region(backtest, regions), "RMSE by region (persistence)", folded=True)
    for weeks, model in zip(WEEKS, backtest.details.get("models", ()), strict=False):
        funnel = ", ".join(f"{count:,} {step}" for step, count in model["funnel"].items())
        features = [[name] for name in model["features"]]
        page.table(["Feature"], features, f"Features for weeks {weeks}", funnel, folded=True)

    page.section(
        "Forecast against outcome",
        f"In {outbreak.unit} a fortnight, by the date of the forecast. The outcome is black; the "
        "forecast and its 80 % interval are blue.",
    )
    if len(regions) > MOST_PLOTTED_REGIONS:
        page.text(f"Shown for the {MOST_PLOTTED_REGIONS} regions that expect the most cases.")
    for name in regions[:MOST_PLOTTED_REGIONS]:
        with page.plot(name, height=3.8, nrows=2, ncols=2, sharex=True, sharey=True) as axes:
            _plot_region(axes, backtest, outbreak.regions.index(name))
    return page.write(path)


def _headlines(ranking: dict[str, Any], scores: dict[str, Any]) -> list[Tile]:
    regions = ranking["regions"]
    soon = sum(region["horizons"][0]["cases"] for region in regions)
    error, baseline = np.nansum(scores["rmse"]), np.nansum(scores["persistence_rmse"])
    change = error / baseline - 1 if baseline else math.nan
    return [
        Tile("Next two weeks", f"{soon:,.0f}", "cases expected in all regions"),
        Tile("Next eight weeks", f"{sum(region['cases'] for region in regions):,.0f}", "cases"),
        Tile(
            "Most cases", regions[0]["region"], f"{summaries.percent(regions[0]['share'])} of all"
        ),
        Tile(
            "Error against persistence",
            "+" * bool(change > 0) + summaries.percent(change),
            "RMSE over the four horizons",
            "good" if change < 0 else "warn",
        ),
    ]


def _errors_by_region(backtest: Forecasts, regions: list[str]) -> summaries.TextTable:
    rows = []
    for name in regions:
        scores = backtest.scores(name)
        pairs = zip(scores["rmse"], scores["persistence_rmse"], strict=True)
        rows.append([name, *("{} ({})".format(*map(summaries.number, pair)) for pair in pairs)])
    return ["Region", *(f"Weeks {weeks}" for weeks in WEEKS)], rows


def _plot_total(ax: Any, backtest: Forecasts) -> None:
    outbreak, origin = backtest.outbreak, backtest.origins[-1]
    fortnights = trailing(outbreak.daily_cases, FORTNIGHT).sum(axis=2)
    known = np.isfinite(fortnights).any(axis=1)
    ax.plot(
        outbreak.dates[known], np.nansum(fortnights[known], axis=1), color=INK, label="Reported"
    )
    ends = origin + FORTNIGHT * np.arange(1, len(WEEKS) + 1)
    ax.plot(ends, np.nansum(backtest.cases[-1], axis=0), "o-", color=BLUE, label="Forecast")
    ax.axvspan(backtest.origins[0], origin, color=FAINT, alpha=0.3, lw=0, label="Backtest")
    ax.set(ylabel="Cases in the fortnight up to the date", ylim=(0, None))
    ax.locator_params(axis="y", nbins=6)
    legend_above(ax)


def _plot_errors(ax: Any, scores: dict[str, Any]) -> None:
    places = np.arange(len(WEEKS))
    ax.bar(places - 0.2, scores["rmse"], 0.4, color=BLUE, label="Forecast")
    ax.bar(places + 0.2, scores["persistence_rmse"], 0.4, color=MUTED, label="Persistence")
    ax.set(xticks=places, xticklabels=WEEKS, xlabel="Weeks ahead", ylabel=f"RMSE, {scores['unit']}")
    ax.grid(axis="x", visible=False)
    legend_above(ax)


def _plot_region(axes: Any, backtest: Forecasts, region: int) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    to_rate, dates = backtest.outbreak.to_rate[region], backtest.origins
    for horizon, ax in enumerate(axes.flat):
        at = (slice(None), region, horizon)
        band = (bound[at][:, SHOWN] * to_rate for bound in (backtest.lower, backtest.upper))
        ax.fill_between(dates, *band, color=BLUE, alpha=0.18, lw=0)
        ax.plot(dates, backtest.cases[at] * to_rate, color=BLUE, lw=1.2)
        ax.plot(dates, backtest.outcome[at] * to_rate, color=INK, lw=1.2)
        ax.set_title(f"Weeks {WEEKS[horizon]}")
    ticks = AutoDateLocator(minticks=2, maxticks=5)
    ax.xaxis.set(
        major_locator=ticks, major_formatter=ConciseDateFormatter(ticks, show_offset=False)
    )
    ax.locator_params(axis="y", nbins=4)
    ax.set_ylim(bottom=0)
