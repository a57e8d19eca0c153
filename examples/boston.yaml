# Boston housing: do deeper networks pass the linear model?
name: boston

data:
  source: data/sources/boston.csv
  target: MEDV
  metric: mse
  normalize_target: none

split:  # The original's test rows. It had no validation rows, so the folds are cut from the rest.
  test: 0.2
  folds: 10
  seed: 42

features:
  # Column B is built on a racist assumption. It is here only to match the published figures.
  published:
    normalize: zscore
  auto:
    drop: B
    normalize: auto

studies:
  original:
    features: published
    learning_rate: 0.001
    hidden: 48
    batch_size: 32
    steps: 500
    seeds: 10

  depth:
    features: published
    learning_rate: 0.001
    beta1: 0.6
    batch_size: 32
    steps: 500
    seeds: 10
    vary:
      hidden:
      - - 48
      - - 48
        - 48
      - - 48
        - 48
        - 48
      - - 96
        - 96
        - 96

  baselines:
    features: published
    models:
    - constant
    - linear

  # Without B, with a z-scored target, embedded numbers and a decaying rate.
  better:
    features: auto
    normalize_target: zscore
    optimizer: adamw
    learning_rate: 0.01
    weight_decay: 0.1
    schedule: linear
    hidden:
    - 48
    - 48
    embedding: 8
    dropout: 0.1
    batch_size: 32
    steps: 500
    seeds: 10

# Every architecture is scored on the test rows, as in the original. Do not choose by those scores.
champion:
  test_all: true
