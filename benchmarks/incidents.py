"""Measures the incidents of a store that holds ROCm's and TheRock's issues from before 2026.

`cross-validated` and `held-out` give pairwise precision and recall against data/training/incident-labels.csv. Only
pairs within one stretch count, since only those were compared. They also count how often a member's comment would name
a lead that is labelled as the same fault. `cross-validated` groups each tuning stretch with weights that were fitted to
the others. Never change the model by what `held-out` shows.
`scaling` times placing the newest issues among the others, and among ten copies of the others.
"""

import argparse
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.classify.incidents import Sighting, comparer_for, load_traits
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.incidents.describing import Standing, Thread
from rocm_triage.classifiers.incidents.known import tell_member
from rocm_triage.classifiers.incidents.model import bundled_model, unpack_counts
from rocm_triage.classifiers.incidents.training import HELD_OUT, fit_model, read_labels
from rocm_triage.classifiers.text.citations import issue_key
from rocm_triage.data.store import open_store, transaction
from rocm_triage.data.store.incidents import list_incidents
from rocm_triage.data.store.issues import iter_issues, save_issue, stored_refs
from rocm_triage.data.store.traits import load_counts

NEWEST = 200


def pairs(groups, labels):
    together = defaultdict(list)
    for key, label in labels.items():
        if groups.get(key):
            together[label.stretch, groups[key]].append(key)
    return {frozenset(pair) for keys in together.values() for pair in combinations(keys, 2)}


def score(db, labels):
    groups = {ref: each.id for each in list_incidents(db, ended=True) for ref in each.refs if issue_key(ref) in labels}
    made = pairs({issue_key(ref): group for ref, group in groups.items()}, labels)
    true = pairs({key: each.group for key, each in labels.items()}, labels)
    counts = Counter(issues=len(labels), made=len(made), true=len(true), right=len(made & true))
    told = {frozenset(map(issue_key, pair)) for pair, known in lines(db) if known.shown}
    counts.update(told=len(told & made), rightly=len(told & true))
    return counts


def lines(db):
    """What each member would be told of the first issue of its incident, while that one was open."""
    comparer = comparer_for(db, unpack_counts(load_counts(db)))
    for incident in list_incidents(db, ended=True):
        first, *later = (Thread(ref, load_traits(db, ref), Standing(is_open=True)) for ref in incident.refs)
        chances = {each.ref: each.chance for each in comparer.likest(comparer.weighed(first.ref), incident.refs)}
        for member in later:
            if known := tell_member(member, first, (), lambda each, of=chances: of[each.ref], is_decided=False):
                yield (first.ref, member.ref), known


def regrouped(db, weights):
    """A copy of the store, with every issue placed anew. The weights replace the bundled ones from here on."""
    copy = open_store(None)
    db.conn.backup(copy.conn)
    copy.executescript(
        "DELETE FROM incident_members; DELETE FROM incident_clues; UPDATE incident_facts SET is_placed = 0"
    )
    bundled_model().weights.update(weights)
    Classifier(Config(), copy).kept_index.incidents.settle()
    return copy


def accuracy(db, *, held_out):
    labels, total = read_labels(), Counter()
    issues = {issue_key(ref): load_traits(db, ref) for ref in stored_refs(db)}
    for stretch in sorted({each.stretch for each in labels.values() if each.stretch.startswith(HELD_OUT) == held_out}):
        own = {key: each for key, each in labels.items() if each.stretch == stretch}
        others = {key: each for key, each in labels.items() if key not in own}
        counts = score(db if held_out else regrouped(db, fit_model(issues, others).weights), own)
        total.update(counts)
        show(stretch, counts)
    show("all", total)


def show(name, counts):
    right, made, true = counts["right"], counts["made"], counts["true"]
    print(
        f"{name}, {counts['issues']} issues: precision {right / max(1, made):.2f} ({right} of {made} pairs), "
        f"recall {right / true:.2f} (of {true}), told rightly {counts['rightly']} of {counts['told']}"
    )


def filled(path, seen, copies):
    """Each copy is in a repository of its own, and so repeats every fault: its incidents are ten times as large."""
    incidents = Classifier(Config(), open_store(path)).kept_index.incidents
    with transaction(incidents.db):
        for copy in range(copies):
            sightings = []
            for issue, sighting in seen:
                ref = issue.ref.replace("#", f"-{copy}#") if copy else issue.ref
                save_issue(incidents.db, replace(issue, ref=ref, body=""))
                sightings.append(Sighting(sighting.facts._replace(ref=ref), sighting.traits))
            incidents.save(sightings)
    incidents.settle()
    return incidents


def scaling(db):
    classifier = Classifier(Config(), db)
    readings = list(classifier.reader.read(iter_issues(db)))
    seen = [(each.issue, classifier.kept_index.incidents.sight(each)) for each in readings[:-NEWEST]]
    with tempfile.TemporaryDirectory() as folder:
        stores = {copies: filled(Path(folder, f"{copies}.db"), seen, copies) for copies in (1, 10)}
        spent = dict.fromkeys(stores, 0.0)
        for reading in readings[-NEWEST:]:
            for copies, incidents in stores.items():
                save_issue(incidents.db, reading.issue)
                start = time.process_time()
                with transaction(incidents.db):
                    incidents.save([incidents.sight(reading)])
                incidents.settle()
                spent[copies] += time.process_time() - start
    for copies, seconds in spent.items():
        print(f"among {copies * len(seen):,} issues: {1000 * seconds / NEWEST:.1f} ms of CPU for one")
    print(f"ratio {spent[10] / spent[1]:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("measure", choices=["cross-validated", HELD_OUT, "scaling"])
    options = parser.parse_args()
    db = open_store(options.store, create=False)
    Classifier(Config(), db).index()
    if options.measure == "scaling":
        scaling(db)
    else:
        accuracy(db, held_out=options.measure == HELD_OUT)


if __name__ == "__main__":
    main()
