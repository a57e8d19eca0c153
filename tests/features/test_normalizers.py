import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import preprocessing

from tabtrial.config.features import NormalizerStep
from tabtrial.features.normalizers import NORMALIZERS, fit_scaler

TRAIN, NEW = np.random.default_rng(0).lognormal(size=(2, 1000))


def scaler(*chain, x=TRAIN):
    return fit_scaler([NormalizerStep.model_validate(step) for step in chain], np.asarray(x, float))


@pytest.mark.parametrize(
    ("step", "peer"),
    [
        ("none", preprocessing.FunctionTransformer()),
        ("linear", preprocessing.MinMaxScaler((-1, 1))),
        ("minmax", preprocessing.MinMaxScaler()),
        ("zscore", preprocessing.StandardScaler()),
        ("robust", preprocessing.RobustScaler()),
        ("log", preprocessing.FunctionTransformer(np.log1p)),
        ("power", preprocessing.FunctionTransformer(np.log)),
        ({"threshold": 1}, preprocessing.Binarizer(threshold=1)),
        ({"multiply": 10}, preprocessing.FunctionTransformer(lambda x: 10 * x)),
        ({"clip": [1, 2]}, preprocessing.FunctionTransformer(lambda x: x.clip(1, 2))),
    ],
)
def test_it_agrees_with_scikit_learn_on_new_rows(step, peer):
    np.testing.assert_allclose(
        scaler(step).transform(NEW), peer.fit(TRAIN[:, None]).transform(NEW[:, None])[:, 0]
    )


def test_quantile_makes_lognormal_values_normal():
    middle = np.abs(np.log(NEW)) < 1.5
    np.testing.assert_allclose(
        scaler("quantile").transform(NEW)[middle], np.log(NEW)[middle], atol=0.15
    )


def test_each_step_of_a_chain_learns_from_the_one_before():
    assert scaler({"clip": [0, 10]}, "linear", x=[0, 5, 99]).transform(
        np.array([0, 5.0, 50])
    ).tolist() == [-1, 0, 1]


columns = st.lists(st.floats(0, 1e9).map(lambda x: round(x, 3)), min_size=1, max_size=30).map(
    np.array
)


@pytest.mark.parametrize("name", NORMALIZERS)
@given(columns, columns)
def test_every_normalizer_keeps_order_and_gaps_and_stays_finite(name, train, new):
    fitted = scaler({name: list(NORMALIZERS[name].example)}, x=train)
    result = fitted.transform(np.append(np.sort(new) + 1, np.nan))
    assert np.isnan(result[-1])
    assert np.isfinite(result[:-1]).all()
    assert (np.diff(result[:-1]) >= -1e-12).all()


@pytest.mark.parametrize("name", sorted(set(NORMALIZERS) - {"clip", "threshold", "missing"}))
def test_undoing_gives_the_training_values_back(name):
    fitted = scaler({name: list(NORMALIZERS[name].example)})
    np.testing.assert_allclose(fitted.inverse_transform(fitted.transform(TRAIN)), TRAIN, rtol=1e-9)
