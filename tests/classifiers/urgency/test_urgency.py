from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from rocm_triage.classifiers.text.digest import make_digest
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.classifiers.urgency.happened import what_the_reporter_did
from rocm_triage.classifiers.urgency.harm import judge_harm, read_signs
from rocm_triage.classifiers.urgency.priority import Stakes, prioritise
from rocm_triage.data.types.issues import Author, Comment, Issue

AT = datetime(2025, 3, 1, tzinfo=UTC)
ASKS = "Could you please attach the dmesg log from the crash?"
ADVICE = "The crash comes from the fused attention path; set the backend to math to avoid it."


@pytest.mark.parametrize(
    ("title", "body", "labels", "harm"),
    [
        ("Loss turns to NaN on MI300X", "After ten steps.", "bug crash", "wrong-results"),
        ("GEMM on gfx1201", "It silently corrupts the tensor in bf16.", "bug none", "wrong-results"),
        ("conv2d on gfx1100", "The results differ from those of the CPU.", "bug wrong-result", "wrong-results"),
        ("amd-smi shows the wrong name", "It calls my card a Navi 31.", "bug wrong-result", "fault"),
        ("Slow images on ROCm", "I start it with --disable-nan-check.", "bug performance", "performance"),
        ("HIP crashes in matmul", "There are no NaNs in the input.", "bug crash", "crash"),
        ("Document how HIP treats NaN", "The page does not say.", "docs none", "docs"),
        ("Driver bug hangs OS", "With two MI300A.", "bug hang", "machine-hang"),
        ("ComfyUI on ROCm", "The whole system freezes, and I must power cycle it.", "bug crash", "machine-hang"),
        ("My script hangs on ROCm", "It does not freeze the system.", "bug hang", "hang"),
        ("apt cannot install rocm", "It gives 404 Not Found.", "bug install-failure", "install-for-everyone"),
        ("apt cannot install rocm", "A package of mine conflicts.", "bug install-failure", "install-failure"),
        ("[Issue]: test", "test", "bug crash", "empty"),
        ("ROCm crash", "This is a test, please ignore this issue.", "bug crash", "empty"),
        ("Test hangs on gfx90a", "The rccl test never ends.", "bug hang", "hang"),
        ("Offer a single tarball", "One archive for every distribution would help.", "feature none", "feature"),
    ],
)
def test_harm(title, body, labels, harm):
    assert judge_harm(read_signs(make_digest(assemble(Issue("o/r#1", title, body)))), *labels.split()) == harm


@pytest.mark.parametrize(
    ("staff", "reporter", "did", "quote"),
    [
        (ASKS, "Here is the log of the crash.\n```\nring timeout\n```", "sent the logs that were asked for", "Here"),
        (ASKS, "I have no access to that machine this month.", "replied to a maintainer's request", "I have no"),
        (ADVICE, "Thanks! With the math backend it still crashes.", "says that it still fails", "With the math"),
        (ADVICE, "Still the demo seems to be working without it.", "replied", "Still the demo"),
        (ADVICE, "For people with the same problem, my launch script is in my profile.", "replied", "For people"),
        (ADVICE, "That fixed it, the model trains.", "says that it is solved", "That fixed it"),
        (ADVICE, "That fixed it, but the loss is now worse.", "replied", "That fixed it"),
        (ADVICE, "The decode no longer crashes the driver. I timed it too.", "says that it has stopped", "The decode"),
        (ADVICE, "The decode no longer crashes the driver. Now it gives NaN.", "replied", "The decode"),
        (ADVICE, "It no longer crashes, but the loss is worse.", "replied", "It no longer"),
        (ADVICE, "I'll try the math backend and report back.", "said that they will try it", "I'll try"),
        (ADVICE, "Which release will have the fused path?", "asked a question", "Which release"),
        (ADVICE, "Sorry for my very late reply. I ran [the demo](https://a.example).", "replied", "I ran the demo."),
        (ADVICE, "Le 3 mars 2025 06:29, Lee a écrit :\n\nMath backend selected here.", "replied", "Math backend"),
    ],
)
def test_what_the_reporter_did(staff, reporter, did, quote):
    asker, later = Author("asker"), AT + timedelta(days=1)
    comments = (Comment(staff, Author("lee", "MEMBER"), AT), Comment(reporter, asker, later))
    happening = what_the_reporter_did(Issue("o/r#1", author=asker, comments=comments), later)
    assert (happening.did, happening.at) == (did, later)
    assert happening.quote.startswith(quote)


@pytest.mark.parametrize(
    "more",
    [
        {"harm": "wrong-results"},
        {"regression": True},
        {"days_waited": 30, "days_quiet": 30},
        {"incident_size": 7},
        {"incident_growth": 2},
        {"reactions": 12},
        {"others": 3},
        {"posts": 4},
        {"reach": 50_000},
    ],
    ids=str,
)
def test_each_part_raises_the_priority(more):
    plain = Stakes("crash", "no-reply", 2, incident_size=2, posts=1)
    assert prioritise(replace(plain, **more))[0] > prioritise(plain)[0]


def test_neither_age_nor_applause_outranks_a_grave_harm():
    grave = prioritise(Stakes("wrong-results", "no-reply", 0))[0]
    assert prioritise(Stakes("feature", "no-reply", 40, reactions=10_000, others=500))[0] < grave
    assert prioritise(Stakes("empty", "no-reply", 40, reactions=10_000))[0] == 1
    abandoned = Stakes("wrong-results", "no-reply", 700, days_quiet=700)
    assert prioritise(abandoned)[0] < prioritise(Stakes("crash", "no-reply", 1))[0]
