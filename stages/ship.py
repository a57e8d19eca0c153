"""Save the champion for use. One that was refitted learns from the test rows too."""

import stage

from tabtrial.project.dvc.files import ProjectFiles
from tabtrial.project.steps import ship


def main() -> None:
    ship.run(ProjectFiles())


if __name__ == "__main__":
    stage.run(main)
