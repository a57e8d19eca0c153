"""Set the test rows aside, and cut the rest into folds."""

import stage

from tabtrial.config.params import load_params
from tabtrial.core import paths, store
from tabtrial.data.table import Origin, load_rows
from tabtrial.split.saved import save_dev, save_test
from tabtrial.split.split import split_table


def main() -> None:
    params, origin = load_params(), store.load(paths.RAW, Origin)
    parts = split_table(load_rows(paths.RAW), origin, params.data, params.split)
    save_dev(paths.SPLIT, parts.dev)
    save_test(paths.TEST, parts.test)

    first, *more = parts.dev.folds.folds
    print(
        f"{len(first.train):,} training and {len(first.validation):,} validation rows"
        + (f" in the first of {1 + len(more)} folds" if more else "")
        + f"; {len(parts.test.rows):,} test rows."
    )
    if parts.copies_kept_together:
        print(f"{parts.copies_kept_together:,} copies stay on the same side as their originals.")


if __name__ == "__main__":
    stage.run(main)
