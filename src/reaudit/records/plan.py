"""The checked params, and for each stage a fingerprint that DVC watches."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from reaudit.records.code import Code
from reaudit.records.hashing import digest
from reaudit.records.scopes import Scopes
from reaudit.settings.params import Params
from reaudit.settings.responses import Response
from reaudit.settings.stages import nested, params_by_stage

PLAN, WATCHED = "plan.json", "stages.json"
"""DVC searches the whole of WATCHED several times for each stage, so it has only fingerprints."""


class Plan(BaseModel):
    fingerprints: dict[str, str]
    """A hash for each stage. DVC rewrites its lock file after each one, and ignores key order."""
    code: Code
    params: dict[str, Any]
    scheduler: str | None
    responses: list[Response] = []
    scopes: Scopes = {}
    """The scopes of the responses that answer a published audit."""
    responses_must_match: bool = False
    """Whether a response that matches no finding is an error, as it is for the newest snapshot."""

    @classmethod
    def of(
        cls,
        params: Params,
        code: Code,
        responses: list[Response],
        scopes: Scopes,
        *,
        must_match: bool,
    ) -> Self:
        computing = code.model_dump(exclude={"sha256"})
        # The report stage worked the others out itself, so reading them back is no change.
        given = {key: scope.model_dump() for key, scope in scopes.items() if scope.was_published}
        reporting = [code.model_dump(), [[r.model_dump(), must_match] for r in responses], given]
        return cls(
            fingerprints={
                stage: digest([values, reporting if stage == "report" else computing])
                for stage, values in params_by_stage(params).items()
            },
            code=code,
            params=recorded(params),
            scheduler=params.compute.scheduler,
            responses=responses,
            scopes=scopes,
            responses_must_match=must_match,
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        return cls.model_validate_json((folder / PLAN).read_bytes())

    def write(self, folder: Path) -> None:
        for name, fields in ((PLAN, None), (WATCHED, {"fingerprints"})):
            (folder / name).write_text(self.model_dump_json(indent=1, include=fields), "utf-8")


def recorded(params: Params) -> dict[str, Any]:
    """Every param that affects a result, with defaults filled in."""
    return nested(params_by_stage(params)["report"])
