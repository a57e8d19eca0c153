"""Fit a study's feature sets on each fold's training rows."""

import stage

from tabtrial.project.dvc.files import ProjectFiles
from tabtrial.project.steps import normalize


def main(study: str) -> None:
    normalize.run(ProjectFiles(), study)


if __name__ == "__main__":
    stage.run(main)
