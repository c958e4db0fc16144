"""`rocm-triage train` and `evaluate`, with their sources of issues and their table of scores."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import configure, out, print_json, printable, progress, warn
from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.labelling import examples as labelled
from rocm_triage.classifiers.labelling.evaluation import FieldScore, score_trials
from rocm_triage.classifiers.labelling.model import BUNDLED_MODEL, FIELDS, LabelModel, load_model, save_model
from rocm_triage.classifiers.models.encoder import DEFAULT_ENCODER
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.text.citations import issue_key
from rocm_triage.data.errors import InputError, TriageError
from rocm_triage.data.store import open_store
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.issues import iter_issues
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.tables.trackers import Trackers, former_holder
from rocm_triage.data.types.issues import Issue

FilesArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[FILE]...", help="Issues, beside or instead of those in the store.")
]
LabelsOption = Annotated[
    Path | None, typer.Option("--labels", help="A CSV of ref, kind, area and symptom; by default the bundled one.")
]
OutOption = Annotated[
    Path | None, typer.Option("--out", help="Where to write the model; by default the configured one.")
]


class Sources:
    """The issues in some files and in a store. With neither named, the default store."""

    def __init__(self, files: Sequence[str] | None, db: Path | None, config: Config, repo: str | None) -> None:
        if not files and not db and not options.DEFAULT_DB.exists():
            raise InputError("no issues to read: name some files, or a store with --db")
        self._store = open_store(db or options.DEFAULT_DB, create=False) if db or not files else None
        self.reader = Classifier(config, self._store).reader
        trackers = load_trackers(self._store) if self._store and not repo else Trackers()

        def unambiguous(ref: str) -> str:
            """Label files and models use a name that has passed on for the tracker that had it first."""
            return (
                ref
                if trackers.key(ref) == issue_key(ref) or not former_holder(ref.partition("#")[0])
                else trackers.key(ref)
            )

        corrections = load_corrections(self._store) if self._store else []
        self.corrections = [replace(each, ref=unambiguous(each.ref)) for each in corrections]
        stored = (replace(each, ref=unambiguous(each.ref)) for each in iter_issues(self._store)) if self._store else ()
        inputs = read_inputs(files or [], config, self._store, repo)
        found = chain(stored, inputs)
        by_key = {issue_key(each.ref): replace(each, comments=()) for each in found if isinstance(each, Issue)}
        inputs.raise_if_incomplete()
        self.issues = list(by_key.values())

    def label_table(self, path: Path | None, measured: LabelModel | None = None) -> dict[str, dict[str, str]]:
        table = labelled.read_label_table(path or labelled.BUNDLED_LABELS, measured)
        if path and (absent := sorted(table.keys() - {issue_key(each.ref) for each in self.issues})):
            count = f"{len(absent):,} of its {len(table):,} issues"
            warn(f"{path}: {count} are in no file or store that was given, such as {absent[0].removesuffix('#')}")
        return table

    def read(self, examples: Sequence[labelled.Example], encoder: str) -> list[Reading]:
        done: list[Reading] = []
        with progress("Reading issues") as advance:
            for reading in self.reader.read((each.issue for each in examples), encoder):
                done.append(reading)
                advance(len(done), len(examples))
        return done


def _show_scores(scores: Mapping[str, FieldScore]) -> None:
    for field, score in scores.items():
        out.print(
            f"\n{printable(field)}: accuracy {score.accuracy:.2f}, macro F1 {score.macro_f1:.2f}, "
            f"precision {_figure(score.precision)} at coverage {score.coverage:.2f}",
            style="bold",
        )
        table = Table("label", "issues", "F1", "precision", "coverage", "mistaken for", box=None)
        for label, each in score.labels.items():
            mistakes = ", ".join(f"{_name(other)} {count}" for other, count in list(each.confused_with.items())[:3])
            table.add_row(
                _name(label), str(each.issues), *map(_figure, (each.f1, each.precision, each.coverage)), mistakes
            )
        out.print(table)


def _figure(share: float | None) -> str:
    return "-" if share is None else f"{share:.2f}"


def _name(label: str) -> str:
    return printable(label) or "(no label)"


def train(
    files: FilesArgument = None,
    db: options.OptionalDb = None,
    path: OutOption = None,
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
    path = path or configured or Path(f"{repo.replace('/', '-') if repo else 'labels'}.npz")
    old = _replaced_model([path, configured, None if repo else BUNDLED_MODEL], repo, force)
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
        save_model(training.model, path)
    if as_json:
        print_json(
            {
                "model": str(path) if adopted else None,
                "examples": len(examples),
                "validation": {field: asdict(score) for field, score in training.scores.items()},
                "comparison": asdict(comparison) if comparison else None,
            }
        )
    else:
        print(f"Learned from {len(examples):,} examples; validated on the newest {len(training.best_trials):,}.")
        _show_scores(training.scores)
        if adopted:
            hint = f" To use it, set `model` {'for ' + repo if repo else 'at the top'} in the config."
            print(f"\nWrote {path}.{'' if path == configured else hint}")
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


def evaluate(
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
        _show_scores(scores)
