"""Which rows train, which validate and which are kept for the test."""
