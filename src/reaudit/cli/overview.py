"""The command that shows several projects on one page."""

import os
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from reaudit.base.errors import InputError
from reaudit.base.project import Project

app = typer.Typer()


@app.command()
def index(
    folders: Annotated[list[Path], typer.Argument(metavar="PROJECT...", help="Their folders.")],
    out: Annotated[Path, typer.Option(help="The page to write.")] = Path("projects.html"),
) -> None:
    """Write one page with the open problems of several projects."""
    from reaudit.records.backlog import Backlog
    from reaudit.records.storage import write_atomically
    from reaudit.report.pages.index import render_projects
    from reaudit.tasks.overview import overview_of

    projects, out = {}, out.resolve()
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out names a page, such as projects.html, and not {out.name}.")
    for folder in folders:
        project = Project(folder.resolve())
        if not (project.params.is_file() or project.reports.is_dir()):
            raise InputError(f"{folder} is no project: it has neither params.yaml nor reports/.")
        if project.reports in out.parents:
            raise InputError(f"--out is inside {folder}'s published reports. Give another place.")
        address = quote(Path(os.path.relpath(project.reports, out.parent)).as_posix())
        projects[f"./{address}"] = project.root.name, overview_of(Backlog(project))
    write_atomically(out, render_projects(projects))
    print(out)
