"""Whether a near issue is near enough to show to a reporter. The limits come from reading pairs of real issues."""

import math
from collections.abc import Mapping

import numpy as np

from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.related.entries import tokens
from rocm_triage.classifiers.related.index import Index
from rocm_triage.classifiers.text.digest import make_digest
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.types.issues import Issue

_MAX_AGE_DAYS = 550  # ROCm changes fast: beyond this only the same specific error is worth a look
_MAX_WORDS = 0.55  # more than this is two copies of one tool's log
_MIN_MEANING = 0.62
_MIN_CLOSENESS = 1.48
_MIN_TITLES_WITHOUT_ENCODER = 0.3
_MIN_CLOSENESS_WITHOUT_ENCODER = 0.92
_MIN_LIKENESS_BESIDE_GENERIC_ERROR = 0.2


def likely_to_help(index: Index, reading: Reading, other: Issue, signals: Mapping[str, float]) -> bool:
    if not _close(signals) or not reading.digest.is_readable:
        return False
    return signals["signatures"] > 0 or (
        math.exp(signals["age"]) <= _MAX_AGE_DAYS and not _share_only_a_generic_error(index, reading, other)
    )


def _close(signals: Mapping[str, float]) -> bool:
    titles = signals["our title"], signals["its title"]
    closeness = (
        min(signals["words"], _MAX_WORDS) + sum(titles) / 2 + 0.2 * signals["signatures"] + 0.1 * signals["hardware"]
    )
    if "meaning" in signals:
        return signals["meaning"] >= _MIN_MEANING and signals["meaning"] + closeness >= _MIN_CLOSENESS
    return min(titles) >= _MIN_TITLES_WITHOUT_ENCODER and closeness >= _MIN_CLOSENESS_WITHOUT_ENCODER


def _share_only_a_generic_error(index: Index, reading: Reading, other: Issue) -> bool:
    text = assemble(other)
    theirs = find_signatures(f"{text.title}\n{text.body}")
    shared = {each.text for each in reading.signatures if each.generic} & {each.text for each in theirs}
    if not shared:
        return False
    error = tokens("\n".join(each.line for each in (*reading.signatures, *theirs) if each.text in shared))
    one, two = [np.setdiff1d(tokens(f"{d.title}\n{d.prose}"), error) for d in (reading.digest, make_digest(text))]
    both, *each = (index.weights("words", terms).sum() for terms in (np.intersect1d(one, two), one, two))
    return float(both) / math.sqrt(math.prod(each) + 1) < _MIN_LIKENESS_BESIDE_GENERIC_ERROR
