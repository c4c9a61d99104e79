"""Refits the fixed coefficients of `growth`: python -m benchmarks.outbreak_prior [YEMEN_LAKE]

Without a lake of the Yemen reports, it fits the synthetic outbreaks alone.
"""

import argparse

import numpy as np

from benchmarks.outbreak_prior.families import drifting_trends, slow_waves, summed_waves
from benchmarks.outbreak_prior.fitting import fit, mean_ratio, spells_of
from lakehouse import Lake
from pipelines.outbreak import generate_outbreak, load_outbreak
from pipelines.outbreak.growth.forecaster import PRIOR

EACH = 24
LAST_BEFORE_HOLD_OUT = "2017-11-10"
YEMEN_WEIGHT = 0.5
"""Against 1 for each family of synthetic outbreaks."""
PENALTY = 0.005


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yemen_lake", nargs="?")
    lake = parser.parse_args().yemen_lake
    outbreaks = [(1 / EACH, generate_outbreak(100 + seed)) for seed in range(EACH)]
    for family in (summed_waves, drifting_trends, slow_waves):
        outbreaks += [(1 / EACH, family(seed)) for seed in range(EACH)]
    if lake:
        yemen = load_outbreak(Lake.open(lake))
        outbreaks.append((YEMEN_WEIGHT, yemen.until(yemen.day(LAST_BEFORE_HOLD_OUT))))
    spells = [
        (weight * share, spell)
        for weight, outbreak in outbreaks
        for share, spell in spells_of(outbreak)
    ]
    fitted, shipped = fit(spells, PENALTY), np.array(list(PRIOR.values()))

    print(f"{'Weeks 1 and 8':18}{'fitted':>14}{'shipped':>14}")
    for name, values in zip(PRIOR, np.hstack([fitted, shipped]), strict=True):
        print(f"{name:18}" + "".join(f"{value:7.2f}" for value in values))
    total = sum(weight for weight, _ in spells)
    ratios = (mean_ratio(coefficients, spells)[0] / total for coefficients in (fitted, shipped))
    print(f"{'RMSE / persistence':18}" + "".join(f"{ratio:14.3f}" for ratio in ratios))
    print(f"Largest difference: {np.abs(fitted - shipped).max():.3f}")


if __name__ == "__main__":
    main()
