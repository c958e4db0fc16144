"""What set-up may fetch, and what people are told when it may not."""

from dataclasses import replace

import pytest

from rocm_triage.bot.comment.offer import Offer, render_offer
from rocm_triage.data.store.runs import load_run
from rocm_triage.data.types.supplies import Supplies
from rocm_triage.data.types.triage import Reproducer
from rocm_triage.repro.planning.plan import make_plan
from rocm_triage.repro.planning.settings import PlanSettings
from rocm_triage.repro.planning.supplies import supply_commands
from rocm_triage.repro.runners.bundle import spec_for
from support.scripted_runs import ISSUE, start, triage

SERVER = Reproducer("server", "vllm serve models/acme/m -tp 2\n", supplies=Supplies(model="acme/m", gpus=2))


def test_only_an_approved_reproducer_has_anything_fetched_and_only_for_a_gpu(db):
    found = triage(reproducer=SERVER)
    suite, approved = start(db, found, approve=False, source="a"), start(db, found, source="b")
    plan = load_run(db, approved.key).plan
    assert "--model=acme/m" in spec_for(plan).containerfile
    assert spec_for(suite.plan).setup == spec_for(plan, on_gpu=False).setup == plan.stack.setup


@pytest.mark.parametrize(
    "supplies",
    [
        Supplies(model="acme/m; id"),
        Supplies(model="acme/../m"),
        Supplies(model="acme/m\n"),
        Supplies(model="acme/m", weights="../m.gguf"),
        Supplies(llama_cpp="refs/pull/1/head"),
        Supplies(tests="mine"),
    ],
)
def test_no_unchecked_value_reaches_set_up(db, supplies):
    found = triage(reproducer=replace(SERVER, supplies=supplies))
    assert start(db, found).state == "refused"
    assert supply_commands(replace(make_plan(ISSUE, found, PlanSettings()), reproducer=found.reproducer)) == ()


@pytest.mark.parametrize(
    ("supplies", "symptom", "words"),
    [
        (Supplies(model="other/m"), "crash", "operator allows"),
        (Supplies(model="acme/m", gpus=16), "crash", "more than the 8 GPUs"),
        (Supplies(model="acme/m"), "wrong-result", "real weights"),
        (Supplies(model="acme/m", weights="m-00001-of-00002.gguf"), "crash", "several files"),
        (Supplies("hipblaslt"), "crash", "No tests of hipBLASLt are published"),
    ],
)
def test_the_offer_says_what_is_lacking_in_place_of_the_box(supplies, symptom, words):
    found = triage(reproducer=replace(SERVER, supplies=supplies), symptom=symptom)
    plan = make_plan(ISSUE, found, PlanSettings(allowed_models=("acme/*",)))
    offer = render_offer(Offer("gfx1100", "7.1.1", True, lacking=plan.lacking), found.reproducer, 0)
    assert words in offer
    assert SERVER.sha256 not in offer


def test_the_offer_shows_the_very_commands_and_how_many_gpus_they_take():
    offer = render_offer(Offer("gfx1100", "7.1.1", True), SERVER, 0)
    assert f"```sh\n{SERVER.code}```" in offer
    assert "run the server below, on 2 GPUs" in offer
    assert SERVER.sha256 not in render_offer(Offer("gfx1100", "7.1.1", False), SERVER, 0)
