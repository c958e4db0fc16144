from datetime import UTC, datetime, timedelta

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import ENCODER_VARIABLE, Config
from rocm_triage.classifiers.related import index
from rocm_triage.classifiers.text.citations import cited_refs
from rocm_triage.data.store import open_store, similarity, store_path
from rocm_triage.data.store.issues import delete_issue, extend_thread, move_issue, save_issue
from rocm_triage.data.store.repositories import declare_public, save_repository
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


def index_issues(db, progress=None):
    return Classifier(Config(), db).index(progress)


def related(db, issue, classifier=None):
    return next((classifier or Classifier(Config(), db)).triage([issue])).related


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


def test_at_most_two_are_shown_and_none_that_the_reporter_links(db):
    for number in range(21, 26):
        save_issue(db, filed(number, FFT))
    assert shown(db, filed(30, FFT)) == ["a/b#25", "a/b#24"]
    assert shown(db, filed(30, (FFT[0], f"{FFT[1]} See #25."))) == ["a/b#24", "a/b#23"]


def test_a_shared_generic_error_is_not_shown(db):
    log = "```\nMemory access fault by GPU node-1 on address 0x7f00. Reason: Page not present.\n```"
    save_issue(db, filed(10, ("Memory access fault by GPU node-1", f"Blender was rendering hair.\n{log}")))
    assert shown(db, filed(20, ("Memory access fault by GPU node-1", f"Seen with Whisper.\n{log}"))) == []


def test_comments_count_only_if_they_came_before_the_issue(db):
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


@pytest.mark.parametrize("most_unsorted", [0, 200])
def test_a_kept_index_gives_what_a_fresh_one_does_whoever_wrote(db, monkeypatch, most_unsorted):
    monkeypatch.setattr(index, "_MOST_UNSORTED", most_unsorted)
    kept, issue, other = Classifier(Config(), db), filed(40, FFT), open_store(store_path(db))
    before = related(db, issue, kept)
    for change in [
        lambda: save_issue(other, filed(20, FFT)),
        lambda: (save_issue(other, filed(21, (FFT[0], "Like #12"))), index_issues(other)),
        lambda: extend_thread(other, "a/b#13", [Comment(f"See #20. {FFT[1]}", created_at=day(22))]),
        lambda: save_issue(other, filed(21, FFT, state="closed", closed_at=day(23))),
        lambda: move_issue(other, "a/b#20", "c/d#3"),
        lambda: save_repository(other, "c/d", 7, "c/e", public=True),
        lambda: delete_issue(other, "c/d#3"),
        lambda: delete_issue(other, "a/b#21"),
    ]:
        change()
        after = related(db, issue, kept)
        assert before != after == related(db, issue)
        before = after


def test_an_event_asks_as_much_of_a_large_store_as_of_a_small_one(db):
    def steps_of_sqlite(number):
        kept, steps = Classifier(Config(), db), []
        related(db, filed(1, FFT), kept)
        related(db, filed(1, FFT), kept)
        save_issue(db, filed(number, FFT))
        db.conn.set_progress_handler(lambda: steps.append(1), 1)
        related(db, filed(13, FFT), kept)
        db.conn.set_progress_handler(None, 1)
        delete_issue(db, f"a/b#{number}")  # or the next would join its incident
        return len(steps)

    small = steps_of_sqlite(20)
    for number in range(100, 160):
        save_issue(db, filed(number, OTHERS[0]))
    assert steps_of_sqlite(21) == pytest.approx(small, rel=0.05)


def test_an_old_twin_and_what_it_links_are_found_among_more_issues_than_are_ranked(db, monkeypatch):
    monkeypatch.setattr(index, "_FOUND", 3)
    monkeypatch.setattr(index, "_MOST_POSTINGS", 30)
    save_issue(db, filed(10, (FFT[0], f"{FFT[1]} Like #14.")))
    for number in range(100, 140):
        save_issue(db, filed(number, ("A plan for a typo", "It aborts with a flag.")))
    found = [each.ref for each in related(db, filed(200, FFT))]
    assert (found[0], "a/b#14" in found, len(found)) == ("a/b#10", True, 4)


def test_an_issue_that_changes_while_it_is_indexed_is_indexed_again(db, monkeypatch):
    save_entries = similarity.save_entries

    def save_late(*arguments, **options):
        save_issue(db, filed(11, FFT))
        delete_issue(db, "a/b#12")
        return save_entries(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(similarity, "save_entries", save_late)
        index_issues(db)
    assert shown(db, filed(20, FFT)) == ["a/b#11"]


def test_citations_are_read_from_prose_and_not_from_stack_frames():
    text = "Like #12, c/d#3 and https://github.com/e/f/issues/4.\n#13 0x7f in main\n```\nframe #14\n```"
    assert cited_refs(text) == {"#12", "c/d#3", "e/f#4"}
