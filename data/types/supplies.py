"""What a reproducer needs beyond the planned image."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Supplies:
    """Untrusted until planning has checked it. The reproducer's text names each value, so an approval covers them."""

    tests: str | None = None  # a row of test-suites.csv or of library-tests.csv
    model: str | None = None  # on the hub, as owner/name
    weights: str | None = None  # a GGUF file of the model, or its quantisation; None for the configuration alone
    llama_cpp: str | None = None  # the tag or branch to build
    gpus: int = 1


@dataclass(frozen=True)
class Sources:
    """Where set-up fetches from, as the operator had it when the run was planned."""

    model_hub: str
    github: str
    max_model_mb: int
