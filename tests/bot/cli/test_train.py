import json
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.labelling.examples import own_examples, read_label_table, written_examples
from rocm_triage.classifiers.labelling.model import DATA, load_model
from rocm_triage.classifiers.text.citations import issue_key
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.corrections import Correction, save_correction
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.types.issues import Author, Event, Issue
from support.encoders import use_word_encoder

START = datetime(2025, 1, 1, tzinfo=UTC)
TOPICS = {
    "audio": "speaker volume microphone echo mute headphones",
    "network": "socket proxy router packet firewall gateway",
    "storage": "disk folder partition backup quota archive",
}
TABLE = {"audio": "bug,driver,crash", "network": "bug,comms,hang", "storage": "feature,tools,none"}


@pytest.fixture(autouse=True)
def encoded(monkeypatch):
    return use_word_encoder(monkeypatch)


def issues(first, count, labels=lambda topic, number: [topic], repo="a/b"):
    for number in range(first, first + count):
        topic = list(TOPICS)[number % 3]
        title, body = (" ".join(random.Random(number + at).sample(TOPICS[topic].split(), 3)) for at in (0, 999))
        time = START + timedelta(days=number)
        yield Issue(f"{repo}#{number}", title, body, created_at=time, labels=tuple(labels(topic, number)))


def write(name, issues):
    records = [
        {"ref": r.ref, "title": r.title, "body": r.body, "labels": r.labels, "created_at": r.created_at.isoformat()}
        for r in issues
    ]
    Path(name).write_text("\n".join(map(json.dumps, records)))
    return name


def at_random(topic, number):
    return [random.Random(number * 7919).choice(list(TOPICS))]


def own_labels(model, title):
    (triage,) = Classifier(Config()).triage([Issue("a/b#999", title)], own_model=Path(model))
    return [each.label for each in triage.own_labels if each.applied]


def test_learns_a_repositorys_labels_and_measures_only_on_new_issues(cli):
    assert cli("train", write("old.jsonl", issues(1, 60)), "--repo", "a/b")[0] == 0
    assert own_labels("a-b.npz", "proxy socket packet firewall") == ["network"]
    code, out, _ = cli("evaluate", "old.jsonl", write("new.jsonl", issues(61, 12)), "--model", "a-b.npz", "--json")
    result = json.loads(out)
    assert (code, result["issues"], result["left_out"], result["fields"]["label"]["accuracy"]) == (0, 12, 60, 1)
    assert "mistaken for" in cli("evaluate", "new.jsonl", "--model", "a-b.npz")[1]
    code, _, err = cli("evaluate", "old.jsonl", "--model", "a-b.npz")
    assert (code, "learned from all 60" in err) == (2, True)
    with pytest.raises(InputError, match="own labels"):
        list(Classifier(Config(model="a-b.npz")).triage([]))


def test_labels_that_go_together_are_learned_one_by_one(cli):
    reports = issues(1, 90, lambda topic, number: [topic] + ["hardware"] * (topic != "network"))
    assert cli("train", write("old.jsonl", reports), "--repo", "a/b")[0] == 0
    assert own_labels("a-b.npz", "speaker volume echo mute") == ["audio", "hardware"]


def test_another_repository_helps_but_does_not_overrule(cli):
    swap = {"audio": "network", "network": "audio", "storage": "storage"}
    theirs = issues(1, 60, lambda topic, number: [swap[topic]], "c/d")
    code, out, _ = cli("train", write("all.jsonl", [*issues(1, 60), *theirs]), "--repo", "a/b", "--json")
    result = json.loads(out)
    assert (code, result["examples"], result["validation"]["label"]["accuracy"]) == (0, 120, 1)


def test_a_worse_model_is_written_only_when_forced(cli):
    cli("train", write("good.jsonl", issues(1, 60)), "--repo", "a/b")
    good = Path("a-b.npz").read_bytes()
    code, _, err = cli("train", write("bad.jsonl", issues(1, 60, at_random)), "--repo", "a/b")
    assert (code, "--force" in err, Path("a-b.npz").read_bytes()) == (1, True, good)
    assert cli("train", "bad.jsonl", "--repo", "a/b", "--force")[0] == 0
    assert own_labels("a-b.npz", "proxy socket packet firewall") == []
    code, out, _ = cli("train", write("later.jsonl", issues(61, 90)), "--repo", "a/b", "--json")
    comparison = json.loads(out)["comparison"]
    assert (code, comparison["issues"], comparison["new"]) == (0, 36, 1)


def test_corrections_overrule_the_table_and_the_store_spares_the_encoder(cli, db, tmp_path, encoded):
    reports = list(issues(1, 60))
    for issue in reports:
        save_issue(db, issue)
        if issue.labels == ("audio",):
            save_correction(db, Correction(issue.ref, "area", "driver", "runtime", "maintainer", START))
    save_correction(db, Correction("a/b#1", "area", "comms", None, "maintainer", START))
    Path("labels.csv").write_text(
        "ref,kind,area,symptom\n" + "\n".join(f"{r.ref},{TABLE[r.labels[0]]}" for r in reports)
    )
    Classifier(Config(), db).index()
    code, out, _ = cli("train", "--db", tmp_path / "store.db", "--labels", "labels.csv", "--json")
    assert (code, json.loads(out)["examples"], len(encoded)) == (0, 59, 60)
    (triage,) = Classifier(Config(model="labels.npz")).triage([Issue("a/b#99", "speaker volume echo mute")])
    assert triage.area.label == "runtime"


def test_labels_that_a_bot_added_are_not_learned():
    added = Event("labeled", START, Author("triage[bot]", is_bot=True), "audio")
    issues = [Issue("a/b#1", labels=("audio",), events=(added,)), Issue("a/b#2", labels=("audio",))]
    assert [each.issue.ref for each in own_examples(issues, "a/b", {"label": ["audio"]})] == ["a/b#2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "no issues to read"),
        (["few.jsonl"], "only 0 labelled issues"),
        (["few.jsonl", "--repo", "a/b"], "no label is on at least 10"),
        (["few.jsonl", "--repo", "a/b", "--label", "audoi"], "'audoi' is on 0 of 9"),
        (["few.jsonl", "--label", "audio"], "needs --repo"),
        (["few.jsonl", "--labels", "short.csv"], "line 2: no symptom"),
        (["few.jsonl", "--out", "short.csv"], "not a model file"),
    ],
)
def test_bad_input_is_named(cli, arguments, message):
    write("few.jsonl", issues(1, 9))
    Path("short.csv").write_text("ref,kind,area,symptom\na/b#1,bug,tools\n")
    code, _, err = cli("train", *arguments)
    assert code == 2
    assert message in err


def test_the_bundled_model_was_trained_on_the_bundled_labels():
    card, table = load_model().card, read_label_table(DATA / "training" / "issue-labels.csv")
    assert set(map(issue_key, card.trained_on)) == set(table)
    assert set(card.thresholds) == {"lexical", "semantic"}
    assert all(label in card.fields[field] for each in written_examples() for field, label in each.labels.items())
