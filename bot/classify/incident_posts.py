"""Ties posts on X to the issues that tell of the same fault. A post is too short to be judged by its words."""

from datetime import timedelta

from sqlite_utils import Database

from rocm_triage.bot.classify.incidents import describe_stale, load_traits
from rocm_triage.classifiers.ci.same_error import is_specific
from rocm_triage.classifiers.incidents.traits import marks
from rocm_triage.data.signatures import find_signatures
from rocm_triage.data.store import transaction
from rocm_triage.data.store.incident_upkeep import tie_post, untied_threads
from rocm_triage.data.store.incidents import latest_seen
from rocm_triage.data.store.issues import is_stored
from rocm_triage.data.store.post_links import linked_issues
from rocm_triage.data.store.posts import PostFacts, StoredPost, leading_post, load_thread
from rocm_triage.data.store.repositories import load_trackers
from rocm_triage.data.store.traits import sharing_clues

_WAITS = timedelta(days=30)  # for an issue to be filed
_MOST_DAYS_APART = 90
_SHORTLIST = 30


def tie_posts(db: Database) -> None:
    """One author's posts in one conversation count once."""
    for thread in untied_threads(db, latest_seen(db) - _WAITS):
        with transaction(db):
            if not (posts := load_thread(db, thread)):
                continue
            leading = leading_post(posts)
            for post in posts:
                if post != leading:
                    tie_post(db, post, None, "")
            _tie(db, leading)
    describe_stale(db)


def shows_error_of(db: Database, ref: str, facts: PostFacts) -> bool:
    """A post may also be tied by a known failure with many causes, or to a member that is itself a guess."""
    traits = load_traits(db, ref)
    return bool(traits and any(term in traits.bags["errors"] for term in _error_terms(facts)))


def _error_terms(facts: PostFacts) -> list[int]:
    errors = [each.text for each in find_signatures(facts.signature or "") if is_specific(each)]
    return list(map(int, marks("error", errors)))


def _tie(db: Database, post: StoredPost) -> None:
    linked, clues = linked_issues(db, post.thread), _clues(post)
    if len(linked) == 1 and is_stored(db, linked[0]):
        tie_post(db, post, linked[0], "the post links it")  # which makes no second report of a lone issue
        return
    for term, why in clues.items():
        if ref := _issue_with(db, post, term):
            tie_post(db, post, ref, why, founds=True)
            return
    tie_post(db, post, None, "waiting" if clues or linked else "")


def _clues(post: StoredPost) -> dict[int, str]:
    if not (facts := post.facts) or facts.intent in {"praise", "other"}:
        return {}
    found = dict.fromkeys(_error_terms(facts), "the same error")
    return found | dict.fromkeys(marks("known", facts.known_failures).tolist(), "the same known failure")


def _issue_with(db: Database, post: StoredPost, term: int) -> str | None:
    """The nearest in time that is public, and not of another GPU."""
    day, trackers, found = post.created_at.timestamp() / 86_400, load_trackers(db), []
    gpus = set(post.facts.gfx if post.facts else ())
    for ref in sharing_clues(db, {term: 1}, int(day), _SHORTLIST):
        if not (traits := load_traits(db, ref)) or not trackers.may_show(ref, None):
            continue
        holds_it = term in traits.bags["errors"] or term in marks("known", traits.known_failures)
        if holds_it and (not gpus or not traits.gpus or gpus.intersection(traits.gpus)):
            found.append((abs(traits.opened - day), ref))
    return min(found)[1] if found and min(found)[0] <= _MOST_DAYS_APART else None
