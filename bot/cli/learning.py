"""What `train` and `evaluate` share: their sources of issues, and the table of scores."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer
from rich.table import Table

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.cli import options
from rocm_triage.bot.cli.common import out, printable, progress, warn
from rocm_triage.bot.cli.inputs import read_inputs
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.labelling.evaluation import FieldScore
from rocm_triage.classifiers.labelling.examples import BUNDLED_LABELS, Example, read_label_table
from rocm_triage.classifiers.labelling.model import LabelModel
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.text.citations import issue_key
from rocm_triage.data.errors import InputError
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
        table = read_label_table(path or BUNDLED_LABELS, measured)
        if path and (absent := sorted(table.keys() - {issue_key(each.ref) for each in self.issues})):
            count = f"{len(absent):,} of its {len(table):,} issues"
            warn(f"{path}: {count} are in no file or store that was given, such as {absent[0].removesuffix('#')}")
        return table

    def read(self, examples: Sequence[Example], encoder: str) -> list[Reading]:
        done: list[Reading] = []
        with progress("Reading issues") as advance:
            for reading in self.reader.read((each.issue for each in examples), encoder):
                done.append(reading)
                advance(len(done), len(examples))
        return done


def show_scores(scores: Mapping[str, FieldScore]) -> None:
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
