"""The boxes that a maintainer ticks to start a run."""

from dataclasses import dataclass

from rocm_triage.bot.comment.markers import SUITE, Box, box_line
from rocm_triage.bot.markdown import fenced, plain
from rocm_triage.data.types.triage import Reproducer

MAX_SHOWN_CHARACTERS = 16_000
_LANGUAGES = {"python": ("Python", "python"), "hip": ("HIP", "cpp"), "shell": ("shell", "sh")}


@dataclass(frozen=True)
class Offer:
    gfx: str
    rocm: str
    on_gpu: bool
    exact: bool = True  # native Linux, with the reported release and framework


def render_offer(offer: Offer, reproducer: Reproducer | None, round_: int) -> str:
    gfx, rocm = plain(offer.gfx), plain(offer.rocm)
    run = (
        f"Run the reference suite on {gfx} with ROCm {rocm}"
        if offer.on_gpu
        else f"No runner has this GPU: only compile the reference suite for {gfx} with ROCm {rocm}"
    )
    run += "" if offer.exact else ", on Linux, in the nearest known environment"
    lines = ["For maintainers (tick a box, or comment `/repro`):", "", box_line(Box(round_, SUITE), run)]
    if reproducer and (shown := _shown_faithfully(reproducer)):
        name = _LANGUAGES[reproducer.language][0]
        lines += [
            box_line(Box(round_, reproducer.sha256), f"The same, and run the {name} code below: I have read it"),
            f"\n<details><summary>The reporter's {name} code, as it would run</summary>\n\n{shown}\n",
            f"To approve it by comment: `/repro approve={reproducer.sha256}`\n\n</details>",
        ]
    return "\n".join(lines)


def _shown_faithfully(reproducer: Reproducer) -> str | None:
    """A box approves code, so it is offered only for code that is shown whole, with nothing hidden or blotted out."""
    shown = fenced(reproducer.code, _LANGUAGES[reproducer.language][1])
    visible = all(char.isprintable() or char in "\n\t" for char in shown)
    return shown if visible and reproducer.code.strip("\n") in shown and len(shown) <= MAX_SHOWN_CHARACTERS else None
