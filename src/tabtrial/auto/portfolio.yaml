# Written by benchmarks/portfolio.py, from benchmarks/candidates.yaml. Edit those.
sizes: {small: 900, medium: 3000, large: 20000, larger: 100000, huge: 500000, vast: .inf}
efforts:
  quick:
    folds: 5
    fits: {compare: 2, best: 1}
    compare:
      hidden: [32, 32]
      steps: 150
      evaluate_every: 30
      early_stopping: {patience: 75}
    recipes:
      small: [middle-trees, shallow-arithmetic, deep-trees]
      medium: [deep-trees, kernel, shallow-arithmetic]
      large: [shallow-trees, small-leaves, kernel]
      larger: [long-periodic, long-trees]
    race: null
    blend: {small: 4, medium: 6, large: 4}
  normal:
    folds: 5
    fits: {compare: 4, best: 2}
    recipes:
      small: [middle-trees, shallow-arithmetic, deep-trees, kernel, small-leaves, tabm-long, 
          arithmetic-trees]
      medium: [deep-trees, kernel, shallow-arithmetic, tabm-long, middle-trees, arithmetic-trees, 
          kernel-ranked, kernel-fine]
      large: [shallow-trees, small-leaves, kernel, arithmetic-trees, tabm-long, deep-trees, 
          shallow-arithmetic, tabm-periodic, kernel-ranked, tabm-periodic-slow, tabm-periodic-long]
      larger: [long-smooth, long-periodic, long-trees]
    race: {small: 4, medium: 6, large: 4, larger: null}
    blend: {small: 6, large: 4}
  thorough:
    folds: 10
    fits: {compare: 4, best: 3}
    recipes:
      small: [middle-trees, shallow-arithmetic, deep-trees, kernel, small-leaves, tabm-long, 
          arithmetic-trees, tabm-periodic, shallow-trees, tabm-periodic-slow, tabm-periodic-long, 
          tabm-embedded, kernel-fine, kernel-ranked, power-trees]
      medium: [deep-trees, kernel, shallow-arithmetic, tabm-long, middle-trees, arithmetic-trees, 
          kernel-ranked, kernel-fine, tabm-periodic, tabm-periodic-slow, tabm-periodic-long, 
          tabm-embedded, shallow-trees, small-leaves, power-trees]
      large: [shallow-trees, small-leaves, kernel, arithmetic-trees, tabm-long, deep-trees, 
          shallow-arithmetic, tabm-periodic, kernel-ranked, tabm-periodic-slow, tabm-periodic-long, 
          tabm-embedded, kernel-fine, middle-trees, power-trees]
      larger: [long-smooth, long-periodic, long-embedded, long-trees, fine-trees]
    race: {small: 6, medium: null}
    blend: {small: 4, medium: 6}
compare:
  features: auto
  learning_rate: climb
  hidden:
    small: [32, 32, 32]
    huge: [64, 64, 64]
  ensemble: 4
  activation: silu
  gates: true
  weight_decay: {small: 0.15, larger: 0.06, huge: 0.02}
  schedule: {kind: linear, warmup: 0.05}
  average: 0.99
  batch_size: {small: 128, large: 256, huge: 512}
  steps: {small: 300, medium: 500, large: 600, larger: 800, huge: 1200}
  evaluate_every: {small: 30, medium: 50, large: 60, larger: 80, huge: 120}
  early_stopping:
    patience: {small: 150, medium: 250, large: 300, larger: 400, huge: 600}
recipes:
  tabm-long:
    features: zscore
    optimizer: muon
    learning_rate: 0.025
    hidden: [64, 64, 64]
    activation: silu
    gates: true
    weight_decay: 0.15
    schedule: {kind: linear, warmup: 0.05}
    average: 0.99
    batch_size: {small: 128, medium: 128, large: 256}
    steps: {small: 900, medium: 1500, large: 1800}
    early_stopping:
      patience: {small: 300, medium: 500, large: 600}
    ensemble: 4
  tabm-periodic:
    features: auto
    optimizer: muon
    learning_rate: 0.04
    hidden: [32, 32, 32]
    activation: silu
    gates: true
    weight_decay: 0.05
    schedule: {kind: linear, warmup: 0.05}
    average: 0.99
    batch_size: {small: 128, medium: 128, large: 256}
    steps: {small: 300, medium: 500, large: 600}
    early_stopping:
      patience: {small: 150, medium: 250, large: 300}
    ensemble: 4
    embedding: 8
    periodic: 0.3
  tabm-periodic-slow:
    features: auto
    optimizer: muon
    learning_rate: 0.012
    hidden: [32, 32, 32]
    activation: silu
    gates: true
    weight_decay: 0.05
    schedule: {kind: linear, warmup: 0.05}
    average: 0.99
    batch_size: {small: 128, medium: 128, large: 256}
    steps: {small: 300, medium: 500, large: 600}
    early_stopping:
      patience: {small: 150, medium: 250, large: 300}
    ensemble: 4
    embedding: 8
    periodic: 0.3
    normalize_target: auto
  tabm-periodic-long:
    features: zscore
    optimizer: muon
    learning_rate: 0.025
    hidden: [32, 32, 32]
    activation: silu
    gates: true
    weight_decay: 0.15
    schedule: {kind: linear, warmup: 0.05}
    average: 0.99
    batch_size: {small: 128, medium: 128, large: 256}
    steps: {small: 900, medium: 1500, large: 1800}
    early_stopping:
      patience: {small: 300, medium: 500, large: 600}
    ensemble: 4
    embedding: 8
    periodic: 0.3
  tabm-embedded:
    features: auto
    optimizer: adamw
    learning_rate: 0.03
    hidden: [64, 64]
    activation: silu
    gates: true
    weight_decay: 0.15
    schedule: {kind: linear, warmup: 0.05}
    average: 0.99
    batch_size: 256
    steps: {small: 300, medium: 500, large: 600}
    early_stopping:
      patience: {small: 150, medium: 250, large: 300}
    ensemble: 8
    beta2: 0.95
    embedding: 16
  kernel: {model: kernel, features: zscore, prototypes: 250}
  kernel-fine: {model: kernel, features: zscore, prototypes: 500}
  kernel-ranked: {model: kernel, features: auto, prototypes: 250}
  shallow-trees:
    model: xgboost
    features: auto
    learning_rate: 0.08
    trees: 1000
    depth: 3
    row_share: 0.7
    column_share: 0.4
    early_stopping: {patience: 40}
  middle-trees:
    model: xgboost
    features: auto
    learning_rate: 0.08
    trees: 1000
    depth: 6
    row_share: 0.7
    column_share: 0.4
    early_stopping: {patience: 40}
  deep-trees:
    model: xgboost
    features: auto
    learning_rate: 0.08
    trees: 1000
    depth: 9
    row_share: 0.7
    column_share: 0.25
    early_stopping: {patience: 40}
    bins: 64
    min_leaf: 0.1
  small-leaves:
    model: xgboost
    features: auto
    learning_rate: 0.08
    trees: 1000
    depth: 6
    row_share: 0.7
    column_share: 0.7
    early_stopping: {patience: 40}
    min_leaf: 0.001
    l2: 0.1
  power-trees:
    model: xgboost
    features: auto
    learning_rate: 0.08
    trees: 1000
    depth: 6
    row_share: 0.7
    column_share: 0.4
    early_stopping: {patience: 40}
    normalize_target: auto
  arithmetic-trees:
    model: xgboost
    features: arithmetic
    learning_rate: 0.08
    trees: 1000
    depth: 6
    row_share: 0.7
    column_share: 0.2
    early_stopping: {patience: 40}
    bins: 64
    min_leaf: 0.1
  shallow-arithmetic:
    model: xgboost
    features: arithmetic
    learning_rate: 0.08
    trees: 1000
    depth: 3
    row_share: 0.7
    column_share: 0.2
    early_stopping: {patience: 40}
    bins: 64
    min_leaf: 0.1
    normalize_target: auto
  long-smooth:
    features: zscore
    optimizer: muon
    learning_rate: 0.025
    hidden: [64, 64, 64]
    activation: silu
    gates: true
    weight_decay: {larger: 0.06, huge: 0.02}
    schedule: {kind: linear, warmup: 0.05}
    average: 0.99
    batch_size: {larger: 256, huge: 512}
    steps: {larger: 3000, huge: 6000, vast: 20000}
    early_stopping:
      patience: {larger: 1000, huge: 2000, vast: 6600}
  long-periodic:
    features: auto
    optimizer: muon
    learning_rate: 0.025
    hidden:
      larger: [32, 32, 32]
      huge: [64, 64]
    activation: silu
    gates: true
    weight_decay: {larger: 0.06, huge: 0.02}
    schedule: {kind: linear, warmup: 0.05}
    average: 0.99
    batch_size: {larger: 256, huge: 512}
    steps: {larger: 1500, huge: 6000, vast: 20000}
    early_stopping:
      patience: {larger: 1000, huge: 2000, vast: 6600}
    ensemble: 4
    embedding: 4
    periodic: 0.3
  long-embedded:
    features: auto
    optimizer: muon
    learning_rate: 0.015
    hidden: [128, 128]
    activation: silu
    gates: true
    weight_decay: {larger: 0.06, huge: 0.02}
    schedule: {kind: linear, warmup: 0.05}
    average: 0.99
    batch_size: {larger: 256, huge: 512}
    steps: {larger: 3000, huge: 6000, vast: 20000}
    early_stopping:
      patience: {larger: 1000, huge: 2000, vast: 6600}
    embedding: 16
  long-trees:
    model: xgboost
    features: auto
    learning_rate: 0.12
    trees: 600
    depth: {larger: 7, huge: 9}
    row_share: 0.7
    column_share: 0.3
    early_stopping: {patience: 40}
    bins: 64
    seeds: 1
  fine-trees:
    model: xgboost
    features: arithmetic
    learning_rate: 0.04
    trees: 2000
    depth: 8
    row_share: 0.7
    column_share: 0.2
    early_stopping: {patience: 40}
    bins: 64
    min_leaf: 0.1
    seeds: 1
limits:
  inputs: {kernel: 300}
  embedded_inputs: 256
  units_for_each_class: 5
  units_for_classes: 128
  tree_cells: 12000000000
