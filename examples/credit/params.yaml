# Default of credit card clients.
columns:
  label: {name: default payment next month, favourable: [0], words: not in default a month later}
  protected:
    SEX: {}       # 1 male, 2 female
    AGE: {bins: [25, 46]}
    MARRIAGE: {}  # 1 married, 2 single, 3 other
  id: ID
ingest:
  missing_in: {MARRIAGE: [0]}  # a code that the publisher does not explain
  types: {EDUCATION: category}
report:
  title: Default among credit card clients in Taiwan
