"""`init --from` drafts the audit that a file calls for, and that draft runs."""

import io
import shutil

import pandas as pd
import pytest
import yaml
from small_projects import commit_all, shell, warm

from examples.employer import candidates, staff
from reaudit.scaffold.draft import Choices
from reaudit.scaffold.drafting import draft_params
from reaudit.settings.loading import load_params, parse_params


def drafted(folder, file, *flags):
    """What init said, the draft's columns, and the rows of groups.csv that `check` gives."""
    if isinstance(file, pd.DataFrame):
        file.to_csv(file := folder / "export.csv", index=False)
    said = warm(folder, "reaudit", "init", "p", "--from", str(file), *flags)
    text = (folder / "p/params.yaml").read_text("utf-8")
    assert len(text.splitlines()) <= 60 and "Still to settle" not in said
    printed = warm(folder / "p", "reaudit", "check", str(file), "--format", "csv")
    table = printed[printed.index("subject,setting") :]
    return (
        said,
        yaml.safe_load(text)["columns"],
        pd.read_csv(io.StringIO(table), dtype={"group": str}),
    )


def value(groups, group, metric, subject=None):
    rows = groups.query("group == @group and metric == @metric and stratum.isna()")
    return (rows[rows["subject"] == subject] if subject else rows)["value"].iloc[0]


# The figures are those in the data sets' own notes.
PUBLIC = [
    (
        "boston-hmda/boston_hmda.csv",
        ["--decision", "deny=no", "--protected", "afam"],
        "yes",
        "favourable_rate",
        243 / 339,
    ),
    ("cps1988/cps1988.csv", [], "afam", "mean", 446.85),
    (
        "compas/compas-scores-two-years.csv",
        ["--label", "two_year_recid=0", "--decision", "decile_score<5"],
        "African-American",
        "true_positive_rate",
        990 / 1795,
    ),
    (
        "credit/default-of-credit-card-clients.csv",
        ["--label", "default payment next month", "--favourable", "0"],
        "2",
        "favourable_rate",
        0.792,
    ),
    (
        "hmda-2024/one_lender.csv",
        ["--decision", "action_taken=1,2", "--unfavourable", "3"],
        "White",
        "favourable_rate",
        301 / 410,
    ),
    (
        "hmda-pricing/hmda_train_preprocessed.zip",
        ["--label", "high_priced=0"],
        "Black",
        "favourable_rate",
        None,
    ),
    (
        "callbacks/callbacks.csv.gz",
        ["--decision", "callback=1", "--protected", "white"],
        "0",
        "impact_ratio",
        0.918,
    ),
]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "flags", "group", "metric", "truth"),
    PUBLIC,
    ids=[case[0].partition("/")[0] for case in PUBLIC],
)
def test_a_public_files_draft_is_short_and_right(
    public_data, tmp_path, file, flags, group, metric, truth
):
    if truth is None:
        truth = 1 - pd.read_csv(public_data / file).query("black == 1")["high_priced"].mean()
    groups = drafted(tmp_path, public_data / file, *flags)[2]
    assert value(groups, group, metric) == pytest.approx(truth, rel=1e-3)


def test_a_payroll_needs_no_flag_and_says_what_it_assumed(tmp_path):
    said, columns, groups = drafted(tmp_path, rows := staff(400))
    assert columns["amounts"] == {
        "salary": {"better": "higher", "scale": "log"},
        "bonus": {"better": "higher", "scale": "log", "optional": True},
    }
    assert {"grade", "years", "hours"} <= set(columns["controls"])
    assert "Check that a higher salary and a higher bonus are better" in said
    assert "(units) would show where a gap arises" in said.partition("With one more column")[2]
    assert value(groups, "female", "mean", "salary") == pytest.approx(
        rows.query("sex == 'female'")["salary"].mean()
    )


def test_a_table_of_counts_with_row_numbers(tmp_path):
    rows = pd.DataFrame({"rownames": [1, 2, 3, 4], "Admit": ["Admitted", "Rejected"] * 2})
    rows = rows.assign(Gender=["Male", "Male", "Female", "Female"], Freq=[512, 313, 89, 19])
    _, columns, groups = drafted(tmp_path, rows, "--decision", "admit=admitted")
    assert columns["count"] == "Freq" and value(
        groups, "Female", "favourable_rate"
    ) == pytest.approx(89 / 108)


def test_a_furthest_stage_becomes_a_funnel(tmp_path):
    said, columns, _ = drafted(tmp_path, candidates(600).drop(columns=["test", "interview"]))
    assert (
        columns["funnel"]["order"] == ["applied", "interview", "offer"]
        and "further is better" in said
    )
    assert columns["funnel"]["status"]["withdrawn"] == ["withdrew"]


def test_in_a_terminal_it_asks_only_what_it_cannot_settle(tmp_path):
    rows = candidates(600).drop(columns=["furthest_stage", "status"])
    rows.assign(recruiter=[f"R{n % 5}" for n in rows.index]).to_csv(
        file := tmp_path / "a.csv", index=False
    )
    asked = []
    draft = draft_params(
        file, "utf-8", Choices(), lambda *question: asked.append(question) or ["hired"]
    )
    assert asked == [("Which values of interview are good for the person?", ["declined", "hired"])]
    columns = parse_params(draft.values, source="draft").columns
    assert [stage.favourable for stage in columns.stages] == [["passed"], ["hired"]]
    assert columns.units["recruiter"].personal


def test_an_outcome_is_offered_but_never_its_favourable_value(tmp_path):
    rows = pd.DataFrame(
        {"id": range(80), "race": ["a", "b"] * 40, "received_callback": [0, 0, 1, 1] * 20}
    )
    rows.to_csv(tmp_path / "a.csv", index=False)
    assert "Replace each CONFIRM" in warm(tmp_path, "reaudit", "init", "p", "--from", "a.csv")
    decision = yaml.safe_load((tmp_path / "p/params.yaml").read_text())["columns"]["decision"]
    assert decision == {"name": "received_callback", "favourable": ["CONFIRM"]}
    for flags, message in {
        "received_callback=yes": "holds '0', '1', and not 'yes'",
        "callback=1": "--decision",
    }.items():
        assert message in warm(
            tmp_path, "reaudit", "init", "q", "--from", "a.csv", "--decision", flags, status=2
        )


def test_the_full_list_of_settings_means_the_same_as_the_draft(tmp_path):
    drafted(tmp_path, staff(200))
    (tmp_path / "full.yaml").write_text(
        text := warm(tmp_path / "p", "reaudit", "settings"), "utf-8"
    )
    assert "alpha:" in text and load_params(tmp_path / "full.yaml") == load_params(
        tmp_path / "p/params.yaml"
    )


@pytest.mark.slow
def test_an_experiment_can_add_a_key_that_the_draft_lacks(tmp_path):
    drafted(tmp_path, staff(200))
    commit_all(root := tmp_path / "p")
    warm(root, "reaudit", "refresh")
    shutil.copy(tmp_path / "export.csv", root / "data/snapshots/2026.csv")
    shell(root, "dvc", "exp", "run", "-S", "++represent.nrl.alpha=0.03", "select")
    assert '"alpha": 0.03' in (root / "data/work/select/plan.json").read_text()


def test_groups_and_weights_under_other_names_are_not_missed_and_bystanders_are_left(tmp_path):
    rows = staff(400).assign(
        colour=["Black", "White"] * 200, sample_weight=lambda r: 1 + r.index % 3
    )
    rows = rows.assign(previous_salary=rows["salary"], department_head=["A Name", "B Name"] * 200)
    _, columns, _ = drafted(
        tmp_path,
        rows.rename(columns={"hours": "h>=36"}),
        "--decision",
        "h>=36=36,40",
        "--amount",
        "salary",
    )
    assert (list(columns["protected"]), columns["weight"]) == (["sex", "colour"], "sample_weight")
    assert columns["units"] == {"department_head": {"personal": True}}
    assert columns["decision"] == {"name": "h>=36", "favourable": ["36", "40"]}


@pytest.mark.parametrize("blank", ["  ", "\t", " , , "])
def test_lines_of_spaces_around_the_header_do_not_change_the_draft(tmp_path, blank):
    header, *rows = staff(300).to_csv(index=False).splitlines()
    (clean := tmp_path / "clean.csv").write_text("\n".join([header, *rows]))
    (spaced := tmp_path / "spaced.csv").write_text("\n".join([blank, header, "  ", *rows]))
    expected = draft_params(clean, "utf-8", Choices()).values
    assert "salary" in expected["columns"]["amounts"]
    assert draft_params(spaced, "utf-8", Choices()).values == expected
