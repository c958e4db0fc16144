"""Labelled issues to learn from and to measure on."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rocm_triage.classifiers.labelling.model import DATA, FIELDS, NO_LABEL, LabelModel, load_model
from rocm_triage.classifiers.reading import IssueReader
from rocm_triage.classifiers.text.citations import issue_key
from rocm_triage.data.errors import InputError
from rocm_triage.data.files.problems import Problem, refusal
from rocm_triage.data.files.rows import checked_rows, plain_name
from rocm_triage.data.store.corrections import Correction
from rocm_triage.data.types.issues import Issue, make_ref, parse_ref

BUNDLED_LABELS = DATA / "training" / "issue-labels.csv"
ONE_OF = "label"  # the only field of a model whose labels exclude each other
MIN_EXAMPLES_OF_LABEL = 10

_WRITTEN_ISSUES = DATA / "training" / "written-reports.csv"
_CORRECTION_WEIGHT = 3.0
_MAX_OWN_LABELS = 60


@dataclass(frozen=True)
class Example:
    issue: Issue
    labels: Mapping[str, str]  # by field
    weight: float = 1.0
    written: bool = False  # made up for training
    borrowed_from: str | None = None  # another repository, which uses the same labels in its own way

    @property
    def is_measured(self) -> bool:
        return not self.written and not self.borrowed_from

    @property
    def calibration_weight(self) -> float:
        """Written issues are easier than real ones, and would make the model too sure."""
        return 0.0 if self.written else 1.0


def read_label_table(path: Path, measured: LabelModel | None = None) -> dict[str, dict[str, str]]:
    """A CSV file with the columns ref, kind, area and symptom. Its labels are spelled as the models spell them.

    Training may bring in a new label, if it is on too many rows to be a slip. Measuring a model may not.
    """
    columns = ("ref", *FIELDS)
    rows, problems = checked_rows(path, columns, columns, {"ref": _issue_key})
    for field in FIELDS:
        known = [*load_model().card.fields[field], *(measured.card.fields[field] if measured else ())]
        spellings = {plain_name(label): label for label in known}
        counts = Counter(plain_name(row.cells[field]) for row in rows)
        for row in rows:
            cell = row.cells[field]
            if not (name := plain_name(cell)):
                problems.append(Problem(row.line, f"no {field}"))
            elif name in spellings or (not measured and counts[name] >= MIN_EXAMPLES_OF_LABEL):
                row.cells[field] = spellings.setdefault(name, cell)
            else:
                rule = "" if measured else f", and a new label needs {MIN_EXAMPLES_OF_LABEL} rows"
                problems.append(
                    Problem(row.line, f"{field} {cell!r} is not one of {', '.join(sorted({*known}))}{rule}")
                )
    first_rows = {row.cells["ref"]: row for row in reversed(rows)}
    for row in rows:
        if (first := first_rows[row.cells["ref"]]).cells != row.cells:
            problems.append(Problem(row.line, f"{row.cells['ref']} has other labels on line {first.line}"))
    if problems:
        raise refusal(path, sorted(problems, key=lambda problem: problem.line))
    return {row.cells["ref"]: {field: row.cells[field] for field in FIELDS} for row in rows}


def _issue_key(cell: str) -> str:
    """A ref, a URL, or the name of an issue that came from a file."""
    if issue := parse_ref(cell):
        return issue_key(make_ref(*issue))
    if not cell or cell.lstrip("#").isdecimal() or "://" in cell:
        raise InputError(f"{cell!r} does not name an issue; write owner/repo#123, or the issue's URL")
    return issue_key(cell)


def table_examples(
    issues: Iterable[Issue],
    table: Mapping[str, Mapping[str, str]],
    corrections: Sequence[Correction],
    model: LabelModel | None,
    reader: IssueReader,
) -> list[Example]:
    """Corrections overrule the table. Where it lacks a corrected issue, `model` gives the labels that stood."""
    overruled: dict[str, list[Correction]] = {}
    for correction in corrections:
        if correction.field in FIELDS:
            overruled.setdefault(issue_key(correction.ref), []).append(correction)
    examples = []
    for issue in issues:
        key = issue_key(issue.ref)
        labels = table.get(key)
        if labels is None and key in overruled and model:
            (reading,) = reader.read([issue], model.card.encoder)
            labels = {field: prediction.label for field, prediction in model.predict(reading).items()}
        if labels and (example := _corrected(Example(issue, labels), overruled.get(key, []))):
            examples.append(example)
    return examples


def _corrected(example: Example, corrections: Sequence[Correction]) -> Example | None:
    """None when a label was struck out and nothing says what is right."""
    labels = {**example.labels, **{each.field: each.right for each in corrections if each.right}}
    if any(not each.right and labels[each.field] == each.wrong for each in corrections):
        return None
    return replace(example, labels=labels, weight=_CORRECTION_WEIGHT) if corrections else example


def written_examples() -> list[Example]:
    columns = (*FIELDS, "title", "body")
    rows, problems = checked_rows(_WRITTEN_ISSUES, columns, columns, {})
    if problems:
        raise refusal(_WRITTEN_ISSUES, problems)
    return [
        Example(Issue(f"written {at}", row["title"], row["body"]), {f: row[f] for f in FIELDS}, written=True)
        for at, row in enumerate(each.cells for each in rows)
    ]


def own_fields(issues: Sequence[Issue], repo: str, chosen: Sequence[str]) -> dict[str, list[str]]:
    """One field if the repository's labels exclude each other, else a yes-or-no field for each."""
    worn = [_peoples_labels(issue) for issue in issues if _is_of(issue, repo)]
    counts = Counter(label for labels in worn for label in sorted(labels))
    common = [label for label, count in counts.most_common() if MIN_EXAMPLES_OF_LABEL <= count < len(worn)]
    if rare := [label for label in chosen if label not in common]:
        raise InputError(
            f"{repo}: {rare[0]!r} is on {counts[rare[0]]} of {len(worn)} issues; "
            f"a label must be on at least {MIN_EXAMPLES_OF_LABEL}, and not on all"
        )
    names = sorted(set(chosen) or common[:_MAX_OWN_LABELS])
    if not names:
        raise InputError(f"{repo}: no label is on at least {MIN_EXAMPLES_OF_LABEL} of its {len(worn)} issues")
    per_issue = Counter(min(2, len(labels.intersection(names))) for labels in worn if labels)
    if len(names) == 1 or per_issue[2] > 0.05 * per_issue[1]:
        return {f"{ONE_OF} {name}": [NO_LABEL, name] for name in names}
    return {ONE_OF: [NO_LABEL, *names] if per_issue[0] else names}


def own_examples(issues: Iterable[Issue], repo: str, fields: Mapping[str, list[str]]) -> list[Example]:
    """Issues that nobody has labelled say nothing. Those of other repositories help if they have one of the labels."""
    examples = []
    for issue in issues:
        worn = _peoples_labels(issue)
        found = {field: sorted(worn.intersection(names)) or [NO_LABEL] for field, names in fields.items()}
        if not worn or any(len(names) > 1 or names[0] not in fields[field] for field, names in found.items()):
            continue
        labels = {field: names[0] for field, names in found.items()}
        if _is_of(issue, repo):
            examples.append(Example(issue, labels))
        elif any(labels.values()):
            examples.append(Example(issue, labels, borrowed_from=issue.repo))
    return examples


def _is_of(issue: Issue, repo: str) -> bool:
    """A record that does not say which issue it is belongs to the repository in question."""
    return (issue.repo or repo).lower() == repo.lower()


def _peoples_labels(issue: Issue) -> set[str]:
    """A model that learned from a bot's labels would learn its own mistakes."""
    by_bot = {event.label: event.actor.is_bot for event in issue.events if event.kind == "labeled"}
    return {label for label in issue.labels if not by_bot.get(label)}
