# The normalization and optimizer exercise of Google's Machine Learning Crash Course.
name: california-course

data:
  # For the course's own two files, use these lines instead, and remove split.test:
  #   source: https://download.mlcc.google.com/mledu-datasets/california_housing_train.csv
  #   test_source: https://download.mlcc.google.com/mledu-datasets/california_housing_test.csv
  source: data/sources/california.parquet
  target: median_house_value
  normalize_target:
    multiply: 0.001
  coordinates:
  - latitude
  - longitude
  derive:
    rooms_per_person: total_rooms / population

split:  # This leaves 12,000 training rows.
  test: 3640
  validation: 5000
  seed: 0

features:
  raw:
    normalize: none
  linear:
    normalize: linear
  zscore:
    normalize: zscore
  mixed:
    normalize: linear
    overrides:
      households: log
      median_income: log
      total_bedrooms: log
      population:
      - clip:
        - 0
        - 5000
      - linear
      rooms_per_person:
      - clip:
        - 0
        - 5
      - linear
      total_rooms:
      - clip:
        - 0
        - 10000
      - linear
  location:
    columns:
    - latitude
    - longitude
    normalize: linear

studies:
  # The course's six recipes, with its rates.
  course:
    features: linear
    hidden:
    - 10
    - 10
    reduction: sum
    clip_norm: 5
    steps: 2000
    batch_size: 50
    evaluate_every: 200
    seeds: 10
    variants:
      raw-sgd:
        features: raw
        optimizer: sgd
        learning_rate: 0.0007
        steps: 5000
        batch_size: 70
        evaluate_every: 500
      linear-sgd:
        optimizer: sgd
        learning_rate: 0.005
      linear-momentum:
        optimizer: momentum
        momentum: 0.05
        learning_rate: 0.005
      linear-adam:
        learning_rate: 0.2
      mixed-adam:
        features: mixed
        learning_rate: 0.15
      location-adam:
        features: location
        learning_rate: 0.15
        hidden:
        - 10
        - 10
        - 5
        - 5
        steps: 500
        batch_size: 100
        evaluate_every: 50

  # The same network and steps, with a z-scored target and a searched rate that decays.
  better:
    features:
    - zscore
    - location
    normalize_target: zscore
    learning_rate: auto
    schedule: cosine
    hidden:
    - 10
    - 10
    steps: 2000
    batch_size: 50
    seeds: 10
