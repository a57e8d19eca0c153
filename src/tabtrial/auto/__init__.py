"""From a bare table to the settings that `init` and `fit` start with."""
