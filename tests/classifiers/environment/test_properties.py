import dataclasses
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rocm_triage.data.tables.hardware import TARGET, find_product
from rocm_triage.data.text import clean_text
from rocm_triage.data.types.environment import Environment, Fact
from support.environments import agent, read

PIECES = [
    *("ROCm ", "rocm-", "HIP version: ", "kernel ", "torch==", "Python ", "Adrenalin ", "MES firmware 0x", "latest"),
    *("7.2.1", "10.0", "6.4.43484", "7.13.0a20260514", "6.3.60304", "2.9.1+rocm7.1", "3.12", "26.1.1", "24.04", "83"),
    *("gfx1100", "gfx94X", "RX 9070 XT", "Radeon 840M", "MI300X", "Ryzen AI Max+ 395", agent("gfx1030", "MI210")),
    *("Ubuntu ", "Windows ", "WSL", "arch", "vLLM ", "MIOpen ", "docker run ", "rocm/pytorch:", "regression"),
    *("HSA_OVERRIDE_GFX_VERSION=", "10.3.0", "works on ", "fails on ", "not ", "\n### GPU\n", "\n### ROCm Version\n"),
    *(
        "\n### Operating System\n",
        "\n```\n",
        "\n",
        "\r\n",
        " ",
        ", ",
        "`",
        "$(",
        "<b>",
        "@",
        "İ",
        "\u212a",
        "™",
        "显卡",
    ),
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
SAFE = re.compile(r"[A-Za-z0-9_.,:;/+@ -]{1,400}")


def facts_of(environment):
    values = [getattr(environment, field.name) for field in dataclasses.fields(environment)]
    return [
        *(value for value in values if isinstance(value, Fact)),
        *environment.variables.values(),
        *environment.components,
    ]


@settings(max_examples=400)
@given(title=TEXTS, body=TEXTS, reply=TEXTS, on=st.sampled_from([None, "2024-05-01", "2026-10-01"]))
def test_every_value_is_well_formed_and_every_line_is_the_reporters(title, body, reply, on):
    environment = read(body, title=title, replies=[reply], on=on)
    written = clean_text(f"{title}\n{body}\n{reply}")
    for found in (*facts_of(environment), *environment.gpus):
        assert found.line
        assert found.line in written
        assert "\n" not in found.line
    assert all(SAFE.fullmatch(fact.value) for fact in facts_of(environment))
    assert all(re.fullmatch(r"[A-Z0-9_]+", name) for name in environment.variables)
    for gpu in environment.gpus:
        assert all(re.fullmatch(TARGET, gfx) for gfx in (gpu.gfx, gpu.reported_gfx, gpu.claimed_gfx) if gfx)
        assert gpu.name is None or find_product(gpu.name).gfx == gpu.gfx
    for release in filter(None, (environment.rocm, environment.rocm_system, environment.rocm_wheel)):
        assert re.fullmatch(r"\d{1,2}\.\d{1,2}(\.\d)?", release.value)


@pytest.mark.parametrize("filler", ["", " ", "`", "7", "-", "\n"])
def test_a_report_of_filler_says_nothing(filler):
    assert read(filler * 250_000) == Environment()


def test_a_fact_is_found_at_the_end_of_a_huge_log_and_keeps_a_short_line():
    found = read("step 7.1 took 6.2 s; " * 12_000 + "ROCm 7.2.1 on gfx1201")
    assert (found.rocm.value, found.gfx) == ("7.2.1", ("gfx1201",))
    assert len(found.rocm.line) < 600
