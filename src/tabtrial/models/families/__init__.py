"""The kinds of model. Each file or folder here that defines a `FAMILY` is one."""
