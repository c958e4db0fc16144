"""A post's facts as a GitHub issue. X forbids copying the post, so none of its words or handles are here."""

from urllib.parse import urlencode

from rocm_triage.bot.markdown import code, fenced
from rocm_triage.data.store.posts import PostFacts, StoredPost
from rocm_triage.data.types.issues import POST_MARKER


def marker(post_id: str) -> str:
    return f"{POST_MARKER}{post_id} -->"


def issue_title(facts: PostFacts) -> str:
    subject = facts.signature or {"request": "Request", "question": "Question"}.get(facts.intent, "Problem")
    return f"{subject}{_where(facts)}"


def promoted_issue(post: StoredPost, facts: PostFacts) -> tuple[str, str]:
    """The title and the body."""
    opening = f"A maintainer opened this for [a post on X]({post.url}). The facts below were read from it."
    sections = _sections(facts) or ["It names no GPU, release or error message."]
    if facts.known_failures:
        sections.append(f"### Known failures that it matches\n\n{', '.join(map(code, facts.known_failures))}")
    return f"{issue_title(facts)} (from X)", "\n\n".join([opening, *sections, marker(post.id)])


def new_issue_url(repo: str, facts: PostFacts) -> str:
    """The author sees the form before anything is filed. It does not link their GitHub account to their post."""
    body = "\n\n".join(
        ["### Description\n\n<!-- What did you run, and what happened? -->", *_sections(facts, blank=True)]
    )
    return f"https://github.com/{repo}/issues/new?{urlencode({'title': issue_title(facts), 'body': body + chr(10)})}"


def _where(facts: PostFacts) -> str:
    gpus = ", ".join((facts.gpus or facts.gfx)[:2])
    return (f" on {gpus}" if gpus else "") + (f" with ROCm {facts.rocm}" if facts.rocm else "")


def _sections(facts: PostFacts, *, blank: bool = False) -> list[str]:
    """With the headings of ROCm's own issue form. `blank` keeps the ones that every issue needs, to be filled in."""
    needed = {
        "GPU": ", ".join((*facts.gpus, *facts.gfx)),
        "ROCm Version": facts.rocm,
        "Operating System": " ".join(filter(None, (facts.os, facts.os_version))),
    }
    others = {
        "Framework": " ".join(filter(None, (facts.framework, facts.framework_version))),
        "Environment variables": facts.variables and fenced("\n".join(f"export {each}" for each in facts.variables)),
        "Error": facts.signature and fenced(facts.signature),
    }
    return [
        f"### {name}\n\n{text or ''}" for name, text in (needed | others).items() if text or (blank and name in needed)
    ]
