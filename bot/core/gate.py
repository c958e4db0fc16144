"""Review, as one pure function around `decide`: which of its words may go now, and which wait for a person.

What the bot's comment already says needs no approval, so neither does taking some of it out.
"""

import hashlib
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from rocm_triage.bot.comment.drafted import read_prose_note
from rocm_triage.bot.comment.edits import around_edits, ready_to_post
from rocm_triage.bot.comment.kinds import FRAME, KINDS, kinds_of, sentences
from rocm_triage.bot.comment.markers import read_boxes, sealed_sections
from rocm_triage.bot.comment.render import HEADLINE, LAST_WORDS
from rocm_triage.bot.comment.subjects import WITHDRAWN
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.commands import parse_commands
from rocm_triage.bot.core.decide import (
    Decision,
    Situation,
    Write,
    decide,
    was_deleted,
    within_cap,
    without_fallen_quotations,
)
from rocm_triage.bot.core.preview import why_not_ours
from rocm_triage.data.store.drafts import StoredDraft
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Triage

WAITS = "the draft waits for approval"
_WORDS = {"create-comment", "edit-comment"}


@dataclass(frozen=True)
class Reviews:
    """What people have made of an issue's drafts."""

    draft: StoredDraft | None = None  # the newest
    rejected: tuple[StoredDraft, ...] = ()
    trusted: frozenset[str] = frozenset()

    @property
    def unsettled(self) -> StoredDraft | None:
        return self.draft if self.draft and self.draft.state not in {"posted", "rejected"} else None


@dataclass(frozen=True)
class Gated:
    decision: Decision
    draft: StoredDraft | None = None  # to be stored before the writes are made
    sends_draft: bool = False  # the comment among the writes is that draft


@dataclass(frozen=True)
class _Proposal:
    """One way to word the comment."""

    decision: Decision
    write: Write | None
    fresh: dict[str, set[str]] = field(default_factory=dict)  # the sentences that are new, by the part that has them
    left_out: frozenset[str] = frozenset()

    @property
    def news(self) -> list[str]:
        """The parts that a person is asked about."""
        return [name for name in self.fresh if name not in FRAME] or list(self.fresh)

    def kinds(self, parts: Collection[str]) -> set[str]:
        texts = self.decision.draft.parts if self.decision.draft else {}
        return {kind for name in parts for kind in kinds_of(name, texts[name])}


def decide_with_review(issue: Issue, triage: Triage, situation: Situation, config: Config, reviews: Reviews) -> Gated:
    # The cap holds back what is posted, not what is drafted.
    gated = _Gate(issue, triage, replace(situation, comments_today=-1), config, reviews).decide()
    if config.writes:
        decision = within_cap(gated.decision, situation, config)
    else:  # draft mode shows all that the bot would write if nothing had to wait
        decision = decide(issue, triage, situation, config)
    is_sending = config.writes and gated.sends_draft and decision == gated.decision
    return Gated(decision, gated.draft and replace(gated.draft, is_sending=is_sending), is_sending)


def basis_of(issue: Issue, situation: Situation) -> str:
    """Changes when the issue moves on: people say something or change it, or it closes, reopens or is transferred."""
    said = [
        each.body
        for each in issue.comments
        if not each.is_automated and not (parse_commands(each.body) and "\n" not in each.body.strip())
    ]
    edited = sorted(sentences(situation.own.comment.body)) if situation.own and situation.own.edited else []
    thread = [issue.ref.lower(), issue.title, issue.body, issue.state, said, edited]
    return hashlib.sha256(json.dumps(thread).encode()).hexdigest()[:16]


class _Gate:
    def __init__(self, issue: Issue, triage: Triage, situation: Situation, config: Config, reviews: Reviews) -> None:
        if config.mode == "review" and "run" not in reviews.trusted:  # nobody can approve each step of a run in time
            ended = [run for run in situation.extras.runs if not run.active]
            situation = replace(situation, extras=replace(situation.extras, runs=ended))
        self.issue, self.triage, self.situation, self.config = issue, triage, situation, config
        self.stored, self.trusted = reviews.unsettled, reviews.trusted
        self.present = situation.own.comment.body if situation.own else ""
        self.said = sentences(f"{self.present}\n{ready_to_post(self.present, 0, situation.titles)}")
        self.said |= sentences(f"{WITHDRAWN}\n{HEADLINE}\n{LAST_WORDS}") if situation.own else set()
        asked_at = situation.orders.triage_at  # `/triage` asks for a fresh look
        standing = (each for each in reviews.rejected if not (asked_at and each.at and asked_at > each.at))
        self.rejected = {sentence for each in standing for sentence in sentences(f"{each.body}\n{each.edited or ''}")}

    def decide(self) -> Gated:
        stored, situation = self.stored, self.situation
        unasked = self._propose(situation, self._was_rejected)
        if not stored and not self._must_wait(unasked) and self.config.writes:
            return Gated(self._if_worth_it(unasked))
        basis = basis_of(self.issue, situation)
        is_moot = self.issue.state != "open" or why_not_ours(self.triage)
        # A draft does not grow too old while it waits.
        stays = bool(stored and (stored.edited or (stored.is_open and (stored.basis == basis or not is_moot))))
        patient = replace(situation, operator_asked=situation.operator_asked or stays)
        full = self._propose(patient, self._was_rejected)
        edited = self._edit_as_of_now(full)
        if not (full.fresh or edited):
            decision = self._if_worth_it(unasked)
            if not stored or stored.state == "preview":
                return Gated(decision)
            reason = decision.silence or "the comment has nothing new to say"
            return Gated(decision, replace(stored, state="dropped", note=reason, who=None, at=None))

        meanwhile = self._meanwhile(full)
        goes_by_itself = unasked.fresh and not edited and not self._must_wait(unasked) and self.config.writes
        draft = self._refreshed(full, meanwhile, edited, basis)
        if goes_by_itself:
            sent = draft if draft.state == "approved" else replace(draft, state="approved", who=None, at=None)
            return Gated(unasked.decision, sent, sends_draft=True)
        others = [each for each in unasked.decision.writes if each.kind not in _WORDS]
        if draft.state != "approved":
            kept = [each for each in self._if_worth_it(meanwhile).writes if each.kind in _WORDS]
            return Gated(Decision([*others, *kept], WAITS), draft)
        own_id = situation.own.comment.id if situation.own else None
        write = Write("edit-comment" if own_id else "create-comment", edited or draft.body, "", own_id)
        return Gated(Decision([*others, replace(write, reason=f"{draft.who} approved it")]), draft, sends_draft=True)

    def _propose(
        self,
        situation: Situation,
        is_unwanted: Callable[[_Proposal], list[str]],
        left_out: frozenset[str] = frozenset(),
    ) -> _Proposal:
        """Leaving one part out can make room for another, so it goes on until none is unwanted."""
        extras = replace(situation.extras, left_out=left_out)
        decision = decide(self.issue, self.triage, replace(situation, extras=extras), self.config)
        write = next((each for each in decision.writes if each.kind in _WORDS), None)
        new = sentences(write.detail) - self.said if write else set()
        # A reporter can plant a model's sentences in the code that the comment shows, so only its note tells.
        if write and decision.draft and read_prose_note(write.detail) not in {"", read_prose_note(self.present)}:
            new |= sentences(decision.draft.parts["reading"])
        parts = decision.draft.parts if decision.draft and new else {}
        fresh = {name: found for name, text in parts.items() if (found := sentences(text) & new)}
        proposal = _Proposal(decision, write, fresh, left_out)
        if more := set(is_unwanted(proposal)) - left_out:
            return self._propose(situation, is_unwanted, left_out | more)
        if left_out and not write and not situation.own and self.rejected:
            return replace(proposal, decision=replace(decision, silence="its draft was rejected"))
        return proposal

    def _was_rejected(self, proposal: _Proposal) -> list[str]:
        return [name for name in proposal.news if proposal.fresh[name] <= self.rejected]

    def _must_wait(self, proposal: _Proposal) -> list[str]:
        def may_go(kind: str) -> bool:
            always_waits = kind in KINDS and KINDS[kind].always_waits
            return not always_waits and (self.config.live or kind in self.trusted)

        return [
            name
            for name in proposal.news
            if not all(map(may_go, proposal.kinds([name]))) or proposal.fresh[name] & self.rejected
        ]

    def _meanwhile(self, full: _Proposal) -> _Proposal:
        """What may be written while the draft waits. A first comment waits whole, since only it notifies anyone."""
        situation = self.situation
        is_only_extra = all(kind in KINDS and KINDS[kind].always_waits for kind in full.kinds(self._must_wait(full)))
        if not self.config.writes or not (
            situation.own or (is_only_extra and not (self.stored and self.stored.edited))
        ):
            return _Proposal(Decision(), None)
        # A person's text is not handed back to the bot before its own is approved.
        situation = replace(situation, orders=replace(situation.orders, triage_at=None))
        return self._propose(situation, self._must_wait, full.left_out)

    def _if_worth_it(self, proposal: _Proposal) -> Decision:
        """With parts left out, a comment is touched only for news, to take something back, or to clear a box."""
        decision, write, own = proposal.decision, proposal.write, self.situation.own
        if not (write and own and proposal.left_out) or proposal.fresh or own.edited:
            return decision
        claims = self.present
        for section in sealed_sections(claims).values():
            claims = claims.replace(section, "")
        claims = "\n".join(line for line in claims.split("\n") if not line.startswith(("<sub>", HEADLINE[:-2])))
        whole = decide(self.issue, self.triage, self.situation, self.config).draft
        takes_back = whole is None or sentences(claims) - sentences(whole.body)
        if takes_back or any(box.ticked for box in read_boxes(self.present)):
            return decision
        return replace(decision, writes=[each for each in decision.writes if each != write])

    def _edit_as_of_now(self, full: _Proposal) -> str | None:
        """A person's text is kept like a comment that they edited: results join it, and fallen quotations leave it."""
        stored, situation, rendered = self.stored, self.situation, full.decision.draft
        if not (stored and stored.edited and rendered) or (not situation.own and was_deleted(situation)):
            return None
        body, round_ = without_fallen_quotations(stored.edited, situation), situation.extras.round
        return ready_to_post(around_edits(body, rendered, round_, (), situation.titles), round_, situation.titles)

    def _refreshed(self, full: _Proposal, meanwhile: _Proposal, edited: str | None, basis: str) -> StoredDraft:
        stored, situation = self.stored, self.situation
        parts = [name for name in full.news if name not in meanwhile.fresh] or full.news
        kinds = " ".join(sorted(full.kinds(parts))) or (stored.kind_names if stored else "")
        body = full.write.detail if full.write and full.fresh else ""
        is_update = bool(situation.own or meanwhile.write)
        if not stored:
            return StoredDraft(self.issue.ref, "waiting", body, kinds, basis, situation.now, is_update)
        draft = replace(stored, body=body, kind_names=kinds, basis=basis, is_update=is_update, edited=edited)
        if stored.state != "approved" or not stored.who:
            note = stored.note if stored.state == "waiting" else None
        elif stored.basis != basis:
            note = f"the issue moved on after {stored.who} approved it"
        elif stored.code != draft.code:
            note = f"the text changed after {stored.who} approved it"
        elif stored.is_practice and self.config.writes:
            note = f"{stored.who} approved it in draft mode, which posts nothing"
        else:
            return draft
        return draft.returned(note)
