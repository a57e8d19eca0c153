"""From a study to its trained variants. TensorFlow is imported under this folder only."""
