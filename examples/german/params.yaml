# Statlog German credit. Sex is not audited: one code of personal_status_sex mixes women and men.
columns:
  label: {name: credit_risk, favourable: [1], words: good credit risks}
  protected:
    age: {bins: [26], reference: 26 and over}
ingest:
  names: [status, duration, credit_history, purpose, amount, savings, employment_duration,
          installment_rate, personal_status_sex, other_debtors, present_residence, property, age,
          other_installment_plans, housing, number_credits, job, people_liable, telephone,
          foreign_worker, credit_risk]
report:
  title: Credit risk in Statlog German credit
