"""Compares every model, looks for a fairer one, and scores the champion."""

from dataclasses import replace

import pandas as pd
import pyarrow.parquet as pq

from reaudit.alternatives.champion import Champion, score_champion
from reaudit.alternatives.comparison import Alternatives, compare_models
from reaudit.alternatives.exported import BATCH_ROWS, Exported
from reaudit.alternatives.goal import Goal
from reaudit.base.errors import InputError
from reaudit.disparity.labelling import label_and_decision_rows, who_is_labelled
from reaudit.learning.classifiers.registry import load_candidates
from reaudit.records.hashing import sha256_of
from reaudit.tasks.normalized import load_dataset
from reaudit.tasks.results import write_result
from reaudit.tasks.stage import Stage


def run(stage: Stage) -> None:
    params = stage.params
    goal = Goal.of(params.measure, params.policy)
    if reason := stage.skipped("classify"):
        found = Alternatives(goal, obstacle=reason)
    else:
        fits = load_candidates(stage.input())
        stage.progress(f"comparing {len(fits)} models")
        dataset = load_dataset(stage, with_unlabelled=True)
        found = compare_models(fits, dataset, goal, params.columns, params.policy, params.seed)
    champion, champion_groups = _champion(stage)
    groups = pd.concat([found.model_groups, *champion_groups])
    write_result(stage.out, replace(found, champion=champion, model_groups=groups))


def _champion(stage: Stage) -> tuple[Champion | None, list[pd.DataFrame]]:
    selection = stage.selection()
    if selection.champion is None:
        return None, []
    folder = stage.project.root / selection.champion.path
    exported = Exported.load(folder, "model")
    if sha256_of(folder) != selection.champion.sha256:
        raise InputError(f"{selection.champion.path} changed during the run. Run it again.")
    file = pq.ParquetFile(stage.input("ingest", "rows.parquet"))
    outcomes = file.iter_batches(columns=list(stage.params.columns.outcomes))
    return score_champion(
        exported,
        selection,
        file.iter_batches(BATCH_ROWS),
        file.schema_arrow,
        rows=file.metadata.num_rows,
        labelled=who_is_labelled(label_and_decision_rows(outcomes), stage.params.policy),
        columns=stage.params.columns,
        policy=stage.params.policy,
        seed=stage.params.seed,
    )
