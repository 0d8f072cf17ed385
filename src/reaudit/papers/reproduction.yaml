# What `reaudit reproduce` runs, and the published figures that it is compared with.
# Feng et al., "Learning Fair Representations via an Adversarial Framework" (2019), and
# Suh's slides "Fair machine learning" (2021) on Cho, Hwang and Suh (2020).

# A figure is reproduced when ours is this close to it.
tolerances:
  rows: 0
  smallest_group_share: 0.005
  favourable_share: 0.005
  mse: 0.01
  score_parity: 0.15
  score_parity_all_rows: 0.05
  f1: 0.03
  mean_score: 0.01
  flipped: 10
  restored: 0.05
  accuracy: 0.01
  ddp: 0.02

# Each claim in our words. A test holds where `lower` is under `higher` by more than the runs' spread.
claims:
  - claim: Dropping the protected column is not enough
    source: Feng, 6.1
    tests:
      - {lower: 1.1, higher: adult_sex.original_p.score_parity}
  - claim: NRL evens the groups' scores better than dropping it and compressing
    source: Feng, 6.1
    tests:
      - {lower: adult_sex.nrl.score_parity_all_rows, higher: adult_sex.ae_p.score_parity_all_rows}
      - {lower: statlog.nrl.score_parity_all_rows, higher: statlog.ae_p.score_parity_all_rows}
  - claim: NRL evens them better than LFR
    source: Feng, 6.1
    tests:
      - {lower: adult_sex.nrl.score_parity_all_rows, higher: adult_sex.lfr.score_parity_all_rows}
      - {lower: statlog.nrl.score_parity_all_rows, higher: statlog.lfr.score_parity_all_rows}
  - claim: NRL keeps more of the data than LFR
    source: Feng, Table 2
    tests:
      - {lower: adult_sex.nrl.mse, higher: adult_sex.lfr.mse}
      - {lower: statlog.nrl.mse, higher: statlog.lfr.mse}
  - claim: NRL classifies better than LFR
    source: Feng, 6.1
    tests:
      - {lower: adult_sex.lfr.f1, higher: adult_sex.nrl.f1}
      - {lower: statlog.lfr.f1, higher: statlog.nrl.f1}
  - claim: Fairness costs some of the data and of the accuracy
    source: Feng, 6.1
    tests:
      - {lower: adult_sex.ae_p.mse, higher: adult_sex.nrl.mse}
      - {lower: adult_sex.nrl.f1, higher: adult_sex.ae_p.f1}
  - claim: NRL brings the groups' distributions closest
    source: Feng, 6.1
    tests:
      - {lower: adult_sex.nrl.w1, higher: adult_sex.ae_p.w1}
      - {lower: adult_sex.nrl.w1, higher: adult_sex.lfr.w1}
  - claim: Under NRL the groups cannot be told apart
    source: Feng, 7
    tests:
      - {lower: adult_sex.nrl.boosted_probe_auc, higher: 0.6}
  - claim: Under NRL similar people are treated most alike
    source: Feng, 6.1
    tests:
      - {lower: adult_sex.ae_p.consistency, higher: adult_sex.nrl.consistency}
      - {lower: adult_sex.lfr.consistency, higher: adult_sex.nrl.consistency}
  - claim: The distance between the groups bounds the gap in their scores
    source: Feng, 4
    tests:
      - {lower: adult_sex.nrl.mean_score_gap, higher: adult_sex.nrl.k_times_w1}
      - {lower: statlog.nrl.mean_score_gap, higher: statlog.nrl.k_times_w1}
  - claim: The encoder gives less weight to features that set the groups apart
    source: Feng, Figure 4
    tests:
      - {lower: adult_sex.nrl.weight_correlation, higher: -0.3}
      - {lower: statlog.nrl.weight_correlation, higher: -0.3}
  - claim: NRL evens many groups at once
    source: Feng, 6.2
    tests:
      - {lower: adult_race.nrl.score_parity_all_rows, higher: adult_race.lae.score_parity_all_rows}
      - {lower: adult_race_integer.nrl.score_parity_all_rows, higher: 1.1}
  - claim: Hiding race costs more than hiding sex
    source: Feng, 6.2
    tests:
      - {lower: adult_race_integer.nrl.f1, higher: adult_sex.nrl.f1}
  - claim: NRL restores more flipped labels than the original columns
    source: Feng, 6.3
    tests:
      - {lower: adult_sex.original.restored, higher: adult_sex.nrl.restored}
      - {lower: statlog.original.restored, higher: statlog.nrl.restored}
  - claim: Ordering people by s_d finds the flipped labels
    source: Feng, 6.3
    tests:
      - {lower: 0.5, higher: adult_sex.flipping.s_d_auc}
      - {lower: 0.5, higher: statlog.flipping.s_d_auc}
  - claim: KDE closes most of the gap for about a point of accuracy
    source: Slides
    tests:
      - {lower: compas.kde_aware.ddp, higher: 0.1}
      - {lower: compas.unconstrained_aware.accuracy, higher: compas.kde_aware.accuracy, allowance: 0.025}
  - claim: KDE reaches a smaller gap than the mutual-information classifier, and is as accurate
    source: Slides
    tests:
      - {lower: compas.kde_aware.ddp, higher: compas.mutual_information_aware.ddp}
      - {lower: compas.mutual_information_aware.accuracy, higher: compas.kde_aware.accuracy, allowance: 0.015}

# Paths are under the data folder. `columns` and `ingest` are as in params.yaml.
data:
  adult:
    files: [adult/adult.data, adult/adult.test]
    columns:
      label: {name: income, favourable: [">50K"]}
    ingest:
      missing: ["?"]
      names: [age, workclass, fnlwgt, education, education-num, marital-status, occupation,
              relationship, race, sex, capital-gain, capital-loss, hours-per-week,
              native-country, income]
  german:
    files: [german/german.data]
    columns:
      label: {name: credit_risk, favourable: [1]}
    ingest:
      names: [status, duration, credit_history, purpose, amount, savings, employment_duration,
              installment_rate, personal_status_sex, other_debtors, present_residence, property,
              age, other_installment_plans, housing, number_credits, job, people_liable,
              telephone, foreign_worker, credit_risk]
  credit:
    files: [credit/default-of-credit-card-clients.csv]
    columns:
      label: {name: default payment next month, favourable: [0]}
      ignore: [ID]
  census:
    files: [census-kdd/census-income.data.gz]
    columns:
      label: {name: income, favourable: ["50000+."]}
      ignore: [instance_weight, year]
    ingest:
      missing: ["?"]
      names: [age, class_of_worker, industry_code, occupation_code, education, wage_per_hour,
              enrolled_in_education, marital_status, major_industry, major_occupation, race,
              hispanic_origin, sex, union_member, unemployment_reason, employment_status,
              capital_gains, capital_losses, dividends, tax_filer_status, previous_region,
              previous_state, household_detail, household_summary, instance_weight,
              migration_change_msa, migration_change_region, migration_within_region,
              same_house_last_year, migration_sunbelt, employer_size, family_members_under_18,
              father_birth_country, mother_birth_country, birth_country, citizenship,
              self_employed, veterans_questionnaire, veterans_benefits, weeks_worked, year, income]
  compas:
    files: [compas/compas-scores-two-years.csv]
    columns:
      label: {name: two_year_recid, favourable: [0]}
      features: [age, age_cat, juv_fel_count, juv_misd_count, juv_other_count, priors_count,
                 c_charge_degree]
    ingest:
      keep:
        days_b_screening_arrest: {at_least: -30, at_most: 30}
        race: {one_of: [African-American, Caucasian]}

# `why` is shown only beside a figure that is missed or cannot be compared.
experiments:
  adult_sex:
    title: Adult by sex
    about: >-
      All 14 attributes, with categories as integer codes. The encoder is given sex and is fitted
      on all rows; ridge classifiers at C = 0.01 are scored on five 70/30 splits of each fit.
      LFR learns from labels, so it is fitted on training rows only.
    data: adult
    protected: {sex: {}}
    normalize: {categories: integer}
    pictures: nrl
    flipping: nrl
    recoded: [original, original_p, ae, ae_p, nrl]
    methods:
      original: {method: original}
      original_p: {method: original_p}
      ae: {method: ae, dimensions: 12}
      ae_p: {method: ae_p, dimensions: 11}
      lfr: &lfr {method: lfr, access: aware}
      nrl: &nrl {method: nrl, access: aware, dimensions: 12, alpha: 10}
      nrl_algorithm_1: {<<: *nrl, solver: adversarial}
    published:
      - {source: Table 1, method: data, metric: rows, value: 48842}
      - {source: Table 1, method: data, metric: smallest_group_share, value: 0.33}
      - {source: Table 1, method: data, metric: favourable_share, value: 0.24}
      - source: Table 2
        method: ae
        metric: mse
        value: 0.02
        why: &pca >-
          Ours is PCA, the least error of any linear autoencoder of this size on standardised
          columns, so the paper's columns must be coded or scaled otherwise.
      - {source: Table 2, method: ae_p, metric: mse, value: 0.05, why: *pca}
      - source: Table 2
        method: lfr
        metric: mse
        value: 1.12
        why: &lfr_error >-
          Ours decodes by least squares, which cannot pass 1, the error of guessing the mean. A
          figure above 1 suggests a fault in the paper's baseline.
      - source: Table 2
        method: nrl
        metric: mse
        value: 0.10
        why: &white >-
          Ours is the least error with equal means and a fixed scale. The paper's encoder may
          shrink the telling direction instead of removing it, and its columns may differ.
      - {source: Table 2, method: nrl_algorithm_1, metric: mse, value: 0.10, why: *white}
      - {source: Section 1, method: original, metric: score_parity, value: 2.39, why: &coding
          "The paper does not say how it codes and scales categories, and this figure moves with both."}
      - {source: Section 1, method: original_p, metric: score_parity, value: 1.95, why: *coding}
      - source: Section 6.3
        method: flipping
        metric: flipped
        value: 1399
        why: &pairs >-
          We count distinct people, and many are the nearest match of several others. The paper
          counts pairs, and does not say on which columns it matches.
      - source: Section 6.3
        method: original
        metric: restored
        value: 0.406
        why: &tuned >-
          The paper tunes each classifier to restore the most flips, which takes knowing them.
          Ours keeps C = 0.01.
      - {source: Section 6.3, method: nrl, metric: restored, value: 0.844, why: *tuned}

  adult_race:
    title: Adult by race
    about: >-
      Categories are one-hot, the coding that gives this section's F1 of 0.64. MAE is the
      three-layer autoencoder and LAE the linear one. Mean scores and their parity are over all
      rows, since the small groups make test rows noisy.
    data: adult
    protected: {race: {}}
    recoded: [original]
    methods:
      original: {method: original}
      mae: {method: ae, dimensions: 10, layers: 3, steps: 1000}
      lae: {method: ae, dimensions: 10}
      nrl: &deep {<<: *nrl, dimensions: 10, alpha: 1000, layers: 3, solver: adversarial}
      nrl_closed_form: {<<: *nrl, dimensions: 10, alpha: 1000}
    published:
      - {source: Section 6.2, method: original, metric: f1, value: 0.64}
      - {source: Section 6.2, method: mae, metric: f1, value: 0.53, why: &unconverged
          "The paper says that its three-layer autoencoder was hard to converge."}
      - {source: Section 6.2, method: nrl, metric: f1, value: 0.42, why: &less_even
          "Ours keeps more signal and is less even. Equal means of Z need not give equal mean scores unless the classifier is timid."}
      - {source: Section 6.2, method: mae, metric: mse, value: 1.9, why: *unconverged}
      - {source: Section 6.2, method: original, metric: score_parity_all_rows, value: 1.70, why: &unexplained
          "Not explained. No coding that we tried gives a parity this low, or all three small groups such high scores."}
      - {source: Section 6.2, method: mae, metric: score_parity_all_rows, value: 1.77, why: *unconverged}
      - {source: Section 6.2, method: lae, metric: score_parity_all_rows, value: 2.18, why: &misprint
          "The paper's LAE scores average over 0.3 where 0.24 are favourable, so that row looks misprinted."}
      - {source: Section 6.2, method: nrl, metric: score_parity_all_rows, value: 1.01, why: *less_even}
      - source: Table 3
        method: original
        metric: mean_score
        value: {Amer-Indian-Eskimo: 0.185, Asian-Pac-Islander: 0.261, Black: 0.153, Other: 0.160, White: 0.255}
        why: *unexplained
      - source: Table 3
        method: mae
        metric: mean_score
        value: {Amer-Indian-Eskimo: 0.164, Asian-Pac-Islander: 0.291, Black: 0.174, Other: 0.178, White: 0.249}
        why: *unconverged
      - source: Table 3
        method: lae
        metric: mean_score
        value: {Amer-Indian-Eskimo: 0.359, Asian-Pac-Islander: 0.544, Black: 0.280, Other: 0.613, White: 0.314}
        why: *misprint
      - source: Table 3
        method: nrl
        metric: mean_score
        value: {Amer-Indian-Eskimo: 0.239, Asian-Pac-Islander: 0.240, Black: 0.238, Other: 0.237, White: 0.239}
        why: *less_even
      - source: Table 3
        method: original
        metric: w1
        value: {Amer-Indian-Eskimo: 0.468, Asian-Pac-Islander: 0.430, Black: 0.281, Other: 0.418, White: 0.274}
        why: &emd >-
          The paper's EMD is its critic's value, a gap of means on a scale that it does not fix.
          Ours is a true W1, which is never 0 between two samples.
      - source: Table 3
        method: mae
        metric: w1
        value: {Amer-Indian-Eskimo: 0.097, Asian-Pac-Islander: 0.098, Black: 0.096, Other: 0.151, White: 0.075}
        why: *emd
      - source: Table 3
        method: lae
        metric: w1
        value: {Amer-Indian-Eskimo: 0.164, Asian-Pac-Islander: 0.291, Black: 0.174, Other: 0.178, White: 0.249}
        why: *emd
      - source: Table 3
        method: nrl
        metric: w1
        value: {Amer-Indian-Eskimo: 0.001, Asian-Pac-Islander: 0.001, Black: 0.002, Other: 0.002, White: 0.0017}
        why: *emd

  adult_race_integer:
    title: Adult by race, with integer codes
    about: The same, in the coding that gives the paper's figures by sex.
    data: adult
    protected: {race: {}}
    normalize: {categories: integer}
    methods:
      original: {method: original}
      nrl: *deep
    published:
      - {source: Section 6.2, method: original, metric: f1, value: 0.64, why: *coding}
      - source: Section 6.2
        method: nrl
        metric: f1
        value: 0.42
        why: Evening five groups' means takes four of only 14 columns, and much of the signal with them.
      - {source: Section 6.2, method: nrl, metric: score_parity_all_rows, value: 1.01, why: *less_even}

  statlog:
    title: Statlog German credit
    about: >-
      The paper's protected 15% matches age under 25; sex cannot be recovered from this file.
      Its 23 dimensions are more than the file's 20 attributes, so we use 18.
    data: german
    protected: {age: {bins: [25]}}
    normalize: {categories: integer}
    pictures: nrl
    flipping: nrl
    recoded: [ae, ae_p, nrl]
    methods:
      original: {method: original}
      original_p: {method: original_p}
      ae: {method: ae, dimensions: 18}
      ae_p: {method: ae_p, dimensions: 17}
      lfr: *lfr
      nrl: {<<: *nrl, dimensions: 18, alpha: 100}
    published:
      - {source: Table 1, method: data, metric: rows, value: 1000}
      - {source: Table 1, method: data, metric: smallest_group_share, value: 0.15}
      - {source: Table 1, method: data, metric: favourable_share, value: 0.30, why: &bad
          "The paper's 30% positive match the bad risks, which it may also have flipped. Our positive is always favourable."}
      - {source: Table 2, method: ae, metric: mse, value: 0.02, why: *pca}
      - {source: Table 2, method: ae_p, metric: mse, value: 0.02, why: *pca}
      - {source: Table 2, method: lfr, metric: mse, value: 1.17, why: *lfr_error}
      - {source: Table 2, method: nrl, metric: mse, value: 0.15, why: &columns
          "The paper's 23 dimensions imply other columns than this file's 20."}
      - {source: Section 6.3, method: flipping, metric: flipped, value: 93, why: *bad}
      - {source: Section 6.3, method: original, metric: restored, value: 0.086, why: *bad}
      - {source: Section 6.3, method: nrl, metric: restored, value: 0.462, why: *bad}

  fraud:
    title: Census-Income, standing in for Fraud
    about: Fraud is private. This file has about as many rows and attributes.
    stands_in: true
    data: census
    protected: {sex: {}}
    normalize: {categories: integer}
    repeats: 1
    methods:
      original: {method: original}
      original_p: {method: original_p}
      ae: {method: ae, dimensions: 30}
      ae_p: {method: ae_p, dimensions: 29}
      lfr: *lfr
      nrl: {<<: *nrl, dimensions: 30}
    published:
      - {source: Table 2, method: ae, metric: mse, value: 0.02, why: &private "The paper's data is private."}
      - {source: Table 2, method: ae_p, metric: mse, value: 0.09, why: *private}
      - {source: Table 2, method: lfr, metric: mse, value: 0.86, why: *private}
      - {source: Table 2, method: nrl, metric: mse, value: 0.21, why: *private}

  investor:
    title: Credit card default, standing in for Investor
    about: Investor is private. Like it, this file is financial and has tens of thousands of rows at most.
    stands_in: true
    data: credit
    protected: {SEX: {}}
    normalize: {categories: integer}
    repeats: 1
    methods:
      original: {method: original}
      original_p: {method: original_p}
      ae: {method: ae, dimensions: 20}
      ae_p: {method: ae_p, dimensions: 19}
      lfr: *lfr
      nrl: {<<: *nrl, dimensions: 20}
    published:
      - {source: Table 2, method: ae, metric: mse, value: 0.04, why: *private}
      - {source: Table 2, method: ae_p, metric: mse, value: 0.15, why: *private}
      - {source: Table 2, method: lfr, metric: mse, value: 1.10, why: *private}
      - {source: Table 2, method: nrl, metric: mse, value: 0.06, why: *private}

  compas:
    title: COMPAS, with the KDE classifier
    about: >-
      ProPublica's filter, two groups, ten splits. The slides' models are given race; the blind
      ones are not. In each split, λ is that of the most accurate model whose DDP is within the
      slides' figure, judged on the rows outside the test set.
    data: compas
    protected: {race: {}}
    normalize: {validation: 0.1, test: 0.2}
    repeats: 10
    classifiers:
      kde:
        max_ddp: 0.0374
        settings:
          lambdas: [0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98]
          hidden: [16]
          bandwidth: 0.1
          batch: 2048
          steps: 300
      mutual_information:
        max_ddp: 0.0997
        settings: {lambdas: [0.1, 0.2, 0.3, 0.5, 0.7, 0.9]}
    published:
      - {source: Slides, method: unconstrained_aware, metric: accuracy, value: 0.6829, why: &splits
          "Not explained. The slides give neither their splits nor their inputs and training length."}
      - {source: Slides, method: unconstrained_aware, metric: ddp, value: 0.2263, why: *splits}
      - {source: Slides, method: kde_aware, metric: accuracy, value: 0.6700, why: *splits}
      - {source: Slides, method: kde_aware, metric: ddp, value: 0.0374, why: *splits}
      - {source: Slides, method: mutual_information_aware, metric: accuracy, value: 0.6707, why: *splits}
      - {source: Slides, method: mutual_information_aware, metric: ddp, value: 0.0997, why: *splits}
