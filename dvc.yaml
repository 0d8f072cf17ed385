# One graph, for one snapshot at a time. `reaudit refresh` rewrites this file.
# A stage's fingerprint covers its own params and the installed code.
# An output with `push: false` can hold personal data, and `dvc push` leaves it out.
stages:
  select:
    cmd: python -m reaudit.tasks select
    always_changed: true
    deps: [params.yaml, data/snapshots]
    outs: ["data/work/select": {push: false}]
  ingest:
    cmd: python -m reaudit.tasks ingest
    deps: [data/work/select/snapshot.json]
    params: [data/work/select/stages.json: [fingerprints.ingest]]
    outs: ["data/work/ingest": {push: false}]
  validate:
    cmd: python -m reaudit.tasks validate
    deps: [data/work/ingest, data/work/select/snapshot.json, data/work/select/history.json]
    params: [data/work/select/stages.json: [fingerprints.validate]]
    outs: ["data/work/validate": {push: false}]
  count:
    cmd: python -m reaudit.tasks count
    deps: [data/work/ingest, data/work/validate/passed]
    params: [data/work/select/stages.json: [fingerprints.count]]
    outs: ["data/work/count": {push: false}]
  normalize:
    cmd: python -m reaudit.tasks normalize
    deps:
      - data/work/ingest
      - data/work/validate/passed
      - data/work/validate/leaks.json
      - data/work/monitor/attribute.txt
    params: [data/work/select/stages.json: [fingerprints.normalize]]
    outs: ["data/work/normalize": {push: false}]
  represent:
    foreach: [ae, lfr, nrl, leace, sealed]
    do:
      cmd: python -m reaudit.tasks represent ${item}
      deps: [data/work/normalize]
      params: [data/work/select/stages.json: ["fingerprints.${item}"]]
      outs: ["data/work/represent/${item}": {push: false}]
  train_fair:
    foreach: [kde, mutual_information, boosted, adjusted_score]
    do:
      cmd: python -m reaudit.tasks train_fair ${item}
      deps: [data/work/normalize]
      params: [data/work/select/stages.json: ["fingerprints.${item}"]]
      outs: ["data/work/train_fair/${item}": {push: false}]
  classify:
    cmd: python -m reaudit.tasks classify
    deps: [data/work/normalize, data/work/represent]
    params: [data/work/select/stages.json: [fingerprints.classify]]
    outs: ["data/work/classify": {push: false}]
  probe:
    cmd: python -m reaudit.tasks probe
    deps: [data/work/normalize, data/work/represent]
    params: [data/work/select/stages.json: [fingerprints.probe]]
    outs: ["data/work/probe": {push: false}]
  study:
    cmd: python -m reaudit.tasks study
    deps: [data/work/normalize, data/work/represent]
    params: [data/work/select/stages.json: [fingerprints.study]]
    outs: ["data/work/study": {push: false}]
  measure:
    cmd: python -m reaudit.tasks measure
    deps:
      - data/work/select/snapshot.json
      - data/work/ingest
      - data/work/monitor/attribute.txt
      - data/work/normalize
      - data/work/classify
      - data/work/train_fair
    params: [data/work/select/stages.json: [fingerprints.measure]]
    outs: ["data/work/measure": {push: false}]
  monitor:
    cmd: python -m reaudit.tasks monitor
    deps:
      - data/work/select/snapshot.json
      - data/work/select/history.json
      - data/work/ingest
      - data/work/count
    params: [data/work/select/stages.json: [fingerprints.monitor]]
    outs: ["data/work/monitor": {push: false}]
  report:
    cmd: python -m reaudit.tasks report
    deps:
      - data/work/select/snapshot.json
      - data/work/select/history.json
      - data/work/validate
      - data/work/count
      - data/work/monitor
      - data/work/normalize
      - data/work/represent
      - data/work/train_fair
      - data/work/probe
      - data/work/study
      - data/work/measure
    params: [data/work/select/stages.json: [fingerprints.report]]
    outs: [data/work/report]
  publish:
    cmd: python -m reaudit.tasks publish
    always_changed: true
    # With the last two, DVC keeps their hashes current once they are added to it.
    deps: [data/work/select, data/work/report, data/labels, data/decisions]

metrics:
  - data/work/report/metrics.json

# The templates are in .dvc/plots.
plots:
  - accuracy:
      template: reaudit-bars
      title: Accuracy by method, on test rows
      x: accuracy
      x_label: Accuracy (higher is better)
      y: {data/work/report/methods.json: model}
      y_label: Method
  - f1:
      template: reaudit-bars
      title: F1 by method, on test rows
      x: f1
      x_label: F1 (higher is better)
      y: {data/work/report/methods.json: model}
      y_label: Method
  - auc:
      template: reaudit-bars
      title: AUC by method, on test rows
      x: auc
      x_label: AUC (higher is better)
      y: {data/work/report/methods.json: model}
      y_label: Method
  - score_parity:
      template: reaudit-bars
      title: Score parity by method, on test rows
      x: score_parity
      x_label: Score parity (1 is fairest)
      y: {data/work/report/methods.json: model}
      y_label: Method
  - ddp:
      template: reaudit-bars
      title: DDP by method, on test rows
      x: ddp
      x_label: DDP (0 is fairest)
      y: {data/work/report/methods.json: model}
      y_label: Method
  - deo:
      template: reaudit-bars
      title: DEO by method, on test rows
      x: deo
      x_label: DEO (0 is fairest)
      y: {data/work/report/methods.json: model}
      y_label: Method
  - frontier:
      template: reaudit-panels
      title: Accuracy against DDP for every setting, on test rows
      x: ddp
      x_label: DDP
      y: {data/work/report/frontier.json: accuracy}
      y_label: Accuracy
  - frontier_deo:
      template: reaudit-panels
      title: Accuracy against DEO for every setting, on test rows
      x: deo
      x_label: DEO
      y: {data/work/report/frontier.json: accuracy}
      y_label: Accuracy
  - frontier_parity:
      template: reaudit-panels
      title: F1 against score parity for every setting, on test rows
      x: score_parity
      x_label: Score parity
      y: {data/work/report/frontier.json: f1}
      y_label: F1
