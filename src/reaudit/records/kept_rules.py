"""A published month keeps the rules that it was decided and judged under."""

from reaudit.base.matching import name_key
from reaudit.base.periods import time_order
from reaudit.records.archive import RECORD, Archive
from reaudit.settings.columns import OutcomeRule, is_same_rule
from reaudit.settings.dated import Dated
from reaudit.settings.params import Params


def with_kept_rules(
    params: Params, name: str, archive: Archive, delivered: list[str]
) -> tuple[Params, list[str]]:
    """The params for auditing a snapshot again, and in words what they keep against params.yaml.

    Its outcome rule is a fact about the month, and is always kept. The policy and the row filter
    are kept once a later month has come: until then, the user is still setting them up.
    """
    now, published = params.at(name), archive.names()
    record = archive.record(name) if name in published else None
    if record is None or (then := record.settings()) is None:
        return now, []
    archive.text(name, RECORD)
    kept, subject = [], now.columns.subject
    rule, old_rule = getattr(now.columns, subject), getattr(then.columns, subject)
    if subject == then.columns.subject and rule and old_rule and _is_overruled(old_rule, rule):
        restored = old_rule.model_copy(update={"words": rule.words})
        now = now.model_copy(update={"columns": now.columns.model_copy(update={subject: restored})})
        kept.append(f"the rule that {old_rule.rule}")
    old_stages, stages = {name_key(stage.name): stage for stage in then.columns.stages}, []
    for stage in now.columns.stages:
        if _is_overruled(old := old_stages.get(name_key(stage.name), stage), stage):
            kept.append(f"the rule that {old.rule}")
        stages.append(
            old.model_copy(update={"words": stage.words}) if _is_overruled(old, stage) else stage
        )
    now = now.model_copy(update={"columns": now.columns.model_copy(update={"stages": stages})})
    if name == max([*published, *delivered], key=time_order):
        return now, kept
    differing = [
        f"{key} at {value}"
        for key, value in then.judging.items()
        if key.startswith("policy.") and now.judging.get(key, value) != value
    ]
    if differing and not _is_dated_anew(then.policy, now.policy):
        now = now.model_copy(update={"policy": then.policy})
        kept += differing
    if now.ingest.keep != then.ingest.keep:
        ingest = now.ingest.model_copy(update={"keep": then.ingest.keep})
        now = now.model_copy(update={"ingest": ingest})
        kept.append("its row filter")
    return now, kept


def kept_notice(snapshot: str, kept: list[str]) -> str:
    return (
        f"{snapshot} keeps {' and '.join(kept)}, as it was published, though params.yaml now "
        "differs. Date a change under `changes`. If the published audit is wrong, rewrite it with: "
        f"reaudit run {snapshot} --restate"
    )


def _is_overruled(then: OutcomeRule, now: OutcomeRule) -> bool:
    return not is_same_rule(then.meaning, now.meaning) and not _is_dated_anew(then, now)


def _is_dated_anew(then: Dated, now: Dated) -> bool:
    """A new entry in `changes` that covers the month is a request. An edited one is not."""
    return now.since not in (None, then.since)
