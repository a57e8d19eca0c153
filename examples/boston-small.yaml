# Five columns and a hundred rows of Boston housing: what is normalization worth?
# Then predict the original's unseen row:
#   printf 'CRIM,AGE,DIS,PTRATIO,B\n0.09,50,4.5,17,350\n' > new.csv && tabtrial predict new.csv
name: boston-small

data:
  # The original's CNTK text (`|predictors 1.61 96.9 3.76 21.0 248.31 |medval 13.5`) works too,
  # with `names: [CRIM, AGE, DIS, PTRATIO, B, MEDV]`.
  source: data/sources/boston.csv
  target: MEDV
  tolerance: 3.0  # Accuracy is the share of predictions this close. A percentage, 15%, works too.
  normalize_target: none

split:  # The first 80 rows, of which the last 16 validate, and the next 20 to test.
  shuffle: false
  rows: 100
  test: 20
  validation: 16

# Column B is built on a racist assumption. It is only in the sets that match the original.
features:
  published_raw:
    columns:
    - CRIM
    - AGE
    - DIS
    - PTRATIO
    - B
    normalize: none
  published_multiplied:
    columns:
    - CRIM
    - AGE
    - DIS
    - PTRATIO
    - B
    normalize: none
    overrides:
      CRIM:
        multiply: 10
      AGE:
        multiply: 0.1
      PTRATIO:
        multiply: 0.1
      B:
        multiply: 0.01
  published_minmax:
    columns:
    - CRIM
    - AGE
    - DIS
    - PTRATIO
    - B
    normalize: minmax
  published_zscore:
    columns:
    - CRIM
    - AGE
    - DIS
    - PTRATIO
    - B
    normalize: zscore
  rooms:
    columns:
    - CRIM
    - AGE
    - DIS
    - PTRATIO
    - RM
    - LSTAT
    normalize: zscore

studies:
  original:
    features:
    - published_raw
    - published_multiplied
    - published_minmax
    - published_zscore
    optimizer: sgd
    learning_rate: 0.02
    schedule:
      kind: steps
      at: 1500
      factors: 0.5
    hidden: 20
    activation: tanh
    initializer:
      kind: uniform
      limit: 0.01
    batch_size: 5
    steps: 3000
    seeds: 10

  # RM and LSTAT in place of B, a z-scored target, and each column left out in turn.
  better:
    features: rooms
    normalize_target: zscore
    optimizer: sgd
    learning_rate: 0.01
    hidden: 20
    activation: tanh
    batch_size: 5
    steps: 3000
    early_stopping:
      patience: 1000
    seeds: 10
    leave_out: true

champion:
  refit: false  # The original trains on its 80 rows only.
