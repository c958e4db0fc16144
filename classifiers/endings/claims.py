"""What may be said of an ending: only what was right often enough on threads that the model had not seen."""

from collections.abc import Mapping, Sequence

from rocm_triage.data.types.endings import ENDINGS, RESOLVED

PRECISION = 0.92
# How sure we must be that the true precision is no lower. Good news needs a margin, since nobody checks it.
_CONFIDENCE, _CONFIDENCE_IN_GOOD_NEWS = 0.5, 0.9
_STEPS = [step / 20 for step in range(10, 20)]

# Each claim, with the broader one that must be sure before it.
CLAIMS: dict[str, str | None] = {
    "resolved": None,
    "unresolved": None,
    "confirmed": "resolved",
    **{ending: "resolved" if ending in RESOLVED else "unresolved" for ending in ENDINGS},
}

Odds = Mapping[str, float]  # of each claim


def true_claims(ending: str, confirmed: bool) -> set[str]:
    if ending not in RESOLVED:
        return {ending, "unresolved"}
    return {ending, "resolved", *(["confirmed"] if confirmed else [])}


def sure_claims(odds: Odds, thresholds: Odds) -> set[str]:
    passed = {claim for claim, least in thresholds.items() if odds[claim] > least}
    return {claim for claim in passed if CLAIMS[claim] in {None, *passed}}


def choose_thresholds(trials: Sequence[tuple[Odds, set[str]]]) -> dict[str, float]:
    """From unseen threads' odds and true claims, the lowest that is precise enough. A claim with none is never made."""
    from scipy.stats import binomtest

    thresholds: dict[str, float] = {}
    for claim, broader in CLAIMS.items():
        doubt = 1 - (_CONFIDENCE_IN_GOOD_NEWS if "resolved" in {claim, broader} else _CONFIDENCE)
        for step in _STEPS:
            hits = [claim in true for odds, true in trials if claim in sure_claims(odds, thresholds | {claim: step})]
            if hits and binomtest(sum(hits), len(hits), PRECISION, alternative="greater").pvalue < doubt:
                thresholds[claim] = step
                break
    return thresholds
