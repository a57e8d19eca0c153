"""The engine's arithmetic, held against Keras's."""

import keras
import numpy as np
import pytest

from helpers import graded, houses, normalize, settings
from tabtrial.model.forward import ACTIVATIONS, Architecture
from tabtrial.params import recipe as names
from tabtrial.params.recipe import Initializer, Recipe, Schedule
from tabtrial.training import draws
from tabtrial.training.backend import tf, xp
from tabtrial.training.jobs import Fit, Job, make_pool
from tabtrial.training.networks import BATCHES, WEIGHTS
from tabtrial.training.optimizers import OPTIMIZERS, Now
from tabtrial.training.run import run_job

NETWORK = Architecture(inputs=3, hidden=(5, 7, 4), outputs=2)
PEERS = [
    ("sgd", {}, lambda: keras.optimizers.SGD(0.05)),
    ("momentum", {}, lambda: keras.optimizers.SGD(0.05, 0.9)),
    (
        "momentum",
        {"momentum": 0.5, "nesterov": True},
        lambda: keras.optimizers.SGD(0.05, 0.5, True),
    ),
    ("adagrad", {}, lambda: keras.optimizers.Adagrad(0.05)),
    ("rmsprop", {}, lambda: keras.optimizers.RMSprop(0.05)),
    ("rmsprop", {"rho": 0.8, "momentum": 0.5}, lambda: keras.optimizers.RMSprop(0.05, 0.8, 0.5)),
    ("adam", {}, lambda: keras.optimizers.Adam(0.05)),
    ("adam", {"beta1": 0.6, "epsilon": 0.1}, lambda: keras.optimizers.Adam(0.05, 0.6, epsilon=0.1)),
    ("adamw", {"weight_decay": 0.3}, lambda: keras.optimizers.AdamW(0.05, 0.3)),
    (
        "muon",
        {"weight_decay": 0.3},
        lambda: keras.optimizers.Muon(
            0.05, weight_decay=0.3, adam_weight_decay=0.3, exclude_layers=["outer"]
        ),
    ),
]


def test_every_name_that_params_accepts_has_its_function():
    assert set(OPTIMIZERS) == set(names.OPTIMIZERS) == {name for name, _, _ in PEERS}
    assert set(ACTIVATIONS) == set(names.ACTIVATIONS)
    assert set(draws.INITIALIZERS) == set(names.INITIALIZERS)


@pytest.mark.parametrize(("name", "changes", "make_peer"), PEERS)
def test_each_optimizer_follows_keras_step_by_step(name, changes, make_peer):
    weights, *gradients = (
        np.random.default_rng(0).normal(size=(9, 1, sum(NETWORK.sizes))).astype("f")
    )

    def as_keras(flat):
        return [t[:, 0] if i % 2 else t.T for i, t in enumerate(NETWORK.unflatten(np, flat[0]))]

    variables = [
        keras.Variable(tensor, name=f"{'inner' if i in (2, 4) else 'outer'}_{i}")
        for i, tensor in enumerate(as_keras(weights))
    ]
    peer = make_peer()
    peer.exclude_from_weight_decay(var_list=variables[1::2])
    chosen = Recipe(features="", optimizer=name, **changes).optimizer_settings
    slots = tuple(tf.fill(weights.shape, float(value)) for value in OPTIMIZERS[name].init(chosen))
    chosen = {key: tf.constant(float(value)) for key, value in chosen.items()}
    for step, gradient in enumerate(gradients, 1):
        now = Now(tf.constant([[0.05]]), tf.constant(float(step)), chosen, NETWORK)
        weights, slots = OPTIMIZERS[name].step(weights, tf.constant(gradient), slots, now)
        peer.apply([tf.constant(g) for g in as_keras(gradient)], variables)
        for ours, theirs in zip(as_keras(weights.numpy()), variables, strict=True):
            np.testing.assert_allclose(ours, theirs.numpy(), atol=2e-5)


@pytest.mark.parametrize(
    ("labels", "changes", "last", "loss"),
    [
        (None, {}, None, "mse"),
        (
            None,
            {"reduction": "sum", "clip_norm": 5, "optimizer": "sgd"},
            None,
            keras.losses.MeanSquaredError("sum"),
        ),
        (
            None,
            {"loss": {"kind": "huber", "delta": 0.5}, "activation": "tanh"},
            None,
            keras.losses.Huber(0.5),
        ),
        (None, {"loss": "absolute", "schedule": "cosine"}, None, "mae"),
        (["a", "b"], {}, "sigmoid", "binary_crossentropy"),
        (["a", "b"], {"output": "softmax"}, "softmax", "sparse_categorical_crossentropy"),
        (["a", "b", "c"], {}, "softmax", "sparse_categorical_crossentropy"),
    ],
)
def test_the_compiled_loop_follows_keras_fit(labels, changes, last, loss):
    prepared = normalize(graded(houses(), labels) if labels else houses(), settings())
    pool = make_pool(prepared, prepared.sets[0], prepared.normalize_target)
    recipe = Recipe(features="plain", hidden=[6, 5], steps=60, batch_size=16, **changes)
    fit, network = Fit(0.01, 3, 0), pool.architecture(recipe)
    [outcome] = run_job(Job(recipe, (fit,)), pool)

    layers = [keras.layers.Dense(units, recipe.activation) for units in recipe.hidden]
    model = keras.Sequential(
        [keras.Input((network.inputs,)), *layers, keras.layers.Dense(network.outputs, last)]
    )
    first = network.unflatten(
        np, draws.first_weights(network, recipe.initializer, fit.random(WEIGHTS))
    )
    model.set_weights([tensor[:, 0] if i % 2 else tensor.T for i, tensor in enumerate(first)])
    rate = keras.optimizers.schedules.CosineDecay(0.01, 60) if "schedule" in changes else 0.01
    optimizer = keras.optimizers.SGD if recipe.optimizer == "sgd" else keras.optimizers.Adam
    model.compile(optimizer(rate, clipnorm=recipe.clip_norm), loss)
    rows = draws.Batches(pool.train[0], 16, fit.random(BATCHES)).take(60).ravel()
    model.fit(pool.x[rows], pool.y[rows], batch_size=16, shuffle=False, verbose=0)

    expected = model(pool.x[pool.validation[0]]).numpy()
    ours = (
        outcome.predicted[:, -network.outputs :]
        if labels
        else pool.targets[0].apply(outcome.predicted)
    )
    np.testing.assert_allclose(ours, expected, atol=2e-4)


@pytest.mark.parametrize("name", ACTIVATIONS)
@pytest.mark.parametrize("namespace", [np, xp], ids=["numpy", "tensorflow"])
def test_activations(name, namespace):
    x = np.linspace(-30, 30, 241, dtype="f")
    expected = (
        keras.activations.gelu(x, approximate=True)
        if name == "gelu"
        else keras.activations.get(name)(x)
    )
    np.testing.assert_allclose(ACTIVATIONS[name](namespace, x), expected, atol=1e-5)


@pytest.mark.parametrize("name", draws.INITIALIZERS)
def test_initializers_draw_from_the_same_distributions(name):
    ours = draws.INITIALIZERS[name](np.random.default_rng(0), (300, 500), Initializer(kind=name))
    keras.utils.set_random_seed(0)
    theirs = keras.initializers.get(name)((500, 300)).numpy()
    levels = [0.001, 0.1, 0.5, 0.9, 0.999]
    np.testing.assert_allclose(
        np.quantile(ours, levels), np.quantile(theirs, levels), atol=0.08 * theirs.std()
    )


@pytest.mark.parametrize(
    ("schedule", "peer", "lag"),
    [
        (
            {"kind": "steps", "at": [0.5, 80], "factors": [0.5, 0.1]},
            ("PiecewiseConstantDecay", [49, 79], [1.0, 0.5, 0.1]),
            0,
        ),
        ({"kind": "linear"}, ("PolynomialDecay", 1.0, 100, 0.0), 0),
        ({"kind": "cosine", "warmup": 0.2}, ("CosineDecay", 0.0, 80, 0.0, "", 1.0, 20), 20),
    ],
)
def test_schedules(schedule, peer, lag):
    """During the warm-up ours is a step ahead, so that the first step is not wasted at rate 0."""
    expected = getattr(keras.optimizers.schedules, peer[0])(*peer[1:])
    found = draws.rate_factors(Schedule(**schedule), np.arange(100), 100, 1)
    np.testing.assert_allclose(
        found, [expected(step + (step < lag)) for step in range(100)], atol=1e-6
    )
