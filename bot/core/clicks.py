"""Who ticked which box in the bot's comment. Their role is checked later, when the tick is acted on."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlite_utils import Database

from rocm_triage.bot.comment.markers import Box, read_boxes, read_ticks
from rocm_triage.bot.github.client import GitHub
from rocm_triage.data.files.records import parse_comment
from rocm_triage.data.store.standing import Click, load_clicks, save_click
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import COMMENT_MARKER, Comment


def note_click(db: Database, payload: Mapping[str, Any]) -> None:
    """From an `issue_comment.edited` event, whose sender ticked the box; the comment's user is still the bot."""
    comment, sender = parse_comment(payload.get("comment") or {}), (payload.get("sender") or {}).get("login")
    if payload.get("action") == "edited" and sender and comment.body.startswith(COMMENT_MARKER):
        before = read_boxes(((payload.get("changes") or {}).get("body") or {}).get("from") or "")
        _save(db, comment, [box for box in read_boxes(comment.body) if box.ticked and box not in before], sender)


def clicks_on(db: Database, github: GitHub, repo: str, comment: Comment) -> list[Click]:
    if not comment.id:
        return []
    known = {(click.round, click.choice) for click in load_clicks(db, comment.id)}
    unknown = [box for box in read_boxes(comment.body) if box.ticked and (box.round, box.choice) not in known]
    # A tick that was found by polling has no event to name its sender. A noted one is unknown after a restore.
    noted = [tick for tick in read_ticks(comment.body, comment.id) if (tick.round, tick.choice) not in known]
    if (unknown or noted) and (editor := github.last_editor(repo, comment.id)):
        _save(db, comment, unknown, editor)
        for tick in noted if editor == github.login else ():
            save_click(db, tick)
    return load_clicks(db, comment.id)


def next_round(comment: Comment, clicks: Sequence[Click]) -> int:
    boxes = read_boxes(comment.body)
    return max([0, *(box.round + box.ticked for box in boxes), *(click.round + 1 for click in clicks)])


def _save(db: Database, comment: Comment, boxes: Sequence[Box], sender: str) -> None:
    if comment.id:
        for box in boxes:
            save_click(db, Click(comment.id, box.round, box.choice, sender, comment.updated_at or now()))
