"""Runs every test of a pass that the policy does not take on trust."""

from collections.abc import Callable, Iterator

from reaudit.base.premises import LEFT_OUT, REFERENCE, SMALL_GROUPS, STRATA, TOLD_APART, Premise
from reaudit.base.tables import Row
from reaudit.disparity.premises.case import FALSE_FAILURE, Case, Failure
from reaudit.disparity.premises.left_out import left_out
from reaudit.disparity.premises.other_groups import behind_another, small_groups, told_apart
from reaudit.disparity.premises.simpson import within_strata
from reaudit.disparity.rule import Comparison
from reaudit.settings.columns import Columns
from reaudit.settings.policy import Policy

TESTS: dict[Premise, Callable[[Case], Iterator[Failure]]] = {
    REFERENCE: behind_another,
    STRATA: within_strata,
    LEFT_OUT: left_out,
    SMALL_GROUPS: small_groups,
    TOLD_APART: told_apart,
}


def failed_premises(
    family: list[Comparison], rows: list[dict[int, Row]], columns: Columns, policy: Policy
) -> Iterator[tuple[Case, Failure]]:
    """One at a time, so that each test sees the statuses as those before it have left them."""
    pairs = sum(int(c.large.sum()) * int(c.large.sum() - 1) for c in family)
    for comparison, by_group in zip(family, rows, strict=True):
        case = Case(comparison, by_group, columns, policy, FALSE_FAILURE / max(pairs, 1))
        is_usable = comparison.reference is not None and not comparison.label_problem
        tests = [test for premise, test in TESTS.items() if is_usable and policy.tests(premise)]
        yield from ((case, failure) for test in tests for failure in test(case))
