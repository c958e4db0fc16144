"""Review mode against the loopback GitHub: nothing is said that a person has not approved or trusted."""

import threading
from dataclasses import replace

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.comment import render
from rocm_triage.bot.comment.drafted import MARKING
from rocm_triage.bot.core import review
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.core.stored_drafts import draft_of, fill_queue
from rocm_triage.bot.github.errors import Unavailable
from rocm_triage.bot.github.sync import sync_repository
from rocm_triage.data.errors import InputError
from rocm_triage.data.store import open_store, store_path
from rocm_triage.data.store.deeds import load_deeds
from rocm_triage.data.store.drafts import list_drafts, load_draft, text_of
from rocm_triage.data.types.triage import Prose, SecondReading
from support.answered import CURE, FIRST, SECOND, THANKS
from support.bot_setup import LABELS, REPO, HeldRunner, make_bot
from support.fake_github import APP_BOT
from support.github_routes import ISSUE
from support.reviewing import known_issue
from support.serving import Service

GUESS = "The matrix may be freed before the kernel ends."
OWN = "Please try ROCm 7.2, and tell us how it goes."


@pytest.fixture
def runner():
    return HeldRunner()


@pytest.fixture
def bot(hub, db, runner):
    hub.add_repo(REPO, labels=LABELS)
    return make_bot(hub, db, runner, mode="review")


@pytest.fixture
def ref(hub, bot):
    return reconcile(bot, hub.open_issue(REPO, *known_issue())).ref


def act(do, bot, ref, *text, who="ann"):
    return do(bot.db, bot.config, ref, load_draft(bot.db, ref).code, who, *text)


def said(hub, ref):
    return [text_of(each.body) for each in hub.comments(ref, by=APP_BOT)]


def in_mode(bot, mode):
    return replace(bot, config=bot.config.model_copy(update={"mode": mode}))


def post(bot, ref, *text):
    act(review.approve, bot, ref, *text)
    reconcile(bot, ref)


def test_labels_are_applied_and_the_exact_text_is_posted_once_approved(hub, db, bot, ref):
    draft = load_draft(db, ref)
    assert "gfx90a" in hub.labels(ref) and said(hub, ref) == []
    assert reconcile(bot, ref).silence == "the draft waits for approval" and list_drafts(db) == [draft]
    post(bot, ref)
    assert said(hub, ref) == [draft.text] and load_draft(db, ref).state == "posted"
    assert reconcile(bot, ref).writes == [] and list_drafts(db) == []
    assert [(each.who, each.did) for each in load_deeds(db, ref)] == [("ann", "approved the draft")]


def test_a_draft_does_not_grow_too_old_while_it_waits(hub, bot, ref, travel):
    travel(days=9)
    assert reconcile(bot, ref).waiting
    post(bot, ref)
    assert len(said(hub, ref)) == 1


@pytest.mark.parametrize(
    "move_on",
    [
        lambda hub, ref: hub.comment(ref, "It also happens with a smaller matrix."),
        lambda hub, ref: hub.edit_issue(ref, body=known_issue(gpu="Radeon RX 7900 XTX")[1]),
        lambda hub, ref: hub.edit_issue(ref, title="PyTorch always crashes in matmul"),
    ],
)
@pytest.mark.parametrize("text", [(), (OWN,)])
def test_an_issue_that_moved_on_returns_the_draft_with_its_edit(hub, db, bot, ref, move_on, text):
    read = load_draft(db, ref)
    act(review.approve, bot, ref, *text)
    move_on(hub, ref)
    back = reconcile(bot, ref).waiting
    assert said(hub, ref) == [] and back.note == "the issue moved on after ann approved it"
    assert (back.text == OWN) == bool(text)
    with pytest.raises(review.Overtaken, match="since you read it"):
        review.approve(db, bot.config, ref, read.code, "bo")
    post(bot, ref)
    assert said(hub, ref) == [back.text]


def test_an_approval_does_not_cover_words_that_the_bot_has_changed(hub, bot, ref, monkeypatch):
    act(review.approve, bot, ref)
    monkeypatch.setattr(render, "NOTHING_RUN", "No hardware was used.")
    assert reconcile(bot, ref).waiting.note == "the text changed after ann approved it"
    assert said(hub, ref) == []


def test_a_label_or_a_bots_remark_does_not_return_it(hub, bot, ref):
    act(review.approve, bot, ref)
    hub.label(ref, "area: driver")
    hub.comment(ref, "Synced to the internal tracker.", by="mirror[bot]")
    reconcile(bot, ref)
    assert len(said(hub, ref)) == 1


@pytest.mark.parametrize(
    "end",
    [
        lambda hub, ref: hub.close_issue(ref),
        lambda hub, ref: hub.lock_issue(ref),
        lambda hub, ref: hub.comment(ref, "/triage mute", by="maintainer"),
    ],
)
def test_an_approved_draft_is_dropped_when_the_bot_should_keep_out(hub, db, bot, ref, end):
    act(review.approve, bot, ref)
    end(hub, ref)
    reconcile(bot, ref)
    assert said(hub, ref) == [] and load_draft(db, ref).state == "dropped"


@pytest.mark.parametrize("mode", ["review", "live"])
def test_a_posted_edit_stays_the_persons(hub, db, bot, ref, mode):
    post(bot, ref, OWN)
    hub.edit_issue(ref, body=known_issue(gpu="Radeon RX 7900 XTX")[1])
    assert not reconcile(in_mode(bot, mode), ref).waiting
    reconcile(make_bot(hub, open_store(None)), ref)
    assert said(hub, ref) == [OWN]


def test_giving_the_bots_text_takes_an_edit_back(db, bot, ref):
    original = load_draft(db, ref)
    act(review.edit, bot, ref, OWN)
    act(review.edit, bot, ref, original.text.replace("\n", "\r\n"))
    assert load_draft(db, ref) == original


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda text: " ", "empty"),
        (lambda text: "word " * 9000, "characters"),
        (lambda text: f"{text}\nUse ghp_{'a1B2' * 9}", "credential"),
        (lambda text: text.replace("torch.randn", "torch.zeros"), "must stay as they are"),
        (lambda text: f"{text}\n<!-- runs 0000000000000000 repro-1 -->", "hidden lines"),
    ],
)
def test_a_bad_edit_is_refused_and_changes_nothing(db, bot, ref, change, reason):
    draft = load_draft(db, ref)
    with pytest.raises(InputError, match=reason):
        act(review.approve, bot, ref, change(draft.text))
    assert load_draft(db, ref) == draft


@pytest.mark.parametrize("mode", ["review", "live"])
def test_a_rejection_holds_until_someone_asks_again(hub, db, bot, ref, mode, travel):
    act(review.reject, bot, ref)
    hub.comment(ref, "Any news?")
    result = reconcile(in_mode(bot, mode), ref)
    assert (result.waiting, result.silence, said(hub, ref)) == (None, "its draft was rejected", [])
    travel(minutes=1)
    hub.comment(ref, "/triage", by="triager")
    assert reconcile(bot, ref).waiting


def test_two_people_at_once_make_one_comment_and_the_second_is_told(hub, db, bot, ref):
    code, ready, told = load_draft(db, ref).code, threading.Barrier(2), {}

    def approve(who):
        with open_store(db_path) as own:
            ready.wait()
            try:
                review.approve(own, bot.config, ref, code, who, f"The words of {who}.")
            except review.Overtaken as error:
                told[who] = str(error)

    db_path = store_path(db)
    people = [threading.Thread(target=approve, args=[who]) for who in ("ann", "bo")]
    for each in people:
        each.start()
    for each in people:
        each.join()
    reconcile(bot, ref)
    [first] = {"ann", "bo"} - set(told)
    assert said(hub, ref) == [f"The words of {first}."] and f"{first} already approved" in str(told)


def test_one_persons_edit_is_neither_overwritten_nor_approved_unread(db, bot, ref):
    code = load_draft(db, ref).code
    act(review.edit, bot, ref, OWN)
    for attempt in (lambda *about: review.edit(*about, "Other words."), review.approve, review.reject):
        with pytest.raises(review.Overtaken, match="ann has edited"):
            attempt(db, bot.config, ref, code, "bo")
    assert (load_draft(db, ref).text, load_draft(db, ref).state) == (OWN, "waiting")


def test_an_edit_made_while_the_core_decides_is_not_lost(hub, bot, ref, monkeypatch):
    hub.edit_issue(ref, body=known_issue(gpu="Radeon RX 7900 XTX")[1])
    triage, edits = Classifier.triage, [OWN]

    def slowly(*issues, **options):
        if edits:
            act(review.edit, bot, ref, edits.pop())
        return triage(*issues, **options)

    monkeypatch.setattr(Classifier, "triage", slowly)
    assert reconcile(bot, ref).waiting.text == OWN


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("text", [(), (OWN,)])
def test_a_post_that_fails_or_loses_its_answer_is_made_once(hub, db, bot, ref, after, text):
    act(review.approve, bot, ref, *text)
    hub.fail("POST", f"{ISSUE}/comments", after=after)
    with pytest.raises(Unavailable):
        reconcile(bot, ref)
    assert not reconcile(bot, ref).waiting
    assert said(hub, ref) == [load_draft(db, ref).text] and load_draft(db, ref).state == "posted"
    assert load_draft(db, ref).verdict == ("edited" if text else "unchanged")


def test_the_daily_cap_delays_an_approved_draft(hub, db, bot, ref):
    act(review.approve, bot, ref)
    assert reconcile(make_bot(hub, db, HeldRunner(), mode="review", manners={"daily_comments": 0}), ref).retry_at
    assert said(hub, ref) == []
    reconcile(bot, ref)
    assert len(said(hub, ref)) == 1


def test_an_approval_in_draft_mode_never_posts(hub, db, bot):
    practising, ref = in_mode(bot, "draft"), hub.open_issue(REPO, *known_issue())
    reconcile(practising, ref)
    post(practising, ref)
    assert hub.writes == []
    assert "in draft mode" in reconcile(bot, ref).waiting.note and said(hub, ref) == []


def test_a_comment_goes_by_itself_only_when_all_its_kinds_are_trusted(hub, db, bot, ref):
    service, (*some, last) = Service(bot), load_draft(db, ref).kinds
    for kind in some:
        review.trust(db, kind, "ann")
    service.drain()
    assert some and said(hub, ref) == []
    review.trust(db, last, "ann")
    service.drain()
    assert len(said(hub, ref)) == 1 and not any(each.total for each in review.records(db))
    review.trust(db, last, "ann", on=False)
    assert reconcile(bot, hub.open_issue(REPO, *known_issue())).waiting


@pytest.mark.parametrize(("kind", "reason"), [("model", "always wait"), ("all", "not a kind")])
def test_what_cannot_be_trusted(db, kind, reason):
    with pytest.raises(InputError, match=reason):
        review.trust(db, kind, "ann")


@pytest.fixture
def with_prose(monkeypatch):
    triage, prose = Classifier.triage, Prose("diagnosis", GUESS, "crashes every time")

    def read(*issues, **options):
        return (replace(each, reading=SecondReading(model="m", prose=prose)) for each in triage(*issues, **options))

    monkeypatch.setattr(Classifier, "triage", read)


def test_a_models_words_wait_in_live_mode_and_stay_marked(hub, db, bot, with_prose):
    bot, ref = in_mode(bot, "live"), hub.open_issue(REPO, *known_issue())
    draft = reconcile(bot, ref).waiting
    assert draft.kinds == ["model"] and [GUESS in each for each in said(hub, ref)] == [False]
    assert reconcile(bot, ref).writes == [] and "<!-- drafted" not in draft.text
    with pytest.raises(InputError, match="keep the line"):
        act(review.approve, bot, ref, draft.text.replace(MARKING, ""))
    post(bot, ref)
    assert [f"{MARKING}\n\n> {GUESS}" in each for each in said(hub, ref)] == [True]
    assert reconcile(bot, ref).writes == [] and list_drafts(db) == []


def test_the_record_counts_each_verdict(hub, db, bot):
    for do, *text in ([review.approve], [review.approve], [review.approve, OWN], [review.reject], [review.edit, OWN]):
        ref = reconcile(bot, hub.open_issue(REPO, *known_issue())).ref
        act(do, bot, ref, *text)
        reconcile(bot, ref)
    [record] = [each for each in review.records(db) if each.kind == "known"]
    assert (record.words, record.edited, record.rejected) == ("2 of 4 approved unchanged", 1, 1)


@pytest.mark.parametrize("text", [(), (OWN,)])
@pytest.mark.parametrize("trusted", [False, True])
def test_a_run_starts_at_once_and_its_result_waits(hub, db, bot, ref, runner, trusted, text):
    post(bot, ref, *text)
    review.trust(db, "run", "ann", on=trusted)
    before = said(hub, ref)
    hub.comment(ref, "/repro", by="maintainer")
    assert not reconcile(bot, ref).waiting and len(runner.jobs) == 1
    assert (said(hub, ref) == before) != trusted
    runner.finish()
    waiting = reconcile(bot, ref).waiting
    if not trusted:
        assert waiting.kinds == ["run"] and waiting.is_update and said(hub, ref) == before
        post(bot, ref)
    [comment] = hub.comments(ref, by=APP_BOT)
    assert "<!-- runs " in comment.body and (OWN in comment.body) == bool(text)
    assert reconcile(bot, ref).writes == [] and list_drafts(db) == [] and len(runner.jobs) == 1


def test_a_tick_in_an_approved_comment_starts_one_run_and_is_cleared(hub, bot, ref, runner):
    post(bot, ref)
    [comment] = hub.comments(ref)
    hub.tick(comment.id, "reference suite")
    service = Service(bot)
    service.receive(hub.webhooks[-1])
    service.drain()
    assert len(runner.jobs) == 1 and "- [x]" not in comment.body


def test_a_change_to_a_posted_comment_waits_too(hub, bot, ref):
    post(bot, ref)
    hub.edit_issue(ref, body=known_issue(gpu="Radeon RX 7900 XTX")[1])
    assert "7900 XTX" in reconcile(bot, ref).waiting.text and "7900 XTX" not in said(hub, ref)[0]
    post(bot, ref)
    assert ["7900 XTX" in each for each in said(hub, ref)] == [True]


@pytest.mark.parametrize("stage", ["approved", "edited", "posted"])
def test_a_quotation_whose_source_is_gone_needs_no_approval_to_go(hub, db, bot, stage):
    solved = hub.open_issue(REPO, *FIRST)
    cure = hub.comment(solved, CURE, by="maintainer")
    hub.comment(solved, THANKS)
    hub.close_issue(solved)
    reconcile(bot, solved)
    hub.advance(hours=1)
    draft = reconcile(bot, ref := hub.open_issue(REPO, *SECOND)).waiting
    assert "answer" in draft.kinds and "ROCFFT_PLAN_CACHE" in draft.text
    act(review.approve, bot, ref, *([f"{OWN}\n\n{draft.text}"] if stage == "edited" else []))
    if stage == "posted":
        reconcile(bot, ref)
    hub.delete_comment(cure)
    reconcile(bot, ref)
    assert "ROCFFT_PLAN_CACHE" not in str([said(hub, ref), [each.text for each in list_drafts(db)]])


def test_changing_the_mode_brings_the_issues_along(hub, db, bot):
    ref = hub.open_issue(REPO, *known_issue())
    seen = []
    for mode in ("draft", "review", "live"):
        Service(in_mode(bot, mode)).step()
        seen.append((bool(hub.labels(ref)), len(said(hub, ref)), len(list_drafts(db))))
    assert seen == [(False, 0, 1), (True, 0, 1), (True, 1, 0)]


def test_a_draft_made_from_the_store_alone_is_the_one_that_is_posted(hub, db, bot, travel):
    ref = hub.open_issue(REPO, *known_issue())
    hub.open_issue(REPO, "How do I cite this project?", "Thanks.")
    sync_repository(db, bot.github, bot.config.repositories[0])
    travel(days=30)
    asked = len(hub.requests)
    draft = draft_of(db, bot.config, bot.classifier, ref, bot.fleet)
    assert list_drafts(db) == []  # looking queues nothing
    assert [fill_queue(db, bot.config, bot.classifier, bot.fleet) for _ in range(2)] == [1, 0]
    assert len(hub.requests) == asked
    reconcile(in_mode(bot, "live"), ref)
    assert said(hub, ref) == []  # it is too old for the bot to start on by itself
    post(bot, ref)
    assert said(hub, ref) == [draft.text]
