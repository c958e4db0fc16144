"""X: every mention, and what a person can do about one."""

from concurrent.futures import wait
from datetime import timedelta
from urllib.parse import urlencode

from starlette.responses import Response

from rocm_triage.bot.desk.errors import NotHere
from rocm_triage.bot.desk.lanes import Tools
from rocm_triage.bot.desk.routes import get, post
from rocm_triage.bot.desk.viewer import ON_X
from rocm_triage.bot.desk.visit import Visit
from rocm_triage.bot.x import handling
from rocm_triage.bot.x.facts import classify_posts
from rocm_triage.bot.x.issue_text import promoted_issue
from rocm_triage.bot.x.mentions import Mention, MentionPage, find_mention, list_mentions
from rocm_triage.bot.x.reply_text import LIMIT, LINK_LENGTH, weighted_length
from rocm_triage.bot.x.retention import expire_posts, overdue_posts
from rocm_triage.classifiers.intent.stakes import in_words, is_escalation
from rocm_triage.data import times
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.actions import logged_actions
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.post_edits import deeds_on
from rocm_triage.data.store.posts import unread_threads
from rocm_triage.data.store.ranked_posts import Standing

PAGE_SIZE = 30
PATIENCE_S = 1.0
TABS: dict[str, Standing | None] = {
    "waiting": "waiting",
    "replied": "replied",
    "promoted": "promoted",
    "dismissed": "dismissed",
    "all": None,
}


@get("/x")
def mentions(visit: Visit) -> Response:
    tab = visit.query.get("show", "waiting")
    if not visit.viewer.sees(ON_X) or tab not in TABS:
        raise NotHere
    is_reading, listed = _catch_up(visit), list[MentionPage]()

    def fetch(limit: int, offset: int) -> tuple[Mention, ...]:
        listed.append(list_mentions(visit.config, visit.db, times.now(), TABS[tab], limit, offset))
        return listed[0].mentions

    page = visit.paged(fetch, PAGE_SIZE)
    return _render(visit, "x.html", tab=tab, tabs=TABS, page=page, total=listed[0].total, is_reading=is_reading)


@get("/x/post")
def one_mention(visit: Visit) -> Response:
    """The id is not in the path, since that of an imported post may be any text."""
    if not visit.viewer.sees(ON_X):
        raise NotHere
    _catch_up(visit)
    try:
        mention = find_mention(visit.config, visit.db, visit.query.get("id", ""), times.now())
    except InputError:
        raise NotHere from None
    try:
        repo, why_no_issue = handling.promotion_repository(visit.config), None
    except InputError as error:
        repo, why_no_issue = None, str(error)
    refs = [each.ref for each in mention.thread.posts]
    return _render(
        visit,
        "x_post.html",
        mention=mention,
        incident=mention.incident and mention.incident.only(visit.viewer.may_name),
        repo=repo,
        why_no_issue=why_no_issue,
        new_issue=promoted_issue(mention.post, mention.facts),
        may_reopen=bool(handling.marks_to_take_back(mention)),
        length=(weighted_length(mention.draft.text) if mention.draft else 0, LIMIT, LINK_LENGTH),
        deeds=deeds_on(visit.db, refs),
        attempts=[
            each for ref in refs for each in logged_actions(visit.db, ref) if _is_by_the_bot(each.kind, each.draft)
        ],
    )


@post("/x/reply", needs="triage")
def reply(visit: Visit) -> Response:
    """One form, since its three buttons take the same text."""
    name, step = _post_of(visit), visit.field("step")
    act = {"send": handling.approve_reply, "save": handling.edit_reply, "compose": handling.take_to_composer}.get(step)
    if not act:
        raise InputError("choose to send the reply, to save it, or to open X's composer")
    act(visit.config, visit.db, name, visit.field("text", ""), visit.viewer.login, times.now(), visit.field("code"))
    if step == "compose":
        return visit.done("It is yours: the bot and other people now leave this post alone.")
    if step == "save":
        return visit.done("Saved. Nothing is sent until it is approved.")
    then = "The bot sends it when it next reads X." if visit.config.writes else "In draft mode it is never sent."
    return visit.done(f"Approved. {then}", "/x")


@post("/x/replied", needs="triage")
def replied(visit: Visit) -> Response:
    name = _post_of(visit)
    handling.mark_replied(visit.config, visit.db, name, visit.viewer.login, times.now(), visit.field("code"))
    return visit.done("Marked as replied.", "/x")


@post("/x/dismiss", needs="triage")
def dismiss(visit: Visit) -> Response:
    name = _post_of(visit)
    handling.dismiss(visit.config, visit.db, name, visit.viewer.login, times.now(), visit.field("code"))
    return visit.done("Dismissed. You can bring it back from the Dismissed tab.", visit.field("to", "") or None)


@post("/x/reopen", needs="triage")
def reopen(visit: Visit) -> Response:
    handling.reopen(visit.config, visit.db, _post_of(visit), visit.viewer.login, times.now())
    return visit.done("It is waiting again.")


@post("/x/promote", needs="triage")
def promote(visit: Visit) -> Response:
    promotion = handling.promote(visit.config, visit.db, _post_of(visit), visit.viewer.login, times.now())
    if not promotion:
        return visit.done("In draft mode no issue is opened. The log shows the one that would be.", tone="warn")
    return visit.done("It has its issue already." if promotion.created else "The bot will open the issue.")


def _post_of(visit: Visit) -> str:
    visit.require(ON_X)
    return visit.field("post")


def _is_by_the_bot(kind: str, is_draft: bool) -> bool:
    return not is_draft and kind.startswith(("x-reply", "x-left"))


def _catch_up(visit: Visit) -> bool:
    """Do what a server would have done to the posts, for a store that has none. True while that goes on."""
    if not unread_threads(visit.db, 1) and not overdue_posts(visit.db, visit.config.x, times.now()):
        return False

    def work(tools: Tools) -> None:
        classify_posts(tools.db, tools.classifier)
        expire_posts(tools.db, tools.config.x, times.now())

    reading = visit.desk.in_background("posts", work, timedelta())
    if wait([reading], PATIENCE_S).done:
        reading.result()
    return not reading.done()


def _render(visit: Visit, template: str, **values: object) -> Response:
    helpers = {
        "post_path": lambda mention: f"/x/post?{urlencode({'id': mention.post.id})}",
        "stored_issue": lambda ref: load_issue(visit.db, ref),
        "in_words": in_words,
        "is_escalation": is_escalation,
        "may_act": visit.viewer.may("triage", ON_X),
    }
    return visit.render(template, **helpers, **values)
