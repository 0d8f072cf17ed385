# The format of this file.
version: 1

# The role of each column.
columns:
  # The true outcome.
  label:
    # The column.
    name: income
    # The values that are good for the person. Give this, at_least or below.
    favourable: ['>50K']
    # Numbers from this one up are favourable.
    at_least: null
    # Numbers under this one are favourable.
    below: null
    # The other values. Needed only where there is more than one.
    unfavourable: null
    # Values that mean "not known yet", such as pending. Blank always does.
    unknown: []
    # Your words for the favourable outcome, to follow "people were", such as approved.
    words: paid over $50K
    # The rule from a snapshot on, as in {2026-03: {at_least: 0.87}}.
    changes: {}
  # The deployed decision or score.
  decision: null
  # The steps of a funnel. Each is judged among those who passed the one before.
  stages: []
  # Prices, limits or pay, as in {rate: {better: lower, tolerance: 0.05}}.
  amounts: {}
  # The legitimate factors. With them, every gap is also judged like for like.
  controls: []
  # Your own models' scores, as in {score_v2: {better: higher}}. They are no features.
  challengers: {}
  # The protected columns. All are measured; the first is mitigated.
  protected:
    sex: {reference: Male, words: {Female: women, Male: men}}
    race: {reference: White, words: {Black: Black people, White: White people}}
  # Protected columns to measure jointly, such as [[race, sex]].
  intersections: [[race, sex]]
  # Columns, such as job or product, within whose values ratios are also given.
  strata: []
  # A column of sample weights.
  weight: null
  # A column that says how many people each row stands for.
  count: null
  # A column that identifies the row. Needed to join late labels or decisions.
  id: null
  # A column that identifies the person, where one person has rows under several ids.
  person: null
  # What models may use. Default: every column with no other role.
  features: null
  # Columns to leave unread.
  ignore: [fnlwgt]

# Seeds every split, sample and fit.
seed: 0

# A database or a bucket from which `reaudit pull` and the schedule fetch each period.
source:
  # The first period to pull. 2026-01 pulls months, and 2026-Q1, 2026-W05 or 2026 their kind.
  first: null
  # Periods never to pull, such as one in which nobody applied.
  skip: []
  # Where snapshots come from. Default: you put them in data/snapshots.
  rows: null
  # Where late labels come from, by id. A query uses the database of `rows` unless told.
  labels: null

# How snapshots are read.
ingest:
  # Texts that mean "no value", such as "?". Blank always does; a group NA only if listed.
  missing: ['?']
  # The same for single columns, such as {days_since_call: [999]}.
  missing_in: {}
  # Numbers that look like codes for "no value" and are not, such as {score: [999]}.
  # Also a cut that seems to be on another scale than its column, and is not.
  genuine: {}
  # Features and controls to read as number, category or date, such as {postcode: category}.
  types: {}
  # A row filter, such as {age: {at_least: 18}}. Also at_most, one_of and none_of.
  keep: {}
  # Column names, in order, for a file with no header.
  names: null
  # The character between fields. Default: the one that gives the columns you named.
  separator: null
  # The decimal mark, "." or ",". Needed only where numbers could mean both, as 1,234 could.
  decimal: null
  # How dates are written, such as "%d/%m/%Y". Year-first dates need none.
  date_format: null
  # The encoding of text files, such as cp1252 or utf-16.
  encoding: utf-8
  # Lines to pass over at the top. A title above a header needs none.
  skip_lines: 0
  # A workbook's sheet. Default: the one that holds the columns you named.
  sheet: null

# What stops a run, and what only warns.
validation:
  # A snapshot with fewer audited rows stops the run.
  min_rows: 1
  # A feature or stratum has no values at all: stop or warn.
  blank_column: warn
  # An id occurs on several rows: stop or warn.
  repeated_id: warn
  # One feature alone gives the label away: stop or warn.
  label_leak: warn
  # A column of the last snapshot is absent: stop or warn.
  column_gone: warn
  # A column that had values last time has none: stop or warn.
  gone_blank: warn
  # A column of numbers now holds categories, or the reverse: stop or warn.
  type_changed: warn
  # A group or category appears that earlier snapshots lacked: stop or warn.
  new_category: warn
  # The row count changed by more than row_count_factor: stop or warn.
  row_count_jump: warn
  # How many times more, or fewer, rows than last time make a jump.
  row_count_factor: 2.0
  # The same file came before under another name, and would count twice: stop or warn.
  repeated_file: stop
  # Your own Great Expectations checks, each {expectation: ..., arguments: {...}}.
  checks: []

# The rule for findings. Fix it before you look at the data.
policy:
  # Ratios to judge: impact_ratio, adverse_ratio, true_positive_rate_ratio,
  # false_positive_rate_ratio, precision_ratio.
  metrics: [impact_ratio]
  # The lowest acceptable ratio of a group's rate to the reference's, where lower is worse.
  floor: 0.8
  # The highest acceptable ratio where higher is worse, as it is for adverse_ratio.
  ceiling: 1.25
  # With controls, a rate is cleared like for like once its gap is surely under this.
  unexplained_tolerance: 0.05
  # A breach is a ratio surely past_limit, or any gap that is significant.
  breach: past_limit
  # Confidence of the tests and of the groups' intervals.
  level: 0.95
  # Smaller groups are shown but not assessed.
  min_group_size: 30
  # Besides each snapshot alone, pool this many trailing ones. Use [] if people recur.
  windows: [3]
  # Also judge every ratio and gap within each stratum, so that one can open a finding.
  within_strata: false
  # The test over all snapshots: beside the windows, the only one to open a finding, or never.
  always_valid: beside
  # Premises to take on trust, which the page says: left_out, small_groups, reference, strata,
  # told_apart, comparable, own_amounts, labels, one_row_each, new_people, same_rule.
  assumed: []
  # The policy from a snapshot on, as in {2026-03: {floor: 0.9}}.
  changes: {}

# New York City's tables for hiring tools.
local_law_144:
  # Show its tables in the report too. They always get a page of their own.
  in_report: false
  # Your reason for giving no ratio to categories under 2% of people. Default: all get one.
  exclude_under_2_percent: null

# Change over time.
monitor:
  # The snapshot that change is measured from. Default: the first.
  baseline: null
  # How many trailing snapshots a trend covers.
  trend_months: 24
  # A feature has drifted only if at least this share of rows moved between its values.
  min_drift: 0.05
  # Simulated audits behind the stated false-alarm rate and power.
  simulations: 2000

# The rows that models see.
normalize:
  # The protected column that fairer models treat. Default: the first.
  mitigate: null
  # Models learn from this many trailing snapshots, the audited one included.
  window: 1
  # The share of rows on which models are chosen.
  validation: 0.2
  # The share of rows on which models are reported.
  test: 0.2
  # How categories become numbers: one_hot or integer.
  categories: one_hot
  # A feature keeps this many of its commonest categories; the rest share one.
  max_categories: 50
  # With fewer rows than this, no model is trained.
  min_rows: 200
  # Smaller groups stay out of the models' fairness terms and gaps.
  min_group_rows: 50
  # Trees and networks are trained only if two groups have this many test rows to judge them.
  min_test_rows: 50
  # Models see a seeded sample of about this size, which keeps small groups.
  max_rows: 100000

# Representations that try to hide the protected column.
represent:
  # Plain autoencoders, with the protected columns (ae) and without (ae_p).
  ae:
    # Switched off, the method writes an empty result.
    enabled: true
    # The representation has at most this many columns.
    dimensions: 20
    # Layers of the encoder. One is linear; more have ReLU between them.
    layers: 1
    # Training steps, where there is no closed form.
    steps: 2000
  # Learning fair representations (Zemel et al., 2013). Needs labels.
  lfr:
    # Switched off, the method writes an empty result.
    enabled: true
    # How many prototypes each person is described by.
    prototypes: 10
    # Ax: weight of the mean squared error, where the labels' cross-entropy weighs 1.
    reconstruction_weight: 0.01
    # Az: weight of the gap between the groups' mean memberships.
    fairness_weight: 0.5
    # Training steps.
    steps: 250
    # blind, or aware to give it the protected columns.
    access: blind
  # An autoencoder trained against a linear critic (Feng et al., 2019).
  nrl:
    # Switched off, the method writes an empty result.
    enabled: true
    # The representation has at most this many columns.
    dimensions: 20
    # Layers of the encoder. One is linear; more have ReLU between them.
    layers: 1
    # Training steps, where there is no closed form.
    steps: 2000
    # Weight of the critic's value against the reconstruction error.
    alpha: 10.0
    # closed_form (fast, one layer only) or adversarial (the paper's Algorithm 1).
    solver: closed_form
    # blind, or aware to give the encoder the protected columns as the paper does.
    access: blind
  # The least change that defeats every linear probe (Belrose et al., 2023).
  leace:
    # Switched off, the method writes an empty result.
    enabled: true
    # blind, or aware to give it the protected columns.
    access: blind
  # A few cells, with a certified bound on the gap of any model that uses them.
  sealed:
    # Switched off, the method writes an empty result.
    enabled: true
    # How many cells people are sorted into. More keep more detail, and loosen the certificate.
    cells: 4
    # Weight of the distance between the groups, where accuracy weighs 1.
    fairness_weight: 0.6
    # Training steps.
    steps: 600

# What features and representations give away.
probe:
  # A probe learns from a seeded sample of at most this many rows.
  max_rows: 8000
  # W1 compares seeded samples of at most this many rows a side.
  transport_rows: 500
  # Dropping the protected columns counts as enough up to this score parity.
  enough_parity: 1.1

# The papers' experiments, on your data.
study:
  # Length of the list of people to review, in data/work/study/review.csv. 0 writes none.
  review_rows: 200
  # Turn some favourable labels unfavourable, and see which scores find them.
  flipping: false
  # Vary NRL's dimensions and alpha, and the classifier's c.
  sweeps: false
  # Also compare methods as Feng et al. do: aware, fitted on all rows, over repeated splits.
  paper_protocol: false
  # Fits of each method under that protocol. Each is scored on five splits.
  repeats: 3

# Ridge logistic regression on each representation.
classify:
  # Inverse strength of the ridge penalty.
  c: 1.0

# Classifiers trained to be fair.
train_fair:
  # The KDE classifier of Cho, Hwang and Suh (2020).
  kde:
    # Switched off, the method writes an empty result.
    enabled: true
    # Weights of the fairness penalty, from 0 (none) to 1. Each gives one model.
    lambdas: [0.0, 0.5, 0.8, 0.9, 0.95, 0.98]
    # Gaps to close, one curve each: demographic_parity, equal_opportunity, equalised_odds.
    criteria: [demographic_parity, equalised_odds]
    # ReLU units in the hidden layer, one network each. 0 is a linear model.
    hidden: [0, 16]
    # Steps of Adam.
    steps: 500
    # Rows in each step.
    batch: 1024
    # Adam's first step size. It falls to 0 along a cosine.
    learning_rate: 0.03
    # Width of the kernel on the score, or auto for the width of least squared error.
    bandwidth: auto
    # The Huber penalty is quadratic in gaps up to this size, and linear beyond.
    delta: 1.0
  # Its baseline: a classifier trained against a discriminator of the group.
  mutual_information:
    # Switched off, the method writes an empty result.
    enabled: false
    # Weights of the fairness penalty, from 0 (none) to 1. Each gives one model.
    lambdas: [0.3, 0.5, 0.7, 0.8, 0.9]
    # Gaps to close, one curve each: demographic_parity, equal_opportunity, equalised_odds.
    criteria: [demographic_parity, equalised_odds]
    # ReLU units in the hidden layer, one network each. 0 is a linear model.
    hidden: [16]
    # Steps of Adam.
    steps: 500
    # Rows in each step.
    batch: 1024
    # Adam's first step size. Larger steps outrun the discriminator.
    learning_rate: 0.01
  # Boosted trees, and the fair rules built on them.
  boosted:
    # Switched off, the method writes an empty result.
    enabled: true
    # Rounds of boosting.
    trees: 100
    # Blind trees, boosted further under the KDE penalty.
    kde_trees:
      # Switched off, the method writes an empty result.
      enabled: true
      # Gaps to close, one curve each. Default: measure.criterion.
      criteria: []
      # The other protected columns' gaps: hold them where they are, or close them too.
      others: hold
      # Models on each curve, from nearly unconstrained to the fairest.
      points: 16
      # Rounds of boosting under the penalty, after those of the plain trees.
      rounds: 160
      # Width of the kernel, in log-odds. Only people about this near the cut are moved.
      bandwidth: 0.75
    # Points on each curve of the plug-in rule. Group thresholds get half as many.
    points: 10
    # Also refit without the strongest proxy, the two strongest, and so on up to this many.
    drop_proxies: 2
    # Folds that let training rows help to set the rules. With 0, validation rows alone do.
    folds: 3
    # Also train KDE classifiers on the trees' out-of-fold scores. Needs folds.
    kde_head: true

# The search for a fairer model.
measure:
  # The gap to close: demographic_parity, equal_opportunity or equalised_odds.
  criterion: demographic_parity
  # The goal: that gap (DDP, its like among favourable labels, or DEO) is at most this.
  max_gap: null
  # The goal: lowest group rate over highest is at least this. With no goal, policy.floor.
  min_impact_ratio: null
  # How much accuracy a fairer model may give up against the baseline.
  accuracy_to_spare: 0.03
  # How much AUC it may give up, where the baseline has a score. Default: no limit.
  auc_to_spare: null
  # Features that may count one way only, with the good way, as in {debt: lower}.
  monotone: {}
  # Kinds of model that may be recommended: blind, inferred, aware. `init` writes [blind].
  access: [blind]
  # The share that every model favours. Default: the deployed decision's, else a cut at 0.5.
  approval_rate: null
  # The folder of an exported model, inside the project, to score on each snapshot.
  champion: null

# The page.
report:
  # The report's heading.
  title: Income audit of the Adult example
  # No amount, score or category of fewer people is published, and the page hides their rates.
  suppress_below: 10

# Where the work runs.
compute:
  # Where the torch learners run: cpu; cuda; or auto, for a GPU if there is one.
  device: cpu
  # A Dask scheduler's address, such as tcp://127.0.0.1:8786. Default: no cluster.
  scheduler: null

# When it runs.
schedule:
  # When `reaudit serve` looks for snapshots. Daily is best: an idle run is cheap.
  cron: 0 6 * * *
  # The schedule's time zone, such as Europe/Paris.
  timezone: UTC
