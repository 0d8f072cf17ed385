"""Sends each new problem's sentence and its report's location to the user's addresses."""

import logging
import os
import re
import time
from typing import TYPE_CHECKING
from urllib.parse import quote

from reaudit.base.errors import InputError
from reaudit.base.periods import time_order
from reaudit.base.project import Project
from reaudit.records.alerted import Alerted, Problem, Told
from reaudit.records.archive import Archive
from reaudit.records.restatements import restatements
from reaudit.records.storage import locked
from reaudit.settings.loading import load_params
from reaudit.settings.params import Params

if TYPE_CHECKING:
    from apprise import Apprise

RETRY_DELAYS = (1.0, 5.0)


def send_alerts(project: Project, audited: list[str]) -> None:
    """Raise ConnectionError if some address did not confirm. The next run then tries it again."""
    params, archive = load_params(project.params), Archive(project)
    if not ((variable := params.alerts.url_variable) and (names := archive.names())):
        return
    with locked(project.state / "alerts.lock"):
        alerted = Alerted.of(archive, since=min([*audited, names[-1]], key=time_order))
        alerted.save(archive)
        failed = []
        for address, sender in _senders(variable).items():
            try:
                for problem in alerted.due(archive, address, params.columns):
                    alerted.save(archive)
                    if not _deliver(sender, *_message(problem, archive, params)):
                        failed.append(address)
                        break
            finally:
                alerted.save(archive)
    if failed:
        raise ConnectionError(
            f"In {variable}, address {' and '.join(failed)} did not accept an alert in "
            f"{len(RETRY_DELAYS) + 1} attempts. Check it; the next run tries again."
        )


def _senders(variable: str) -> dict[str, "Apprise"]:
    """One for each address, by its position and kind. The address itself is a secret."""
    import apprise

    if not (urls := os.environ.get(variable, "").split()):
        raise InputError(
            f"alerts.url_variable names {variable}, which is not set, so no alert was sent. Set it "
            "to an address such as slack://…, mailtos://… or https://…, and run again."
        )
    # Its log quotes the addresses.
    logging.getLogger("apprise").disabled = True
    senders = {}
    for position, url in enumerate(urls, 1):
        sender = apprise.Apprise(asset=apprise.AppriseAsset(app_id="reaudit", async_mode=False))
        # Apprise knows the chat services' own webhooks. Any other gets a POST of JSON.
        if not (sender.add(url) or sender.add(re.sub("^http", "json", url))):
            raise InputError(
                f"address {position} in {variable} is not one that Apprise knows, such as "
                "slack://…, mailtos://… or https://…. Separate several with spaces."
            )
        senders[f"{position} ({url.partition('://')[0]})"] = sender
    return senders


def _message(problem: Problem, archive: Archive, params: Params) -> tuple[str, str]:
    """The title and the body. Both hold only what the published summary does."""
    name, base = problem["snapshot"], params.alerts.reports_url
    report = (
        f"{base.rstrip('/')}/{quote(name)}/report.html"
        if base
        else archive.folder / name / "report.html"
    )
    title = f"{params.report.title}, {name}: a confirmed problem"
    return title, f"{problem['sentence']}{_since(problem, archive, params)}\n\nReport: {report}"


def _since(problem: Problem, archive: Archive, params: Params) -> str:
    """A sentence for a problem that the latest audit does not have."""
    latest = archive.names()[-1]
    own, still_open = (
        {Told.of(finding).key(params.columns) for finding in findings}
        for findings in (problem["findings"], archive.summary(latest)["open_findings"])
    )
    if own & still_open:
        return ""
    restated = restatements(archive, [], since=-1)
    if any(month.snapshot == problem["snapshot"] and month.gained for month in restated):
        return f" The audit of {latest} was made before this was found, and is out of date."
    return f" It is no longer open in the audit of {latest}."


def _deliver(sender: "Apprise", title: str, body: str) -> bool:
    from apprise import NotifyFormat, NotifyType

    for delay in (0, *RETRY_DELAYS):
        time.sleep(delay)
        if sender.notify(body, title, NotifyType.WARNING, body_format=NotifyFormat.TEXT):
            return True
    return False
