"""Results for people: a line for each case, a summary, and the block to paste into an issue."""

from __future__ import annotations

import re
from collections import Counter
from itertools import groupby

from .catalog import LAYERS
from .results import STATUSES, Result, Suite

BLOCK_HEADER = "rocm-triage-suite 1"
PASTED_FAILURES = 12
MIB = 2**20


def heading(suite: Suite) -> str:
    system = suite.system
    if suite.mode == "compile":
        subject = f"Compiling for {system['gfx']}; nothing runs"
    elif suite.mode == "cpu":
        subject = "Running on the CPU, with Triton's interpreter"
    elif system["gpus"]:
        subject = f"Running on {system['gpus'][0]['name']} ({system['reported_gfx']})"
    else:
        subject = "No usable GPU"
    versions = [f"{name} {system[name.lower()]}" for name in ("torch", "HIP", "Triton") if system[name.lower()]]
    return f"{subject}: {', '.join([*versions, f'{suite.profile} profile'])}"


def case_line(case: Result) -> str:
    details = [*filter(None, [_attempts(case), _speed(case), _code(case)]), *case.warnings]
    return f"{case.status:<9}{case.id}" + (f"  {'; '.join(details)}" if details else "")


def _attempts(case: Result) -> str | None:
    if case.failures:
        return f"failed {case.failures} of {case.attempts}: {case.reason}"
    return f"{case.attempts} runs" if case.attempts > 1 and case.status != "marginal" else case.reason


def _speed(case: Result) -> str | None:
    speed = case.speed
    if speed is None:
        return None
    parts = [f"{speed['rate']:.4g} {speed['unit']}"]
    if speed["share_of_peak"]:
        parts.append(f"{speed['share_of_peak']:.0%} of peak")
    if speed["library_rate"]:
        parts.append(f"torch {speed['library_rate']:.4g}")
    return ", ".join([*parts, f"{speed['peak_memory_bytes'] / MIB:.0f} MiB"])


def _code(case: Result) -> str | None:
    if not case.kernels:
        return None
    lds, vgprs = (max(kernel[key] or 0 for kernel in case.kernels) for key in ("lds_bytes", "vgprs"))
    units = {name.split("_")[1].upper() for kernel in case.kernels for name in kernel["matrix_instructions"]}
    return ", ".join([f"LDS {-(-lds // 1024)} KiB", f"{vgprs} VGPRs", *sorted(units)])


def summary(suite: Suite) -> str:
    lines = [heading(suite), ""]
    for (layer, op), cases in groupby(suite.cases, key=lambda case: (case.layer, case.op)):
        lines.append(f"  {layer:<9}{op:<17}{_tally(list(cases))}")
    sections = {
        "Speed": [f"{case.id}  {_speed(case)}" for case in suite.cases if case.speed],
        "Warnings": [f"{case.id}  {text}" for case in suite.cases for text in _warnings(case)],
        "Skipped": [f"{count} x {reason}" for reason, count in _skips(suite).items()],
        "Marginal": [case_line(case) for case in suite.cases if case.status == "marginal"],
        "Failed": [case_line(case) for case in suite.failed],
    }
    for title, entries in sections.items():
        if entries:
            lines += ["", f"{title}:", *(f"  {entry}" for entry in entries)]
    return "\n".join([*lines, "", _conclusion(suite), "", "To report this, paste the block:", "", paste_block(suite)])


def _warnings(case: Result) -> list[str]:
    return [case.reason, *case.warnings] if case.status == "pass" and case.reason else case.warnings


def _skips(suite: Suite) -> Counter[str | None]:
    return Counter(case.reason for case in suite.cases if case.status == "skipped")


def _tally(cases: list[Result]) -> str:
    counts = Counter(case.status for case in cases)
    return ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])


def _conclusion(suite: Suite) -> str:
    sentences = [f"{_tally(suite.cases) or 'No results'}."]
    if not suite.complete:
        sentences.append("The run was cut short.")
    if suite.failed:
        layer = suite.failed[0].layer
        sentences.append(f"The first failure is in the {layer} layer: {LAYERS[layer]}.")
    elif not suite.count("pass") and not suite.count("marginal"):
        sentences.append("Nothing was checked.")
    if suite.count("marginal"):
        sentences.append("A marginal case narrowly missed a tolerance that is not calibrated for this GPU: no failure.")
    if suite.mode != "gpu":
        sentences.append("No GPU was used, so this is not a hardware result.")
    elif suite.sizes == "small" and suite.system["gpus"]:
        sentences.append("Under 2 GiB of GPU memory was free, so no large case ran.")
    return " ".join(sentences)


def paste_block(suite: Suite) -> str:
    """Versions, counts and case ids only: messages stay out, because they hold paths."""
    system, failed = suite.system, suite.failed
    fields = {"mode": suite.mode, "profile": suite.profile, "gfx": system["gfx"]}
    if suite.mode == "gpu":
        firmware: dict[str, int] = next(
            (gpu["firmware"] for gpu in system["kfd_gpus"] if gpu["gfx"] == system["gfx"]), {}
        )
        fields |= {
            "reported-gfx": system["reported_gfx"] if system["reported_gfx"] != system["gfx"] else None,
            "gpu": system["gpus"][0]["name"] if system["gpus"] else None,
            **{key: system[key] for key in ("os", "kernel", "driver", "rocm")},
            "firmware": " ".join(f"{part} {version}" for part, version in firmware.items() if version),
        }
    fields |= {key: system[key] for key in ("hip", "torch", "triton", "python")}
    counts = {"passed": suite.count("pass"), **{status: suite.count(status) for status in ("marginal", "skipped")}}
    fields |= {key: str(count) for key, count in {**counts, "failed": len(failed)}.items()}
    fields |= {"layer": failed[0].layer if failed else None}
    lines = [f"{key}: {_plain(value)}" for key, value in fields.items() if value]
    for case in _spread_over_ops(failed):
        lines.append(f"fail: {case.id} {case.status}" + f" {case.failures} of {case.attempts}" * bool(case.attempts))
    # Always the last line, so that a reader can tell a block that lost its end.
    lines.append(f"complete: {'yes' if suite.complete else 'no'}")
    return "\n".join(["```", BLOCK_HEADER, *lines, "```"])


def _plain(value: str) -> str:
    return " ".join(re.sub(r"[^A-Za-z0-9.+_/()-]", " ", value).split())[:64]


def _spread_over_ops(failed: list[Result]) -> list[Result]:
    """The failures that fit the block, in ladder order: each operation's first before anyone's second."""
    by_turn = sorted(failed, key=lambda case: [other for other in failed if other.op == case.op].index(case))
    return [case for case in failed if case in by_turn[:PASTED_FAILURES]]
