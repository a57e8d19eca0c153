import numpy as np
import pandas as pd

from helpers import data_of, fit_once, houses
from tabtrial.models.families.network.forward import GATE_GAIN, Architecture, forward, gated


def test_a_gate_scales_its_input_and_that_input_s_embedding(rng):
    plain = Architecture(inputs=3, hidden=(4,), outputs=1, embedded=2, bins=5)
    with_gates = Architecture(**dict(plain) | {"gates": True})
    tensors, x = [rng.normal(size=shape) for shape in plain.layout.shapes], rng.normal(size=(3, 9))
    gains = np.array([[0.5, 0, 2]])
    by_hand = [tensors[0] * np.r_[gains[0], [0.5] * 5, [0] * 5], *tensors[1:]]
    scaled = gated(np, with_gates, [*tensors, gains.T / GATE_GAIN])
    np.testing.assert_allclose(forward(np, with_gates, scaled, x), forward(np, plain, by_hand, x))


def test_a_keras_optimizer_trains_gates_as_the_built_in_one_does():
    data = data_of(houses())
    ours, theirs = (
        fit_once(data, gates=True, steps=20, optimizer=name).member.predictor.weights
        for name in ("sgd", "keras.optimizers.SGD")
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_gates_close_on_idle_inputs(rng):
    frame = pd.DataFrame(rng.normal(size=(400, 30))).add_prefix("x")
    data = data_of(frame.assign(price=frame.x0 * frame.x1 + rng.normal(0, 0.1, 400)))
    recipe = {"hidden": [32], "steps": 1500, "weight_decay": 0.15, "schedule": "linear"}
    gated, plain = (fit_once(data, gates=gates, **recipe) for gates in (True, False))
    gates = np.abs(gated.member.predictor.weights[-30:])
    assert gates[:2].min() > 3 * np.median(gates[2:])
    assert gated.score < 0.6 * plain.score
