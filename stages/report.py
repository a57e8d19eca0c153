"""Draw the figures and the page."""

import stage

from tabtrial.config.params import load_params
from tabtrial.core import paths, store
from tabtrial.data.table import Origin, load_rows
from tabtrial.evaluation.ranking import Evaluation, Ranking
from tabtrial.report.page import Material, build_report, warm_up  # noqa: F401  For its standby.
from tabtrial.split.saved import load_dev


def main() -> None:
    material = Material(
        params=load_params(),
        params_text=paths.PARAMS.read_text("utf-8"),
        origin=store.load(paths.RAW, Origin),
        dev=load_dev(paths.SPLIT),
        test=load_rows(paths.TEST),
        ranking=store.load(paths.RANKING, Ranking),
        evaluation=store.load(paths.EVALUATION, Evaluation),
    )
    page, figures = build_report(material)
    paths.REPORT.write_text(page, "utf-8")
    paths.FIGURES.mkdir(exist_ok=True)
    for name, svg in figures.items():
        (paths.FIGURES / name).write_bytes(svg)


if __name__ == "__main__":
    stage.run(main)
