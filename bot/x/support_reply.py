"""Answers a question about support with what AMD's table says, and with no more than that."""

from dataclasses import replace
from datetime import date

from rocm_triage.data.store.posts import PostFacts
from rocm_triage.data.tables.releases import PREVIEW, releases, version_key
from rocm_triage.data.tables.support import first_supporting_release, support_status
from rocm_triage.data.types.environment import Gpu

TABLE_URL = "https://rocm.docs.amd.com/en/latest/compatibility/compatibility-matrix.html"

_PLATFORMS = {"windows": "Windows", "wsl": "WSL"}
_VERDICTS = {
    "supported": "lists {} as supported",
    "deprecated": "marks {} as deprecated",
    "runtime-only": "lists {} for the runtime only, without the SDK's libraries",
    "unsupported": "marks {} as unsupported",
    "unlisted": "does not list {}",
}


def support_text(facts: PostFacts, today: date) -> tuple[str, bool] | None:
    """For the release that was named, or else the newest that has an entry; and whether that is the one asked about."""
    gpu, system = Gpu(facts.asked_gfx, "", facts.asked_name), facts.os or "linux"
    out = [each.version for each in releases() if each.date and each.date <= today and each.stream != PREVIEW]
    out.sort(key=version_key)
    entries = ((rocm, support_status(gpu, rocm, system)) for rocm in ([facts.rocm] if facts.rocm else reversed(out)))
    rocm, entry = next((pair for pair in entries if pair[1]), ("", None))
    if not entry:
        return None

    def is_by_chip(release: str) -> bool:
        """The table may list gfx1100, and yet not every product that has it."""
        return bool(gpu.name) and not support_status(replace(gpu, gfx=None), release, system)

    subject = f"the {gpu.name}" if gpu.name else gpu.gfx
    if entry.status != "unlisted" and is_by_chip(rocm):
        subject = f"{gpu.gfx}, the chip of {subject},"
    verdict = _VERDICTS[entry.status].format(subject)
    sentences = [f"AMD's support table for ROCm {rocm} on {_PLATFORMS.get(system, 'Linux')} {verdict}."]
    later = first_supporting_release(gpu, system, after=rocm) if entry.status != "supported" else None
    if later and out and version_key(later) <= version_key(out[-1]):
        sentences.append(f"That of ROCm {later} lists {'its chip' if is_by_chip(later) else 'it'} as supported.")
    return " ".join([*sentences, f"The current table: {TABLE_URL}"]), bool(facts.rocm) or rocm == out[-1]
