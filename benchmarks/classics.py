"""Run each classic study, and set its figures beside the reported ones and beside plain Keras.

    python benchmarks/classics.py [EXAMPLE]...

Keras runs the same recipe on the first fold, where ours misses the report or there is none.
"""

import sys
import time
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from common import ROOT, data_of, keras_network, load_study, practice_data, run, show
from tabtrial.config.params import load_params
from tabtrial.core.cache import Cache
from tabtrial.core.rows import independent
from tabtrial.data.table import load_rows, truth_of
from tabtrial.features.derive import with_derived
from tabtrial.features.feature_set import FeatureUnion
from tabtrial.models.fold_data import FoldData
from tabtrial.models.member import Member, Stacked
from tabtrial.split.sets import DevSet, Folds
from tabtrial.training.grid import grid
from tabtrial.training.normalize import Normalized
from tabtrial.training.recipe import Recipe
from tabtrial.training.runner import LocalRunner
from tabtrial.training.studies import train_study
from tabtrial.training.trained import TrainedStudy

SEEDS = 10
ASK_KERAS = "Keras"
_KERAS_FITS: dict[tuple[Path, str], list[Any]] = {}

# Variant, rows, metric, and the reported figure. None marks what is only ours.
FIGURES: dict[str, list[tuple[str, str, str, Any]]] = {
    "california-course": [
        ("course/raw-sgd", "validation", "rmse", 99_970),
        ("course/linear-sgd", "validation", "rmse", 70_870),
        ("course/linear-momentum", "validation", "rmse", 69_630),
        ("course/linear-adam", "validation", "rmse", 66_320),
        ("course/mixed-adam", "validation", "rmse", 66_440),
        ("course/location-adam", "validation", "rmse", 115_830),
        ("better/zscore-adam", "validation", "rmse", None),
        ("better/location-adam", "validation", "rmse", None),
    ],
    "quartic": [
        ("original/raw-sgd", "validation", "accuracy", 0.953),
        ("original/raw-sgd", "test", "accuracy", 0.98),
        ("original/raw-sgd", "validation", "mse", 0.004),
        ("better/zscore-adam", "test", "accuracy", None),
        ("better/zscore-adam", "test", "mse", None),
    ],
    "boston": [
        ("original/published-adam", "test", "mse", 32.38),
        *(
            (f"depth/published-adam hidden={h}", "test", "mse", ASK_KERAS)
            for h in ("48", "48x48", "48x48x48", "96x96x96")
        ),
        ("baselines/published-linear", "test", "mse", 21.82),
        ("better/auto-adamw", "test", "mse", None),
    ],
    "boston-small": [
        *(
            (f"original/published_{s}-sgd", "test", "rmse", ASK_KERAS)
            for s in ("raw", "multiplied", "minmax", "zscore")
        ),
        ("original/published_zscore-sgd", "test", "accuracy", None),
        ("better/rooms-sgd", "test", "rmse", None),
    ],
    "yacht": [
        *((f"original/{s}-sgd", "test", "rmse", ASK_KERAS) for s in ("multiplied", "minmax")),
        ("better/zscore-adam", "test", "rmse", None),
    ],
    "pima": [
        ("baselines/raw-xgboost", "validation", "accuracy", 0.763),
        ("base/raw-adam output=sigmoid", "validation", "accuracy", 0.716),
        ("base/standardized-adam output=sigmoid", "validation", "accuracy", 0.770),
        ("sensitivity/standardized-adam combination", "validation", "accuracy", 0.780),
        ("tuning/standardized-adam tuned", "validation", "accuracy", 0.785),
        ("published/standardized-adam", "validation", "accuracy", 0.785),
        ("better/cleaned-adamw", "validation", "accuracy", None),
    ],
}


def keras_fit(whole: Recipe, data: FoldData, fold: int, seed: int, **compiling: Any) -> Any:
    """The recipe in plain Keras, as a function from inputs to predictions."""
    import keras

    keras.utils.set_random_seed(seed)
    recipe = whole.settings
    given, rows, size = recipe.initializer, data.train[fold], recipe.batch_size
    initializer = {
        "uniform": lambda: keras.initializers.RandomUniform(
            -given.limit, given.limit, keras.random.SeedGenerator(seed)
        ),
        "truncated_normal": lambda: keras.initializers.TruncatedNormal(
            given.mean, given.deviation, keras.random.SeedGenerator(seed)
        ),
    }.get(given.kind, lambda: given.kind)()
    model = keras_network(
        data.x.shape[1],
        recipe.hidden,
        "sigmoid" if data.task.classes else None,
        recipe.dropout,
        activation=recipe.activation,
        kernel_initializer=initializer,
        bias_initializer=initializer if given.biases else "zeros",
    )
    rate, own = whole.rate, whole.in_effect()
    if recipe.schedule.at:
        rates = [rate * factor for factor in (1, *recipe.schedule.factors)]
        rate = keras.optimizers.schedules.PiecewiseConstantDecay(recipe.schedule.at, rates)
    if recipe.optimizer == "adam":
        optimizer = keras.optimizers.Adam(rate, own["beta1"], clipnorm=recipe.clip_norm)
    else:
        optimizer = keras.optimizers.SGD(
            rate, float(own.get("momentum", 0)), clipnorm=recipe.clip_norm
        )
    squared = keras.losses.MeanSquaredError("sum" if recipe.reduction == "sum" else "mean")
    model.compile(optimizer, "binary_crossentropy" if data.task.classes else squared, **compiling)

    def predict(x: Any) -> Any:
        output = model(x).numpy().astype(float)
        return (
            np.hstack([1 - output, output])
            if data.task.classes
            else data.targets[fold].inverse_transform(output)
        )

    random, length = np.random.default_rng(seed), rows.stop - rows.start
    steps = recipe.epochs * -(-length // size) if recipe.epochs else recipe.steps
    stream = np.concatenate(
        [rows.start + random.permutation(length) for _ in range(steps * size // length + 1)]
    )
    stopping, held = recipe.early_stopping, data.validation[fold]
    stretch, best = recipe.evaluate_every if stopping else steps, (-np.inf, 0, None)
    for start in range(0, steps, stretch):
        batch = stream[start * size : (start + stretch) * size]
        model.fit(data.x[batch], data.y[batch], size, shuffle=False, verbose=0)
        score = (
            data.task.score(data.truth.take(held), predict(data.x[held]), stopping.metric)
            if stopping
            else 0
        )
        best = max(best, (score, start, model.get_weights()), key=lambda kept: kept[0])
        if stopping and start - best[1] >= stopping.patience:
            break
    model.set_weights(best[2])
    return predict


def figure_row(project: Path, title: str, rows: str, metric: str, reported: Any) -> list[str]:
    params, (study, name) = load_params(project / "params.yaml"), title.split("/")
    trained = TrainedStudy.load(project / "models/studies" / study)
    variant = next(v for v in trained.variants if v.name == name)
    task = Normalized.load(project / "data/features" / study).task
    fitted, folds = trained.features_of(variant).fitted, Folds.load(project / "data/split").folds
    table = with_derived(
        load_rows(project / "data" / ("test" if rows == "test" else "split")), params.data.derive
    )

    def score(fold: int, predict: Any) -> float:
        part = table if rows == "test" else table.iloc[folds[fold].validation]
        return task.score(
            independent(truth_of(part[params.data.target], task.classes)),
            predict(FeatureUnion([fitted[fold]]).transform(part)[0]),
            metric,
        )

    def spelt(scores: Any) -> str:
        style = (
            "{:.1%}" if metric == "accuracy" else "{:,.0f}" if np.max(scores) > 999 else "{:.3g}"
        )
        middle, low, high = map(style.format, np.quantile(scores, [0.5, 0, 1]))
        return middle if low == high else f"{middle} ({low} to {high})"

    def score_alone(member: Member) -> float:
        alone = Stacked([member], task)
        return score(member.fold, lambda x: alone.clip(alone.predict_unclipped([x]))[0])

    ours = np.reshape(
        list(map(score_alone, variant.members)),
        (-1, len(folds)),
    )
    median, peer = np.median(ours.mean(axis=1)), ""
    is_figure = isinstance(reported, int | float)
    missed = is_figure and (
        median < reported - 0.02 if metric == "accuracy" else median > 1.05 * reported
    )
    if variant.has_optimizer and variant.role == "grid" and (missed or reported == ASK_KERAS):
        normalized = Normalized.load(project / "data/features" / study)
        data = data_of(normalized, DevSet.load(project / "data/split"), variant.features)
        recipe = next(v.recipe for v in grid(study, params.studies[study]) if v.name == name)
        if (key := (project, title)) not in _KERAS_FITS:
            _KERAS_FITS[key] = [
                keras_fit(recipe, data, 0, seed, steps_per_execution=100) for seed in range(SEEDS)
            ]
        peer = spelt([score(0, lambda x, fit=fit: fit(x.T)) for fit in _KERAS_FITS[key]])
        peer += f"; ours {spelt(ours[:, 0])}" * (len(folds) > 1)
    return [
        f"`{title}`",
        f"{rows} {metric}",
        spelt([reported]) if is_figure else "",
        spelt(ours.mean(axis=1)) + " †" * bool(missed),
        peer,
    ]


def keras_seconds(recipe: Recipe, data: FoldData, compiling: dict[str, int]) -> float:
    keras_fit(recipe.changed({"epochs": 1}), data, 1, 0, **compiling)  # To warm up.
    start = time.perf_counter()
    keras_fit(recipe, data, 0, 0, **compiling)
    return time.perf_counter() - start


def ten_folds_of_pima(processes: Executor) -> None:
    """The tuned recipe, warm. Keras runs one fold, which counts ten times, in another process."""
    study, normalized, dev = load_study(ROOT / "examples/pima.yaml", "published")
    study, times = study.model_copy(update={"shared": study.shared | {"seeds": 1}}), []
    for _ in range(8):
        with closing(LocalRunner()) as runner:
            start = time.perf_counter()
            train_study("published", study, normalized, dev, runner, Cache())
            times.append(time.perf_counter() - start)
    ours, data = np.median(times[2:]), data_of(normalized, dev, study.features[0])
    rows = [["tabtrial", f"{ours:.3f} s", "1×"]]
    for name, compiling in {
        "at its defaults": {},
        "with `steps_per_execution`": {"steps_per_execution": 1100},
    }.items():
        seconds = (
            10
            * processes.submit(
                keras_seconds, grid("published", study)[0].recipe, data, compiling
            ).result()
        )
        rows.append([f"Keras `fit` {name}", f"{seconds:.1f} s", f"{seconds / ours:.0f}×"])
    show(["ten folds of Pima", "time", "ratio"], rows)


def figure_rows(project: Path) -> list[list[str]]:
    return [figure_row(project, *figure) for figure in FIGURES[project.name]]


def main(examples: list[str], scratch: Path) -> None:
    projects = []
    for example in examples:
        copy = (
            ["--data", practice_data("classic/yacht_hydrodynamics.data")]
            if example == "yacht"
            else []
        )
        if None not in copy:
            projects.append(scratch / example)
            run("tabtrial", "init", projects[-1], "--example", example, *copy)
            seconds = run("dvc", "repro", cwd=projects[-1]).seconds
            print(f"{example}: `dvc repro` takes {seconds:.0f} s", flush=True)
    with ProcessPoolExecutor(2, get_context("spawn")) as processes:  # Nothing here is timed.
        for project, rows in zip(projects, processes.map(figure_rows, projects), strict=True):
            show([project.name, "score", "reported", "ours", "Keras"], rows)
        if "pima" in examples:
            ten_folds_of_pima(processes)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(sys.argv[1:] or list(FIGURES), Path(scratch))
