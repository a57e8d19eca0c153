import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process.kernels import Matern
from sklearn.linear_model import LogisticRegression, RidgeCV

from helpers import houses, normalize, settings, trial
from tabtrial import Problem
from tabtrial.models.families.kernel.fit import draw_prototypes
from tabtrial.models.families.kernel.gaussian_process import GaussianProcess, nll_gradients
from tabtrial.models.families.kernel.solve import DesignMatrix


def test_the_gradients_are_those_of_a_gaussian_process_s_likelihood(rng):
    x, y, weight = rng.normal(size=(30, 3)), rng.normal(size=(30, 2)), rng.uniform(0.5, 2, 30)
    fields = [rng.normal(0, 0.3, shape) for shape in (3, (3, 3), 3)]

    def nll(*fields):
        process = GaussianProcess(*fields)
        (bends, trends, noise), scaled = process.variances, x * process.scales
        covariance = bends * Matern(nu=2.5)(scaled @ process.mixing) + trends * scaled @ scaled.T
        return -multivariate_normal(cov=covariance + np.diag(noise / weight)).logpdf(y.T).sum()

    for i, gradient in enumerate(nll_gradients(GaussianProcess(*fields), x, y, weight)):
        nudge = rng.normal(0, 1e-6, gradient.shape)
        moved = [field + nudge if j == i else field for j, field in enumerate(fields)]
        assert nll(*moved) - nll(*fields) == pytest.approx(np.vdot(gradient, nudge), rel=1e-3)


def test_ridge_and_its_left_out_errors_are_scikit_learn_s(rng):
    x, y, penalties = rng.normal(size=(40, 6)), rng.normal(size=(40, 1)), np.array([0.1, 3, 50])
    design = DesignMatrix.of(x, np.ones(40))
    theirs = RidgeCV(penalties, fit_intercept=False, store_cv_results=True).fit(x, y[:, 0])
    np.testing.assert_allclose(design.left_out_errors(y, penalties), theirs.cv_results_.sum(axis=0))
    np.testing.assert_allclose(design.rotation @ design.ridge(y, theirs.alpha_)[:, 0], theirs.coef_)


@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_regression_is_scikit_learn_s(rng, classes):
    x, weight = rng.normal(size=(300, 5)), rng.uniform(0.5, 2, 300)
    labels = (2 * x[:, :classes] + rng.gumbel(size=(300, classes))).argmax(axis=1)
    chosen = (labels[:, None] == np.arange(classes == 2, classes)).astype(float)
    design = DesignMatrix.of(x, weight)
    ours = design.rotation @ design.logistic(chosen, 0.5, np.zeros(chosen.shape[1]))
    theirs = LogisticRegression(alpha=0.5, fit_intercept=False, tol=1e-9).fit(x, labels, weight)
    np.testing.assert_allclose(ours.T, theirs.coef_, atol=2e-3)


def test_no_prototype_is_a_row_or_an_exact_mean(rng):
    x = np.repeat(rng.normal(0, 100, (20, 6)), 3, axis=0) + rng.normal(size=(60, 6))
    prototypes = draw_prototypes(x, x, 500, rng)
    assert 15 <= len(prototypes) <= 20
    for others in (x, x.reshape(20, 3, 6).mean(axis=1)):
        distances = np.linalg.norm(prototypes[:, None] - others, axis=2).min(axis=1)
        assert 0.1 < distances.min() < distances.max() < 5


def test_it_finds_a_smooth_function_among_idle_columns_better_than_trees():
    x, y = make_friedman1(500, 12, noise=0.3, random_state=3)
    frame = pd.DataFrame(x).add_prefix("x").assign(price=y)
    variants = trial(frame, settings({"models": ["kernel", "xgboost"]})).variants
    assert variants["plain-kernel"].score < 0.4 * variants["plain-xgboost"].score


@pytest.mark.parametrize("frame", [houses(6), houses().assign(area=[1e30] + [1.0] * 299)])
def test_few_rows_and_wild_cells_end_no_run(frame):
    given = settings({"models": ["kernel", "constant"]}, features={"plain": {"normalize": "none"}})
    assert np.isfinite(trial(frame, given).champion.tested.scores["rmse"])


def test_too_many_inputs_are_refused(rng):
    frame = pd.DataFrame(rng.normal(size=(20, 1001))).add_prefix("x").assign(price=range(20))
    with pytest.raises(Problem, match="kernel takes 1,000 inputs, and there are 1,001"):
        normalize(frame, settings({"model": "kernel"}))
