# Pima diabetes: a small network is standardized, varied one setting at a time, and tuned.
name: pima

data:
  source: data/sources/pima.csv
  target: diabetes
  metric: accuracy

# Ten stratified folds of all rows, as in the original. With no test rows, the scores of the
# sensitivity and tuning studies, and the champion's, were used to choose and estimate nothing.
split:
  test: 0
  folds: 10
  seed: 0

features:
  raw:
    normalize: none
  standardized:
    normalize: zscore
  cleaned:  # In these five columns, a zero means that nothing was measured.
    normalize: quantile
    overrides:
      glucose:
      - missing: 0
      - quantile
      pressure:
      - missing: 0
      - quantile
      triceps:
      - missing: 0
      - quantile
      insulin:
      - missing: 0
      - quantile
      mass:
      - missing: 0
      - quantile

studies:
  base:
    features:
    - raw
    - standardized
    learning_rate: 0.001
    hidden:
    - 8
    - 8
    initializer: uniform
    epochs: 10
    batch_size: 4
    seeds: 10
    vary:
      output:
      - sigmoid
      - softmax

  baselines:
    features: raw
    models:
      constant:
      linear:
      xgboost:  # Its defaults at the time.
        depth: 3
        learning_rate: 0.1

  # Each setting on its own, then the combination of the best values.
  sensitivity:
    features: standardized
    learning_rate: 0.001
    hidden:
    - 8
    - 8
    initializer: uniform
    epochs: 10
    batch_size: 4
    seeds: 10
    sensitivity:
      learning_rate:
      - 0.0001
      - 0.0003
      - 0.003
      - 0.01
      - 0.03
      optimizer:
      - sgd
      - rmsprop
      - adagrad
      epochs:
      - 3
      - 30
      - 100
      hidden:
      - - 8
      - - 8
        - 8
        - 8
      - - 4
        - 4
      - - 16
        - 16
      batch_size:
      - 2
      - 16
      activation:
      - tanh
      initializer:
      - glorot_uniform
      - he_normal
      dropout:
      - 0.1
      - 0.3

  # The rate, then the batch, then the epochs.
  tuning:
    features: standardized
    learning_rate: 0.001
    hidden:
    - 8
    - 8
    initializer: uniform
    epochs: 10
    batch_size: 4
    seeds: 10
    tune:
      method: sequential
      budget: 8
      settings:
        learning_rate:
          low: 0.0001
          high: 0.01
          log: true
        batch_size:
        - 1
        - 2
        - 8
        - 16
        - 32
        epochs:
        - 30
        - 100
        - 200

  # Where the original's tuning ended, as a fixed recipe.
  published:
    features: standardized
    learning_rate: 0.00067
    hidden:
    - 8
    - 8
    initializer: uniform
    epochs: 200
    batch_size: 16
    seeds: 10

  # Nothing is tuned: zeros count as missing, and dropout and weight decay hold the network back.
  better:
    features: cleaned
    optimizer: adamw
    learning_rate: 0.003
    weight_decay: 0.1
    schedule: linear
    hidden:
    - 32
    dropout: 0.3
    epochs: 30
    batch_size: 32
    seeds: 10
