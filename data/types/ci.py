"""A failure in a project's own CI, as its issue describes it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CiRun:
    """A run of a GitHub Actions workflow."""

    repo: str
    id: str
    job: str | None = None

    @property
    def url(self) -> str:
        return f"https://github.com/{self.repo}/actions/runs/{self.id}" + (f"/job/{self.job}" if self.job else "")


@dataclass(frozen=True)
class CiFailure:
    run: CiRun | None = None  # the first that is linked
    tests: tuple[str, ...] = ()  # untrusted; the ids of those that failed
    families: tuple[str, ...] = ()  # as the builds are called, such as gfx94X-dcgpu, or else the chip
    platforms: tuple[str, ...] = ()  # Linux, Windows or both
    ecosystem: str | None = None  # PyTorch or JAX
    nightly: str | None = None  # the version of the build, such as 7.10.0a20251101


@dataclass(frozen=True)
class SameError:
    """What an earlier issue shows too. Both are untrusted, and are quoted from the new issue."""

    line: str
    test: str | None = None  # set where the same test fails with it
