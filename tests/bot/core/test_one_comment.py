"""One comment an issue, whatever happens to the bot's identity or store, and people's changes stand."""

from dataclasses import replace
from datetime import timedelta

import pytest

from rocm_triage.bot.comment.markers import read_boxes, without_header
from rocm_triage.bot.core.clicks import note_click
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.github.errors import Gone
from rocm_triage.data.store import open_store
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.runs import load_runs
from rocm_triage.data.types.issues import COMMENT_MARKER
from support.bot_setup import LABELS, REPO, HeldRunner, crash_issue, make_bot
from support.fake_github import APP_BOT, BOT
from support.github_routes import ISSUE, list_comments

either_store = pytest.mark.parametrize("keeps_store", [True, False])


@pytest.fixture
def ref(hub):
    hub.add_repo(REPO, labels=LABELS, roles={BOT: "write"})
    return hub.open_issue(REPO, *crash_issue())


def empty_page(hub, times=1):
    left = iter(range(times))

    def answer(request, *groups):
        return [] if next(left, None) is not None else list_comments(hub, request, *groups)

    hub.route("GET", f"{ISSUE}/comments", answer)


def copy_of(db):
    copy = open_store(None)
    db.conn.backup(copy.conn)
    return copy


@either_store
@pytest.mark.parametrize("app_first", [True, False])
def test_a_new_identity_does_not_post_again(hub, db, ref, keeps_store, app_first):
    reconcile(make_bot(hub, db, app=app_first), ref)
    hub.edit_issue(ref, body=crash_issue(gpu="Radeon RX 7900 XTX")[1])
    successor = make_bot(hub, db if keeps_store else open_store(None), app=not app_first)
    reconcile(successor, ref)
    [comment] = hub.comments(ref)
    assert "7900 XTX" in comment.body


def test_the_store_knows_the_comment_of_an_account_that_lost_its_role(hub, db, ref):
    reconcile(make_bot(hub, db, app=False), ref)
    del hub.repo(REPO).roles[BOT]
    reconcile(make_bot(hub, db), ref)
    assert len(hub.comments(ref)) == 1


@pytest.mark.parametrize("same_identity", [True, False])
@pytest.mark.parametrize(("moment", "posts"), [("/labels", 1), ("/comments", 2)])
def test_two_instances_at_once_leave_one_comment(hub, db, ref, same_identity, moment, posts):
    rivals = [hub.client(app=same_identity)]

    def overtake(request):
        if request.path.endswith(moment) and rivals:
            reconcile(replace(make_bot(hub, open_store(None)), github=rivals.pop()), ref)

    hub.before_write.append(overtake)
    reconcile(make_bot(hub, db), ref)
    assert len(hub.comments(ref)) == 1
    assert sum(each.path.endswith("/comments") for each in hub.writes) == posts
    assert reconcile(make_bot(hub, db), ref).writes == []


@pytest.mark.parametrize("same_identity", [True, False])
def test_two_instances_that_disagree_do_not_take_turns(hub, db, ref, same_identity):
    bots = [make_bot(hub, db), make_bot(hub, open_store(None), HeldRunner(), app=same_identity)]
    assert [bool(reconcile(bot, ref).writes) for bot in bots * 3] == [True, True, False, False, False, False]


@pytest.mark.parametrize(("keeps_store", "times"), [(True, 1), (True, 9), (False, 1), (False, 2)])
def test_an_empty_page_of_comments_is_neither_a_deletion_nor_a_reason_to_post(hub, db, ref, keeps_store, times):
    reconcile(make_bot(hub, db), ref)
    hub.advance(minutes=1)
    hub.comment(ref, "/triage", by="triager")
    empty_page(hub, times)
    result = reconcile(make_bot(hub, db if keeps_store else open_store(None)), ref)
    assert len(hub.comments(ref, by=APP_BOT)) == 1
    assert "deleted" not in (result.silence or "")


def test_issues_that_are_turned_off_are_not_deleted(hub, db, ref):
    bot = make_bot(hub, db, HeldRunner())
    hub.comment(ref, "/repro\n/triage outcome fixed", by="maintainer")
    reconcile(bot, ref)
    hub.repo(REPO).has_issues = False
    with pytest.raises(Gone, match="disabled"):
        reconcile(bot, ref)
    assert [run.active for run in load_runs(db, ref)] == [True] and load_corrections(db)


@either_store
def test_a_mute_outlasts_a_refused_look_up_and_its_senders_role(hub, db, ref, keeps_store):
    def silence():
        bot = make_bot(hub, db if keeps_store else open_store(None))
        return reconcile(replace(bot, keeps_store=keeps_store), ref).silence

    hub.comment(ref, "/triage mute", by="triager")
    hub.fail("GET", "/permission$", 403)
    assert silence() == silence() == "the bot is muted here"
    del hub.repo(REPO).roles["triager"]
    assert silence() == "the bot is muted here"
    assert [each.path.rpartition("/")[2] for each in hub.writes] == ([] if keeps_store else ["reactions"])
    hub.comment(ref, "/triage unmute", by="maintainer")
    assert silence() is None


def test_the_actions_mute_outlasts_its_sender_and_the_actions_identity(hub, ref):
    def silence(app):
        return reconcile(replace(make_bot(hub, open_store(None), app=app), keeps_store=False), ref).silence

    mute = hub.all_comments[hub.comment(ref, "/triage mute", by="triager")]
    silence(app=False)
    del hub.repo(REPO).roles["triager"]
    mute.association = "NONE"
    assert silence(app=True) == "the bot is muted here"


@pytest.mark.parametrize(
    ("sender", "association", "days_ago", "holds"),
    [
        ("leaver", "COLLABORATOR", 0, True),
        ("leaver", "NONE", 3, True),
        ("passer-by", "NONE", 0, False),
        ("reporter", "NONE", 3, False),
    ],
)
def test_a_mute_that_no_store_recorded_holds_if_it_may_have_been_allowed(
    hub, db, ref, sender, association, days_ago, holds
):
    mute = hub.comment(ref, "/triage mute", by=sender, at=hub.now() - timedelta(days=days_ago))
    hub.all_comments[mute].association = association
    reconcile(make_bot(hub, db), ref)
    assert (hub.writes == []) == holds


@either_store
def test_a_mute_that_the_bot_has_written_past_never_takes_hold(hub, db, ref, keeps_store, travel):
    hub.comment(ref, "/triage mute", by="passer-by", at=hub.now() - timedelta(minutes=1))
    reconcile(make_bot(hub, db), ref)
    travel(days=3)
    assert reconcile(make_bot(hub, db if keeps_store else open_store(None)), ref).silence is None


def test_a_request_whose_role_was_refused_is_tried_again(hub, db, ref):
    bot = make_bot(hub, db, HeldRunner())
    hub.comment(ref, "/repro", by="maintainer")
    hub.fail("GET", "/permission$", 403)
    assert reconcile(bot, ref).retry_at and not load_runs(db, ref)
    assert not reconcile(bot, ref).retry_at and load_runs(db, ref)


@pytest.mark.parametrize("has_graphql", [True, False])
def test_deleting_spam_does_not_silence_the_bot(hub, db, ref, has_graphql):
    hub.has_graphql = has_graphql
    hub.delete_comment(hub.comment(ref, "Cheap watches", by="passer-by"))
    reconcile(make_bot(hub, db), ref)
    [comment] = hub.comments(ref)
    hub.delete_comment(comment.id)
    assert reconcile(make_bot(hub, open_store(None)), ref).silence == "the bot's comment was deleted"


@either_store
@pytest.mark.parametrize("app", [True, False])
@pytest.mark.parametrize("change", [lambda body: body, without_header, lambda body: f"Note:\n\n{body}"])
def test_a_persons_edit_stands_and_runs_still_report(hub, db, ref, keeps_store, app, change):
    runner = HeldRunner()
    reconcile(make_bot(hub, db, runner, app=app), ref)
    [comment] = hub.comments(ref)
    edited = change(comment.body.replace("Reply if any of this is wrong.", "We are on it."))
    hub.advance(minutes=1)
    hub.edit_comment(comment.id, edited.replace("\n", "\r\n"))
    hub.edit_issue(ref, body=crash_issue(rocm="6.4.2")[1])
    bot = make_bot(hub, db if keeps_store else open_store(None), runner, app=app)
    assert not [each for each in reconcile(bot, ref).writes if each.kind.endswith("-comment")]
    if not keeps_store and not edited.startswith(COMMENT_MARKER):
        hub.comment(ref, "/repro", by="maintainer")
    else:
        hub.tick(comment.id)
    reconcile(bot, ref)
    runner.finish()
    reconcile(bot, ref)
    assert [run.outcome for run in load_runs(bot.db, ref)] == ["stack-ok"]
    assert "We are on it." in comment.body and "Nothing was run" not in comment.body
    assert comment.body.count("### Reproduction") == 1 and "The suite passed" in comment.body
    assert not any(box.ticked for box in read_boxes(comment.body))
    assert reconcile(bot, ref).writes == []


@pytest.mark.parametrize(("app", "has_graphql"), [(True, True), (True, False), (False, True)])
def test_a_comment_whose_whole_text_was_replaced_is_still_the_bots(hub, db, ref, app, has_graphql):
    hub.has_graphql = has_graphql
    reconcile(make_bot(hub, db, app=app), ref)
    hub.advance(minutes=1)
    hub.edit_comment(hub.comments(ref)[0].id, "Removed: wrong advice.")
    reconcile(make_bot(hub, open_store(None), app=app), ref)
    assert [each.body for each in hub.comments(ref)] == ["Removed: wrong advice."]


def test_another_workflows_comment_under_the_same_login_is_not_the_bots(hub, db, ref):
    welcome = hub.comment(ref, "Welcome!", by=APP_BOT)
    hub.advance(minutes=1)
    hub.edit_comment(welcome, "Welcome back!", by=APP_BOT)
    reconcile(make_bot(hub, db), ref)
    assert len(hub.comments(ref)) == 2


def test_a_persons_edit_during_a_pass_stands(hub, db, ref):
    runner = HeldRunner()
    bot = make_bot(hub, db, runner)
    reconcile(bot, ref)
    [comment] = hub.comments(ref)
    hub.comment(ref, "/repro", by="maintainer")
    submit = runner.submit
    runner.submit = lambda job: (hub.edit_comment(comment.id, f"{comment.body}\n\nWe are on it."), submit(job))
    assert [each.kind for each in reconcile(bot, ref).writes] == ["start-run", "edit-comment"]
    assert "We are on it." in comment.body and "Nothing was run" not in comment.body


@pytest.mark.parametrize("refusals", [1, 2])
def test_a_refused_look_up_does_not_make_a_strangers_marker_the_bots(hub, db, ref, refusals):
    copied = hub.all_comments[hub.comment(ref, f"{COMMENT_MARKER}\nmine", by="passer-by")]
    hub.fail("GET", "/permission$", 403, times=refusals)
    result = reconcile(make_bot(hub, db), ref)
    assert bool(result.retry_at) == (refusals == 2) != bool(hub.comments(ref, by=APP_BOT))
    reconcile(make_bot(hub, db), ref)
    assert len(hub.comments(ref, by=APP_BOT)) == 1 and copied.body.endswith("mine")


@pytest.mark.parametrize("app_first", [True, False])
def test_a_deleted_comment_stays_deleted_under_a_new_identity_and_store(hub, db, app_first):
    hub.add_repo(REPO, roles={BOT: "write"})
    ref = hub.open_issue(REPO, *crash_issue())
    reconcile(make_bot(hub, open_store(None), app=app_first), ref)
    hub.delete_comment(hub.comments(ref)[0].id)
    hub.repo(REPO).labels.append("bug")
    for _ in range(2):
        assert reconcile(make_bot(hub, db, app=not app_first), ref).silence == "the bot's comment was deleted"


def test_deleted_spam_from_a_deleted_account_does_not_silence_the_bot(hub, db, ref):
    hub.label(ref, "bug", by=APP_BOT)
    hub.delete_comment(hub.comment(ref, "Cheap watches", by="passer-by"))
    hub.issue(ref).events[-1].deleted_author = None
    reconcile(make_bot(hub, db), ref)
    assert len(hub.comments(ref)) == 1


def test_triage_after_an_edit_hands_the_comment_back(hub, db, ref):
    bot = make_bot(hub, db)
    reconcile(bot, ref)
    [comment] = hub.comments(ref)
    written = comment.body
    hub.edit_comment(comment.id, f"{written}\n\nWe are on it.")
    hub.advance(minutes=1)
    hub.comment(ref, "/triage", by="triager")
    reconcile(bot, ref)
    assert comment.body == written


def test_a_comment_with_no_stamp_is_left_until_it_must_change(hub, db, ref):
    reconcile(make_bot(hub, open_store(None)), ref)
    [comment] = hub.comments(ref)
    hub.advance(minutes=1)
    hub.edit_comment(comment.id, f"{COMMENT_MARKER}\n{without_header(comment.body)}", by=APP_BOT)
    assert reconcile(make_bot(hub, db), ref).writes == []
    hub.edit_issue(ref, body=crash_issue(rocm="6.4.2")[1])
    reconcile(make_bot(hub, db), ref)
    assert "6.4.2" in comment.body


def test_a_run_ticked_before_a_restore_still_reports(hub, db, ref):
    runner = HeldRunner()
    reconcile(make_bot(hub, db, runner), ref)
    backup = copy_of(db)
    [comment] = hub.comments(ref)
    note_click(db, hub.tick(comment.id))
    reconcile(make_bot(hub, db, runner), ref)
    restored = make_bot(hub, backup, runner)
    reconcile(restored, ref)
    runner.finish()
    reconcile(restored, ref)
    assert len(runner.jobs) == 1 and "The suite passed" in comment.body


def test_a_noted_tick_that_a_person_wrote_starts_nothing(hub, db, ref):
    runner = HeldRunner()
    reconcile(make_bot(hub, db, runner), ref)
    [comment] = hub.comments(ref)
    marker, stamp, rest = comment.body.split("\n", 2)
    forged = stamp.replace(" -->", f" 7:suite:maintainer:{hub.now().timestamp():.0f} -->")
    hub.edit_comment(comment.id, f"{marker}\n{forged}\n{rest}", by="triager")
    reconcile(make_bot(hub, db, runner), ref)
    assert runner.jobs == {}


@pytest.mark.parametrize("first_has_ended", [True, False])
def test_a_restore_keeps_the_newer_result_in_the_comment(hub, db, ref, first_has_ended):
    runner = HeldRunner()
    bot = make_bot(hub, db, runner)
    backups = []
    for command in ("/repro", "/repro gpu=gfx942"):
        hub.comment(ref, command, by="maintainer")
        for _ in range(2):
            reconcile(bot, ref)
            backups.append(copy_of(db))
            runner.finish()
    runner.jobs.clear()
    assert reconcile(make_bot(hub, backups[first_has_ended], runner), ref).writes == []
    assert runner.jobs == {}


def test_an_issue_that_waited_in_the_queue_has_not_grown_too_old(hub, db):
    hub.add_repo(REPO, labels=LABELS)
    opened = hub.now() - timedelta(days=5)
    ref = hub.open_issue(REPO, *crash_issue(), at=opened)
    assert "old" in reconcile(make_bot(hub, db), ref).silence
    reconcile(make_bot(hub, db), ref, due_since=opened + timedelta(minutes=1))
    assert len(hub.comments(ref)) == 1


def test_a_new_identity_finds_the_issues_that_the_old_one_opened(hub, ref):
    since = hub.now() - timedelta(minutes=1)
    hub.open_issue(REPO, "A copy", "<!-- marker -->", by="passer-by")
    opened = hub.client().create_issue(REPO, "Report", "<!-- marker -->")
    assert hub.client(app=True).find_own_issue(REPO, "<!-- marker -->", since) == opened
