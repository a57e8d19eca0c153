"""One set of rules for every transformer."""

import shutil

import numpy as np
import pandas as pd
import pytest

from helpers import houses, training_rows
from projects import command
from tabtrial.core.digests import LIBRARY
from tabtrial.features.feature_set import Features, FeatureUnion
from tabtrial.features.transformers import all_transformers
from tabtrial.features.view import View


def table(rows, seed):
    random = np.random.default_rng(seed)
    notes = [" ".join(random.choice(["old", "new", "dark", "warm", "big"], 4)) for _ in range(rows)]
    frame = houses(rows, seed).astype({"rooms": float, "garden": float})
    frame = frame.assign(shop=random.integers(60, size=rows).astype(str), note=notes)
    return frame.astype(dict.fromkeys(["town", "shop", "note"], "category"))


TRAIN, NEW = table(600, 0), table(300, 1)


def fit_transform(kind, target=TRAIN.price):
    frame = TRAIN.drop(columns="price")
    rows = training_rows(
        frame, target, kinds={"note": "text"}, coordinates=["lat", "lon"], arithmetic=20
    )
    fitted, cross_fitted = kind.fit_transform(rows)
    return fitted, inputs(fitted, frame) if cross_fitted is None else cross_fitted


def inputs(fitted, frame):
    return np.concatenate([one.transform(View(frame)) for one in fitted], dtype=float)


@pytest.fixture(params=all_transformers(), ids=lambda kind: kind.__name__)
def kind(request):
    return request.param


def test_each_input_has_its_own_name(kind):
    fitted, own = fit_transform(kind)
    names = [name for one in fitted for name, _ in one.feature_names]
    assert len(set(names)) == len(names) == len(own) == len(inputs(fitted, NEW)) > 0


def test_an_input_changes_only_with_the_columns_that_it_names(kind):
    fitted, _ = fit_transform(kind)
    sources = [columns for one in fitted for _, columns in one.feature_names]
    before, reached = inputs(fitted, NEW), set()
    for column in NEW:
        after = inputs(fitted, NEW.assign(**{column: NEW[column].array[::-1]}))
        changed = np.flatnonzero((after != before).any(axis=1))
        assert all(column in sources[i] for i in changed)
        reached.update(changed)
    assert len(reached) > 0.7 * len(sources)


def test_a_row_gives_the_same_alone_in_a_batch_among_other_sets_and_after_saving(kind, tmp_path):
    fitted, _ = fit_transform(kind)
    expected = inputs(fitted, NEW)
    np.testing.assert_allclose(inputs(fitted, NEW[7:8]), expected[:, 7:8], atol=1e-5)
    Features(columns=list(NEW), transformers=fitted).save(tmp_path)
    other = Features(columns=list(NEW), transformers=fit_transform(kind, TRAIN.noise)[0][::-1])
    _, found = FeatureUnion([other, Features.load(tmp_path)]).transform(NEW)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_empty_and_wild_cells_give_finite_inputs(kind):
    wild = NEW.assign(area=1e300, lat=-999.0, town=pd.Categorical(["unseen"] * len(NEW)))
    for frame in (NEW.mask(NEW.notna()), wild):
        assert np.isfinite(inputs(fit_transform(kind)[0], frame)).all()


def test_a_training_row_s_inputs_do_not_hold_its_own_target(kind):
    noise = np.random.default_rng(0).normal(size=len(TRAIN))
    _, own = fit_transform(kind, noise)
    centred = own - own.mean(axis=1, keepdims=True)
    correlations = centred @ noise / (len(noise) * own.std(axis=1) + 1e-9)
    assert np.abs(correlations).max() < 0.16  # Without cross-fitting, a label's mean has 0.3.


def test_a_new_one_is_one_file(tmp_path):
    library = shutil.copytree(LIBRARY, tmp_path / "tabtrial")
    (library / "features/transformers/squares.py").write_text("""
from typing import Literal

from tabtrial.features.transformer import FeatureName, Transformer

class Square(Transformer):
    kind: Literal["square"] = "square"
    column: str

    @classmethod
    def fit(cls, training):
        return [cls(column=name) for name in training.plan.columns("number")]

    def transform(self, view):
        return view.numbers((self.column,)) ** 2

    @property
    def feature_names(self):
        return [FeatureName(f"{self.column} squared", (self.column,))]

TRANSFORMERS = [Square]
""")
    script = """if True:
        import numpy, pandas, tabtrial
        x = numpy.random.default_rng(0).normal(size=100)
        studies = {"main": {"features": "raw", "model": "linear"}}
        frame = pandas.DataFrame({"x": x, "y": x * x})
        tabtrial.fit(frame, "y", keep="x", studies=studies).model.save("model")
        print(tabtrial.load("model").predict({"x": 1.5}).prediction[0])
    """
    printed = command("python", "-c", script, cwd=tmp_path)
    assert float(printed.split()[-1]) == pytest.approx(2.25, rel=1e-3)
