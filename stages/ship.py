"""Save the champion for use. One that was refitted learns from the test rows too."""

import shutil
from contextlib import closing

import stage

from tabtrial import paths, store
from tabtrial.params.project import load_params


def main() -> None:
    params, tested = load_params(), paths.FINALISTS / "0"
    if not params.refits:
        shutil.copytree(tested, paths.CHAMPION, copy_function=shutil.copyfile)
        return

    from tabtrial.data.table import Origin, load_rows  # A copy is spared these imports.
    from tabtrial.model.loading import load_model
    from tabtrial.results.ranking import Ranking
    from tabtrial.results.ship import ship
    from tabtrial.splitting.split import Folds
    from tabtrial.training.runner import open_runner

    ranking, folds = store.load(paths.RANKING, Ranking), store.load(paths.SPLIT, Folds)
    table = load_rows(paths.RAW), store.load(paths.RAW, Origin)
    with closing(open_runner()) as runner:
        champion = ship(load_model(tested, trust=True), ranking, params, table, folds, runner)
    store.save(paths.CHAMPION, champion)


if __name__ == "__main__":
    stage.run(main)
