"""Draw the figures and the page."""

import stage

from tabtrial.core import paths
from tabtrial.project.dvc.files import ProjectFiles
from tabtrial.project.steps import report
from tabtrial.report.page import warm_up  # noqa: F401  For its standby.


def main() -> None:
    page, figures = report.run(ProjectFiles())
    paths.REPORT.write_text(page, "utf-8")
    paths.FIGURES.mkdir(exist_ok=True)
    for name, svg in figures.items():
        (paths.FIGURES / name).write_bytes(svg)


if __name__ == "__main__":
    stage.run(main)
