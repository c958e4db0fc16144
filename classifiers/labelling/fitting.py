"""Fits the weights of a model.

Several ridge regressions each see part of the features. Their leave-one-out scores, which ridge gives exactly and at
no cost, and the cues then feed a logistic layer, which weighs them and calibrates the result. Both stages are linear,
so they fold into a single matrix.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.kernel_ridge import KernelRidge

from rocm_triage.classifiers.labelling.cues import Cues
from rocm_triage.classifiers.labelling.evidence import CUE_PLACES, TEMPLATE_VIEWS, VIEWS, Evidence
from rocm_triage.classifiers.labelling.examples import Example
from rocm_triage.classifiers.models.features import Space, fit_space
from rocm_triage.classifiers.models.linear import Head

Matrix = NDArray[Any]

_TERMS_PER_VIEW = 12_000
_MIN_DOCUMENTS = 2
_COMMON_SHARE = 0.04
_EMBEDDING_SPREAD = 1.44
_SHARED_BETWEEN_REPOSITORIES = 0.7
_OWN_LABELS_CAUTION = 3.0  # multiplies the ridge penalties: many hands apply a repository's labels, and not alike
_OTHER_LABELS_PENALTY = 3.0
_MEMBER_PENALTY = 0.1

# The ridge regressions: the blocks of features that each sees, and its penalty. The first one sees the most.
_LEXICAL_MEMBERS = (({"title", "body", "cues"}, 2.0), ({"title", "body"}, 1.0), ({"title"}, 1.0))
_SEMANTIC_MEMBERS = (({"title", "body", "cues", "embedding"}, 2.0), ({"embedding"}, 1.0))
_TITLE_VIEWS = ("title", "title characters")  # the first of the views


@dataclass(frozen=True)
class _Ridge:
    weights: Matrix  # a row for each column of the features, then the bias
    held_out: Matrix  # each example's scores, had it been left out


def fit_weights(
    examples: Sequence[Example],
    evidence: Sequence[Evidence],
    fields: Mapping[str, list[str]],
    cues: Cues,
    *,
    own_labels: bool,
) -> tuple[Space, dict[str, Head]]:
    documents = [each.document for each in evidence]
    space = fit_space(documents, VIEWS | TEMPLATE_VIEWS if own_labels else VIEWS, _MIN_DOCUMENTS, _TERMS_PER_VIEW)
    terms, in_title = space.matrix(documents), sum(len(space.views[name].terms) for name in _TITLE_VIEWS)
    counts = np.array([each.cues for each in evidence])
    profiles, amounts = np.hsplit(counts, [len(CUE_PLACES) * len(cues.groups)])
    blocks = {"title": terms[:, :in_title], "body": terms[:, in_title:], "cues": profiles, "amounts": amounts}
    if has_vectors := all(each.vector is not None for each in evidence):
        blocks["embedding"] = np.array([each.vector for each in evidence])
    names = [(field, label) for field, labels in fields.items() for label in labels]
    targets = np.array([[each.labels[field] == label for field, label in names] for each in examples], np.float32)
    plan = _LEXICAL_MEMBERS + (_SEMANTIC_MEMBERS if has_vectors else ())
    caution = _OWN_LABELS_CAUTION if own_labels else 1.0
    members = _fit_members(examples, blocks, targets, [(seen, penalty * caution) for seen, penalty in plan])
    lexical, semantic = members[: len(_LEXICAL_MEMBERS)], members[len(_LEXICAL_MEMBERS) :]
    say = np.array([each.calibration_weight for each in examples])
    by_place = amounts.reshape(len(examples), -1, len(cues.groups))
    first_amount = space.width + profiles.shape[1]

    def stack(members: Sequence[_Ridge], width: int) -> Head:
        weights = np.zeros_like(members[0].weights)
        for field, labels in fields.items():
            own = [at for at, (name, _) in enumerate(names) if name == field]
            # Most repositories have labels named as the kinds are.
            topic = "kind" if own_labels else field
            speakers = np.array([cues.speaks_for(topic, label) for label in labels], np.float32).T
            votes = np.hstack([np.stack([each.held_out[:, own] for each in members], 1), by_place @ speakers])
            trust, mixing, bias = _fit_logistic(votes.transpose(0, 2, 1), members[0].held_out, targets[:, own], say)
            folded = members[0].weights @ mixing
            for member, share in zip(members, trust, strict=False):
                folded += share * member.weights[:, own]
            folded[first_amount : first_amount + amounts.shape[1]] += np.kron(trust[len(members) :, None], speakers)
            folded[-1] += bias
            weights[:, own] = folded
        return Head(tuple(f"{field}:{label}" for field, label in names), weights[:width], weights[-1])

    variants = {"lexical": stack(lexical, space.width + counts.shape[1])}
    if semantic:
        variants["semantic"] = stack([*semantic, *lexical[1:]], len(semantic[0].weights) - 1)
    return space, variants


def _fit_members(
    examples: Sequence[Example], blocks: Mapping[str, Any], targets: Matrix, members: Sequence[tuple[set[str], float]]
) -> list[_Ridge]:
    scales = dict.fromkeys(blocks, 1.0)
    if "embedding" in blocks:  # encoders differ tenfold in how far apart they put texts
        scales["embedding"] = _EMBEDDING_SPREAD / max(float(blocks["embedding"].var(axis=0).sum()), 1e-3)
    kernels = {name: scales[name] * _kernel(block) for name, block in blocks.items() if name != "amounts"}
    sources = np.array([each.borrowed_from or "" for each in examples])
    kinship = np.where(sources[:, None] == sources, np.float32(1), np.float32(_SHARED_BETWEEN_REPOSITORIES))
    relevance = np.where(sources == "", 1, _SHARED_BETWEEN_REPOSITORIES).astype(np.float32)[:, None]
    say = np.array([each.weight for each in examples], np.float32)
    fitted = []
    for seen, penalty in members:
        kernel = kinship * (1 + sum(kernels[name] for name in sorted(seen)))
        # Solved for the identity, it gives the inverse whose diagonal leave-one-out needs.
        ridge = KernelRidge(alpha=penalty, kernel="precomputed").fit(kernel, np.eye(len(say), dtype=np.float32), say)
        dual = ridge.dual_coef_ @ targets
        weights = [block.T @ (dual * relevance) * (scales[name] * (name in seen)) for name, block in blocks.items()]
        bias = (dual * relevance).sum(axis=0)
        fitted.append(_Ridge(np.vstack([*weights, bias]), targets - dual / np.diag(ridge.dual_coef_)[:, None]))
    return fitted


def _kernel(block: Any) -> Matrix:
    """Terms that many issues hold are multiplied as a dense matrix, which is several times faster."""
    if isinstance(block, np.ndarray):
        return np.asarray(block @ block.T)
    common = block.getnnz(axis=0) > _COMMON_SHARE * block.shape[0]
    dense, rest = block[:, common].toarray(), block[:, ~common]
    return np.asarray(dense @ dense.T + (rest @ rest.T).toarray())


def _fit_logistic(votes: Matrix, context: Matrix, targets: Matrix, say: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """A conditional logit: `votes` (example, label, voter) share one weight a voter, which thin labels need.

    `context` has the scores of every label of every field, so that kind and symptom inform each other.
    """
    _, labels, voters = votes.shape

    def unpack(flat: Matrix) -> tuple[Matrix, Matrix, Matrix]:
        return flat[:voters], flat[voters:-labels].reshape(-1, labels), flat[-labels:]

    def loss(flat: Matrix) -> tuple[float, Matrix]:
        trust, mixing, bias = unpack(flat)
        logs = log_softmax(votes @ trust + context @ mixing + bias, axis=1)
        errors = (np.exp(logs) - targets) * say[:, None]
        penalty = _MEMBER_PENALTY * (trust @ trust + bias @ bias) + _OTHER_LABELS_PENALTY * (mixing**2).sum()
        slopes = [
            np.tensordot(errors, votes, 2) + _MEMBER_PENALTY * trust,
            context.T @ errors + _OTHER_LABELS_PENALTY * mixing,
            errors.sum(axis=0) + _MEMBER_PENALTY * bias,
        ]
        return penalty / 2 - (logs * targets * say[:, None]).sum(), np.concatenate(slopes, axis=None)

    start = np.zeros(voters + (context.shape[1] + 1) * labels)
    return unpack(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x)
