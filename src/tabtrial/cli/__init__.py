"""The `tabtrial` command."""
