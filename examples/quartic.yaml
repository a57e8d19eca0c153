# A small network learns y = 2x⁴ + 5 from 1,000 values of x, uniform on [0, 1].
name: quartic

data:
  source: data/sources/quartic.csv
  target: y
  metric: mse
  tolerance: rounded  # Accuracy is the share of rows where both round to the same whole number.
  normalize_target: none

split:
  test: 150
  validation: 150
  seed: 0

features:
  raw:
    normalize: none
  zscore:
    normalize: zscore

studies:
  original:
    features: raw
    optimizer: sgd
    learning_rate: 0.0099
    hidden:
    - 10
    - 10
    - 10
    - 10
    initializer:
      kind: truncated_normal
      mean: 0.1
      deviation: 0.1
      biases: true
    dropout: 0.025
    batch_size: 10
    steps: 6000
    evaluate_every: 100
    early_stopping:
      metric: accuracy
      patience: 1500
    seeds: 10

  # The same layers and steps, with both columns z-scored, Adam, a decaying rate and no dropout.
  better:
    features: zscore
    normalize_target: zscore
    learning_rate: auto
    schedule: cosine
    hidden:
    - 10
    - 10
    - 10
    - 10
    batch_size: 10
    steps: 6000
    evaluate_every: 100
    seeds: 10
