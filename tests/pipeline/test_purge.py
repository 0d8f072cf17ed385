"""Purging leaves no row of a snapshot anywhere in the project."""

import io
import json
import shutil

import pandas as pd
import pytest
from small_projects import computed, contents, deliver, loans, new_project, set_param, shell

from reaudit.base.errors import InputError
from reaudit.base.project import Project
from reaudit.flows.audit import audit
from reaudit.flows.purge import purge
from reaudit.records.purging import MADE_FROM, purge_cache


def files_with_people_of(project, month):
    found = []
    for name, content in contents(project.root).items():
        is_parquet = content.startswith(b"PAR1")
        text = pd.read_parquet(io.BytesIO(content)).to_csv().encode() if is_parquet else content
        if f"person-{month}-".encode() in text:
            found.append(name)
    return sorted(found)


@pytest.mark.slow
def test_an_old_month_goes_and_the_newest_stays_cached(project):
    reports = contents(project.reports)
    assert any(name.startswith(".dvc/cache") for name in files_with_people_of(project, 1))
    assert "2026-01.csv is still there" in shell(project.root, "reaudit", "purge", "2026-01")
    assert files_with_people_of(project, 1) == ["data/snapshots/2026-01.csv"]
    assert computed(project) == {"2026-02": set()}
    assert contents(project.reports) == reports


@pytest.mark.slow
def test_it_reaches_training_windows_and_every_version_added_to_dvc(project):
    shell(project.root, "dvc", "add", "data/snapshots")
    deliver(project, "2026-01", loans(1, ratio=0.9))
    set_param(project, "normalize.window", 2)
    computed(project)
    assert any(name.startswith("data/work") for name in files_with_people_of(project, 1))
    (project.snapshots / "2026-01.csv").unlink()

    purge(project, "2026-01")
    assert files_with_people_of(project, 1) == []
    assert (project.snapshots / "2026-02.csv").read_bytes() in contents(
        project.root / ".dvc/cache"
    ).values()
    assert "normalize" in computed(project)["2026-02"]


@pytest.mark.slow
def test_it_finds_a_folder_of_parts_and_spares_another_folders_file_of_that_name(project):
    (project.snapshots / "2026-03").mkdir()
    loans(3).to_parquet(project.snapshots / "2026-03" / "part-0.parquet")
    (project.root / "sales").mkdir()
    (project.root / "sales" / "2026-03.csv").write_text("unrelated")
    shell(project.root, "dvc", "add", "data/snapshots", "sales")
    assert len(files_with_people_of(project, 3)) == 2
    purge(project, "2026-03")
    assert files_with_people_of(project, 3) == ["data/snapshots/2026-03/part-0.parquet"]
    assert b"unrelated" in contents(project.root / ".dvc/cache").values()


@pytest.mark.slow
def test_a_purged_month_is_computed_again_not_restored(project):
    purge(project, "2026-02")
    assert files_with_people_of(project, 2) == ["data/snapshots/2026-02.csv"]
    assert {"ingest", "normalize"} <= computed(project)["2026-02"]
    assert not (project.reports / "2026-02" / "revisions").exists()


@pytest.mark.slow
def test_a_mistyped_name_is_refused(project):
    with pytest.raises(InputError, match="nothing of a snapshot named '2026-1'"):
        purge(project, "2026-1")


@pytest.mark.slow
@pytest.mark.parametrize("links", ["copy", "hardlink", "symlink"])
def test_a_shared_cache_loses_our_rows_and_none_of_another_projects_files(tmp_path, links):
    cache, projects = tmp_path / "cache", []
    for seed in (1, 7):
        project = new_project(tmp_path / f"project-{seed}", normalize={"min_rows": 1000})
        shell(project.root, "dvc", "config", "cache.dir", cache)
        shell(project.root, "dvc", "config", "cache.type", links)
        (project.snapshots / "2026-01").mkdir()
        loans(seed).to_parquet(project.snapshots / "2026-01" / "part-0.parquet")
        (project.snapshots / "2026-01" / "_SUCCESS").touch()
        shell(project.root, "dvc", "add", "data/snapshots")
        computed(project)
        projects.append(project)
    ours, theirs = projects
    before = contents(theirs.root / "data")

    assert any("cannot be shown to be this project's" in line for line in purge(ours, "2026-01"))
    assert files_with_people_of(Project(cache), 1) == []
    assert contents(theirs.root / "data") == before
    shutil.rmtree(theirs.snapshots)
    shutil.rmtree(theirs.work)
    shell(theirs.root, "dvc", "checkout")
    assert contents(theirs.root / "data") == before


@pytest.mark.slow
def test_it_reaches_a_version_that_was_refused_and_then_replaced(project):
    deliver(project, "2026-03", loans(3).assign(sex=None))
    assert audit(project, "2026-03").failures["2026-03"].stage == "validate"
    (project.snapshots / "2026-03.csv").unlink()
    assert files_with_people_of(project, 3)
    purge(project, "2026-03")
    assert files_with_people_of(project, 3) == []


@pytest.mark.parametrize("is_own", [True, False])
def test_an_output_that_names_no_hash_goes_only_from_the_projects_own_cache(tmp_path, is_own):
    (tmp_path / "00").mkdir()
    (tmp_path / "00/1").write_text('["2026-01"]')
    (tmp_path / "00/2").write_text("rows")
    listing = [{"relpath": MADE_FROM, "md5": "001"}, {"relpath": "rows.parquet", "md5": "002"}]
    (tmp_path / "00/3.dir").write_text(json.dumps(listing))
    assert purge_cache(tmp_path, "2026-01", [], is_own=is_own) == (is_own, not is_own)
    assert (tmp_path / "00/2").exists() != is_own


@pytest.mark.slow
@pytest.mark.parametrize(
    ("month", "added"),
    [(1, ["data/snapshots"]), (2, ["data/snapshots/2026-01.csv", "data/snapshots/2026-02.csv"])],
)
def test_its_steps_clear_the_remote_of_that_month_alone(project, tmp_path, month, added):
    remote, other = Project(tmp_path / "remote"), 3 - month
    shell(project.root, "dvc", "remote", "add", "--default", "team", remote.root)
    shell(project.root, "dvc", "add", *added)
    for name in ("2026-01", "2026-02"):
        computed(project, name)
        shell(project.root, "dvc", "push")
    # The snapshot itself, and nothing that was made from it.
    assert len(files_with_people_of(remote, month)) == 1

    steps = [line for line in purge(project, f"2026-0{month}") if line.startswith("    ")]
    shell(project.root, "bash", "-e", "-c", "\n".join(steps) + " --force")
    assert files_with_people_of(remote, month) == []
    for local in (project.root / ".dvc/cache", project.work):
        shutil.rmtree(local)
    (project.snapshots / f"2026-0{other}.csv").unlink()
    shell(project.root, "dvc", "pull", "--allow-missing")
    assert files_with_people_of(project, month) == []
    assert f"data/snapshots/2026-0{other}.csv" in files_with_people_of(project, other)
