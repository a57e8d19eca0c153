"""Set the test rows aside, and cut the rest into folds."""

import stage

from tabtrial import paths, store
from tabtrial.data.table import Origin, load_rows, save_table
from tabtrial.params.project import load_params
from tabtrial.splitting.split import split_table


def main() -> None:
    origin = store.load(paths.RAW, Origin)
    parts = split_table(load_rows(paths.RAW), origin.table, load_params().split, origin.test_rows)
    save_table(paths.SPLIT, parts.rows, parts.folds)
    save_table(paths.TEST, parts.test)

    first, *more = parts.folds.folds
    print(
        f"{len(first.train):,} training and {len(first.validation):,} validation rows"
        + (f" in the first of {1 + len(more)} folds" if more else "")
        + f"; {len(parts.test):,} test rows."
    )
    if parts.copies_kept_together:
        print(f"{parts.copies_kept_together:,} copies stay on the same side as their originals.")


if __name__ == "__main__":
    stage.run(main)
