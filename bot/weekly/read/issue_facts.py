"""What the report needs of an issue's triage."""

from dataclasses import dataclass

from rocm_triage.data.types.environment import value_of
from rocm_triage.data.types.triage import Triage


@dataclass(frozen=True, slots=True)
class IssueFacts:
    internal: bool
    kind: str
    symptom: str
    sure: bool  # of the kind
    gpus: tuple[tuple[str, str | None], ...]  # the target and the product of each failing GPU
    rocm: str | None
    rocm_working: str | None
    regression: bool
    os: str | None
    kernel: str | None
    firmware: str | None
    known_failures: tuple[str, ...]
    signature: str | None  # the most telling one that does not have many causes

    @property
    def gfx(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(gfx for gfx, _ in self.gpus))


def facts_of(triage: Triage) -> IssueFacts:
    environment = triage.environment
    return IssueFacts(
        internal=triage.internal,
        kind=triage.kind.label,
        symptom=triage.symptom.label,
        sure=triage.kind.applied,
        gpus=tuple((gpu.gfx, gpu.name) for gpu in environment.gpus if gpu.failing and gpu.gfx),
        rocm=value_of(environment.rocm),
        rocm_working=value_of(environment.rocm_working),
        regression=bool(environment.regression or environment.rocm_working),
        os=value_of(environment.os),
        kernel=value_of(environment.kernel),
        firmware=value_of(environment.firmware),
        known_failures=tuple(finding.id for finding in triage.findings),
        signature=next((each.text for each in triage.signatures if not each.generic), None),
    )
