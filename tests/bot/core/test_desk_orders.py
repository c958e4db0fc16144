"""Correcting a label and asking for a run: stored facts that the core takes in."""

import pytest

from rocm_triage.bot.core.desk_orders import ask_for_run, cancel, correct_label, unfinished_orders
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.github.errors import Unavailable
from rocm_triage.classifiers.labelling.examples import table_examples
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.deeds import load_deeds
from rocm_triage.data.store.drafts import load_draft
from rocm_triage.data.store.issues import load_issue
from rocm_triage.data.store.runs import load_runs
from support.bot_setup import LABELS, REPO, SNIPPET, HeldRunner, make_bot
from support.reviewing import known_issue
from support.serving import Service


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


def hash_of(bot, ref):
    return next(bot.classifier.triage([load_issue(bot.db, ref)])).reproducer.sha256


def test_a_corrected_kind_changes_the_labels_the_draft_and_the_next_training(hub, db, bot, ref):
    assert "bug" in hub.labels(ref) and "known" in load_draft(db, ref).kinds
    correct_label(db, bot.config, ref, "kind", "question", "ann")
    correct_label(db, bot.config, ref, "kind", "feature", "ann", remove=True)
    Service(bot).drain()
    assert {"bug", "question"} & set(hub.labels(ref)) == {"question"} and load_draft(db, ref).state == "dropped"
    assert reconcile(bot, ref).writes == []
    table = {ref: {"kind": "bug", "area": "driver", "symptom": "crash"}}
    [example] = table_examples([load_issue(db, ref)], table, load_corrections(db), None, None)
    assert example.labels["kind"] == "question"
    assert load_deeds(db, ref)[-1].did == "set the label kind: question"


def test_a_removed_label_stays_off_though_the_write_failed_once(hub, db, bot, ref):
    correct_label(db, bot.config, ref, "gfx", "gfx90a", "ann", remove=True)
    correct_label(db, bot.config, ref, "gfx", "gfx942", "ann")
    hub.fail("POST", "/labels$")
    with pytest.raises(Unavailable):
        reconcile(bot, ref)
    for _ in range(2):
        reconcile(bot, ref)
        assert [each for each in hub.labels(ref) if "gfx" in each] == ["gfx942"]


@pytest.mark.parametrize("applied_first", [True, False])
def test_a_later_change_on_github_stands(hub, db, bot, ref, applied_first, travel):
    correct_label(db, bot.config, ref, "kind", "question", "ann")
    if applied_first:
        reconcile(bot, ref)
    travel(minutes=1)
    hub.unlabel(ref, "question" if applied_first else "bug")
    hub.label(ref, "enhancement")
    reconcile(bot, ref)
    assert {"bug", "question", "enhancement"} & set(hub.labels(ref)) == {"enhancement"}


@pytest.mark.parametrize(
    ("family", "value", "reason"),
    [("colour", "red", "not a family"), ("kind", "rant", "use one of: "), ("gfx", "repro", "such as gfx942")],
)
def test_a_wrong_label_is_refused(db, bot, ref, family, value, reason):
    with pytest.raises(InputError, match=reason):
        correct_label(db, bot.config, ref, family, value, "ann")
    assert load_corrections(db) == []


def test_a_run_takes_the_chosen_gpu_release_and_code_once_and_can_be_cancelled(db, bot, ref, runner):
    service, choice = Service(bot), {"gpu": "MI300X", "rocm": "7.0", "approve": hash_of(bot, ref)}
    ask_for_run(db, bot.config, ref, "ann", is_login=True, **choice)
    for _ in range(2):
        with pytest.raises(InputError, match="ann has already asked"):
            ask_for_run(db, bot.config, ref, "bo", **choice)
        service.drain()
    [job], [run] = runner.jobs.values(), load_runs(db, ref)
    assert (job.gfx, job.language, run.request.rocm, run.request.requested_by) == ("gfx942", "python", "7.0", "ann")
    cancel(db, bot.config, ref, "bo")
    service.drain()
    assert runner.removed == {job.key} and not load_runs(db, ref)[0].active
    with pytest.raises(InputError, match="no run"):
        cancel(db, bot.config, ref, "bo")
    ask_for_run(db, bot.config, ref, "bo", **choice)
    service.drain()
    assert [each.active for each in load_runs(db, ref)].count(True) == 1


def test_code_that_changed_after_it_was_read_does_not_run(hub, db, bot, ref, runner):
    ask_for_run(db, bot.config, ref, "ann", approve=hash_of(bot, ref))
    hub.edit_issue(ref, body=known_issue(snippet=f"{SNIPPET}\nprint(a)")[1])
    reconcile(bot, ref)
    assert not runner.jobs and [each.state for each in load_runs(db, ref)] == ["refused"]


def test_a_request_that_was_cancelled_or_made_in_draft_mode_never_starts(db, bot, ref, runner):
    ask_for_run(db, bot.config, ref, "ann")
    cancel(db, bot.config, ref, "ann")
    assert "nothing will run" in ask_for_run(db, bot.config.model_copy(update={"mode": "draft"}), ref, "ann")
    reconcile(bot, ref)
    assert not runner.jobs and unfinished_orders(db, bot.config, ref) == []


def test_a_run_that_cannot_start_is_refused_at_once(hub, db, bot, ref):
    def refusal(config=bot.config, **choice):
        with pytest.raises(InputError) as error:
            ask_for_run(db, config, ref, "ann", **choice)
        return str(error.value)

    read_only = bot.config.repositories[0].model_copy(update={"read_only": True})
    assert "all 64 digits" in refusal(approve="abc123")
    assert "no [[runners]]" in refusal(bot.config.model_copy(update={"runners": ()}))
    assert "only read" in refusal(bot.config.model_copy(update={"repositories": (read_only,)}))
    hub.comment(ref, "/triage mute", by="maintainer")
    reconcile(bot, ref)
    assert "muted" in refusal()


def test_the_name_of_a_machines_account_signs_the_deed_and_stays_out_of_the_comment(hub, db, runner, ref):
    bot = make_bot(hub, db, runner)
    ask_for_run(db, bot.config, ref, "svc-triage", approve=hash_of(bot, ref))
    correct_label(db, bot.config, ref, "area", "driver", "svc-triage")
    Service(bot).drain()
    [comment] = hub.comments(ref)
    assert "approved by `the operator`" in comment.body and "svc-triage" not in comment.body
    assert {each.who for each in load_deeds(db, ref)} == {"svc-triage"}
