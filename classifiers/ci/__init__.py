"""Failures in a project's own CI: work for its engineers, though no user's complaint."""

from rocm_triage.classifiers.ci.facts import read_facts
from rocm_triage.classifiers.ci.telling import is_ci_failure
from rocm_triage.classifiers.reading import Reading
from rocm_triage.data.types.ci import CiFailure


def read_ci_failure(reading: Reading) -> CiFailure | None:
    """None for any other issue. It reads the opening post alone, and needs no model."""

    return read_facts(reading) if is_ci_failure(reading) else None
