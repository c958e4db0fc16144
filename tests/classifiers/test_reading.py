from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from support.threads import thread

LOG = "LLVM ERROR: Cannot select: intrinsic %llvm.amdgcn.fdot2"
THEIRS = "RuntimeError: miopenStatusInternalError in my own build"


def errors(issue):
    [triage] = Classifier(Config()).triage([issue])
    return [signature.text for signature in triage.signatures]


def test_an_error_in_the_reporters_reply_is_the_issues_own():
    issue = thread("It ends in a Segmentation fault.", ("other", "Is there a log?"), f"```\n{LOG}\n```")
    assert errors(issue) == ["LLVM ERROR: Cannot select: llvm.amdgcn.fdot2", "Segmentation fault"]


def test_a_long_opening_log_leaves_room_for_the_reply():
    opening = "\n".join(f"a.c:1:1: error: no member named 'm{number}'" for number in range(20))
    assert errors(thread(opening, LOG))[-1].startswith("LLVM ERROR")


def test_other_peoples_errors_are_not_even_when_quoted():
    assert errors(thread("It crashes.", ("other", THEIRS), f"> {THEIRS}\n\nMine is different.")) == []


def test_labels_and_the_index_still_read_the_opening_post_alone():
    before, after = thread("It crashes."), thread("It crashes.", LOG)
    assert [reading.signatures for reading in Classifier(Config()).reader.read([before, after])] == [(), ()]
    first, second = Classifier(Config()).triage([before, after])
    assert (first.kind, first.area, first.symptom) == (second.kind, second.area, second.symptom)
