"""`rocm-triage train`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, print_json, progress
from rocm_triage.bot.cli.learning import FilesArgument, LabelsOption, Sources, show_scores
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.labelling import examples as labelled
from rocm_triage.classifiers.labelling.model import BUNDLED_MODEL, FIELDS, LabelModel, load_model, save_model
from rocm_triage.classifiers.models.encoder import DEFAULT_ENCODER
from rocm_triage.data.errors import InputError, TriageError


def command(
    files: FilesArgument = None,
    db: options.OptionalDb = None,
    out: Annotated[Path | None, typer.Option(help="Where to write the model; by default the configured one.")] = None,
    labels: LabelsOption = None,
    repo: Annotated[str | None, typer.Option(metavar="OWNER/NAME", help="Learn this repository's own labels.")] = None,
    label: Annotated[list[str] | None, typer.Option(help="With --repo, a label to learn; repeat it for more.")] = None,
    encoder: Annotated[str, typer.Option(help="A sentence-transformers model; needs the extra.")] = DEFAULT_ENCODER,
    force: Annotated[bool, typer.Option("--force", help="Write the model even if it is worse.")] = False,
    config_path: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Train a model of kind, area and symptom, with maintainers' corrections; or of a repository's own labels.

    It is validated on the newest issues, and not written if it is worse than the model it would replace.
    """
    from rocm_triage.classifiers.labelling.training import compare, in_training_order, train_model

    if label and not repo:
        raise InputError("--label needs --repo")
    if labels and repo:
        raise InputError("--labels gives kind, area and symptom; with --repo, choose labels by --label")
    config = configure(config_path)
    configured = _configured_model(config, repo)
    out = out or configured or Path(f"{repo.replace('/', '-') if repo else 'labels'}.npz")
    old = _replaced_model([out, configured, None if repo else BUNDLED_MODEL], repo, force)
    sources = Sources(files, db, config, repo)
    if repo:
        fields = labelled.own_fields(sources.issues, repo, label or [])
        examples = labelled.own_examples(sources.issues, repo, fields)
    else:
        table = sources.label_table(labels)
        examples = labelled.table_examples(sources.issues, table, sources.corrections, old, sources.reader)
        examples += [] if labels else labelled.written_examples()
        fields = {field: sorted({each.labels[field] for each in examples}) for field in FIELDS}
    examples = in_training_order(examples)
    readings = sources.read(examples, encoder)
    if encoder != DEFAULT_ENCODER and readings[0].vector is None:
        raise InputError(f"--encoder {encoder} could not be loaded")
    with progress("Training") as advance:
        training = train_model(examples, readings, fields, encoder, repo, advance)
    comparison = compare(old, training, readings, sources.reader) if old else None
    adopted = force or not (comparison and comparison.is_worse)
    if adopted:
        save_model(training.model, out)
    if as_json:
        print_json(
            {
                "model": str(out) if adopted else None,
                "examples": len(examples),
                "validation": {field: asdict(score) for field, score in training.scores.items()},
                "comparison": asdict(comparison) if comparison else None,
            }
        )
    else:
        print(f"Learned from {len(examples):,} examples; validated on the newest {len(training.best_trials):,}.")
        show_scores(training.scores)
        if adopted:
            hint = (
                ""
                if out == configured
                else f" To use it, set `model` {'for ' + repo if repo else 'at the top'} in the config."
            )
            print(f"\nWrote {out}.{hint}")
    if comparison and not adopted:
        raise TriageError(
            f"not written: it scores {comparison.new:.3f} and the present model {comparison.old:.3f}; "
            "--force writes it all the same"
        )


def _configured_model(config: Config, repo: str | None) -> Path | None:
    if not repo:
        return config.model
    repository = config.repository(repo)
    return repository.model if repository else None


def _replaced_model(candidates: list[Path | None], repo: str | None, force: bool) -> LabelModel | None:
    path = next((path for path in candidates if path and path.exists()), None)
    if path is None:
        return None
    try:
        model = load_model(path)
        if (model.card.repo or "").lower() != (repo or "").lower():
            raise InputError(f"{path}: holds a model of other labels")
    except InputError as error:
        if force:
            return None
        raise InputError(f"{error}; --force replaces it") from error
    return model
