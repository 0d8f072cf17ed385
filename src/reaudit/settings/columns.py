"""The role of each column."""

from typing import Self

from pydantic import Field, field_validator, model_validator

from reaudit.base.answers import regrouped
from reaudit.base.matching import listing, name_key, suggestion
from reaudit.settings.amounts import Amount, Ordered
from reaudit.settings.outcomes import UNCONFIRMED, Derived, Funnel, OutcomeRule
from reaudit.settings.protected import Protected
from reaudit.settings.section import Section
from reaudit.settings.units import FileReview, Unit
from reaudit.settings.values import Name, Names

END_TO_END = "end_to_end"
_COMPATIBLE_ROLES = [
    {"strata", "features"},
    *({"controls", role} for role in ("strata", "features", "amounts", "ignore")),
    *({"amounts", role} for role in ("label", "decision", "features", "ignore")),
    {"stages", "decision"},
    *({role, "decision"} for role in ("funnel", "funnel.status")),
    *({role, "ignore"} for role in ("id", "person", "weight", "count", "infer", "recorded")),
    {"protected", "recorded"},
    *({"units", role} for role in ("strata", "controls", "features", "ignore")),
]
BORROWED_ROLES = ("loan", "amounts.keep", "review.within", "review.show")
"""The roles that only read a column, which may therefore have any other role too."""


class Columns(Section):
    label: OutcomeRule | None = None
    """The true outcome."""
    decision: OutcomeRule | None = None
    """The deployed decision or score."""
    stages: list[OutcomeRule] = []
    """The steps of a decision, in order. Each is tested among those who passed the earlier ones."""
    funnel: Funnel | None = None
    """In place of stages, one column with the furthest step, as {name: step, order: [a, b, c]}."""
    amounts: dict[Name, Amount] = {}
    """Prices, limits or pay, as in {rate: {better: lower, tolerance: 0.05}}."""
    controls: Names = []
    """Columns that may legitimately affect the outcome, used to compare groups like for like."""
    challengers: dict[Name, Ordered] = {}
    """Your own models' scores, as in {score_v2: {better: higher}}. Models do not use them."""
    protected: dict[Name, Protected] = Field(min_length=1)
    """The columns that divide people into groups, such as sex or race."""
    intersections: list[list[str]] = []
    """Protected columns to measure jointly, such as [[race, sex]]."""
    strata: Names = []
    """Columns, such as job or product, within whose values ratios are also given."""
    units: dict[Name, Unit] = {}
    """Columns that say who decided, as in [branch] or {branch: {}, officer: {personal: true}}."""
    review: FileReview = FileReview()
    """The list of files to review for each open problem."""
    weight: Name | None = None
    """A column of sample weights."""
    count: Name | None = None
    """A column that says how many people each row stands for."""
    id: Name | None = None
    """A column that identifies the row. Needed to join late labels or decisions."""
    person: Name | None = None
    """A column that identifies the person, where one person has rows under several ids."""
    features: Names | None = None
    """The columns that models may use. Default: the controls and every column with no role."""
    ignore: Names = []
    """Columns that are not read."""

    @field_validator("protected", "units", mode="before")
    @classmethod
    def _allows_bare_names(cls, named: object) -> object:
        if isinstance(named, str):
            named = [named]
        if isinstance(named, list) and all(isinstance(item, str | dict) for item in named):
            each = ({item: None} if isinstance(item, str) else item for item in named)
            named = {name: given for item in each for name, given in item.items()}
        if not isinstance(named, dict):
            return named
        if UNCONFIRMED in named:
            raise ValueError(
                f"this is still a draft. Replace {UNCONFIRMED} with a column, like sex"
            )
        return {name: {} if given is None else given for name, given in named.items()}

    @model_validator(mode="after")
    def _has_an_outcome(self) -> Self:
        if not (self.outcomes or self.amounts):
            raise ValueError("give a label, a decision, stages or amounts")
        return self

    @model_validator(mode="after")
    def _has_distinct_steps(self) -> Self:
        if self.funnel and self.stages:
            raise ValueError("give stages or funnel, not both. A score can be the decision instead")
        for step in self.funnel.steps if self.funnel else ():
            if step.name in self.amounts:
                raise ValueError(
                    f"{step.name!r} is both a step of the funnel and an amount, so their findings "
                    "could not be told apart. Rename the amount's column"
                )
        return self

    @model_validator(mode="after")
    def _counts_rows_with_no_id(self) -> Self:
        if self.count and (self.id or self.person):
            raise ValueError("with count a row stands for many people, so it has no id or person")
        return self

    @model_validator(mode="after")
    def _gives_each_column_one_role(self) -> Self:
        seen: dict[str, list[str]] = {}
        personal = {name_key(name) for name, unit in self.units.items() if unit.personal}
        for role, name in (pair for pair in self.roles if pair[0] not in BORROWED_ROLES):
            if name_key(name) in personal and role in ("strata", "controls", "features"):
                raise ValueError(
                    f"{name!r} is a personal unit, but the values of {role} are published by name. "
                    f"Take it out of {role}; each unit's gap already compares people within it"
                )
            for first in seen.setdefault(name_key(name), []):
                if first == role != "ignore":
                    raise ValueError(f"{name!r} is listed twice under {role}")
                if first != role and {first, role} not in _COMPATIBLE_ROLES:
                    raise ValueError(f"{name!r} is under both {first} and {role}; keep one of them")
            seen[name_key(name)].append(role)
        return self

    @model_validator(mode="after")
    def _intersects_protected_columns(self) -> Self:
        for names in self.intersections:
            if len(set(names)) < max(2, len(names)):
                raise ValueError("each of intersections needs two or more different columns")
            for name in names:
                self.require_protected(name, "intersections")
        return self

    def require_protected(self, name: str, key: str) -> None:
        if name not in self.protected:
            raise ValueError(
                f"{key} names {name!r}, but the protected columns are {listing(self.protected)}."
                + suggestion(name, self.protected)
            )

    @property
    def merges(self) -> dict[str, dict[str, str]]:
        return {name_key(name): p.merged for name, p in self.protected.items() if p.merge}

    @property
    def splits(self) -> dict[str, tuple[str, str]]:
        protected = self.protected.items()
        return {name_key(name): (p.split_at, p.several) for name, p in protected if p.split_at}

    def group_name(self, attribute: str, group: str) -> str:
        """What a group of an earlier audit is called now."""
        return regrouped(attribute, group, self.merges, self.splits)

    @property
    def subject(self) -> str:
        """What findings are about: the deployed decision, or the label where there is none."""
        return "label" if self.label and not self.deployed else "decision"

    @property
    def steps(self) -> list[OutcomeRule]:
        """The stages, or else the steps of the funnel."""
        return list(self.funnel.steps) if self.funnel else self.stages

    @property
    def deployed(self) -> OutcomeRule | None:
        """The decision, or else the steps from end to end."""
        if self.decision or not (steps := self.steps):
            return self.decision
        return Derived(
            name="stages",
            words=steps[-1].words or "taken through every stage",
            condition=steps[-1].rule if self.funnel else "the last stage is passed",
            definition={"stages": [step.meaning for step in steps]},
        )

    def subject_of(self, column: str) -> str:
        """A stage's or an amount's `subject` in the tables: its column, if that name is free."""
        if column not in ("label", "decision", "champion", END_TO_END):
            return column
        return f"{column} ({'amount' if column in self.amounts else 'stage'})"

    @property
    def receipts(self) -> dict[str, Derived]:
        """By its column, the outcome of getting any of an optional amount."""
        return {name: own.receipt(name) for name, own in self.amounts.items() if own.optional}

    @property
    def staged(self) -> dict[str, list[OutcomeRule]]:
        """By its subject, each step with those before it. Beside a decision, the whole too."""
        steps = self.steps
        found = {self.subject_of(step.name): steps[: at + 1] for at, step in enumerate(steps)}
        return found | ({END_TO_END: steps} if self.decision and len(steps) > 1 else {})

    @property
    def other_rates(self) -> dict[str, list[OutcomeRule]]:
        """`staged` and the receipts: every yes-or-no outcome but the label and the decision."""
        return self.staged | {receipt.name: [receipt] for receipt in self.receipts.values()}

    def outcome_of(self, subject: str) -> str:
        """What a problem is about: an amount, its receipt, or "" for the decision and its steps."""
        is_receipt = any(receipt.name == subject for receipt in self.receipts.values())
        return subject if is_receipt or subject in self.measured_amounts else ""

    @property
    def measured_amounts(self) -> dict[str, Amount]:
        """By subject."""
        return {self.subject_of(name): amount for name, amount in self.amounts.items()}

    @property
    def loan_columns(self) -> list[str]:
        loans = (amount.loan for amount in self.amounts.values() if amount.loan)
        return list(dict.fromkeys(name for loan in loans for name in loan.columns))

    @property
    def outcomes(self) -> dict[str, OutcomeRule]:
        """The label and the decision, where given."""
        both = {"label": self.label, "decision": self.deployed}
        return {role: outcome for role, outcome in both.items() if outcome}

    @property
    def roles(self) -> list[tuple[str, str]]:
        """(key, column) for every column named here."""
        named = {
            "label": [self.label.name] if self.label else [],
            "decision": [self.decision.name] if self.decision else [],
            "stages": [stage.name for stage in self.stages],
            "funnel": [self.funnel.name] if self.funnel else [],
            "funnel.status": [self.funnel.status.name]
            if self.funnel and self.funnel.status
            else [],
            "amounts": list(self.amounts),
            "amounts.keep": [name for amount in self.amounts.values() for name in amount.keep],
            "controls": self.controls,
            "challengers": list(self.challengers),
            "protected": [
                c for n, p in self.protected.items() if not p.infer for c in p.sources or [n]
            ],
            "infer": [c for p in self.protected.values() if p.infer for c in p.sources],
            "recorded": [p.recorded.name for p in self.protected.values() if p.recorded],
            "strata": self.strata,
            "units": list(self.units),
            "loan": self.loan_columns,
            "review.within": self.review.within,
            "review.show": self.review.show,
            "weight": [self.weight] if self.weight else [],
            "count": [self.count] if self.count else [],
            "id": [self.id] if self.id else [],
            "person": [self.person] if self.person else [],
            "features": self.features or [],
            "ignore": self.ignore,
        }
        return [(role, name) for role, names in named.items() for name in names]
