"""A page is made before its revision is known, and is stamped with it when it is published."""

import re
from pathlib import Path

UNSTAMPED = "–"
# Users' text is escaped, so it cannot hold either mark.
_PLACES = re.compile(
    rb'(<span class="revision">|<style>@page \{ @bottom-center \{ content: "revision )[^<"]*'
)


def stamped(path: Path, revision: int | str = UNSTAMPED) -> bytes:
    """The file's content. By default, the same in every revision."""
    content = path.read_bytes()
    if path.suffix != ".html":
        return content
    return _PLACES.sub(rb"\g<1>" + str(revision).encode(), content)
