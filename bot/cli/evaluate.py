"""`rocm-triage evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, print_json
from rocm_triage.bot.cli.learning import FilesArgument, LabelsOption, Sources, show_scores
from rocm_triage.classifiers.labelling import examples as labelled
from rocm_triage.classifiers.labelling.evaluation import score_trials
from rocm_triage.classifiers.labelling.model import load_model
from rocm_triage.classifiers.text.citations import issue_key
from rocm_triage.data.errors import InputError


def command(
    files: FilesArgument = None,
    db: options.OptionalDb = None,
    model_path: Annotated[
        Path | None, typer.Option("--model", help="By default the configured or bundled one.")
    ] = None,
    labels: LabelsOption = None,
    config_path: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Show precision, coverage and confusion for each label, on labelled issues that the model did not learn from."""
    config = configure(config_path)
    model = load_model(model_path or config.model)
    card = model.card
    if labels and card.repo:
        raise InputError(f"--labels gives kind, area and symptom, but this model has the labels of {card.repo}")
    sources = Sources(files, db, config, card.repo)
    if card.repo:
        examples = [each for each in labelled.own_examples(sources.issues, card.repo, card.fields) if each.is_measured]
    else:
        table = sources.label_table(labels, model)
        examples = labelled.table_examples(sources.issues, table, sources.corrections, model, sources.reader)
    seen = set(map(issue_key, card.trained_on))
    fresh = [each for each in examples if issue_key(each.issue.ref) not in seen]
    left_out = len(examples) - len(fresh)
    if not fresh:
        found = f"the model learned from all {left_out:,} labelled issues" if left_out else "no issue here has labels"
        raise InputError(f"nothing to measure on: {found}; give newer issues{'' if card.repo else ' and --labels'}")
    readings = sources.read(fresh, card.encoder)
    scores = score_trials(
        [(each.labels, model.predict(reading)) for each, reading in zip(fresh, readings, strict=True)]
    )
    if as_json:
        fields = {field: asdict(score) for field, score in scores.items()}
        print_json({"issues": len(fresh), "left_out": left_out, "fields": fields})
    else:
        print(f"Measured on {len(fresh):,} issues; left out {left_out:,} that the model learned from.")
        show_scores(scores)
