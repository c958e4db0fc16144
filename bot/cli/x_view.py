"""A mention, as text and as JSON."""

from typing import Any

from rocm_triage.bot.cli.common import printable
from rocm_triage.bot.markdown import one_line
from rocm_triage.bot.x.mentions import Mention
from rocm_triage.classifiers.intent.stakes import in_words
from rocm_triage.data.times import to_text


def mention_text(mention: Mention) -> str:
    facts, post, draft = mention.facts, mention.post, mention.draft
    about = (facts.intent, *map(in_words, mention.harms), *facts.gfx, facts.rocm and f"ROCm {facts.rocm}", post.source)
    notes = (mention.reach and f"{mention.reach:,} views", mention.state != "waiting" and mention.state)
    summary = ", ".join(str(each) for each in (*about, *notes) if each)
    lines = [f"{post.ref}  {post.created_at:%Y-%m-%d}  {summary}  {post.url}"]
    texts = [f"  > {one_line(each.text, 400)}" for each in mention.thread.posts if each.text is not None]
    lines += texts or ["  Its text is no longer kept. Read it on X."]
    lines += [f"  Links {', '.join(mention.issues)}"] if mention.issues else []
    lines += [f"  Incident {mention.incident.id}"] if mention.incident else []
    if promotion := mention.thread.promotion:
        lines.append(f"  Promoted: {promotion.issue or promotion.error or 'no issue is open for it'}")
    if mention.thread.opted_out:
        lines.append("  Its author asked for no replies.")
    if draft:
        lines.append(f"  Reply ({draft.wording.reason}):\n  {draft.text}")
    lines += [f"  Code for `x approve`: {mention.code}"] if mention.state == "waiting" else []
    return printable("\n".join(lines)) + "\n"


def mention_json(mention: Mention) -> dict[str, Any]:
    facts, post, draft, promotion = mention.facts, mention.post, mention.draft, mention.thread.promotion
    return {
        "ref": post.ref,
        "url": post.url,
        "source": post.source,
        "created_at": to_text(post.created_at),
        "state": mention.state,
        "code": mention.code,
        "score": mention.score,
        "reach": mention.reach,
        "harms": mention.harms,
        "intent": facts.intent,
        "environment": {"gfx": facts.gfx, "rocm": facts.rocm, "os": facts.os},
        "known_failures": facts.known_failures,
        "issues": mention.issues,
        "incident": mention.incident and mention.incident.id,
        "promoted": promotion and promotion.issue,
        "reply": draft and {"kind": draft.wording.kind, "text": draft.text, "reason": draft.wording.reason},
    }
