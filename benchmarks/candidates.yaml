# What the portfolio is chosen from. A setting may have one value for each size of table.
features:
  auto: {normalize: auto}
  zscore: {normalize: zscore}
  robust: {normalize: [robust, soften]}
  soft: {normalize: [zscore, soften]}
  arithmetic: {normalize: auto, arithmetic: 60}

# A table is cut to its size's rows. Three of them stand at two sizes.
tables:
  screen:
    small: [vehicle, energy, eucalyptus, credit-approval, lego-prices, chess-endgame]
    medium: [sick, spanish-credit, hpc-job-length, county-turnout, cell-segmentation]
    large: [hr-leavers, cpu-activity, health-cover, census-house-prices]
  survivors:
    small: [wages, orange-juice, contraception, car-rating, birth-weight, body-weight, breast-cancer-diagnostic,
      coffee-ratings, college-graduation, cylinder-bands, gm-car-prices, hotel-cancellations, ibm-attrition,
      saratoga-houses, chile-vote, mortgage-denial, page-blocks, power-plant, soybean, spambase]
    medium: [spambase, satellite, telco-churn, gems, kin8nm, pc-prices, email-spam, charity-gifts, remote-developers,
      bank-additional, ames, electrical-grid, page-blocks, bird-strikes]
    large: [telescope, card-default, crash-deaths, elevators, pole-telecom, cran-check-times, injury-claim-size,
      loan-interest, gss-happiness, housing, power-plant, policy-lapse]

shared:
  network: &network
    features: auto
    optimizer: muon
    learning_rate: 0.04
    hidden: [64, 64, 64]
    activation: silu
    gates: true
    weight_decay: 0.15
    schedule: {kind: linear, warmup: 0.05}
    average: 0.99
    batch_size: {small: 128, medium: 128, large: 256}
    steps: {small: 300, medium: 500, large: 600}
    early_stopping: {patience: {small: 150, medium: 250, large: 300}}
  long: &long
    steps: {small: 900, medium: 1500, large: 1800}
    early_stopping: {patience: {small: 300, medium: 500, large: 600}}
  small-batches: &small-batches
    <<: *network
    batch_size: {small: 32, medium: 128, large: 128}
    steps: {small: 1000, medium: 1500, large: 1500}
    early_stopping: {patience: {small: 500, medium: 750, large: 750}}
  tabm: &tabm {<<: *network, hidden: [32, 32, 32], ensemble: 4}
  periodic: &periodic {<<: *tabm, embedding: 8, periodic: 0.3, weight_decay: 0.05}
  wide-tabm: &wide-tabm {<<: *network, hidden: [64, 64], ensemble: 8, batch_size: 256}
  trees: &trees
    model: xgboost
    features: auto
    learning_rate: 0.08
    trees: 1000
    depth: 6
    row_share: 0.7
    column_share: 0.4
    early_stopping: {patience: 40}
  arithmetic: &arithmetic {<<: *trees, features: arithmetic, column_share: 0.2, bins: 64, min_leaf: 0.1}

recipes:
  # One network.
  ranked: {<<: *network}
  smooth: {<<: *network, features: zscore}
  robust: {<<: *network, features: robust}
  soft: {<<: *network, features: soft}
  decayed: {<<: *network, weight_decay: 0.5}
  fast: {<<: *network, learning_rate: 0.1}
  slow: {<<: *network, learning_rate: 0.015, weight_decay: 0.4}
  narrow: {<<: *network, hidden: [32, 32, 32]}
  adamw: {<<: *network, optimizer: adamw, learning_rate: 0.02}
  dropout: {<<: *network, dropout: 0.2}
  dropout-slow: {<<: *network, dropout: 0.2, learning_rate: 0.01, weight_decay: 0.5}
  dropout-heavy: {<<: *network, dropout: 0.4, weight_decay: 0.5}
  embedded: {<<: *network, hidden: [64, 64], embedding: 16}
  embedded-decayed: {<<: *network, hidden: [64, 64], embedding: 16, weight_decay: 0.5}
  periodic: {<<: *network, embedding: 8, periodic: 0.3}
  periodic-fine: {<<: *network, features: robust, embedding: 8, periodic: 1}
  small-batches: {<<: *small-batches}
  small-batches-embedded: {<<: *small-batches, hidden: [64, 64], embedding: 16}
  small-batches-long:
    <<: *small-batches
    features: zscore
    learning_rate: 0.025
    steps: {small: 3000, medium: 4500, large: 4500}
    evaluate_every: 100
    early_stopping: {patience: {small: 1000, medium: 1500, large: 1500}}

  # Submodels that share their matrices.
  tabm: {<<: *tabm}
  tabm-zscore: {<<: *tabm, features: zscore}
  tabm-long: {<<: [*long, *tabm], features: zscore, hidden: [64, 64, 64], learning_rate: 0.025}
  tabm-periodic: {<<: *periodic}
  tabm-periodic-slow: {<<: *periodic, learning_rate: 0.012, normalize_target: auto}
  tabm-periodic-long: {<<: [*long, *periodic], features: zscore, learning_rate: 0.025, weight_decay: 0.15}
  tabm-embedded: {<<: *wide-tabm, optimizer: adamw, beta2: 0.95, learning_rate: 0.03, embedding: 16}

  kernel: {model: kernel, features: zscore, prototypes: 250}
  kernel-fine: {model: kernel, features: zscore, prototypes: 500}
  kernel-soft: {model: kernel, features: soft, prototypes: 500}
  kernel-ranked: {model: kernel, features: auto, prototypes: 250}

  shallow-trees: {<<: *trees, depth: 3}
  middle-trees: {<<: *trees}
  deep-trees: {<<: *trees, depth: 9, bins: 64, min_leaf: 0.1, column_share: 0.25}
  small-leaves: {<<: *trees, min_leaf: 0.001, l2: 0.1, column_share: 0.7}
  power-trees: {<<: *trees, normalize_target: auto}
  arithmetic-trees: {<<: *arithmetic}
  shallow-arithmetic: {<<: *arithmetic, depth: 3, normalize_target: auto}
  extra-trees:
    model: sklearn.ensemble.ExtraTreesRegressor
    features: zscore
    settings: {n_estimators: 60, min_samples_leaf: 3, max_features: 0.75}

survivors: [tabm, tabm-zscore, tabm-long, tabm-periodic, tabm-periodic-slow, tabm-periodic-long, tabm-embedded,
  kernel, kernel-fine, kernel-ranked,
  shallow-trees, middle-trees, deep-trees, small-leaves, power-trees, arithmetic-trees, shallow-arithmetic]
compared: [tabm, tabm-zscore]

# The rest goes into the portfolio. A size is the most rows that one fit trains on.
sizes: {small: 900, medium: 3000, large: 20000}
ordered_recipes: 9  # The others follow as they are listed.

# A budget is in CPU-seconds, for `best` and the refit. `fits` are the fewest that a variant gets.
efforts:
  quick:
    budget: {small: 7, medium: 9, large: 14}
    folds: 5
    fits: {compare: 2, best: 1}
    compare: {hidden: [32, 32], steps: 150, evaluate_every: 30, early_stopping: {patience: 75}}
  normal:
    budget: {small: 16, medium: 24, large: 36}
    folds: 5
    fits: {compare: 4, best: 2}
  thorough:
    budget: {small: 100, medium: 150, large: 200}
    folds: 10
    fits: {compare: 4, best: 3}

# `tabm` and `tabm-zscore` stand for it among the candidates.
compare:
  features: auto
  learning_rate: climb
  hidden: {small: [32, 32, 32], huge: [64, 64, 64]}
  ensemble: 4
  activation: silu
  gates: true
  weight_decay: {small: 0.15, larger: 0.06, huge: 0.02}
  schedule: {kind: linear, warmup: 0.05}
  average: 0.99
  batch_size: {small: 128, large: 256, huge: 512}
  steps: {small: 300, medium: 500, large: 600, larger: 800, huge: 1200}
  evaluate_every: {small: 30, medium: 50, large: 60, larger: 80, huge: 120}
  early_stopping: {patience: {small: 150, medium: 250, large: 300, larger: 400, huge: 600}}

# No practice table has these sizes, so their recipes are set by hand.
larger:
  sizes: {larger: 100000, huge: 500000, vast: .inf}
  efforts:
    quick: {recipes: [long-periodic, long-trees], blend: 4}
    normal: {recipes: [long-smooth, long-periodic, long-trees], blend: 4}
    thorough: {recipes: [long-smooth, long-periodic, long-embedded, long-trees, fine-trees], blend: 6}
  recipes:
    long-smooth: &long-network
      <<: *network
      features: zscore
      learning_rate: 0.025
      weight_decay: {larger: 0.06, huge: 0.02}
      batch_size: {larger: 256, huge: 512}
      steps: {larger: 3000, huge: 6000, vast: 20000}
      early_stopping: {patience: {larger: 1000, huge: 2000, vast: 6600}}
    long-periodic:
      <<: *long-network
      features: auto
      hidden: {larger: [32, 32, 32], huge: [64, 64]}
      ensemble: 4
      embedding: 4
      periodic: 0.3
      steps: {larger: 1500, huge: 6000, vast: 20000}
    long-embedded: {<<: *long-network, features: auto, learning_rate: 0.015, hidden: [128, 128], embedding: 16}
    long-trees:
      <<: *trees
      learning_rate: 0.12
      trees: 600
      depth: {larger: 7, huge: 9}
      bins: 64
      column_share: 0.3
      seeds: 1
    fine-trees: {<<: *arithmetic, learning_rate: 0.04, trees: 2000, depth: 8, seeds: 1}

# For tables that are wider than the practice tables, or have more classes.
limits:
  inputs: {kernel: 300}
  embedded_inputs: 256
  units_for_each_class: 5
  units_for_classes: 128
  tree_cells: 12000000000  # Rows times inputs times trees, over all fits.
