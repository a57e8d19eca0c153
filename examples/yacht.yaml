# Yacht Hydrodynamics (Gerritsma, Onnink and Versluis; CC BY 4.0): a hull's residuary resistance.
name: yacht

data:
  source: https://archive.ics.uci.edu/static/public/243/yacht+hydrodynamics.zip
  names:
  - buoyancy
  - prismatic
  - length_displacement
  - beam_draught
  - length_beam
  - froude
  - resistance
  target: resistance
  normalize_target: none

split:  # The original had no validation rows, so the folds are cut from its training rows.
  test: 0.2
  folds: 5
  seed: 0

features:
  multiplied:
    normalize: none
    overrides:
      prismatic:
        multiply: 10
      froude:
        multiply: 10
  minmax:
    normalize: minmax
  zscore:
    normalize: zscore

studies:
  original:
    features:
    - multiplied
    - minmax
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

  # The same layer and steps, with a z-scored target, Adam and a decaying rate.
  better:
    features: zscore
    normalize_target: zscore
    learning_rate: auto
    schedule: cosine
    hidden: 20
    activation: tanh
    batch_size: 32
    steps: 3000
    seeds: 10
