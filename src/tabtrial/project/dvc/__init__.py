"""What DVC does not do by itself."""
