"""What the report and the model card call each method."""

from reaudit.learning.representations.registry import REPRESENTATIONS

_TITLES = {
    "deployed": "Deployed decision",
    "boosted": "Boosted trees",
    "boosted_without_proxies": "Boosted trees, proxies dropped",
    "kde_trees": "KDE trees",
    "plug_in": "Plug-in rule",
    "group_thresholds": "Group thresholds",
    "kde": "KDE classifier",
    "kde_boosted": "KDE on boosted trees",
    "mutual_information": "Mutual-information classifier",
}


def title_of(method: str) -> str:
    if method in REPRESENTATIONS:
        return f"Ridge: {REPRESENTATIONS[method].title}"
    return _TITLES.get(method, method)
