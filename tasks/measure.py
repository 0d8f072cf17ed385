"""Compares every model, looks for a fairer one, and judges the challengers and the champion."""

from dataclasses import replace

import pandas as pd
import pyarrow.parquet as pq

from reaudit.alternatives import challengers
from reaudit.alternatives.champion import Champion, score_champion
from reaudit.alternatives.comparison import Alternatives, compare_models
from reaudit.alternatives.exported import BATCH_ROWS, Exported
from reaudit.alternatives.goal import Goal
from reaudit.base import rows as schema
from reaudit.base.errors import InputError
from reaudit.disparity.counts import Labelled
from reaudit.disparity.labelling import label_and_decision_rows, who_is_labelled
from reaudit.learning.classifiers.adjusted_score import STAND_IN
from reaudit.learning.classifiers.registry import load_candidates
from reaudit.learning.estimates import usable_columns
from reaudit.records.hashing import sha256_of
from reaudit.tasks.normalized import load_dataset
from reaudit.tasks.results import write_result
from reaudit.tasks.stage import TRAINING, Stage


def run(stage: Stage) -> None:
    params = stage.params
    goal = Goal.of(params.measure, params.policy)
    fits = load_candidates(stage.input())
    if not (count := sum(fit.form != STAND_IN for fit in fits)):
        found = Alternatives(goal, obstacle=stage.skipped("classify"))
    else:
        stage.progress(f"comparing {count} models")
        dataset = load_dataset(stage, with_unlabelled=True, with_estimates=True)
        found = compare_models(
            fits,
            dataset,
            goal,
            params.columns,
            params.policy,
            params.seed,
            too_few=stage.skipped("normalize", TRAINING) or "",
        )
    if params.columns.challengers and found.challengers.empty:
        found = _with_challengers(found, stage)
    champion, champion_groups = _champion(stage)
    groups = pd.concat([found.model_groups, *champion_groups])
    write_result(stage.out, replace(found, champion=champion, model_groups=groups))


def _with_challengers(found: Alternatives, stage: Stage) -> Alternatives:
    params, file = stage.params, pq.ParquetFile(stage.input("ingest", "rows.parquet"))
    names = [name for name in file.schema_arrow.names if name.startswith(challengers.READS)]
    names += usable_columns(file.schema_arrow.names, params.columns)
    labelled = _labelled(file, stage)
    if labelled == "favoured" and schema.SCORE not in names:
        names += [name for name in file.schema_arrow.names if name.startswith(schema.FEATURE)]
    deployed = challengers.deployed_on_snapshot(
        file.iter_batches(columns=names),
        rows=file.metadata.num_rows,
        labelled=labelled,
        columns=params.columns,
        attribute=stage.attribute(),
        min_size=params.policy.min_group_size,
        seed=params.seed,
    )
    if deployed is None:
        obstacle = "it needs groups to compare, and a deployed decision or a model trained here"
        return replace(found, challengers=challengers.not_compared(params.columns, obstacle))
    return found.with_challengers(deployed, "deployed", params.columns, params.policy, params.seed)


def _champion(stage: Stage) -> tuple[Champion | None, list[pd.DataFrame]]:
    selection = stage.selection()
    if selection.champion is None:
        return None, []
    folder = stage.project.root / selection.champion.path
    exported = Exported.load(folder, "model")
    if sha256_of(folder) != selection.champion.sha256:
        raise InputError(f"{selection.champion.path} changed during the run. Run it again.")
    file = pq.ParquetFile(stage.input("ingest", "rows.parquet"))
    return score_champion(
        exported,
        selection,
        file.iter_batches(BATCH_ROWS),
        file.schema_arrow,
        rows=file.metadata.num_rows,
        labelled=_labelled(file, stage),
        columns=stage.params.columns,
        policy=stage.params.policy,
        seed=stage.params.seed,
    )


def _labelled(file: pq.ParquetFile, stage: Stage) -> Labelled:
    outcomes = file.iter_batches(columns=list(stage.params.columns.outcomes))
    return who_is_labelled(label_and_decision_rows(outcomes), stage.params.policy)
