import pytest
from small_projects import loans, new_project, shell


@pytest.mark.slow
def test_findings_are_printed_under_an_ascii_locale(tmp_path):
    columns = {"amounts": {"debt": {"better": "lower"}}, "protected": ["sex"]}
    new_project(tmp_path, columns=columns)
    loans(1).replace("female", "féminin").to_csv(tmp_path / "a.csv", index=False)
    assert "féminin" in shell(tmp_path, "reaudit", "check", "a.csv", PYTHONIOENCODING="ascii")
