"""Makes MLflow open logged models with the installed tabtrial, where there is one.

A logged model carries the library that saved it, and MLflow puts that copy first on the path. Only
a later release can migrate the model to later libraries. MLflow loads this plugin as it starts,
which imports the installed tabtrial before any copy can take its name.
"""


class Installed:
    """A provider of tags for MLflow's runs, which adds none."""

    def in_context(self) -> bool:
        return False
