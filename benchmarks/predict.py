"""Time `tabtrial predict` on one row and on a million, against pandas with Keras `predict`.

The network champion is the `compare` study's. Keras gets the same weights, all fits in one model.
"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from common import ROOT, fastest, keras_network, run, show

BATCHES = (4096, 32_768, 262_144)


def million_rows(file: Path) -> None:
    table = pd.read_parquet(ROOT / "data/sources/california.parquet").iloc[:, :-1]
    table.sample(1_000_000, replace=True, random_state=0).to_csv(file, index=False)


def export(folder: Path) -> None:
    """The network champion as a Keras file, with its normalization and its bounds inside."""
    import keras

    import tabtrial

    [part] = tabtrial.load(folder / "network").parts
    assert {name for number in part.features.numbers for name, _ in number.scaler.steps} == {
        "zscore"
    }
    centre, spread = np.array([number.scaler.steps[0][1] for number in part.features.numbers]).T
    rows = keras.Input((len(centre),))
    scaled, fits = keras.layers.Normalization(mean=centre, variance=spread**2)(rows), []
    for _, member in part.members:
        shape = member.predictor.architecture
        network = keras_network(shape.inputs, shape.hidden)
        tensors = shape.layout.unflatten(np, member.predictor.weights)
        network.set_weights([t[:, 0] if i % 2 else t.T for i, t in enumerate(tensors)])
        mean, deviation = member.target.steps[0][1]
        fits.append(keras.ops.clip(network(scaled) * deviation + mean, *member.limits))
    keras.Model(rows, keras.layers.Average()(fits)).save(folder / "network.keras")


def with_keras(batch: str) -> None:
    import keras

    frame = pd.read_csv("million.csv", engine="pyarrow")
    frame["rooms_per_person"] = frame.total_rooms / frame.population
    model = keras.saving.load_model("network.keras")
    predicted = model.predict(frame.to_numpy("float32"), batch_size=int(batch), verbose=0)
    pd.DataFrame({"prediction": predicted[:, 0]}).to_csv("keras.csv", index=False)


def main(folder: Path) -> None:
    from tabtrial.evaluation.ranking import Ranking

    run("tabtrial", "init", folder, "--example", "california")
    run("dvc", "repro", "ship", cwd=folder)
    best = next(e for e in Ranking.load(folder / "models/ranking").variants if e.study == "compare")
    shutil.copytree(folder / f"models/finalists/{best.finalist}", folder / "network")
    run(sys.executable, __file__, "export", folder)
    table = pd.read_parquet(ROOT / "data/sources/california.parquet").iloc[:, :-1]
    table[:1].to_csv(folder / "one.csv", index=False)
    million_rows(folder / "million.csv")

    def ours(file: str, model: str) -> object:
        return fastest(
            3, "tabtrial", "predict", file, "--model", model, "--output", "ours.csv", cwd=folder
        )

    importing = fastest(3, sys.executable, "-c", "import tensorflow")
    peer = min(
        (fastest(2, sys.executable, __file__, "keras", b, cwd=folder) for b in BATCHES),
        key=lambda r: r.seconds,
    )
    rows = [
        ("`import tensorflow`", importing, importing),
        ("one row, network", ours("one.csv", "network"), importing),
        ("one row, default blend", ours("one.csv", "models/champion"), importing),
        ("a million rows, pandas and Keras", peer, peer),
        ("a million rows, network", ours("million.csv", "network"), peer),
    ]
    np.testing.assert_allclose(
        *(pd.read_csv(folder / f) for f in ("ours.csv", "keras.csv")), rtol=1e-3, atol=20
    )
    show(
        ["work", "time", "peak memory", "times as fast"],
        [
            [
                name,
                f"{ran.seconds:.2f} s",
                f"{ran.megabytes:,.0f} MB",
                f"{rival.seconds / ran.seconds:.1f}",
            ]
            for name, ran, rival in rows
        ],
    )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["export", folder]:
            export(Path(folder))
        case ["keras", batch]:
            with_keras(batch)
        case _:
            with TemporaryDirectory() as scratch:
                main(Path(scratch))
