"""The geometry of the page's charts: x in per cent, so that they fit any width, and y in pixels."""

from dataclasses import dataclass

from rocm_triage.bot.weekly.read.weeks import TREND_WEEKS


@dataclass(frozen=True)
class Scale:
    """It starts at zero, so that a small change looks small."""

    largest: int
    top: int
    bottom: int

    def x(self, week: int, offset: float = 0.0) -> str:
        """The middle of a week's slot, moved by a share of the slot."""
        return self.width(week + 0.5 + offset)

    def width(self, slots: float) -> str:
        return f"{100 * slots / TREND_WEEKS:.2f}%"

    def y(self, value: int) -> float:
        return round(self.bottom - self.height(value), 1)

    def height(self, value: int) -> float:
        return round(value / max(self.largest, 1) * (self.bottom - self.top), 1)
