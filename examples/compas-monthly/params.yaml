# ProPublica's COMPAS file with its row filter, for the 24 months that `reaudit split` cuts.
columns:
  label: {name: two_year_recid, favourable: [0], words: not charged again within two years}
  decision: {name: decile_score, below: 5, words: rated low risk}
  protected:
    race: {reference: Caucasian}
    sex: {reference: Male}
    age: {bins: [25, 46], reference: 25 to 45}
  intersections: [[race, sex]]
  id: id
  # Most other columns were recorded after the screening, and give the label away.
  features: [priors_count, juv_fel_count, juv_misd_count, juv_other_count, c_charge_degree]
ingest:
  keep:
    days_b_screening_arrest: {at_least: -30, at_most: 30}
    is_recid: {none_of: [-1]}
    c_charge_degree: {none_of: [O]}
    score_text: {none_of: [N/A]}
report:
  title: COMPAS risk scores in Broward County
