"""The engine's arithmetic, held against Keras's."""

import keras
import numpy as np
import pytest

from helpers import data_of, fit_once, graded, houses, recipe
from tabtrial.models.families.network import architecture, draws
from tabtrial.models.families.network.backend import tf, xp
from tabtrial.models.families.network.draws import BATCHES, WEIGHTS, Initializer, Schedule
from tabtrial.models.families.network.forward import ACTIVATIONS, Architecture
from tabtrial.models.families.network.optimizer import Now
from tabtrial.models.families.network.optimizers import OPTIMIZERS
from tabtrial.models.fold_data import FitSpec

LAYOUT = Architecture(inputs=3, hidden=(5, 7, 4), outputs=2).layout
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
    ("lion", {"weight_decay": 0.3}, lambda: keras.optimizers.Lion(0.05, weight_decay=0.3)),
    (
        "muon",
        {"weight_decay": 0.3},
        lambda: keras.optimizers.Muon(
            0.05, weight_decay=0.3, adam_weight_decay=0.3, exclude_layers=["outer"]
        ),
    ),
]


def steps(name, changes, weights, gradients, rates):
    """After each step: the weights that train, and those that would be kept."""
    optimizer, given = recipe(optimizer=name, **changes).settings.make_optimizer()
    given = {key: np.float32(value) for key, value in given.items()}
    state = optimizer.start(weights, Now(np.zeros((1, 1), "f"), 0, given, LAYOUT))
    state, weights, given = tf.nest.map_structure(tf.constant, (state, weights, given))
    for step, (gradient, rate) in enumerate(zip(gradients, rates, strict=True), 1):
        now = Now(tf.constant([[rate]]), tf.constant(float(step)), given, LAYOUT)
        weights, state = optimizer.step(weights, tf.constant(gradient), state, now)
        yield weights.numpy(), optimizer.result(weights, state, now).numpy()


def test_every_built_in_optimizer_has_a_peer():
    assert set(OPTIMIZERS) == {name for name, _, _ in PEERS} | {"schedule_free"}


def test_schedule_free_trains_as_keras_s_own_arithmetic_does():
    """Through `stateless_apply`: in place, Keras reads a variable that it has just overwritten."""
    weights, *gradients = (
        np.random.default_rng(0).normal(size=(9, 1, sum(LAYOUT.sizes))).astype("f")
    )
    ours, theirs = (
        [trained for trained, _ in steps(name, {"weight_decay": 0}, weights, gradients, [0.05] * 8)]
        for name in ("schedule_free", "keras.optimizers.ScheduleFreeAdamW")
    )
    np.testing.assert_allclose(ours, theirs, atol=2e-5)


def test_schedule_free_keeps_the_paper_s_average_under_decay_and_a_warm_up():
    """Algorithm 1 of Defazio et al. 2024, with the average as one sum."""
    z, *gradients = np.random.default_rng(0).normal(size=(9, 1, sum(LAYOUT.sizes))).astype("f")
    rates = [0.01, 0.03, *[0.05] * 6]
    found = steps("schedule_free", {"weight_decay": 0.3}, z, gradients, rates)
    is_matrix = np.repeat([1, 0] * 4, LAYOUT.sizes)
    y, v, history = z, 0, []
    for t, (g, rate, (trained, kept)) in enumerate(zip(gradients, rates, found, strict=True), 1):
        v = 0.999 * v + 0.001 * g**2
        z = z - rate * g / (np.sqrt(v / (1 - 0.999**t)) + 1e-8) - rate * 0.3 * y * is_matrix
        history.append(z)
        x = np.average(history, 0, np.square(rates[:t]))
        y = 0.1 * z + 0.9 * x
        np.testing.assert_allclose([trained, kept], [y, x], atol=2e-5)


@pytest.mark.parametrize(("name", "changes", "make_peer"), PEERS)
def test_each_optimizer_follows_keras_step_by_step(name, changes, make_peer):
    weights, *gradients = (
        np.random.default_rng(0).normal(size=(9, 1, sum(LAYOUT.sizes))).astype("f")
    )

    def as_keras(flat):
        return [t[:, 0] if i % 2 else t.T for i, t in enumerate(LAYOUT.unflatten(np, flat[0]))]

    variables = [
        keras.Variable(tensor, name=f"{'inner' if i in (2, 4) else 'outer'}_{i}")
        for i, tensor in enumerate(as_keras(weights))
    ]
    peer = make_peer()
    peer.exclude_from_weight_decay(var_list=variables[1::2])
    found = steps(name, changes, weights, gradients, [0.05] * len(gradients))
    for gradient, (weights, _) in zip(gradients, found, strict=True):
        peer.apply([tf.constant(g) for g in as_keras(gradient)], variables)
        for ours, theirs in zip(as_keras(weights), variables, strict=True):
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
        (None, {"optimizer": "keras.optimizers.Adamax", "settings": {"beta_1": 0.5}}, None, "mse"),
        (None, {"optimizer": "keras.optimizers.Lamb", "schedule": "cosine"}, None, "mse"),
        (None, {"optimizer": "keras.optimizers.Nadam", "settings": {"use_ema": True}}, None, "mse"),
        (None, {"optimizer": "keras.optimizers.AdamW"}, None, "mse"),
        (["a", "b"], {}, "sigmoid", "binary_crossentropy"),
        (["a", "b"], {"output": "softmax"}, "softmax", "sparse_categorical_crossentropy"),
        (["a", "b", "c"], {}, "softmax", "sparse_categorical_crossentropy"),
    ],
)
def test_the_compiled_loop_follows_keras_fit(labels, changes, last, loss):
    data = data_of(graded(houses(), labels) if labels else houses())
    changes = changes | {"hidden": [6, 5], "steps": 60}
    outcome, own = fit_once(data, 0.01, seed=3, **changes), recipe(**changes).settings
    fit, network = FitSpec(0.01, 3, 0), architecture(own, data.task, data.x.shape[1], 0)

    layers = [keras.layers.Dense(units, own.activation) for units in own.hidden]
    model = keras.Sequential(
        [keras.Input((network.inputs,)), *layers, keras.layers.Dense(network.outputs, last)]
    )
    first = network.layout.unflatten(
        np, draws.first_weights(network, own.initializer, fit.random(WEIGHTS))
    )
    model.set_weights([tensor[:, 0] if i % 2 else tensor.T for i, tensor in enumerate(first)])
    rate = keras.optimizers.schedules.CosineDecay(0.01, 60) if "schedule" in changes else 0.01
    optimizer = type(keras.optimizers.get(own.optimizer.rpartition(".")[2]))
    model.compile(optimizer(rate, clipnorm=own.clip_norm, **own.settings), loss)
    rows = draws.Batches(data.train[0], 16, fit.random(BATCHES)).take(60).ravel()
    model.fit(data.x[rows], data.y[rows], batch_size=16, shuffle=False, verbose=0)

    expected = model(data.x[data.validation[0]]).numpy()
    ours = (
        outcome.predicted[:, -network.outputs :]
        if labels
        else data.targets[0].transform(outcome.predicted)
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
