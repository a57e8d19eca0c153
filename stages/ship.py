"""Train the tested champion again on every row, and save it for use."""

import stage

from tabtrial.core import paths
from tabtrial.project.dvc.files import ProjectFiles
from tabtrial.project.steps import ship


def main() -> None:
    paths.SHIPPED.write_text(ship.run(ProjectFiles()).said, "utf-8")


if __name__ == "__main__":
    stage.run(main)
