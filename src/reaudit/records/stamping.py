"""A page is made before its revision is known, and is stamped with it when it is published."""

import re
from pathlib import Path
from typing import NamedTuple

UNSTAMPED = "–"
# Users' text is escaped, so it cannot hold any of these marks.
_PLACES = re.compile(
    rb'(<span class="revision">|<style>@page \{ @bottom-center \{ content: "revision )[^<"]*'
)
_NOTICE = re.compile(rb'<aside class="revision-notice".*?</aside>', re.DOTALL)


class Succession(NamedTuple):
    """What happened when a revision of an audit replaced the one before it."""

    revision: int
    date: str
    old_verdict: str
    """Empty if the replaced audit is damaged."""
    new_verdict: str


def stamped(path: Path, revision: int | str = UNSTAMPED) -> bytes:
    """The file's content with no notice. By default, it is the same in every revision."""
    content = path.read_bytes()
    if path.suffix != ".html":
        return content
    return _PLACES.sub(rb"\g<1>" + str(revision).encode(), _NOTICE.sub(b"", content))


def with_notice(page: bytes, notice: str) -> bytes:
    """Puts an `<aside class="revision-notice">` at the top of a page."""
    return page.replace(b"<main>", b"<main>" + notice.encode(), 1)
