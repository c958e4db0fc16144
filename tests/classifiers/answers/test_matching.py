from dataclasses import replace

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.classifiers.answers import matching
from rocm_triage.classifiers.related.choosing import consult
from rocm_triage.data.store.answers import save_found_answer
from rocm_triage.data.store.issues import extend_thread, save_issue
from rocm_triage.data.store.repositories import declare_public, save_check
from rocm_triage.data.types.issues import COMMENT_MARKER, Author, Comment, Issue
from support.answered import ASKER, CURE, STAFF, STRANGER, THANKS, answered, day, form, new_issue

SOLVED = ((STAFF, CURE), (ASKER, THANKS))


@pytest.fixture(autouse=True)
def other_issues(db):
    for number, title in enumerate(["Typo in the install guide", "Fan speed is zero", "DKMS build fails"], 1):
        save_issue(db, Issue(f"a/b#{number}", title, "It happens every time on Ubuntu.", created_at=day(number)))


def triage(db, issue=None):
    return next(Classifier(Config(), db).triage([issue or new_issue()]))


def test_what_is_solved_is_offered_from_then_on_by_the_same_process(db):
    kept = Classifier(Config(), db)
    save_issue(db, answered())
    assert next(kept.triage([new_issue()])).answers == ()
    extend_thread(db, "a/b#10", answered(*SOLVED).comments)
    answer = next(kept.triage([new_issue()])).answer
    assert (answer.resolution.ref, answer.shared, answer.is_open) == ("a/b#10", ("error", "gpu"), True)


def test_a_proven_cure_of_the_same_problem_needs_less_confidence(db, monkeypatch):
    monkeypatch.setattr(matching, "LEAST_SHOWN", 1)
    save_issue(db, answered((STAFF, CURE)))
    assert triage(db).answer is None
    save_issue(db, answered(*SOLVED))
    assert triage(db).answer


def test_another_problem_gets_no_answer(db):
    save_issue(db, answered(*SOLVED))
    body = "### GPU\n\nRadeon RX 7900 XTX\n\nrocFFT gives wrong values for real transforms in half precision."
    assert triage(db, Issue("a/b#20", "Wrong results from rocFFT in fp16", body, created_at=day(20))).answer is None


def test_a_later_answer_counts_only_once_somebody_writes_in_the_issue(db):
    save_issue(db, answered())
    extend_thread(db, "a/b#10", [Comment(CURE, STAFF, day(21))])
    assert triage(db).answers == ()
    assert triage(db, new_issue(comments=(Comment("/triage", STAFF, day(22)),))).answer


@pytest.mark.parametrize(
    ("cure", "issue", "reason"),
    [
        (CURE, new_issue("It aborts when it makes a plan, also with ROCFFT_PLAN_CACHE=0."), "tried"),
        (CURE, new_issue("It aborts. I already cleared the stale cache, with no luck."), "tried"),
        (CURE, new_issue("It aborts when it makes an FFT plan, as in #10."), "links"),
        (CURE, new_issue(system="Windows 11"), "platform"),
        (f"{CURE}\nThis is fixed in ROCm 6.4.1.", new_issue(rocm="6.4.1"), "already has"),
        (CURE.replace("ROCFFT_PLAN_CACHE=0", "HSA_OVERRIDE_GFX_VERSION=11.0.0"), new_issue(gpu="RX 6700 XT"), "GPU"),
    ],
)
def test_an_answer_that_cannot_help_this_reporter_is_withheld(db, cure, issue, reason):
    save_issue(db, answered((STAFF, cure), (ASKER, THANKS)))
    assert triage(db).answer
    [answer] = triage(db, issue).answers
    assert not answer.shown and reason in answer.withheld


def test_news_of_a_release_is_for_those_who_lack_it(db):
    save_issue(db, answered((STAFF, "ROCm 6.4.1 has been released, and contains the fix for prime lengths.")))
    assert triage(db).answer
    assert triage(db, new_issue(rocm="6.4.2")).answer is None


def test_that_one_gpu_is_unsupported_is_not_said_of_another(db):
    verdict = "Unfortunately the RX 6700 XT is not supported by ROCm. Please see the list of supported GPUs."
    save_issue(db, answered((STAFF, verdict), body=form("Creating a plan crashes.", gpu="Radeon RX 6700 XT")))
    assert triage(db, new_issue(gpu="Radeon RX 6700 XT")).answer
    assert triage(db).answer is None


def test_that_a_gpu_is_unsupported_under_wsl_is_not_said_of_a_later_series_that_may_list_it(db):
    verdict = "Unfortunately the RX 7800 XT is not supported by ROCm on WSL. Please see the list of supported GPUs."
    machine = {"gpu": "Radeon RX 7800 XT", "system": "WSL2"}
    save_issue(db, answered((STAFF, verdict), body=form("Creating a plan crashes.", rocm="6.1.3", **machine)))
    later = new_issue(rocm="6.4.2", **machine)
    assert triage(db, later).answer
    assert triage(db, replace(new_issue(rocm="6.1.3", **machine), created_at=day(130))).answer
    assert triage(db, replace(later, created_at=day(130))).answer is None


def test_what_an_earlier_release_did_not_support_is_not_said_of_a_later_one(db):
    verdict = (
        "Unfortunately this distribution is not supported by ROCm 6.4.0. Please see the list of supported systems."
    )
    save_issue(db, answered((STAFF, verdict)))
    assert triage(db).answer
    assert triage(db, new_issue(rocm="7.0.2")).answer is None


def test_a_cure_for_a_listed_gpu_is_not_offered_for_one_that_wsl_refuses(db):
    save_issue(db, answered(*SOLVED, body=form("Creating a plan crashes.", system="WSL2")))
    assert triage(db, new_issue(system="WSL2")).answer
    [answer] = triage(db, new_issue(system="WSL2", gpu="Radeon RX 6800 XT")).answers
    assert "supported GPU" in answer.withheld


def test_what_was_unsupported_for_the_time_being_is_not_said_half_a_year_later(db):
    save_issue(
        db, answered((STAFF, f"{CURE} In any case, ROCm does not currently support this distribution."), SOLVED[1])
    )
    assert triage(db, replace(new_issue(), created_at=day(150))).answer
    assert triage(db, replace(new_issue(), created_at=day(220))).answer is None


def test_taking_the_bots_advice_does_not_withdraw_it(db):
    save_issue(db, answered(*SOLVED))
    ours = Comment(f"{COMMENT_MARKER}\n…", Author("bot", is_bot=True), day(20))
    reply = Comment("I am running with ROCFFT_PLAN_CACHE=0 since this morning.", Author("next"), day(21))
    assert triage(db, new_issue(comments=(ours, reply))).answer
    assert triage(db, new_issue(comments=(reply,))).answer is None


def test_an_outsiders_advice_is_offered_only_once_confirmed_and_never_quoted(db):
    save_issue(db, answered((STRANGER, CURE)))
    assert triage(db).answer is None
    save_issue(db, answered((STRANGER, CURE), (ASKER, THANKS)))
    assert not triage(db).answer.resolution.may_quote
    save_check(db, "a/b", STRANGER.login, is_staff=True)
    assert triage(db).answer.resolution.may_quote


def test_a_private_repository_gives_no_answer(db):
    save_issue(db, answered(*SOLVED, repo="c/d"))
    assert triage(db).answers == ()
    declare_public(db, "c/d")
    assert triage(db).answer.resolution.ref == "c/d#10"


def test_a_duplicate_gives_the_answer_of_the_issue_that_it_repeats(db):
    save_issue(db, answered(*SOLVED, title="Solver dies at start", body="Nothing runs since Tuesday."))
    closing = (STAFF, "Closing as a duplicate of #10.")
    save_issue(db, answered(closing, number=12, state="closed", closed_at=day(13)))
    assert triage(db).answer.resolution.ref == "a/b#10"


def test_threads_that_agree_make_it_surer(db):
    save_issue(db, answered((STAFF, CURE)))
    save_issue(db, answered((STAFF, "The cause is a bug in our scheduler. We are working on a fix."), number=12))
    apart = next(each for each in triage(db).answers if each.resolution.ref == "a/b#10")
    save_issue(db, answered((STAFF, CURE), number=12), whole_thread=True)
    together = next(each for each in triage(db).answers if each.resolution.ref == "a/b#10")
    assert (apart.agreeing, together.agreeing) == ((), ("a/b#12",))
    assert together.confidence > apart.confidence


def test_objections_count_against_an_answer_until_it_is_not_shown(db):
    save_issue(db, answered(*SOLVED))
    classifier = Classifier(Config(), db)
    stored, [reading] = classifier.kept_index.current(), classifier.reader.read([new_issue()])
    answer = triage(db).answer

    def after(count):
        return consult(replace(stored, objections=lambda: {answer.resolution.id: count}), reading)

    assert after(1)[1][0].confidence < answer.confidence
    assert not any(each.shown for found in after(5) for each in found)


def test_a_workaround_that_a_run_found_is_an_answer(db):
    save_issue(db, answered())
    save_found_answer(db, "a/b#10", "It fails as filed, and passes with `HSA_ENABLE_SDMA=0`.", day(11))
    assert triage(db).answer.resolution.by == "run"
    assert triage(db, new_issue("It aborts when it makes a plan. HSA_ENABLE_SDMA=0 is set.")).answer is None
