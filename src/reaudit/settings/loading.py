"""Reads params.yaml so that each value means what the user wrote."""

from pathlib import Path

import yaml

from reaudit.settings.params import Params


def load_params(path: Path) -> Params:
    return parse_params(yaml.safe_load(path.read_bytes()), source=path.name)


def parse_params(values: object, *, source: str) -> Params:
    return Params.model_validate(values)
