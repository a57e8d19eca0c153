"""Apply a study's fitted feature sets to the rows of each fold."""

import numpy as np

from tabtrial.core.store import Array
from tabtrial.core.threads import each, slices
from tabtrial.features.derive import with_derived
from tabtrial.features.encoding import Encoding
from tabtrial.features.inputs import FittedSet, Inputs, Normalized, Prepared
from tabtrial.features.view import View
from tabtrial.split.split import DevSet

_BLOCK_ROWS = 16_384


def prepare(normalized: Normalized, dev: DevSet) -> Prepared:
    folds = dev.folds.folds
    order = np.concatenate([part for fold in folds for part in (fold.train, fold.validation)])
    return Prepared(
        task=normalized.task,
        normalize_target=normalized.normalize_target,
        sizes=[(len(fold.train), len(fold.validation)) for fold in folds],
        truth=dev.rows.truth.take(order),
        sets=[
            Inputs(one.name, one.without, one.fitted, _inputs(one, dev, len(order)))
            for one in normalized.sets
        ],
    )


def _inputs(one: FittedSet, dev: DevSet, count: int) -> Array:
    frame = with_derived(dev.rows.frame, one.derive)[one.fitted[0].columns]
    encodings = [Encoding([features]) for features in one.fitted]
    nothing = View(frame[:0])
    width = max(len(encoding.apply(nothing)[0]) for encoding in encodings)
    x = np.zeros((count, max(width, 1)), np.float32)

    def fill(block: tuple[Encoding, Array, dict[int, Array], int]) -> None:
        encoding, rows, own, start = block
        [inputs] = encoding.apply(View(frame.take(rows)), own)
        x[start : start + len(rows), : len(inputs)] = inputs.T

    blocks, start = [], 0
    for fold, encoding, special in zip(dev.folds.folds, encodings, one.own, strict=True):
        for rows, own in ((fold.train, special), (fold.validation, {})):
            for part in slices(len(rows), _BLOCK_ROWS):
                own_part = {place: inputs[:, part] for place, inputs in own.items()}
                blocks.append((encoding, rows[part], own_part, start + part.start))
            start += len(rows)
    each(fill, blocks)
    return x
