from datetime import UTC, datetime, timedelta

import pytest

from rocm_triage.classifiers.models.encoder import ENCODER_VARIABLE
from rocm_triage.classifiers.text.citations import cited_refs
from rocm_triage.classifiers.triage import index_issues, triage_issues
from rocm_triage.data.store.issues import delete_issue, extend_thread, move_issue, save_issue
from rocm_triage.data.store.repositories import declare_public
from rocm_triage.data.types.issues import Author, Comment, Issue
from support.encoders import use_word_encoder

FFT = ("rocFFT plan creation aborts for prime lengths", "rocfft_plan_create aborts with a Bluestein buffer assertion.")
OTHERS = [
    ("Typo in the install guide", "The apt command lacks a flag."),
    ("Please support the RX 6600", "Many people own this card."),
    ("Fan speed is shown as zero", "amd-smi reads no fan."),
    ("DKMS build fails", "The module does not compile on a new kernel."),
    ("Slow convolutions", "MIOpen picks a naive solver."),
    ("Debugger misses breakpoints", "rocgdb runs past them."),
]


def day(number):
    return datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=number)


def filed(number, text, repo="a/b", **fields):
    return Issue(f"{repo}#{number}", *text, created_at=day(number), **fields)


@pytest.fixture(autouse=True)
def encoded(monkeypatch, db):
    for number, text in enumerate(OTHERS, 11):
        save_issue(db, filed(number, text))
    return use_word_encoder(monkeypatch)


def related(db, issue):
    return next(triage_issues([issue], db)).related


def shown(db, issue):
    return [each.ref for each in related(db, issue) if each.shown]


@pytest.mark.parametrize("with_encoder", [True, False])
def test_a_twin_in_another_repository_comes_first_and_alone_is_shown(db, monkeypatch, with_encoder):
    if not with_encoder:
        monkeypatch.setenv(ENCODER_VARIABLE, "none")
    save_issue(db, filed(10, FFT, "c/d"))
    assert (related(db, filed(20, FFT))[0].ref, shown(db, filed(20, FFT))) == ("c/d#10", [])
    declare_public(db, "c/d")
    found = related(db, filed(20, FFT))
    assert (found[0].ref, found[0].ending) == ("c/d#10", "open")
    assert [each.shown for each in found] == [True, False, False, False, False]
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)


def test_a_closed_twin_says_how_it_ended(db):
    answer = Comment("This is fixed in ROCm 6.4.1, which is out now.", Author("maintainer", "MEMBER"), day(11))
    save_issue(db, filed(10, FFT, state="closed", closed_at=day(11), comments=(answer,)))
    assert related(db, filed(20, FFT))[0].ending == "fixed"


def test_only_older_issues_count_and_never_itself(db):
    save_issue(db, filed(30, FFT))
    assert {each.ref for each in related(db, filed(13, FFT))} == {"a/b#11", "a/b#12"}
    assert "a/b#30" not in {each.ref for each in related(db, Issue("A/B#30", *FFT))}
    assert related(db, Issue("note.md", *FFT))[0].ref == "a/b#30"


def test_an_issue_is_itself_under_the_old_name_of_its_repository(db):
    save_issue(db, filed(10, FFT, "ROCm/ROCm"))
    assert shown(db, Issue("ROCm/legacy-rocm-build#10", *FFT)) == []


def test_at_most_three_are_shown_and_none_that_the_reporter_links(db):
    for number in range(21, 26):
        save_issue(db, filed(number, FFT))
    assert shown(db, filed(30, FFT)) == ["a/b#25", "a/b#24", "a/b#23"]
    assert shown(db, filed(30, (FFT[0], f"{FFT[1]} See #25."))) == ["a/b#24", "a/b#23", "a/b#22"]


def test_a_shared_generic_error_is_not_shown(db):
    log = "```\nMemory access fault by GPU node-1 on address 0x7f00. Reason: Page not present.\n```"
    save_issue(db, filed(10, ("Memory access fault by GPU node-1", f"Blender was rendering hair.\n{log}")))
    assert shown(db, filed(20, ("Memory access fault by GPU node-1", f"Seen with Whisper.\n{log}"))) == []


def test_comments_count_only_if_they_came_before_the_report(db):
    issue = filed(20, FFT)
    save_issue(db, issue)
    before = related(db, issue)
    extend_thread(db, "a/b#20", [Comment("Duplicate of #11", created_at=day(21))])
    extend_thread(db, "a/b#11", [Comment(f"As in #20: {FFT[1]}", created_at=day(21))])
    assert related(db, issue) == before
    extend_thread(db, "a/b#11", [Comment(" ".join(FFT), created_at=day(19))])
    assert related(db, issue)[0].ref == "a/b#11" != before[0].ref


def test_only_changed_text_is_embedded_again(db, encoded):
    steps = []
    assert index_issues(db, lambda done, total: steps.append((done, total))) == 6
    assert steps == [(6, 6)]
    assert index_issues(db) == 0
    save_issue(db, filed(11, OTHERS[0], state="closed", comments=(Comment("Done", created_at=day(12)),)))
    related(db, filed(12, OTHERS[1]))
    assert len(encoded) == 6
    save_issue(db, filed(11, FFT))
    assert index_issues(db) == 1
    assert len(encoded) == 7


def test_vectors_are_added_once_there_is_an_encoder(db, monkeypatch):
    monkeypatch.setenv(ENCODER_VARIABLE, "none")
    assert (index_issues(db), index_issues(db)) == (6, 0)
    use_word_encoder(monkeypatch)
    assert (index_issues(db), index_issues(db)) == (6, 0)


def test_the_index_follows_transfers_and_deletions(db):
    save_issue(db, filed(10, FFT))
    index_issues(db)
    move_issue(db, "a/b#10", "c/d#3")
    declare_public(db, "c/d")
    assert shown(db, filed(20, FFT)) == ["c/d#3"]
    for ref in ["c/d#3", *(f"a/b#{number}" for number in range(11, 17))]:
        delete_issue(db, ref)
    assert related(db, filed(20, FFT)) == ()


def test_citations_are_read_from_prose_and_not_from_stack_frames():
    text = "Like #12, c/d#3 and https://github.com/e/f/issues/4.\n#13 0x7f in main\n```\nframe #14\n```"
    assert cited_refs(text) == {"#12", "c/d#3", "e/f#4"}
