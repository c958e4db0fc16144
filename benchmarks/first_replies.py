"""Replays issues in time order, for readers to judge each first reply against the real thread.

    first_replies.py write STORE FOLDER --since 2025-07-01 --until 2026-01-01 [--repo ROCm/ROCm]
    first_replies.py score FOLDER

STORE holds the corpus, from `rocm-triage import`, and is not changed. Each issue sees a copy of it as it stood when the
issue was filed: no later issue, comment or closing, no labels, and incidents grouped from that alone.
 `write` leaves guide.md and replies-N.txt in FOLDER.
Readers add judged-N.csv, which `score` counts.

To measure the reader, run `export` with the arguments of `write`, and import the results as readings.py says. `write`
then finds FOLDER/readings.db, and shows the comment with the reader, the comment without it, and the model's draft.
"""

import argparse
import csv
import json
import re
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import readings

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.classify.incidents import load_traits
from rocm_triage.bot.comment.drafted import MARKING, render_prose
from rocm_triage.bot.comment.folding import visible_length
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.preview import preview
from rocm_triage.classifiers.answers.remarks import as_it_stood
from rocm_triage.classifiers.incidents.model import count, unpack_counts
from rocm_triage.data.store import open_store, transaction
from rocm_triage.data.store.issues import delete_issue, iter_issues, save_issue
from rocm_triage.data.store.traits import save_counts

FILE_CHARACTERS = 90_000
CLASSES = ("solves", "helps", "noise", "wrong", "silent")
TEXTS = {"class": "THE BOT", "without": "THE BOT WITHOUT THE READER", "draft": "THE MODEL'S DRAFT"}  # by their columns
GUIDE = """# Judging first replies
Read each issue, the bot's comment and the real thread. Write judged-N.csv for replies-N.txt, with a row for each issue:

ref,is_bug,class,cure_known,cure_named

- is_bug: yes if the reporter says that something fails or misbehaves; else no.
- class, of the comment as a whole:
  - solves: it says what really resolved the issue;
  - helps: a request that staff also made or that led to the answer, a support statement that matters, or an earlier
    issue that is the same problem;
  - noise: harmless and useless;
  - wrong: a wrong cause or fact, or a request for what the report gives;
  - silent: there is no comment.
- cure_known: yes if the real thread shows the cure; else no.
- cure_named: yes if the comment names that cure; else no.
"""
READER_GUIDE = """
## With the reader
Each issue has three texts. `class` and `cure_named` are about THE BOT. Add two columns, with the same five classes:

ref,is_bug,class,cure_known,cure_named,without,draft

- without: of THE BOT WITHOUT THE READER. Where that says "(the same)", repeat `class`.
- draft: of THE MODEL'S DRAFT by itself. A diagnosis that the thread contradicts is wrong, however it is hedged.
"""


def replay(db, options):
    """Each issue that is to be judged: with its real thread, as it was filed, and its triage. `db` starts empty."""
    since, until = (datetime.fromisoformat(each).replace(tzinfo=UTC) for each in (options.since, options.until))
    source, repo, config = open_store(options.store, create=False), options.repo, Config()
    source.conn.backup(db.conn)  # with its index, so that only what changes is read again
    issues = [each for each in iter_issues(source) if each.created_at]
    growing = {}
    with transaction(db):
        for issue in issues:
            if issue.created_at >= since:
                delete_issue(db, issue.ref)
            elif as_it_stood(issue, since) != issue:
                growing[issue.ref] = issue, None
    classifier = Classifier(config, db)
    classifier.index()  # which an earlier version may have made
    with transaction(db):
        ungroup(db)
    for issue in (each for each in issues if since <= each.created_at < until):
        for ref, (earlier, stored) in list(growing.items()):
            stood = as_it_stood(earlier, issue.created_at)
            if stood != stored:
                save_issue(db, replace(stood, labels=(), assignees=()), whole_thread=True)
                growing[ref] = earlier, stood
            if stood == earlier:
                del growing[ref]
        growing[issue.ref] = issue, None
        if issue.repo.lower() == repo.lower() and issue.comments:
            filed = replace(as_it_stood(issue, issue.created_at), labels=(), assignees=(), state="open")
            [triage] = classifier.triage([filed])
            if not triage.internal and (triage.kind.label == "bug" or preview(filed, triage, config).comment):
                yield issue, filed, triage


def ungroup(db):
    """Later issues and comments shaped the store's incidents, and its idea of a rare word, so both are made anew."""
    for table in ("incident_members", "incident_splits", "incidents", "incident_clues"):
        db.execute(f"DELETE FROM {table}")
    counts = unpack_counts()
    for (ref,) in db.execute("UPDATE incident_facts SET is_placed = 0 RETURNING ref").fetchall():
        count(counts, load_traits(db, ref))
    save_counts(db, counts.tobytes())


def fold(text, most):
    text = re.sub(r"<!--.*?-->|### [^\n]*\s+_No response_", "", text, flags=re.S)
    text = re.sub(
        r"```.*?```", lambda m: m[0] if len(m[0]) < 500 else f"{m[0][:280]} […] {m[0][-200:]}", text, flags=re.S
    )
    text = " ".join(text.split())
    return text if len(text) <= most else f"{text[: most * 2 // 3]} […] {text[-most // 3 :]}"


def page(issue, texts):
    """A silent issue is folded harder: all that is asked of it is whether it is a bug with a known cure."""
    comment = any(texts.values())
    lines = [f"===== {issue.ref} {issue.created_at:%Y-%m-%d} {issue.title}", fold(issue.body, 2500 if comment else 500)]
    for name, text in texts.items():
        text = "(the same)" if text and name == "without" and text == texts["class"] else text or "(silent)"
        seen = re.sub(r"<!--.*?-->\s*|<details>.*?</details>|(?<=\])\(https://\S*\)", "", text, flags=re.S)
        lines += [f"--- {TEXTS[name]}", re.sub(r"\n+", "\n", seen.strip())]
    lines.append("--- THE REAL THREAD")
    said = issue.comments if len(issue.comments) <= 14 else issue.comments[:6] + issue.comments[-8:]
    for each in said if comment else said[-5:]:
        who = "reporter" if each in issue.reporter_comments else "STAFF" if each.author.is_staff else "other"
        lines.append(f"{who}: {fold(re.sub(r'(?m)^>.*', '', each.body), 550 if who == 'STAFF' else 300)}")
    return "\n".join(lines) + "\n\n"


def export(options):
    db = open_store(None)
    reader = readings.batch_reader(db, options.model)
    asked = (readings.requests_for(reader, filed, triage) for _, filed, triage in replay(db, options))
    readings.export([request for each in asked for request in each], options.folder)


def write(options):
    db, files, facts, path = open_store(None), [""], {}, options.folder / "readings.db"
    imported = open_store(path) if path.exists() else None
    for issue, filed, triage in replay(db, options):
        texts, tokens = {"class": preview(filed, triage, Config()).comment}, None
        if imported:
            triage, tokens = readings.as_read(db, imported, filed, triage)
            prose = triage.prose if triage.kind.label == "bug" else None
            draft = prose and render_prose(prose).removeprefix(MARKING)
            texts = {"class": preview(filed, triage, Config()).comment, "without": texts["class"], "draft": draft}
        if len(files[-1]) > FILE_CHARACTERS:
            files.append("")
        files[-1] += page(issue, texts)
        facts[issue.ref] = {
            "characters": visible_length(texts["class"] or ""),
            "answer": bool(texts["class"] and triage.answer),
            "said": {name: bool(text) for name, text in texts.items()},
            "tokens": tokens,
        }
    options.folder.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(files):
        (options.folder / f"replies-{number}.txt").write_text(text, encoding="utf-8")
    (options.folder / "guide.md").write_text(GUIDE + READER_GUIDE * bool(imported), encoding="utf-8")
    (options.folder / "replayed.json").write_text(json.dumps(facts), encoding="utf-8")
    lengths = [each["characters"] for each in facts.values()]
    print(f"{len(facts)} issues in {len(files)} files; {sum(map(bool, lengths))} comments,", end=" ")
    print(f"{sum(each['answer'] for each in facts.values())} with an answer; the longest has {max(lengths)} characters")


def score(options):
    facts = json.loads((options.folder / "replayed.json").read_text(encoding="utf-8"))
    rows = {}
    for path in sorted(options.folder.glob("judged-*.csv")):
        with path.open(encoding="utf-8") as file:
            rows |= {row["ref"]: row for row in csv.DictReader(file)}
    for ref, row in rows.items():
        if ref not in facts:
            raise SystemExit(f"{ref} was not replayed")
        for name, was_said in facts[ref]["said"].items():
            if row.get(name) not in CLASSES or (row[name] != "silent") != was_said:
                raise SystemExit(f"{ref}: {row.get(name)!r} under {name} does not fit what was replayed")
    bugs = [row for row in rows.values() if row["is_bug"] == "yes"]
    counts = Counter(row["class"] for row in bugs)
    comments, useful = len(bugs) - counts["silent"], counts["solves"] + counts["helps"]
    cured = [row for row in bugs if row["cure_known"] == "yes"]
    print(
        f"judged {len(rows)} of {len(facts)} issues; {len(bugs)} bugs:", *(f"{counts[name]} {name}" for name in CLASSES)
    )
    answered = Counter(row["class"] for row in bugs if facts[row["ref"]]["answer"])
    print("with a learned answer:", *(f"{answered[name]} {name}" for name in CLASSES[:-1]))
    for name, part, whole in [
        ("bugs that get a comment", comments, len(bugs)),
        ("comments that are wrong", counts["wrong"], comments),
        ("comments that solve or help", useful, comments),
        ("bugs whose comment solves or helps", useful, len(bugs)),
        ("known cures that the comment names", sum(row["cure_named"] == "yes" for row in cured), len(cured)),
    ]:
        print(f"{name:36}{part:4} of {whole:3}  {part / max(whole, 1):.0%}")
    if any("draft" in each["said"] for each in facts.values()):
        compare(bugs)
        print(readings.describe_tokens([each["tokens"] for each in facts.values()]))


def compare(bugs):
    """A draft joins the comment, so the two together are wrong if either is, and else as good as the better."""
    order = ("wrong", "solves", "helps", "noise", "silent")
    columns = {
        "the comment without the reader": [row["without"] for row in bugs],
        "the comment with it": [row["class"] for row in bugs],
        "the model's draft alone": [row["draft"] for row in bugs],
        "the comment with every draft": [min(row["class"], row["draft"], key=order.index) for row in bugs],
    }
    for name, classes in columns.items():
        counts = Counter(classes)
        useful = (counts["solves"] + counts["helps"]) / max(len(bugs), 1)
        wrong = counts["wrong"] / max(len(bugs) - counts["silent"], 1)
        tally = ", ".join(f"{counts[each]} {each}" for each in CLASSES)
        print(f"{name:32}{tally}; of use to {useful:.0%} of bugs; {wrong:.0%} of those written are wrong")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for run in (export, write, score):
        command = commands.add_parser(run.__name__)
        command.set_defaults(run=run)
        if run is not score:
            command.add_argument("store", type=Path)
            command.add_argument("--since", required=True)
            command.add_argument("--until", required=True)
            command.add_argument("--repo", default="ROCm/ROCm")
        if run is export:
            readings.add_model_option(command)
        command.add_argument("folder", type=Path)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
