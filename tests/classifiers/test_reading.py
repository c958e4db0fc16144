from rocm_triage.classifiers.reading import read_reports
from rocm_triage.classifiers.triage import triage_reports
from support.threads import thread

LOG = "LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.fdot2"
THEIRS = "RuntimeError: miopenStatusInternalError in my own build"


def errors(report):
    [verdict] = triage_reports([report])
    return [signature.text for signature in verdict.signatures]


def test_an_error_in_the_reporters_reply_is_the_reports_own():
    report = thread("It ends in a Segmentation fault.", ("other", "Is there a log?"), f"```\n{LOG}\n```")
    assert errors(report) == ["LLVM ERROR: Cannot select: llvm.amdgcn.fdot2", "Segmentation fault"]


def test_a_long_opening_log_leaves_room_for_the_reply():
    opening = "\n".join(f"a.c:1:1: error: no member named 'm{number}'" for number in range(20))
    assert errors(thread(opening, LOG))[-1].startswith("LLVM ERROR")


def test_other_peoples_errors_are_not_even_when_quoted():
    assert errors(thread("It crashes.", ("other", THEIRS), f"> {THEIRS}\n\nMine is different.")) == []


def test_labels_and_the_index_still_read_the_opening_post_alone():
    before, after = thread("It crashes."), thread("It crashes.", LOG)
    assert [reading.signatures for reading in read_reports([before, after])] == [(), ()]
    first, second = triage_reports([before, after])
    assert (first.kind, first.area, first.symptom) == (second.kind, second.area, second.symptom)
