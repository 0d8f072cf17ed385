# Adult, as published: adult.data and adult.test have no header.
columns:
  label: {name: income, favourable: [">50K"], words: paid over $50K}
  protected:
    sex: {reference: Male}
    race: {reference: White}
    age: {bins: [25, 46]}
  intersections: [[race, sex]]
  ignore: [fnlwgt]  # a survey weight, not a trait of the person
ingest:
  missing: ["?"]
  names: [age, workclass, fnlwgt, education, education-num, marital-status, occupation,
          relationship, race, sex, capital-gain, capital-loss, hours-per-week, native-country,
          income]
report:
  title: Income in Adult
