# California housing: 20,640 census block groups. docs/parameters.md describes every setting.
name: california

data:
  source: data/sources/california.parquet
  target: median_house_value
  normalize_target: zscore
  coordinates:
  - latitude
  - longitude
  derive:
    rooms_per_person: total_rooms / population

split:
  test: 0.2
  validation: 0.2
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
  auto:  # Quantiles, ratios of related amounts, and geography.
    normalize: auto
    geography: exact  # The model keeps each row's position and value. This census is public.
  arithmetic:  # For trees: also products, ratios and differences of two numbers.
    normalize: auto
    geography: exact
    arithmetic: 28
  geography:
    columns:
    - latitude
    - longitude
    normalize: auto
    geography: exact

studies:
  # Which optimizer and features? Every pair gets the same search for its learning rate.
  compare:
    features:
    - raw
    - linear
    - zscore
    - mixed
    - location
    optimizers:
      sgd:
        learning_rate: auto
      momentum:
        learning_rate: auto
      adam:
        learning_rate: auto
    hidden:
    - 10
    - 10
    steps: 2000
    batch_size: 50
    seeds: 5

  # The same question, on a network that could be the champion. One thing changes at a time.
  optimizers:
    features: auto
    learning_rate: climb
    hidden:
    - 32
    - 32
    - 32
    ensemble: 4
    activation: silu
    gates: true
    weight_decay: 0.12
    schedule:
      kind: linear
      warmup: 0.05
    average: 0.99
    batch_size: 256
    steps: 400
    evaluate_every: 50
    seeds: 5
    variants:
      momentum:
        optimizer: momentum
        weight_decay: 0.012  # It is multiplied by a far larger rate.
      adamw:
        optimizer: adamw
      schedule-free:
        optimizer: schedule_free
      muon:
        optimizer: muon
      muon-zscore:
        optimizer: muon
        features: zscore
      muon-raw:
        optimizer: muon
        features: raw

  baselines:
    features: zscore
    models:
    - constant
    - linear
    - xgboost

  # How far can latitude and longitude alone go?
  location:
    features: geography
    models:
      network:
        optimizer: adamw
        learning_rate: 0.012
        weight_decay: 0.1
        hidden:
        - 64
        - 64
        activation: silu
        schedule:
          kind: linear
          warmup: 0.05
        steps: 1500
        batch_size: 256
      xgboost:
        learning_rate: 0.08
        trees: 500
        row_share: 0.7
        column_share: 0.4
        early_stopping:
          patience: 40
    seeds: 2

  # The strongest recipes. The champion is usually a blend of these.
  best:
    features: auto
    optimizer: muon
    activation: silu
    schedule:
      kind: linear
      warmup: 0.05
    average: 0.99
    steps: 1500
    batch_size: 256
    early_stopping:
      patience: 300
    seeds: 2
    variants:
      embedded:
        learning_rate: 0.012
        weight_decay: 0.1
        hidden:
        - 128
        - 128
        embedding: 16
      periodic:
        learning_rate: 0.025
        weight_decay: 0.05
        hidden:
        - 64
        - 64
        ensemble: 4
        gates: true
        embedding: 8
        periodic: 1
      trees:
        model: xgboost
        features: arithmetic
        learning_rate: 0.06
        trees: 1000
        bins: 64
        row_share: 0.7
        column_share: 0.2
        early_stopping:
          patience: 50
        seeds: 1
