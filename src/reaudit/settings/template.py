"""Writes params.yaml with every key and its comment, since `dvc exp run -S` needs the key."""

import sys
import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, get_args

import yaml
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from reaudit.settings.params import Params


def render_params(values: Mapping[str, Any], comments: Mapping[str, str] | None = None) -> str:
    """`values` over the defaults. `comments` adds remarks by dotted key, such as columns.label."""
    return "\n".join(_lines(Params, values, comments or {}, ())).lstrip() + "\n"


def section_type(annotation: Any) -> type[BaseModel] | None:
    """The section that a field holds, if it holds exactly one or none."""
    options = get_args(annotation) if type(None) in get_args(annotation) else (annotation,)
    return next((o for o in options if isinstance(o, type) and issubclass(o, BaseModel)), None)


def inline(value: Any) -> str:
    text = yaml.safe_dump(
        [value], default_flow_style=True, allow_unicode=True, sort_keys=False, width=sys.maxsize
    )
    return text.strip()[1:-1]


def _lines(
    section: type[BaseModel],
    values: Mapping[str, Any],
    comments: Mapping[str, str],
    path: tuple[str, ...],
) -> Iterator[str]:
    indent = "  " * len(path)
    for name, field in section.model_fields.items():
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        default = to_jsonable_python(default)
        value = values.get(name, default)
        if not path:
            yield ""
        for comment in (field.description, comments.get(".".join((*path, name)))):
            for paragraph in (comment or "").splitlines():
                for line in textwrap.wrap(paragraph, 96 - len(indent)):
                    yield f"{indent}# {line}"
        inner = section_type(field.annotation)
        if inner and inner.model_fields and value is not None:
            yield f"{indent}{name}:"
            yield from _lines(inner, {**(default or {}), **value}, comments, (*path, name))
        elif isinstance(value, Mapping) and value:
            yield f"{indent}{name}:"
            yield from (f"{indent}  {inline({k: v})[1:-1]}" for k, v in value.items())
        else:
            yield f"{indent}{name}: {inline(value)}"
