"""Save the champion for use."""

import shutil

import stage

from tabtrial import paths


def main() -> None:
    shutil.copytree(paths.FINALISTS / "0", paths.CHAMPION, copy_function=shutil.copyfile)


if __name__ == "__main__":
    stage.run(main)
