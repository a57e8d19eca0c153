"""The forward pass, and saved models that predict from raw rows without TensorFlow."""
