import pytest

from rocm_triage.classifiers.text.credit import credits_advice

ADVICE = "Set `HSA_OVERRIDE_GFX_VERSION=10.3.0` and try again."


@pytest.mark.parametrize(
    "reply",
    [
        "Thanks, that fixed it!",
        "That worked. Closing.",
        "@rocm-triage[bot] this solved my problem",
        "I tried it today and the workaround did the trick.",
        "With `HSA_OVERRIDE_GFX_VERSION=10.3.0` it works.",
    ],
)
def test_a_reply_that_credits_the_advice(reply):
    assert credits_advice(reply, ADVICE)


@pytest.mark.parametrize(
    "reply",
    [
        "Thanks!",
        "It works now.",
        "I replaced the power supply and that fixed it.",
        "I will see if that fixed it.",
        "That worked, but only for small models.",
        "That worked. Edit: it crashes again after an hour.",
        "This works on CUDA.",
        "It works without HSA_OVERRIDE_GFX_VERSION.",
        "That didn't work.",
        "> That fixed it\n\nFor you, perhaps.",
    ],
)
def test_a_reply_that_does_not(reply):
    assert not credits_advice(reply, ADVICE)
