"""The functions on arrays, over numbers of profiles, lengths and textures."""

from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter1d

from benchmarks.survey.measuring import of_call
from pipelines import tape

SPACING = 3.5
# Shapes of more samples than this are left out for the slower functions.
SIMULATED, TRACED = 10**6, 10**7


def inputs():
    def noise(profiles, samples, smoothing=2.0):
        white = np.random.default_rng(samples).normal(size=(profiles, samples))
        smooth = gaussian_filter1d(white, smoothing) if smoothing else white
        return 2 * smooth / smooth.std()

    yield "1 × 800", noise(1, 800)
    yield "1,000 × 800", noise(1000, 800)
    yield "100,000 × 800", noise(100_000, 800)
    yield "16,000 × 50", noise(16_000, 50)
    yield "16 × 50,000", noise(16, 50_000)
    yield "1,000 × 800 smooth", noise(1000, 800, 20.0)
    yield "1,000 × 800 noisy", noise(1000, 800, 0)
    yield "1,000 × 800 quantised", noise(1000, 800).round()


def calls(heights):
    spaced = ["prepare", "roughness_parameters"]
    spaced += ["final_dic", "contact_curves"] * (heights.size <= TRACED)
    spaced += ["consolidate"] * (heights.size <= SIMULATED)
    for name in spaced:
        yield name, partial(getattr(tape, name), heights, SPACING)
    yield "gaussian_lowpass", partial(tape.gaussian_lowpass, heights, SPACING, 80.0)
    yield "haar_coefficients", partial(tape.haar_coefficients, heights)
    yield "area_averages", partial(tape.area_averages, heights, 5)
    yield "persistence_diagrams", partial(tape.persistence_diagrams, heights)
    yield "persistence_images", partial(tape.persistence_images, tape.persistence_diagrams(heights))


def survey():
    for index, (shape, heights) in enumerate(inputs()):
        print(f"\n{shape}")
        for name, call in calls(heights):
            if index == 0:
                call()
            cost = of_call(call, repeat_for=0.3)
            print(f"  {name:22}{cost} {1e9 * cost.seconds / heights.size:9,.1f} ns a sample")
