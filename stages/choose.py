"""Rank the variants and pick the champion, on validation rows alone."""

import stage

from tabtrial.project.dvc.files import ProjectFiles
from tabtrial.project.steps import choose


def main() -> None:
    choose.run(ProjectFiles())


if __name__ == "__main__":
    stage.run(main)
