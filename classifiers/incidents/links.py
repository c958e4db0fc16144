"""The links that people made from an issue's thread to other issues."""

import math
import re

from rocm_triage.classifiers.text.citations import cited_key, cited_refs
from rocm_triage.data.tables.trackers import Trackers
from rocm_triage.data.types.issues import Comment, Issue

_MOST_LINKS = 40
_CHARACTERS = 20_000
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|\n")
_SAME = re.compile(
    r"\b(?:duplicates?|dupe?)\b|in favou?r of|\bsame (?:\w+ ){0,2}(?:issue|problem|bug|cause|failure|as)\b"
    r"|(?:tracked|tracking(?: \w+){0,3}) (?:in|at|by|through)|centrali[sz]|consolidat",
    re.I,
)
_CLOSED_FOR = re.compile(r"\b(?:duplicate|dupe?)\b|in favou?r of|\bclos(?:e|ing)\b", re.I)
_OTHER = re.compile(
    r"(?:\bnot|n't) (?:\w+ ){0,3}(?:duplicate|same|related)|\b(?:unrelated|unlike|different|distinct|separate)\b", re.I
)
_DOUBT = re.compile(r"\?|\b(?:if|whether|maybe|may|might|could|possibly|perhaps)\b", re.I)


def read_links(issue: Issue, trackers: Trackers) -> tuple[dict[str, float], list[str], list[str]]:
    """How pointedly it links each issue, which a maintainer or the reporter calls the same, and why it closed."""
    links: dict[str, float] = {}
    same, closed_for = set(), set()
    said_last = [each for each in issue.comments if not each.is_automated][-2:] if issue.state == "closed" else []
    for post in (Comment(issue.body, issue.author, issue.created_at), *issue.comments):
        if post.is_automated or not (cited := cited_refs(post.body)):
            continue
        may_judge = post.author.is_staff or post.author.login == issue.author.login
        sentences = [(each, cited_refs(f" {each}")) for each in _SENTENCE_END.split(post.body[:_CHARACTERS])]
        for ref in sorted(cited)[:_MOST_LINKS]:
            key = cited_key(trackers, ref, issue.ref, post.created_at)
            said = " ".join(each for each, refs in sentences if ref in refs and not each.startswith(">"))
            if key == trackers.key(issue.ref) or _OTHER.search(said):
                continue
            links[key] = max(links.get(key, 0), round(1 / math.sqrt(len(cited)), 2))  # a list says less of each
            if may_judge and _SAME.search(said) and not _DOUBT.search(said):
                same.add(key)
                if post in said_last and _CLOSED_FOR.search(said) and len(cited) == 1:
                    closed_for.add(key)
    kept = dict(sorted(links.items(), key=lambda link: -link[1])[:_MOST_LINKS])
    return kept, sorted(same.intersection(kept)), sorted(closed_for.intersection(kept))
