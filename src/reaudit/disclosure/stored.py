"""Applies disclosure control to audits published under older rules or a lower `suppress_below`.

Their input rows may be gone, so each row of the snapshot is counted as one person.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from hashlib import sha256

from reaudit.base.errors import InputError
from reaudit.base.matching import stratum_key
from reaudit.base.published import TABLES
from reaudit.disclosure.cells import Cells
from reaudit.disclosure.complements import with_complements
from reaudit.disclosure.months import Files, of_the_same_people, stored_table
from reaudit.disclosure.rules import Disclosure
from reaudit.disclosure.strata import unnamed_strata
from reaudit.monitoring.memory import Memory
from reaudit.records.history import History, Month
from reaudit.settings.params import Params


def named_strata(months: Iterable[Month]) -> set[str]:
    tables = (stored_table(month.files, "counts") for month in months)
    return {stratum_key(stratum) for table in tables for stratum in table["stratum"].unique()}


@dataclass
class Redactor:
    """Redacts months in time order, since what one may show depends on those before it."""

    min_people: int
    params: Params
    """The params of the audit that these files, or this history, belong to."""
    _known: set[str] = field(default_factory=set)
    _unnamed: dict[str, str] = field(default_factory=dict)
    _rounded: set[str] = field(default_factory=set)
    _earlier: list[Files] = field(default_factory=list)

    def history(self, history: History) -> History:
        return history.model_copy(update={"months": list(map(self._month, history.months))})

    def audit(self, snapshot: str, files: Files) -> tuple[Disclosure, dict[str, str]]:
        """Return an audit's rules and redacted tables. Call `history` on its history first."""
        rules = self._rules(snapshot, files)
        # Its windows and trends were computed from the earlier months' exact sums.
        earlier = {
            s: name for s, name in self._unnamed.items() if stratum_key(s) not in self._known
        }
        rules = replace(
            rules,
            cells=rules.cells.rounding(self._rounded),
            strata=earlier | rules.strata,
        )
        return rules, _tables(rules, files)

    def _month(self, month: Month) -> Month:
        if month.suppress_below >= self.min_people:
            self._known |= named_strata([month])
            self._earlier.append(month.files)
            return month
        try:
            files = _tables(self._rules(month.snapshot, month.files), month.files)
        except (KeyError, ValueError) as error:
            raise InputError(
                f"reports/{month.snapshot} has a table that was edited, or written by a newer "
                "reaudit. Restore the folder from version control, or upgrade reaudit."
            ) from error
        changed = [name for name, text in files.items() if text != month.files[name]]
        originals = {name: sha256(month.files[name].encode()).hexdigest() for name in changed}
        update = {"files": month.files | files, "originals": originals | month.originals}
        return (
            month.model_copy(update=update | {"suppress_below": self.min_people})
            if changed
            else month
        )

    def _rules(self, snapshot: str, files: Files) -> Disclosure:
        memory = Memory.model_validate_json(files["memory.json"])
        scales = memory.definitions.amounts
        sums, gaps, groups, counts = (
            stored_table(files, name)
            for name in ("amount_sums", "like_for_like", "groups", "counts")
        )
        cells = Cells.of(sums, gaps, scales, self.min_people).with_figures(
            groups, self.params.policy.level
        )
        cells = cells.judged_as(self.params.columns.measured_amounts)
        sizes = counts.groupby(["attribute", "group", "stratum"])["n"].sum()
        # History holds no sums of the strata of release 0.2.0, but it does hold their counts.
        has_small = sizes.between(1, self.min_people - 1).any()
        cells = cells.with_evident_risks().rounding(scales if has_small else ())
        cells = cells.rounding(of_the_same_people(sums, memory.people, self._earlier))
        self._earlier.append(files)
        strata = unnamed_strata(counts, snapshot, self._known, self.min_people)
        self._known |= {stratum_key(s) for s in counts["stratum"].unique() if s not in strata}
        self._unnamed |= strata
        self._rounded |= cells.rounded
        return Disclosure(snapshot, with_complements(cells), strata)


def _tables(rules: Disclosure, files: Files) -> dict[str, str]:
    return {
        name: rules.text(table, text)
        for name, text in files.items()
        if (table := name.removesuffix(".csv")) in TABLES
    }
