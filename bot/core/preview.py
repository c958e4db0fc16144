"""The labels and comment that an issue would get, worked out with no look at GitHub."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sqlite_utils import Database

from rocm_triage.bot.comment.offer import Offer
from rocm_triage.bot.comment.render import Extras, render_comment
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.labels import Label, Vocabulary, earned_labels
from rocm_triage.data.store.issues import labels_in_use
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Triage

if TYPE_CHECKING:
    from rocm_triage.repro.runners.fleet import Fleet


@dataclass(frozen=True)
class Preview:
    labels: list[str]
    comment: str | None


def preview(
    issue: Issue, triage: Triage, config: Config, fleet: "Fleet | None" = None, db: Database | None = None
) -> Preview:
    """As if the issue had just been opened: its age, its state and its present labels play no part.

    A model's words are left out, since they never go by themselves.
    """
    if why_not_ours(triage):
        return Preview([], None)
    repository = config.repository(issue.repo)
    vocabulary = Vocabulary(repository.labels if repository else {})
    in_use = labels_in_use(db, issue.repo) if triage.ci and db and issue.repo else []
    names = filter(None, (_likely_name(label, vocabulary, in_use) for label in earned_labels(triage)))
    offer = offer_for(issue, triage, config, fleet) if fleet else None
    draft = render_comment(issue, triage.without_prose(), Extras(offer=offer, suite_url=config.repro.suite_url))
    return Preview(list(dict.fromkeys(names)), draft.body if draft.specific else None)


def _likely_name(label: Label, vocabulary: Vocabulary, in_use: Sequence[str]) -> str | None:
    """The labels on stored issues stand in for the repository's, if they include some of this family."""
    is_known = any(meaning.family == label.family for meaning in filter(None, map(vocabulary.meaning_of, in_use)))
    is_renamed = label.name.lower() in map(str.lower, vocabulary.renamed)
    return (replace(vocabulary, existing=in_use) if is_known and not is_renamed else vocabulary).name_of(label)


def as_shown(triage: Triage) -> Triage:
    """What is known of ROCm says nothing about an issue on another platform."""
    if triage.scope.about_rocm:
        return triage
    related = tuple(replace(each, shown=False) for each in triage.related)
    return replace(triage, findings=(), missing=(), answers=(), related=related, known=None)


def why_not_ours(triage: Triage) -> str | None:
    if triage.internal and not triage.ci:
        return "a chore: a staff notice, a task or another bot's issue"
    if triage.scope.about_rocm:
        return None
    platform = triage.scope.platform
    return f"it is about {platform}, not ROCm" if platform else "it names neither ROCm nor an AMD GPU"


def offer_for(issue: Issue, triage: Triage, config: Config, fleet: "Fleet") -> Offer | None:
    """A run is offered only where someone has set up runners, and one of them can take it."""
    if not config.runners:
        return None
    from rocm_triage.repro.planning.plan import NoPlan, make_plan
    from rocm_triage.repro.runs.emulation import emulating_runner
    from rocm_triage.repro.runs.without_gpu import where

    plan = make_plan(issue, triage, config.plan)
    if isinstance(plan, NoPlan):
        return None
    if emulating_runner(fleet, plan):
        return Offer(plan.gfx, plan.stack.rocm, on_gpu=False, exact=plan.exact, emulated=True)
    placement = fleet.choose_for(plan)
    if placement and plan.needs == "cpu":
        words = where(plan, plan.stack)
        return Offer(plan.gfx, plan.stack.rocm, False, plan.exact, without_gpu=words, is_install=bool(plan.install))
    rocm = plan.stack.rocm or plan.rocm
    return Offer(plan.gfx, rocm, placement.on_gpu, plan.exact, lacking=plan.lacking) if placement else None
