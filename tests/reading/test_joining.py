import pytest

from reaudit.base.errors import InputError

PEOPLE = "id,sex\n1,A\n2,A\n3,B\n4,B\n"
DECIDED = {"id": "id", "label": None, "decision": {"name": "chosen", "favourable": [1]}}


def test_decisions_join_on_id_not_on_order(read, small_batches):
    rows, _ = read(PEOPLE, DECIDED, decisions="ID;chosen\n1.0;1\n3;0\n2;1\n 4;0\n", features=False)
    assert rows["decision"] == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("people", "decisions", "cause"),
    [
        (PEOPLE, "1,1\n1,0\n2,1\n3,0\n4,0\n", "1 duplicate id, such as '1'"),
        (PEOPLE + "4,A\n", "1,1\n2,1\n3,0\n4,0\n", "1 duplicate id on several rows"),
        (PEOPLE, "1,1\n2,1\n3,0\n4,0\n8,0\n9,0\n", "2 unmatched ids that the snapshot lacks"),
        (PEOPLE, "1,1\n2,1\n3,0\n", "1 unmatched row of the snapshot"),
        (PEOPLE, "1,1\n2,1\n3,0\n,0\n", "blank in 1 row"),
    ],
)
def test_ids_that_do_not_pair_off_are_refused_with_counts(read, people, decisions, cause):
    with pytest.raises(InputError, match=rf"decisions\.csv: .*{cause}"):
        read(people, DECIDED, decisions="id,chosen\n" + decisions)


def test_a_filtered_row_needs_no_decision_and_may_have_one(read):
    keep = {"id": {"at_most": 2}}
    rows, _ = read(PEOPLE, DECIDED, decisions="id,chosen\n1,1\n2,0\n3,0\n", keep=keep)
    assert rows["decision"] == [1, 0]


def test_late_labels_may_be_partial_and_overrule_the_snapshot(read):
    people = "id,sex,hired\n1,A,\n2,A,yes\n3,B,yes\n4,B,\n"
    rows, account = read(people, {"id": "id"}, labels="id,hired\n2,no\n1,yes\n")
    assert rows["label"] == [1, 0, 1, None]
    assert account.notes == [
        "2 labels came from a separate file, joined on id. It has none for 1 row. "
        "It overrules the snapshot in 1 row."
    ]


def test_joined_scores_keep_their_numbers(read):
    columns = DECIDED | {"decision": {"name": "s", "at_least": 0.5}}
    rows, _ = read(PEOPLE, columns, decisions="id,s\n4,0.1\n3,0.5\n2,0.3\n1,0.9\n")
    assert (rows["score"], rows["decision"]) == ([0.9, 0.3, 0.5, 0.1], [1, 0, 1, 0])


def test_a_join_needs_an_id(read):
    with pytest.raises(InputError, match=r"columns\.id"):
        read(PEOPLE, labels="id,hired\n1,yes\n")
