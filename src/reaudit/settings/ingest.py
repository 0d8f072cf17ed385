"""How files are read and checked."""

from reaudit.settings.section import Section


class Ingest(Section):
    missing: list[str] = []
    """Texts that mean "no value", such as ?. Blank always does; NA and None only if listed."""


class Validation(Section):
    pass
