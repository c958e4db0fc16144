"""How far past its tolerance a result must be before it is called wrong. Needs no torch."""

from __future__ import annotations

from fnmatch import fnmatchcase

# Patterns of the GPU families, such as "gfx110*", on whose healthy cards the full profile is known to pass.
CALIBRATED: tuple[str, ...] = ()
# A sound library that sums in 16 bits stays below this. A wrong mask or a dropped tail is over three times as far out.
MARGIN = 4
_STATISTICAL = ("rng",)  # its bounds follow from probability, not from how a chip rounds


def margin(mode: str, gfx: str, op: str) -> int:
    """The multiple of the tolerance up to which a miss is only marginal."""
    trusted = mode != "gpu" or op in _STATISTICAL or any(fnmatchcase(gfx, family) for family in CALIBRATED)
    return 1 if trusted else MARGIN
