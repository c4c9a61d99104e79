import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from pipelines.tape.learning.estimators import Code2VectRegressor, PersistenceImage, TextureFeatures
from pipelines.tape.learning.methods.code2vect import stress


@pytest.mark.parametrize(
    "estimator",
    [PersistenceImage(), PersistenceImage("lake"), TextureFeatures(), Code2VectRegressor()],
    ids=repr,
)
def test_scikit_learn_accepts_the_estimator(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_estimators_work_in_pipelines(known_scans):
    heights = np.concatenate([scan.heights for scan in known_scans])
    heights -= heights.mean(axis=1, keepdims=True)
    tapes, scans = np.repeat([s.tape for s in known_scans], 3), np.repeat(np.arange(36), 3)
    discriminant = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    classifier = make_pipeline(TextureFeatures(), discriminant)
    assert cross_val_score(classifier, heights, tapes, groups=scans, cv=GroupKFold(3)).mean() > 0.9
    slope = np.abs(np.diff(heights)).mean(axis=1)
    regressor = make_pipeline(PersistenceImage(), PCA(2), Code2VectRegressor())
    assert regressor.fit(heights[::2], slope[::2]).score(heights[1::2], slope[1::2]) > 0.5


def test_the_papers_grid_is_fitted_on_training_rows_alone():
    images = PersistenceImage().fit([[11, 14, 9, 7, 9, 7, 8, 10, 9]])
    images.transform([[0, 90, -50, 70, 3, 2, 1, 0, 0]])
    assert (images.grid_.birth, images.grid_.lifetime, images.grid_.sigma) == (
        (7, 11),
        (0, 3),
        0.15,
    )


def test_the_stress_without_pairs_equals_the_sum_over_pairs():
    rng = np.random.default_rng(0)
    points, targets = rng.normal(size=(30, 2)), np.sort(rng.integers(9, size=30) / 2)
    points -= points.mean(axis=0)
    apart = points[:, None] - points
    misfit = (apart**2).sum(axis=2) - np.abs(targets[:, None] - targets)
    value, gradient = stress(points, targets)
    assert value == pytest.approx(np.mean(misfit**2))
    np.testing.assert_allclose(gradient, 8 * (misfit[..., None] * apart).sum(axis=1) / 900)


def test_code2vect_learns_a_smooth_function_and_stays_bounded_far_outside():
    inputs = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    targets = np.sin(2 * inputs[:, 0]) + inputs[:, 1] ** 2
    model = Code2VectRegressor().fit(inputs[:400], targets[:400])
    assert model.score(inputs[400:], targets[400:]) > 0.99
    assert np.corrcoef(model.embedding_[:, 0], targets[:400])[0, 1] > 0.95
    assert np.abs(model.transform([[1e6, -1e6]])).max() < 2 * np.abs(model.embedding_).max()
