# Adult: Barry Becker and Ronny Kohavi, UCI Machine Learning Repository, 1996. CC BY 4.0.
columns:
  label: {name: income, favourable: [">50K"], words: paid over $50K}
  protected:
    sex: {reference: Male, words: {Female: women, Male: men}}
    race: {reference: White, words: {Black: Black people, White: White people}}
  intersections: [[race, sex]]
  ignore: [fnlwgt]
ingest:
  missing: ["?"]
report:
  title: Income audit of the Adult example
