"""DIC under a uniform viscosity, where a process acts only through S = ∫ P/μ dt."""

from __future__ import annotations

import numpy as np

from pipelines.common.compiled import kernel
from pipelines.tape.consolidation.kernels.squeeze import Flow, first_touch, squeeze, try_step

ANSWER_STRIDE = 0.2
CURVE_STRIDE = 0.03
SLACK = 1e-3


@kernel
def dic_after(gaps: np.ndarray, spacing: float, mobile_depth: float, total: float) -> np.ndarray:
    """The DIC of each row of gaps at S = `total`."""
    dic = np.empty(len(gaps))
    for row in range(len(gaps)):
        interface, film, flow = first_touch(gaps[row], spacing, mobile_depth)
        flow = Flow(flow.contact, flow.dic, flow.resistance, total)
        dic[row] = squeeze(interface, film, flow, SLACK * total, ANSWER_STRIDE).dic
    return dic


@kernel
def dic_curves(
    gaps: np.ndarray, spacing: float, mobile_depth: float, totals: np.ndarray
) -> np.ndarray:
    """The DIC of each row of gaps at each of the rising values of S in `totals`."""
    curves = np.ones((len(gaps), len(totals)))
    for row in range(len(gaps)):
        interface, film, flow = first_touch(gaps[row], spacing, mobile_depth)
        node = 0
        while flow.dic < 1.0 and node < len(totals):
            step = CURVE_STRIDE * (film.initial_gap - flow.contact.closure)
            before, flow = flow, try_step(interface, film, flow, step)
            # With no budget given, what has been overspent is S.
            start, end = -before.budget, -flow.budget
            while node < len(totals) and totals[node] < end:
                share = (totals[node] - start) / (end - start)
                curves[row, node] = before.dic + share * (flow.dic - before.dic)
                node += 1
    return curves
