"""The boxes that a maintainer ticks to start a run."""

from dataclasses import dataclass

from rocm_triage.bot.comment.markers import SUITE, Box, box_line
from rocm_triage.bot.markdown import fenced, plain
from rocm_triage.data.types.installs import FOLLOWS_AN_INSTALL
from rocm_triage.data.types.triage import Reproducer

MAX_SHOWN_CHARACTERS = 16_000
_HIGHLIGHTS = {"python": "python", "hip": "cpp"}  # any other form is a shell script
_NAMES = {
    "python": "Python code",
    "hip": "HIP code",
    "test_id": "tests",
    "library_test": "tests",
    "server": "server",
    "llama_bench": "benchmark",
    "torchrun": "torchrun program",
}


@dataclass(frozen=True)
class Offer:
    gfx: str
    rocm: str
    on_gpu: bool
    exact: bool = True  # native Linux, with the reported release and framework
    lacking: str | None = None  # why the reproducer cannot be run
    emulated: bool = False
    without_gpu: str = ""  # for a failure that needs none, the words for its environment
    is_install: bool = False


def render_offer(offer: Offer, reproducer: Reproducer | None, round_: int) -> str:
    gfx, rocm = plain(offer.gfx), plain(offer.rocm)
    run = (
        f"Run the reference suite on {gfx} with ROCm {rocm}"
        if offer.on_gpu
        else f"No runner has this GPU: only compile the reference suite for {gfx} with ROCm {rocm}"
    )
    if offer.emulated:
        run = f"No runner has this GPU: run the reference suite on an emulated {gfx} with ROCm {rocm}"
    run += "" if offer.exact else ", on Linux, in the nearest known environment"
    if offer.without_gpu and not offer.is_install:
        return _build_offer(offer, reproducer, round_)
    run = f"Replay the install {plain(offer.without_gpu)}, which needs no GPU" if offer.is_install else run
    lines = ["For maintainers (tick a box, or comment `/repro`):", "", box_line(Box(round_, SUITE), run)]
    supplies = reproducer and reproducer.supplies
    if offer.lacking:
        lines += ["", offer.lacking]
    elif supplies and not offer.on_gpu:
        lines += ["", "The reproducer needs that GPU."]
    elif reproducer and offer.is_install and reproducer.language not in FOLLOWS_AN_INSTALL:
        lines += ["", "The reproducer is left out, since only Python or shell code can follow an install."]
    elif reproducer and (shown := _shown_faithfully(reproducer)):
        name = name_of(reproducer)
        gpus = f", on {supplies.gpus} GPUs" if supplies and supplies.gpus > 1 else ""
        summary = "The commands, as they would run" if supplies else f"The reporter's {name}, as it would run"
        approval = f"The same, and run the {name} below{gpus}: I have read {'the commands' if supplies else 'it'}"
        lines += [
            box_line(Box(round_, reproducer.sha256), approval),
            f"\n<details><summary>{summary}</summary>\n\n{shown}\n",
            f"To approve it by comment: `/repro approve={reproducer.sha256}`\n\n</details>",
        ]
    return "\n".join(lines)


def name_of(reproducer: Reproducer) -> str:
    return _NAMES.get(reproducer.language, "shell code")


def render_rerun(command: str) -> str:
    where = "on a machine with the GPU and docker, in a checkout of TheRock"
    return f"To run these tests again, {where}:\n\n{fenced(command, 'sh')}"


def _build_offer(offer: Offer, build: Reproducer | None, round_: int) -> str:
    """The suite has no part in it, so there is one box."""
    if not build or not (shown := _shown_faithfully(build)):
        return ""
    words = f"Build the source below {plain(offer.without_gpu)}, which needs no GPU: I have read it"
    return (
        f"For maintainers:\n\n{box_line(Box(round_, build.sha256), words)}\n\n"
        f"<details><summary>The reporter's source and command, as they would run</summary>\n\n{shown}\n\n"
        f"To approve it by comment: `/repro approve={build.sha256}`\n\n</details>"
    )


def _shown_faithfully(reproducer: Reproducer) -> str | None:
    """A box approves code, so it is offered only for code that is shown whole, with nothing hidden or blotted out."""
    shown = fenced(reproducer.code, _HIGHLIGHTS.get(reproducer.language, "sh"))
    visible = all(char.isprintable() or char in "\n\t" for char in shown)
    return shown if visible and reproducer.code.strip("\n") in shown and len(shown) <= MAX_SHOWN_CHARACTERS else None
