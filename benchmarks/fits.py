"""Time a sweep of the standard fit: 2,000 Adam steps, batch 50, layers 10 and 10, on California.

Every contender gets the same z-scored rows and both cores, in fresh processes: as two threads where
that works, and otherwise as two processes with half of the sweep each.
"""

import json
import math
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from common import ROOT, data_of, keras_network, load_study, run, show

FITS, STEPS, BATCH, HIDDEN, RATE = 40, 2000, 50, [10, 10], 0.01

Sweep = Callable[[range], list[Any]]  # Seeds -> each fit's predictions for the validation rows.


def tabtrial(x: Any, y: Any, held: Any) -> Sweep:
    import asyncio
    import os

    os.environ["TF_USE_LEGACY_KERAS"] = "1"  # As the train stage does.
    from tabtrial.core.rows import independent
    from tabtrial.features.normalizers import Scaler
    from tabtrial.models.fold_data import FitSpec, FoldData
    from tabtrial.models.task import Task
    from tabtrial.training.jobs import make_jobs
    from tabtrial.training.recipe import Recipe, layer
    from tabtrial.training.runner import LocalRunner

    rows, targets = np.concatenate([x, held]), np.pad(y, (0, len(held)))
    parts = [slice(0, len(x))], [slice(len(x), len(rows))]
    task, truth = Task(metric="rmse"), independent(targets)
    data = FoldData(task, task.objective, rows, targets, truth.weight, truth, 9, *parts, [Scaler()])
    given = {"hidden": HIDDEN, "steps": STEPS, "batch_size": BATCH, "evaluate_every": STEPS}
    recipe = Recipe.of(layer(given))
    runner = LocalRunner()

    async def sweep(seeds: range) -> list[Any]:
        jobs = make_jobs(recipe, data, [FitSpec(RATE, seed, 0) for seed in seeds])
        done = await asyncio.gather(*(runner.run(job, data, lambda _: None) for job in jobs))
        return [fit.predicted[:, 0] for fits in done for fit in fits]

    return lambda seeds: asyncio.run(sweep(seeds))


def jax_scan(x: Any, y: Any, held: Any, width: int) -> Sweep:
    import jax
    import jax.numpy as jnp

    sizes = list(zip([x.shape[1], *HIDDEN], [*HIDDEN, 1], strict=True))

    def predict(weights: Any, rows: Any) -> Any:
        for matrix, bias in weights[:-1]:
            rows = jax.nn.relu(rows @ matrix + bias)
        return (rows @ weights[-1][0] + weights[-1][1])[:, 0]

    def fit(seed: Any, batches: Any, x: Any, y: Any, held: Any) -> Any:
        def step(state: Any, now: Any) -> Any:
            (weights, mean, square), (t, rows) = state, now
            gradient = jax.grad(lambda w: jnp.mean((predict(w, x[rows]) - y[rows]) ** 2))(weights)
            mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, gradient)
            square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, gradient)
            rate = RATE * jnp.sqrt(1 - 0.999**t) / (1 - 0.9**t)
            weights = jax.tree.map(
                lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-7), weights, mean, square
            )
            return (weights, mean, square), None

        keys, glorot = (
            jax.random.split(jax.random.key(seed), 3),
            jax.nn.initializers.glorot_uniform(),
        )
        weights = [
            (glorot(k, size), jnp.zeros(size[1])) for k, size in zip(keys, sizes, strict=True)
        ]
        zeros = jax.tree.map(jnp.zeros_like, weights)
        state, _ = jax.lax.scan(
            step, (weights, zeros, zeros), (jnp.arange(1.0, STEPS + 1), batches)
        )
        return predict(state[0], held)

    compiled, arrays = (
        jax.jit(jax.vmap(fit, (0, 0, None, None, None))),
        jax.device_put((x, y, held)),
    )

    def stack(seeds: Any) -> Any:
        batches = np.stack([_batches(seed, len(x)) for seed in seeds])
        return np.asarray(compiled(seeds, batches, *arrays))

    threads = ThreadPoolExecutor(2)
    return lambda seeds: list(
        np.concatenate(list(threads.map(stack, np.reshape(seeds, (-1, width)))))
    )


def keras_fit(x: Any, y: Any, held: Any, reuse: bool, jit: bool) -> Sweep:
    import keras
    import tensorflow as tf

    def build() -> Any:
        model = keras_network(x.shape[1], HIDDEN)
        model.compile(
            keras.optimizers.Adam(RATE), "mse", steps_per_execution=STEPS, jit_compile=jit
        )
        return model

    shared = build()

    def fit(seed: int) -> Any:
        keras.utils.set_random_seed(seed)
        model = shared if reuse else build()
        if reuse:  # Resetting by hand spares Keras tracing and compiling each fit again.
            model.set_weights(keras_network(x.shape[1], HIDDEN).get_weights())
            for slot in model.optimizer.variables:
                slot.assign(RATE if slot.name == "learning_rate" else 0 * slot)
        rows = _batches(seed, len(x))
        model.fit(tf.data.Dataset.from_tensor_slices((x[rows], y[rows])), shuffle=False, verbose=0)
        return model(held).numpy()[:, 0]

    return lambda seeds: list(map(fit, seeds))


def scikit_learn(x: Any, y: Any, held: Any) -> Sweep:
    from sklearn.neural_network import MLPRegressor

    warnings.simplefilter("ignore")

    def fit(seed: int) -> Any:
        rows = _batches(seed, len(x)).ravel()  # One pass over these is exactly 2,000 steps.
        settings = {"alpha": 0, "batch_size": BATCH, "max_iter": 1, "shuffle": False}
        model = MLPRegressor(
            hidden_layer_sizes=HIDDEN, learning_rate_init=RATE, random_state=seed, **settings
        )
        return model.fit(x[rows], y[rows]).predict(held)

    return lambda seeds: list(map(fit, seeds))


def _batches(seed: int, rows: int) -> Any:
    random = np.random.default_rng(seed)
    epochs = [random.permutation(rows) for _ in range(math.ceil(STEPS * BATCH / rows))]
    return np.concatenate(epochs)[: STEPS * BATCH].reshape(STEPS, BATCH).astype(np.int32)


# Each contender: its processes, and the settings of which the fastest is reported.
CONTENDERS: dict[str, tuple[int, list[Callable[..., Sweep]]]] = {
    "tabtrial": (1, [tabtrial]),
    "JAX `scan` with `vmap`": (1, [partial(jax_scan, width=width) for width in (1, 5, 20)]),
    "scikit-learn `MLPRegressor`": (2, [scikit_learn]),
    "Keras `fit`, a new model each time": (
        2,
        [partial(keras_fit, reuse=False, jit=j) for j in (False, True)],
    ),
    "Keras `fit`, one model reset by hand": (
        2,
        [partial(keras_fit, reuse=True, jit=j) for j in (False, True)],
    ),
}


def contend(name: str, setting: str, file: str, share: str, rounds: str) -> None:
    processes, settings = CONTENDERS[name]
    rows = np.load(file)
    sweep = settings[int(setting)](rows["x"], rows["y"], rows["held"])
    seeds = range(int(share), FITS, processes)
    timed = (
        seeds[:3] if processes > 1 and int(rounds) > 1 else seeds
    )  # These run one fit at a time.
    for _ in range(int(rounds)):
        start = time.perf_counter()
        predictions = sweep(timed)
        seconds = (time.perf_counter() - start) * len(seeds) / len(timed)
        errors = [float(np.sqrt(np.mean((p - rows["truth"]) ** 2))) for p in predictions]
        print("round", json.dumps([seconds, errors]))


def measure(name: str, setting: int, file: Path, rounds: int) -> tuple[float, float, float]:
    """The whole processes' seconds, the median later round's seconds, and the median error."""
    with ThreadPoolExecutor() as both:
        command = partial(run, sys.executable, __file__, name, setting, file)
        ran = list(both.map(lambda share: command(share, rounds), range(CONTENDERS[name][0])))
    found = [
        [json.loads(line[6:]) for line in r.output.splitlines() if line.startswith("round ")]
        for r in ran
    ]
    warm = max(np.median([seconds for seconds, _ in own[1:] or own]) for own in found)
    return max(r.seconds for r in ran), warm, float(np.median([own[0][1] for own in found]))


def main() -> None:

    data = data_of(*load_study(ROOT / "params.yaml", "compare")[1:], "zscore")
    [train], [held], dollars = data.train, data.validation, data.truth.target[data.train[0]].std()
    results = {}
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "rows.npz")
        np.savez(file, x=data.x[train], y=data.y[train], held=data.x[held], truth=data.y[held])
        for name, (processes, settings) in CONTENDERS.items():
            timed = [
                measure(name, i, file, 10 if processes == 1 else 3)[1] for i in range(len(settings))
            ]
            best = timed.index(min(timed))
            cold, _, error = measure(name, best, file, 1)
            results[name] = timed[best], error, cold
    ours, our_error, _ = results["tabtrial"]
    show(
        ["contender", "a fit, warm", "ratio", f"{FITS} fits, cold", "median validation RMSE"],
        [
            [
                name,
                f"{1000 * warm / FITS:.1f} ms",
                f"{warm / ours:.1f}×",
                f"{cold:.1f} s",
                f"${error * dollars:,.0f}",
            ]
            for name, (warm, error, cold) in results.items()
        ],
    )
    if any(abs(error / our_error - 1) > 0.03 for _, error, _ in results.values()):
        sys.exit("The errors differ by more than 3%, so the contenders did not do the same work.")


if __name__ == "__main__":
    contend(*sys.argv[1:]) if sys.argv[1:] else main()
