"""The representations, and the papers' experiments on them."""

from reaudit.settings.section import Method, Section


class Represent(Section):
    ae: Method = Method()
    lfr: Method = Method()
    nrl: Method = Method()
    leace: Method = Method()
    sealed: Method = Method()


class Probe(Section):
    pass


class Study(Section):
    pass
