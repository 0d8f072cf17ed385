"""Reads params.yaml so that each value means what the user wrote."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from reaudit.base.errors import InputError
from reaudit.base.matching import suggestion
from reaudit.settings.ingest import Ingest
from reaudit.settings.params import Params
from reaudit.settings.source import PASSWORD_IN_URL

Model = TypeVar("Model", bound=BaseModel)

_NULLS = ("", "~", "null", "Null", "NULL")
_MAX_VALUES = 200_000


def load_params(path: Path) -> Params:
    return parse_params(read_yaml(path), source=path.name)


def load_ingest(path: Path) -> Ingest:
    """How files are read, even while the columns are still a draft."""
    values = read_yaml(path)
    section = values.get("ingest") if isinstance(values, dict) else None
    stand_in = {"label": {"name": "label", "at_least": 1}, "protected": ["group"]}
    return parse_params({"columns": stand_in, "ingest": section}, source=path.name).ingest


def read_yaml(path: Path) -> object:
    try:
        document = yaml.compose(path.read_bytes(), Loader=yaml.SafeLoader)
        return _plain(document, iter(range(_MAX_VALUES))) if document else None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{path.name}{line}: not valid YAML: {error.problem}. Indent with spaces, put a "
            "plain space (not a no-break one) after each colon, and quote values that hold signs, "
            'as in [">50K"].'
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{path.name} is not plain UTF-8 text. Save it as UTF-8.") from None
    except (RecursionError, StopIteration):
        raise InputError(f"{path.name} nests or repeats its values without end.") from None
    except InputError as error:
        raise InputError(f"{path.name}, {error}") from None


def parse_params(values: object, *, source: str) -> Params:
    if not isinstance(values, dict):
        raise InputError(f"{source} holds no settings. It needs at least a `columns:` section.")
    params = validated(Params, _without_empty_sections(values, Params), source=source)
    try:
        if params.normalize.mitigate is not None:
            params.columns.require_protected(params.normalize.mitigate, "normalize.mitigate")
        if params.source.labels and not (params.columns.id and params.columns.label):
            raise ValueError("source.labels needs both columns.id and columns.label.")
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None
    return params


def validated(model: type[Model], values: object, *, source: str) -> Model:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        lines = (f"{source}: {_explain(e, model)}" for e in error.errors())
        raise InputError("\n".join(lines)) from None
    except ValueError as error:
        raise InputError(f"{source}: {error}") from None


def _plain(node: yaml.Node, budget: Iterator[int], *, in_list: bool = False) -> Any:
    """Scalars stay text, because YAML 1.1 would turn NO into false and 01 into 1."""
    next(budget)
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, budget, in_list=True) for item in node.value]
    if isinstance(node, yaml.ScalarNode):
        return None if node.value in _NULLS and not node.style and not in_list else node.value
    merged: dict[str, Any] = {}
    own: dict[str, Any] = {}
    for key, child in node.value:
        value, line = _plain(child, budget), key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise InputError(f"line {line}: a key must be a single name.")
        if key.value == "<<" and isinstance(value, dict):
            merged |= value
        elif key.value in own:
            raise InputError(f"line {line}: {key.value!r} is given twice. Keep one.")
        else:
            own[key.value] = value
    return merged | own


def _without_empty_sections(values: dict[str, Any], model: type[BaseModel]) -> dict[str, Any]:
    """A section or list whose lines are all commented out takes its defaults."""
    kept = {}
    for key, value in values.items():
        default = model.model_fields[key].default if key in model.model_fields else None
        if isinstance(default, BaseModel) and isinstance(value, dict):
            kept[key] = _without_empty_sections(value, type(default))
        elif value is not None or not (isinstance(default, BaseModel) or default in ([], {})):
            kept[key] = value
    return kept


def _explain(error: Any, model: type[BaseModel]) -> str:
    *parents, last = error["loc"] or ("params",)
    key = ".".join(map(str, (*parents, last)))
    if error["type"] == "extra_forbidden":
        allowed = _keys_at(parents, model)
        return f"unknown key {key}.{suggestion(last, allowed)} Allowed here: {', '.join(allowed)}."
    if error["type"] == "missing":
        return f"{key} is required."
    if error["type"] == "value_error":
        cause = str(error["ctx"]["error"])
        return f"{key}: {cause}{'' if cause.endswith(('.', '?')) else '.'}"
    shown = PASSWORD_IN_URL.sub(r"\1:***@", repr(error["input"]))
    given = "empty" if error["input"] is None else shown[:80]
    if error["type"] == "model_type":
        keys = ", ".join(_keys_at([*parents, last], model))
        return f"{key} is {given}, but should be a section with keys from: {keys}."
    return f"{key} is {given}, but {error['msg'].removeprefix('Input ')}."


def _keys_at(location: list[Any], model: type[BaseModel]) -> list[str]:
    steps = iter(location)
    for step in steps:
        annotation = model.model_fields[step].annotation if step in model.model_fields else None
        if getattr(annotation, "__origin__", None) in (dict, list):
            next(steps, None)
        for option in (annotation, *get_args(annotation)):
            if isinstance(option, type) and issubclass(option, BaseModel):
                model = option
    return list(model.model_fields)
