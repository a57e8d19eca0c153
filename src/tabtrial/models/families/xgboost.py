"""Gradient-boosted trees, by XGBoost."""

import re
from collections.abc import Callable, Sequence
from functools import cache, cached_property, partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from tabtrial.config.settings import Count, NonNegative
from tabtrial.core.store import Array
from tabtrial.models.family import Checkpoints, Family, Fit, Iterative, Rate, Report
from tabtrial.models.fold_data import FitSpec, FoldData
from tabtrial.models.metrics import METRICS
from tabtrial.models.predictor import Predictor

_FEW_ROWS = 4


Share = Annotated[float, Field(gt=0, le=1)]


class TreeSettings(Iterative):
    learning_rate: Rate = 0.3
    trees: Count = 100
    depth: Annotated[int, Field(ge=1, le=30)] = 6
    bins: Annotated[int, Field(ge=2, le=4096)] = 256
    row_share: Share = 1
    column_share: Share = 1
    min_leaf: NonNegative = 1
    l2: NonNegative = 1

    @property
    def needs(self) -> tuple[str, ...]:
        return ("xgboost",)


class Trees(Predictor):
    kind: str = "trees"
    inputs: int
    booster: Array  # The bytes of XGBoost's own format.

    @cached_property
    def _loaded(self) -> Any:
        import xgboost  # Slow to import, and most networks' users never need it.

        # Once its own threads have started, a forked process hangs in them.
        with xgboost.config_context(nthread=1):
            return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.booster.tobytes()))

    @property
    def width(self) -> int:
        return self.inputs

    @property
    def needs(self) -> tuple[str, ...]:
        return ("xgboost",)

    def outputs(self, x: Array) -> Array:
        rows = np.ascontiguousarray(x.T)
        margins = self._loaded.inplace_predict(rows, predict_type="margin", validate_features=False)
        return np.asarray(margins).reshape(x.shape[1], -1)

    @classmethod
    def together(cls, predictors: Sequence[Self]) -> Callable[[Sequence[Array]], Array]:
        by_xgboost, width = super().together(predictors), predictors[0].width

        @cache
        def flattened() -> tuple[Forest, Array]:
            """With what XGBoost adds to the leaves."""
            zeros = np.zeros((len(predictors), width, 1), np.float32)
            margins = by_xgboost(list(zeros))[:, 0]
            forest = Forest([one.booster.tobytes() for one in predictors], width, margins.shape[1])
            return forest, margins - forest.sum_of_leaves(zeros)

        def outputs(inputs: Sequence[Array]) -> Array:
            if not 0 < inputs[0].shape[1] <= _FEW_ROWS:
                return by_xgboost(inputs)
            (forest, base), rows = flattened(), np.stack(inputs).transpose(2, 0, 1)
            return np.stack([base + forest.sum_of_leaves(row) for row in rows], axis=1)

        return outputs


class XGBoost(Family):
    name = "xgboost"
    Settings = TreeSettings
    Predictor = Trees
    unit = "trees"
    takes_any_objective = True

    def can_be_monotone(self, settings: TreeSettings) -> bool:
        return True

    def fit_one(self, settings: TreeSettings, data: FoldData, spec: FitSpec, report: Report) -> Fit:
        import xgboost

        task, rows = data.task, data.train[spec.fold]
        x, signs = data.constrained(spec.fold)
        training = xgboost.QuantileDMatrix(
            x, data.y[rows], weight=data.weights(rows), max_bin=settings.bins, nthread=1
        )
        followed = data.scored(spec.fold)
        matrices = [xgboost.DMatrix(data.x[rows], data.y[rows], nthread=1) for rows in followed]
        constraints = {"monotone_constraints": tuple(signs)} if signs else {}
        booster = xgboost.Booster(
            _parameters(settings, data, spec) | constraints, [training, *matrices]
        )

        def score(side: int, metric: str) -> float:
            margins = booster.predict(matrices[side], output_margin=True)
            return data.score(margins.reshape(len(margins), -1), followed[side], spec.fold, metric)

        stopping = None if spec.length else settings.early_stopping
        total, metric = spec.length or settings.trees, settings.stop_metric(task)
        every = settings.evaluate_every or min(-(-total // 20), 10)
        curve, losses, kept, kept_score = [], dict[int, float](), 0, np.nan
        for trees in range(1, total + 1):
            booster.update(training, trees - 1)
            if trees % every and trees < total:
                continue
            report(trees / total)
            curve.append([trees, score(0, task.metric), validated := score(1, task.metric)])
            followed_score = validated if metric == task.metric else score(1, metric)
            losses[trees] = METRICS[metric].sign * followed_score
            if stopping is None or losses[trees] < losses.get(kept, np.inf):
                kept, kept_score = trees, validated
            elif trees - kept >= stopping.patience:
                break

        member = data.member(_first_trees(booster, data.x.shape[1], max(kept, 1)), spec.fold)
        checkpoints = None
        if stopping and data.wants_checkpoints(spec):  # A slice is free of the training rows.
            checkpoints = Checkpoints(losses, partial(_first_trees, booster[0:trees], x.shape[1]))
        return Fit(member, kept_score, np.array(curve), kept if stopping else None, checkpoints)


def _first_trees(booster: Any, inputs: int, count: int) -> Trees:
    return Trees(inputs=inputs, booster=np.frombuffer(booster[:count].save_raw("ubj"), np.uint8))


def _parameters(settings: TreeSettings, data: FoldData, spec: FitSpec) -> dict[str, Any]:
    return data.objective.xgboost(data.task.outputs) | {
        "eta": spec.rate,
        "max_depth": settings.depth,
        "max_bin": settings.bins,
        "subsample": settings.row_share,
        "colsample_bynode": settings.column_share,
        "min_child_weight": settings.min_leaf,
        "lambda": settings.l2,
        "seed": spec.state,
        "nthread": 1,
        "verbosity": 0,
    }


FAMILY = XGBoost()


class Forest:
    """Many boosters' trees as flat arrays, which for one row take 0.4 of XGBoost's own time.

    `boosters` are in its binary JSON, and alike in inputs and outputs.
    """

    def __init__(self, boosters: Sequence[bytes], inputs: int, outputs: int) -> None:
        lefts = [_arrays(booster, b"left_children", ">i4") for booster in boosters]
        sizes = np.array([len(tree) for trees in lefts for tree in trees])
        booster = np.repeat(np.arange(len(boosters)), list(map(len, lefts)))
        turn = np.concatenate([np.arange(len(trees)) % outputs for trees in lefts])
        self._roots, self._sums = np.cumsum(sizes) - sizes, booster * outputs + turn
        self._shape = len(boosters), outputs

        def of_nodes(key: bytes, type_: str) -> Array:
            return np.concatenate([tree for one in boosters for tree in _arrays(one, key, type_)])

        left = np.concatenate([tree for trees in lefts for tree in trees])
        is_leaf, firsts = left < 0, np.repeat(self._roots, sizes)
        # A right child follows its left one. A leaf leads to itself.
        self._left = np.where(is_leaf, np.arange(len(left)), firsts + left)
        self._input = of_nodes(b"split_indices", ">i4") + np.repeat(booster * inputs, sizes)
        self._value = of_nodes(b"split_conditions", ">f4").astype(np.float32)
        self._cut = np.where(is_leaf, np.float32(np.inf), self._value)

    def sum_of_leaves(self, x: Array) -> Array:
        """One row, as each booster's inputs: (boosters, inputs) -> (boosters, outputs)."""
        x, nodes, going = x.ravel(), self._roots.copy(), np.arange(len(self._roots))
        while len(going):
            here = nodes.take(going)
            onward = self._left.take(here) + (
                x.take(self._input.take(here)) >= self._cut.take(here)
            )
            nodes[going] = onward
            going = going[onward != here]
        return np.bincount(self._sums, self._value.take(nodes)).reshape(self._shape)


def _arrays(booster: bytes, key: bytes, type_: str) -> list[Array]:
    """Each tree's array of that name. After the key come a type and a count (see ubjson.org).

    Going through text JSON takes 16 times as long, which is seconds before a model's first answer.
    """
    found = re.finditer(re.escape(key) + rb"\[\$.#L(.{8})", booster, re.DOTALL)
    return [np.frombuffer(booster, type_, int.from_bytes(m[1]), m.end()) for m in found]
