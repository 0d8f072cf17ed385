# Which mortgages are high-priced. The groups are columns of 0 and 1.
columns:
  label: {name: high_priced, favourable: [0], words: not given a high price}
  protected:
    race:
      reference: White
      columns: {White: white, Black: black, Asian: asian, American Indian: amind, Pacific Islander: hipac}
    ethnicity: {reference: Not Hispanic, columns: {Hispanic: hispanic, Not Hispanic: non_hispanic}}
    sex: {reference: Male, columns: {Male: male, Female: female}}
    age: {reference: under 62, columns: {under 62: agelt62, 62 and over: agegte62}}
  id: row_id
normalize:
  max_rows: 200000
measure:
  access: [blind]
  approval_rate: 0.77
  auc_to_spare: 0.008
report:
  title: High-priced mortgages
