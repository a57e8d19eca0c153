"""Sources, and the one reader of tables."""
