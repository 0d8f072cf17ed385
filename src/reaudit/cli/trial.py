"""One file under a project's params, for the commands that keep no history."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import typer

from reaudit.base.errors import InputError
from reaudit.base.periods import date_in
from reaudit.base.places import place_of, refuse_if_shared
from reaudit.base.project import Project

if TYPE_CHECKING:
    from reaudit.monitoring.month import MonthAudit
    from reaudit.reading.snapshot import SnapshotReader
    from reaudit.settings.params import Params

File = Annotated[Path, typer.Argument(help="A snapshot, in any format that reaudit reads.")]
ParamsFile = Annotated[Path | None, typer.Option(help="A params file. Default: the project's.")]


@dataclass(frozen=True)
class Trial:
    file: Path
    name: str
    project: Project
    params: "Params"

    @classmethod
    def of(cls, file: Path, params: Path | None) -> Self:
        from reaudit.reading.names import snapshot_name
        from reaudit.records.inbox import Inbox
        from reaudit.settings.loading import load_params

        project = Project(params.resolve().parent) if params else Project.find()
        name, settings = snapshot_name(file), load_params(params or project.params)
        # A file under trial, such as export.csv, has no date and takes the latest rules.
        is_dated = date_in(name) or name in Inbox(project).names
        return cls(file, name, project, settings.at(name if is_dated else None))

    def reader(self) -> "SnapshotReader":
        from reaudit.reading.snapshot import SnapshotReader
        from reaudit.records.inbox import Inbox

        labels, decisions = Inbox(self.project).joined(self.name)
        columns, ingest = self.params.columns, self.params.ingest
        return SnapshotReader(
            self.file, columns, ingest, labels=labels, decisions=decisions, features=False
        )

    def run_own_checks(self, rows: int) -> list[str]:
        """Stop if the file fails one of `validation.checks`. Return the warnings of the others."""
        from reaudit.validation.own_checks import run_own_checks
        from reaudit.validation.results import stop_on_failure

        params = self.params
        results = run_own_checks(
            params.validation.checks, self.file, rows, params.columns, params.ingest
        )
        stop_on_failure(results, str(self.file))
        return [result.note for result in results if result.status != "passed"]

    def answered(self, month: "MonthAudit") -> "MonthAudit":
        """Apply the acceptances that hold in the latest audit, within their bounds and dates."""
        from reaudit.disparity.findings import FindingName, Key
        from reaudit.monitoring.responses import with_responses
        from reaudit.records.answered import published_scopes
        from reaudit.records.archive import Archive
        from reaudit.records.history import History
        from reaudit.records.scopes import response_key
        from reaudit.settings.responses import load_responses

        archive, responses = Archive(self.project), load_responses(self.project.responses)
        if not (responses and (published := archive.names())):
            return month
        name = self.name if date_in(self.name) else published[-1]
        definitions = month.review.memory.definitions
        scopes = published_scopes(archive, name, responses, definitions.group_name)

        def key_of(finding: dict[str, str]) -> Key:
            return definitions.renamed(FindingName.of(finding)).key

        latest = archive.summary(published[-1])["open_findings"]
        held = {key_of(finding) for finding in latest if finding.get("response") == "accepted"}
        known = [response for response in responses if response_key(response) in scopes]
        for key, scope in scopes.items():
            kept = [own for own in scope.findings if key_of(vars(own)) in held]
            scopes[key] = scope.model_copy(update={"findings": kept})
        return with_responses(month, known, scopes, name, History())

    def check_output(self, out: Path) -> None:
        """Refuse a file for personal data that would be shared, audited, or replace the input."""
        refuse_if_shared(out)
        path, root = out.resolve(), self.project.root.resolve()
        place = place_of(path.relative_to(root).as_posix()) if path.is_relative_to(root) else None
        if path == self.file.resolve() or (place and place.holds == "deliveries"):
            raise InputError(
                f"{out} is where your own files are kept. Give another place with --out, such as "
                "one directly under data/."
            )
        if place and not place.is_personal:
            raise InputError(f"{out} is meant to be shared. Give another place with --out.")
