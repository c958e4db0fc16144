import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from support.threads import thread

SAID = (
    "On my RX 6600:\n```\nMemory access fault by GPU node-1\n```\n```python\nimport torch\ntorch.ones(1).cuda()\n```\n"
)


def found_in(issue):
    [triage] = Classifier(Config()).triage([issue])
    return [bool(each) for each in (triage.environment.gpus, triage.signatures, triage.findings, triage.reproducer)]


def test_every_reader_sees_what_the_reporter_says():
    assert all(found_in(thread(SAID)))
    assert all(found_in(thread("It crashes.", f"This fails too. {SAID}")))


@pytest.mark.parametrize(
    "issue",
    [
        thread(f"It crashes.\n<!-- For example, with <your card>:\n{SAID}-->"),
        thread("It crashes.", f"<!-- This fails too. {SAID} -->"),
        thread("It crashes.", f"Thanks.\n\nOn Monday, somebody wrote:\nThis fails too. {SAID}"),
        thread("It crashes.", ("other", f"This fails too. {SAID}")),
    ],
)
def test_no_reader_sees_what_is_hidden_or_somebody_elses(issue):
    assert not any(found_in(issue))
