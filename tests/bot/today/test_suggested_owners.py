import pytest

from rocm_triage.bot.config import Config
from rocm_triage.data.errors import InputError
from rocm_triage.data.store.owners import save_codeowners
from rocm_triage.data.store.repositories import save_repository
from support.today import CRASH, REPO, add, ago, listed

HANG = ("RCCL all-reduce hangs on MI300X", "With ROCm 7.1, rccl hangs in all_reduce on eight MI300X.")


def handled(db, number, text, by, days=20, **fields):
    add(db, number, text, days, assignees=(by,), state="closed", closed_at=ago(days - 1), **fields)


@pytest.fixture
def ref(db):
    """A hang. Ana took two like it, and Bo five crashes."""
    for number in range(1, 8):
        handled(db, number, *((HANG, "ana") if number < 3 else (CRASH, "bo")))
    return add(db, 20, ("all-reduce hangs in RCCL", "On two MI300X with ROCm 7.1, the rccl all_reduce never ends."))


def suggested(db, ref, config=None):
    return [(each.login, each.why) for each in listed(db, config)[ref].suggestions]


def test_who_handled_its_like_comes_before_the_busiest(db, ref):
    handled(db, 8, HANG, "gone", days=400)
    handled(db, 9, HANG, "elsewhere", repo="acme/secret")
    assert suggested(db, ref) == [
        ("ana", f"handled 2 like it, such as {REPO}#2"),
        ("bo", "handled 5 here lately, though none much like it"),
    ]
    assert list(listed(db, suggested="Ana")) == [ref]


def test_the_configuration_comes_first_and_then_codeowners(db, ref):
    save_repository(db, REPO, 1, REPO, public=True)
    save_codeowners(db, 1, "* @lead\n/projects/rccl/ @acme/comms\n")
    owners = [
        {"logins": ["@cy"], "gpu": "MI300X", "component": "RCCL"},
        {"logins": ["radeon"], "gpu": "gfx110X"},
        {"logins": ["other"], "gpu": "gfx942", "repository": "acme/other"},
    ]
    assert suggested(db, ref, Config(owners=owners))[:2] == [
        ("cy", "named in the configuration for MI300X and RCCL"),
        ("acme/comms", "named in CODEOWNERS for /projects/rccl/"),
    ]


@pytest.mark.parametrize("key", ["area", "gpu", "component"])
def test_a_rule_that_could_never_match_is_an_error(db, key):
    with pytest.raises(InputError, match=r"\[\[owners\]\].*'drivr'"):
        listed(db, Config(owners=[{"logins": ["cy"], key: "drivr"}]))
