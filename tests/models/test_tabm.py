"""Submodels that share their matrices, and the periodic embedding."""

import numpy as np
import pandas as pd
import pytest

from helpers import data_of, fit_once, houses
from tabtrial.models.families.network.embeddings import periodic
from tabtrial.models.families.network.forward import Architecture, forward


@pytest.fixture
def submodels(rng):
    """An ensemble, its tensors, and each of its three as a network of its own."""
    plain = Architecture(inputs=4, hidden=(5, 6), outputs=2)
    network = Architecture(**dict(plain) | {"ensemble": 3})
    tensors = [rng.normal(size=shape) for shape in network.layout.shapes]
    first, *middle, last, bias, adapters, heads = tensors

    def alone(k, x):
        return forward(
            np, plain, [first * adapters[:, k].T, *middle, last * heads[:, k].T, bias], x
        )

    return network, tensors, alone


def test_an_ensemble_predicts_the_mean_of_its_submodels(submodels, rng):
    (network, tensors, alone), x = submodels, rng.normal(size=(4, 7))
    expected = np.mean([alone(k, x) for k in range(3)], axis=0)
    np.testing.assert_allclose(forward(np, network, tensors, x), expected)


def test_in_training_each_submodel_takes_its_own_rows(submodels, rng):
    (network, tensors, alone), x = submodels, rng.normal(size=(4, 6))
    expected = np.hstack([alone(k, rows) for k, rows in enumerate(np.split(x, 3, axis=1))])
    np.testing.assert_allclose(forward(np, network, tensors, x, drop=lambda u, _: u), expected)


def test_a_wave_is_near_half_a_sine(rng):
    x, (frequencies, phases) = rng.normal(0, 5, (2, 500)), rng.normal(size=(2, 2, 3, 1))
    sines = np.sin(2 * np.pi * (x[:, None] * frequencies + phases))
    np.testing.assert_allclose(periodic(np, x, frequencies, phases), sines / 2, atol=0.03)


def test_the_loop_scores_what_is_saved_though_the_batch_does_not_divide():
    data = data_of(houses())
    fit = fit_once(data, ensemble=3, batch_size=16, embedding=4, periodic=0.3, gates=True)
    truth = data.truth.target[data.validation[0]]
    assert fit.score == pytest.approx(np.sqrt(np.mean((fit.predicted[:, 0] - truth) ** 2)), 1e-4)
    assert fit.score < 0.5 * truth.std()


def test_a_periodic_embedding_follows_a_ripple_that_a_plain_network_misses(rng):
    x = rng.uniform(-1, 1, 800)
    data = data_of(pd.DataFrame({"x": x, "price": np.sin(25 * x)}))
    waves, plain = fit_once(data, embedding=16, periodic=2), fit_once(data)
    assert waves.score < 0.4 * plain.score
