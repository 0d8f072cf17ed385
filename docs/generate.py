"""Rewrites docs/reference/params.md, and the example's params.yaml and dvc.yaml, from the package."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from reaudit.scaffold.project import PACKAGED, new_params, packaged_graph
from reaudit.settings.params import Params
from reaudit.settings.template import inline, section_type

CHECKOUT = Path(__file__).resolve().parents[1]
OPENING = """# Params

`params.yaml` is checked when it is read, and an unknown key is an error. Only `columns` has no
default. `reaudit init` writes every key, because `dvc exp run -S` can set only keys that are there.
[input.md](input.md) says how values are matched with your file's. `make docs` writes this page.

```yaml
columns:
  label: {name: two_year_recid, favourable: [0]}
  decision: {name: decile_score, below: 5}
  protected:
    race: {reference: Caucasian}
    sex: {}
    age: {bins: [25, 46, 62]}
  features: [priors_count, c_charge_degree]
```

Below, `*` stands for a name of yours or an item of a list.
"""


def rows(section: type[BaseModel], defaults: dict[str, Any], prefix: str) -> Iterator[str]:
    for name, field in section.model_fields.items():
        key, inner = prefix + name, section_type(field.annotation)
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        default = defaults.get(name, to_jsonable_python(default))
        shown = (
            "required"
            if field.is_required()
            else ""
            if inner and default
            else f"`{inline(default)}`"
        )
        if field.description and (prefix or not inner):
            yield f"| `{key}` | {shown} | {field.description.replace('|', '&#124;')} |"
        if inner:
            yield from rows(inner, default or {}, f"{key}.")
        elif item := next(filter(None, map(section_type, get_args(field.annotation))), None):
            yield from rows(item, {}, f"{key}.*.")


def files() -> dict[Path, str]:
    lines, every_row = [OPENING], list(rows(Params, {}, ""))
    heading = "| key | default | meaning |\n|---|---|---|"
    lines += [heading, *(row for row in every_row if "." not in row.split("`")[1])]
    for name, field in Params.model_fields.items():
        if own := [
            row.replace(f"{name}.", "", 1) for row in every_row if row.startswith(f"| `{name}.")
        ]:
            lines += [f"\n## `{name}`\n\n{field.description}\n", heading, *own]
    example = yaml.safe_load((PACKAGED / "example.yaml").read_bytes())
    return {
        CHECKOUT / "docs/reference/params.md": "\n".join(lines) + "\n",
        CHECKOUT / "dvc.yaml": packaged_graph(),
        CHECKOUT / "params.yaml": new_params(example),
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text, encoding="utf-8")
