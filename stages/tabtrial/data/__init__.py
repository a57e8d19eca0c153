"""Sources, the one reader of tables, and splits."""
