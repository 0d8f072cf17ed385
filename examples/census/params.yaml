# Census-Income (KDD), as published: gzipped, with no header.
columns:
  label: {name: income, favourable: ["50000+."], words: paid over $50K}
  protected:
    sex: {reference: Male}
    race: {reference: White}
    age: {bins: [25, 46]}
    hispanic_origin: {answers: [NA]}
  ignore: [instance_weight, year]
ingest:
  missing: ["?"]
  types: {industry_code: category, occupation_code: category, employer_size: category,
          self_employed: category, veterans_benefits: category}
  names: [age, class_of_worker, industry_code, occupation_code, education, wage_per_hour,
          enrolled_in_education, marital_status, major_industry, major_occupation, race,
          hispanic_origin, sex, union_member, unemployment_reason, employment_status,
          capital_gains, capital_losses, dividends, tax_filer_status, previous_region,
          previous_state, household_detail, household_summary, instance_weight,
          migration_change_msa, migration_change_region, migration_within_region,
          same_house_last_year, migration_sunbelt, employer_size, family_members_under_18,
          father_birth_country, mother_birth_country, birth_country, citizenship, self_employed,
          veterans_questionnaire, veterans_benefits, weeks_worked, year, income]
report:
  title: Income in Census-Income (KDD)
