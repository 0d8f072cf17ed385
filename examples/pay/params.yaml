# Men's weekly wages in the Current Population Survey of March 1988.
version: 1
columns:
  amounts:
    wage: {better: higher, scale: log, tolerance: 0.05}
  protected:
    ethnicity: {reference: cauc}
  controls: [education, experience]
  # An employer would give its categories of worker here.
  strata: [region]
report:
  title: Weekly wages
