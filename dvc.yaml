# A stage depends on its data, its script, and a digest of the code and libraries that it uses.
# No stage before `evaluate` reads data/test.
stages:
  check:
    cmd: python stages/check.py
    always_changed: true
    deps:
    - data/sources
    - stages/check.py
    outs:
    - data/checksums.json:
        cache: false
    - digests:
        cache: false

  fetch:
    cmd: python stages/fetch.py
    params:
    - data
    deps:
    - data/checksums.json
    - stages/fetch.py
    - digests/fetch.json
    outs:
    - data/raw

  split:
    cmd: python stages/split.py
    params:
    - data
    - split
    deps:
    - data/raw
    - stages/split.py
    - digests/split.json
    outs:
    - data/split
    - data/test

  normalize:
    foreach: ${studies}
    do:
      cmd: python stages/normalize.py "${key}"
      params:
      - data
      - features
      - studies.${key}
      deps:
      - data/split
      - stages/normalize.py
      - digests/normalize/${key}.json
      outs:
      - data/features/${key}

  train:
    foreach: ${studies}
    do:
      cmd: python stages/train.py "${key}"
      params:
      - studies.${key}
      deps:
      - data/split
      - data/features/${key}
      - stages/train.py
      - digests/train/${key}.json
      outs:
      - models/studies/${key}

  choose:
    cmd: python stages/choose.py
    deps:
    - data/split
    - models/studies
    - stages/choose.py
    - digests/choose.json
    outs:
    - models/ranking
    - models/finalists

  evaluate:
    cmd: python stages/evaluate.py
    deps:
    - data/test
    - models/ranking
    - models/finalists
    - stages/evaluate.py
    - digests/evaluate.json
    outs:
    - reports/evaluation
    - reports/plots
    - reports/leaderboard.csv:
        cache: false
    metrics:
    - reports/metrics.json:
        cache: false

  # The champion learns from the test rows here. No score depends on this stage.
  ship:
    cmd: python stages/ship.py
    deps:
    - data/raw
    - data/split
    - data/test
    - models/ranking
    - models/finalists
    - reports/evaluation
    - stages/ship.py
    - digests/ship.json
    outs:
    - models/champion

  report:
    cmd: python stages/report.py
    deps:
    - data/raw
    - data/split
    - data/test
    - models/ranking
    - models/champion
    - reports/evaluation
    - stages/report.py
    - digests/report.json
    outs:
    - reports/report.html
    - reports/figures

  track:
    cmd: python stages/track.py
    always_changed: true
    deps:
    - data/raw
    - data/split
    - models/studies
    - models/ranking
    - models/finalists
    - models/champion
    - reports/evaluation
    - reports/figures
    - reports/leaderboard.csv
    - reports/metrics.json
    - reports/report.html
    - stages/track.py

plots:
- curves:
    template: stages/plots/curves.json
    title: The best variant of each optimizer
    x: step
    y:
      reports/plots/curves.csv: score
- predicted against actual:
    template: stages/plots/predictions.json
    title: The champion on validation rows
    x: actual
    y:
      reports/plots/predictions.csv: predicted
