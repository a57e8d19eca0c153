"""Set the test rows aside, and cut the rest into folds."""

import stage

from tabtrial.project.dvc.files import ProjectFiles
from tabtrial.project.steps import split


def main() -> None:
    parts = split.run(ProjectFiles())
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
