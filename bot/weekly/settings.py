"""The `[weekly]` section of the configuration."""

import os
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from rocm_triage.data.settings import Settings
from rocm_triage.data.types.issues import make_ref, parse_ref


def _ref(text: str) -> str:
    if not (found := parse_ref(text)):
        raise ValueError(f"{text!r} is neither owner/repo#123 nor an issue's URL")
    return make_ref(*found)


class Campaign(Settings):
    """Issues to follow together: those with the label, and those listed."""

    name: str = Field(min_length=1)
    label: str | None = None
    issues: tuple[Annotated[str, AfterValidator(_ref)], ...] = ()

    @model_validator(mode="after")
    def _has_members(self) -> Self:
        if not self.label and not self.issues:
            raise ValueError("give a label, or a list of issues")
        return self


class WeeklySettings(Settings):
    # Never one of the watched repositories by default: most are public, and some are other people's.
    repository: Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_-]+/[A-Za-z0-9_.-]+$")] | None = Field(
        default_factory=lambda: os.environ.get("GITHUB_REPOSITORY") or None
    )
    labels: tuple[str, ...] = ()  # of the report's own issue
    reply_days: int = Field(default=7, gt=0, le=365)  # a longer wait breaks the promise
    follow_up_days: int = Field(default=14, gt=0, le=365)  # after "we will look into it"
    staff: tuple[str, ...] = ()  # logins that nothing in the store shows to be staff
    campaigns: tuple[Campaign, ...] = ()
