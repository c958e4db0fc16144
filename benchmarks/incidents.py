"""Measures the incidents of a store that holds ROCm's and TheRock's issues from before 2026.

`tuning` and `held-out` give pairwise precision and recall against data/training/incident-labels.csv. Only pairs within
one stretch count, since only those were compared. Never change the model by what `held-out` shows.
`scaling` times placing the newest issues among the others, and among ten copies of the others.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.classify.incidents import Sighting
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.incidents.training import HELD_OUT, read_labels
from rocm_triage.classifiers.text.citations import issue_key
from rocm_triage.data.store import open_store, transaction
from rocm_triage.data.store.incidents import list_incidents
from rocm_triage.data.store.issues import iter_issues, save_issue

NEWEST = 200


def pairs(groups, labels):
    together = defaultdict(list)
    for key, label in labels.items():
        if groups.get(key):
            together[label.stretch, groups[key]].append(key)
    return {pair for keys in together.values() for pair in combinations(keys, 2)}


def accuracy(db, *, held_out):
    labels = {key: each for key, each in read_labels().items() if (each.stretch == HELD_OUT) == held_out}
    made = pairs({issue_key(ref): each.id for each in list_incidents(db, ended=True) for ref in each.refs}, labels)
    true = pairs({key: each.group for key, each in labels.items()}, labels)
    right = len(made & true)
    print(f"{len(labels)} issues: precision {right / len(made):.2f} ({right} of {len(made)} pairs), ", end="")
    print(f"recall {right / len(true):.2f} (of {len(true)})")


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
    parser.add_argument("measure", choices=["tuning", HELD_OUT, "scaling"])
    options = parser.parse_args()
    db = open_store(options.store, create=False)
    Classifier(Config(), db).index()
    if options.measure == "scaling":
        scaling(db)
    else:
        accuracy(db, held_out=options.measure == HELD_OUT)


if __name__ == "__main__":
    main()
