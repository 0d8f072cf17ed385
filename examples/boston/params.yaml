# The Boston mortgage study, with the controls of Stock and Watson's logit.
version: 1
columns:
  decision: {name: deny, favourable: ["no"], words: approved}
  protected:
    afam: {reference: "no"}
  # The textbook cuts lvrat into three bands. Here it is a number, which the trees cut for themselves.
  controls: [pirat, hirat, lvrat, chist, mhist, phist, insurance, selfemp]
report:
  title: Boston mortgage applications, 1990
