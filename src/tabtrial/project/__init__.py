"""The pipeline's steps, and what runs them: DVC, `fit`, the commands and MLflow."""
