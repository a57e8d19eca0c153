"""A feature set on every fold: fitting it, and laying out the inputs to train on."""

from dataclasses import replace

import numpy as np

from tabtrial.core.cache import Cache
from tabtrial.core.store import Array, Record
from tabtrial.core.threads import each, slices
from tabtrial.data.names import require
from tabtrial.features.derive import with_derived
from tabtrial.features.feature_set import AnyTransformer, CrossFitted, Features, FeatureUnion
from tabtrial.features.plan import FeaturePlan
from tabtrial.features.transformer import TrainingRows, Transformer
from tabtrial.split.sets import DevSet

_BLOCK_ROWS = 16_384


class FoldFeatures(Record):
    """A feature set as fitted on each fold."""

    name: str
    without: str | None
    fitted: list[Features]
    # For each fold, by a transformer's place: the one that ships instead. It has seen the fold's
    # validation rows, so nothing is scored with it before the test.
    shipped: list[dict[int, AnyTransformer]]

    def for_new_rows(self, fold: int) -> Features:
        own = self.fitted[fold]
        transformers = [self.shipped[fold].get(i, one) for i, one in enumerate(own.transformers)]
        return Features(columns=own.columns, transformers=transformers)


class FittedSet(Record):
    """What training needs of a feature set. Most inputs are quicker to make again than to store."""

    features: FoldFeatures
    derive: dict[str, str]
    cross_fitted: list[CrossFitted]  # For each fold.

    def inputs(self, dev: DevSet) -> Array:
        """(rows, inputs), in the order of `dev.folds.stacked`. A narrower fold is padded with 0."""
        fitted = self.features.fitted
        frame = with_derived(dev.rows.frame, self.derive)[fitted[0].columns]
        width = max(len(features.feature_names) for features in fitted)
        x = np.zeros((len(dev.folds.stacked), max(width, 1)), np.float32)

        def fill(block: tuple[FeatureUnion, Array, CrossFitted, int]) -> None:
            union, rows, cross_fitted, start = block
            [inputs] = union.transform(frame.take(rows), cross_fitted)
            x[start : start + len(rows), : len(inputs)] = inputs.T

        blocks, start = [], 0
        for fold, features, stored in zip(dev.folds.folds, fitted, self.cross_fitted, strict=True):
            union = FeatureUnion([features])
            for rows, own in ((fold.train, stored), (fold.validation, {})):
                for part in slices(len(rows), _BLOCK_ROWS):
                    cross_fitted = {kind: inputs[:, part] for kind, inputs in own.items()}
                    blocks.append((union, rows[part], cross_fitted, start + part.start))
                start += len(rows)
        each(fill, blocks)
        return x


def fit_set(
    plan: FeaturePlan, without: str | None, derive: dict[str, str], dev: DevSet, cache: Cache
) -> FittedSet:
    plan = plan.without(require(without, plan.kinds, "studies")) if without else plan
    derive = derive if set(derive) & set(plan.kinds) else {}
    if found := cache.get(key := repr((plan, without, derive)), FittedSet):
        return found
    frame = with_derived(dev.rows.frame, derive)[list(plan.kinds)]
    dev, folds = replace(dev, rows=dev.rows.with_frame(frame)), dev.folds.folds
    fits = each(lambda fold: Features.fit_transform(TrainingRows(plan, dev, fold.train)), folds)
    fitted, shipped = [features for features, _ in fits], [dict[int, Transformer]()]
    if len(folds) > 1:
        everything = TrainingRows(plan, dev, np.arange(len(frame)))
        shipped = [_for_all_folds(features, everything) for features in fitted]
    found = FittedSet(
        features=FoldFeatures(name=plan.name, without=without, fitted=fitted, shipped=shipped),
        derive=derive,
        cross_fitted=[inputs for _, inputs in fits],
    )
    cache.put(key, found)
    return found


def _for_all_folds(features: Features, everything: TrainingRows) -> dict[int, Transformer]:
    found = (one.for_all_folds(everything) for one in features.transformers)
    return {place: one for place, one in enumerate(found) if one}
