"""Boosted trees."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from tabtrial.config.settings import Count, NonNegative
from tabtrial.core.store import Array
from tabtrial.models.families.forest import Forest
from tabtrial.models.family import Family, Iterative, Learned, Predictor, Rate, Report
from tabtrial.models.fold_data import FitSpec, FoldData
from tabtrial.models.metrics import METRICS
from tabtrial.models.outputs import finish

_FEW_ROWS = 4
_OBJECTIVES = {1: "reg:squarederror", 2: "binary:logistic"}  # By the number of outputs.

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

    def fit_one(
        self, settings: TreeSettings, data: FoldData, fit: FitSpec, report: Report
    ) -> Learned:
        import xgboost

        task, rows = data.task, data.train[fit.fold]
        training = xgboost.QuantileDMatrix(
            data.x[rows], data.y[rows], weight=data.weights(rows), max_bin=settings.bins, nthread=1
        )
        followed = data.scored(fit.fold)
        matrices = [xgboost.DMatrix(data.x[rows], nthread=1) for rows in followed]
        on_training, on_validation = (data.truth.take(rows) for rows in followed)
        booster = xgboost.Booster(_parameters(settings, data, fit), [training, *matrices])

        def predict(matrix: xgboost.DMatrix) -> Array:
            margins = booster.predict(matrix, output_margin=True)
            return finish(margins.reshape(len(margins), -1), data.targets[fit.fold], task)

        stopping, metric = (
            None if fit.length else settings.early_stopping,
            settings.stop_metric(task),
        )
        total = fit.length or settings.trees
        every = settings.evaluate_every or min(-(-total // 20), 10)
        curve, kept, least, score = [], 0, np.inf, np.nan
        for trees in range(1, total + 1):
            booster.update(training, trees - 1)
            if trees % every and trees < total:
                continue
            report(trees / total)
            seen, new = map(predict, matrices)
            curve.append([trees, task.score(on_training, seen), task.score(on_validation, new)])
            signed_loss = METRICS[metric].sign * task.score(on_validation, new, metric)
            if stopping is None or signed_loss < least:
                kept, least, score = trees, signed_loss, curve[-1][2]
            elif trees - kept >= stopping.patience:
                break
        saved = np.frombuffer(booster[: max(kept, 1)].save_raw("ubj"), np.uint8)
        predictor = Trees(inputs=data.x.shape[1], booster=saved)
        return Learned(predictor, score, np.array(curve), kept if stopping else None)


def _parameters(settings: TreeSettings, data: FoldData, fit: FitSpec) -> dict[str, Any]:
    outputs = data.task.outputs
    return {
        "objective": _OBJECTIVES.get(outputs, "multi:softprob"),
        "num_class": outputs if outputs > 2 else 0,
        "eta": fit.rate,
        "max_depth": settings.depth,
        "max_bin": settings.bins,
        "subsample": settings.row_share,
        "colsample_bynode": settings.column_share,
        "min_child_weight": settings.min_leaf,
        "lambda": settings.l2,
        "seed": fit.state,
        "nthread": 1,
        "verbosity": 0,
    }


FAMILY = XGBoost()
