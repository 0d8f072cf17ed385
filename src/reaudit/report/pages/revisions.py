"""The notices that tell a reader that a page was replaced, or that it replaces another."""

from reaudit.records.stamping import Succession
from reaudit.report.pages.rendering import document, render


def notice(succession: Succession, *, is_replaced: bool) -> str:
    return str(render("revision", succession=succession, is_replaced=is_replaced)).strip()


def render_signpost(snapshot: str) -> str:
    return document(f"{snapshot}: earlier revisions", render("signpost", snapshot=snapshot))
