"""The simulated contact of all profiles, and the temperature around one."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from lakehouse.wording import counted
from pipelines.common.page.document import Page, Tile
from pipelines.tape.report.plots import contact as plots
from pipelines.tape.report.plots.labels import height_for
from pipelines.tape.report.survey import Contact, Groups

if TYPE_CHECKING:
    import xarray as xr

    from catalog.process import Process

SNAPSHOTS = (0.005, 0.05, 0.25, 1.0)
"""As shares of the time under the roller."""


def contact_tile(contact: Contact, process: Process) -> Tile:
    final = np.concatenate(list(contact.final.values()))
    low, high = np.quantile(final, [0.05, 0.95])
    detail = f"Nine in ten from {low:.2f} to {high:.2f}. Simulated for {process.material.standing}."
    return Tile("Mean final DIC", f"{final.mean():.3f}", detail)


def add_contact(page: Page, contact: Contact, groups: Groups, process: Process) -> None:
    page.section(
        "Contact",
        "The degree of intimate contact (DIC) is the share of the bond line that has closed. "
        f"Simulated under {process.name}: {process.applied_pressure_mpa:.3g} MPa at "
        f"{process.speed_mm_s:g} mm/s, for {process.material.standing}.",
    )
    if process.material.calibrated is None:
        page.notice("The material is uncalibrated: trust the ranking more than the values.")
    if contact.unmelted:
        page.notice(f"{counted(contact.unmelted, 'profile')} never melted, so nothing flowed.")
    if contact.unconverged:
        page.notice(
            f"The solver missed its tolerance on {counted(contact.unconverged, 'profile')}."
        )

    names = [groups.names[code] for code in groups.drawn]
    histories = {name: contact.histories[name] for name in names}
    height = 1.1 * height_for(len(names))
    drawn, total = (sum(map(len, each.values())) for each in (histories, contact.final))
    caption = (
        f"The mean of each {groups.noun}, over the histories of {drawn:,} of {total:,} profiles."
    )
    with page.plot("DIC histories", caption, height=height) as ax:
        plots.plot_dic_histories(ax, contact.time, histories, contact.mean_history)
    caption = "Dots are profiles. The ring is the mean, and the bar spans nine in ten."
    with page.plot("Final DIC", caption, height=height) as ax:
        plots.plot_final_dic(ax, {name: contact.final[name] for name in names})


def add_temperature(page: Page, result: xr.Dataset, origin: str) -> None:
    page.text(
        f"The temperature over the closing gap, for {origin}. The tape is above, the substrate "
        "below, and voids are white. Heights are stretched, and each moment has its own colours."
    )
    for index, time in enumerate(result.snapshot.values):
        dic = np.interp(time, result.time.values, result.dic.values[0])
        with page.plot(f"After {time * 1e3:,.4g} ms: DIC {dic:.2f}", height=2.1) as ax:
            plots.plot_temperature(ax, result, index)
