"""Results mirrored into MLflow, which is imported under this folder only."""
