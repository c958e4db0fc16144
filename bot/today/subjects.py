"""Areas and GPUs as people name them. An unknown one is an error, since matching nothing would read as good news."""

from collections.abc import Sequence
from dataclasses import dataclass

from rocm_triage.bot.config import Config, Owner
from rocm_triage.bot.markdown import one_line
from rocm_triage.data.errors import InputError
from rocm_triage.data.tables import read_table
from rocm_triage.data.tables.hardware import targets_named


@dataclass(frozen=True)
class Named:
    """An entry of `[[owners]]`, in the names that a triage uses."""

    logins: tuple[str, ...]
    repository: str | None
    subject: str  # as it was written; empty for a whole repository
    areas: tuple[str, ...]
    gpus: tuple[str, ...]
    components: tuple[str, ...]


def named_owners(config: Config) -> list[Named]:
    try:
        return [_named(config, each) for each in config.owners]
    except InputError as error:
        raise InputError(f"under [[owners]] in the configuration, {error}") from None


def _named(config: Config, owner: Owner) -> Named:
    components = sorted({row["name"] for row in read_table("components.csv", "name")})
    return Named(
        tuple(login.removeprefix("@") for login in owner.logins),
        owner.repository,
        " and ".join(filter(None, (owner.area, owner.gpu, owner.component))),
        (read_area(config, owner.area),) if owner.area else (),
        read_gpu(owner.gpu) if owner.gpu else (),
        (one_of(owner.component, components, "a component"),) if owner.component else (),
    )


def areas(config: Config) -> list[str]:
    from rocm_triage.classifiers.labelling.model import load_model  # slow to import

    return sorted(load_model(config.model).card.fields["area"])


def read_area(config: Config, text: str) -> str:
    return one_of(text.lower().strip().removeprefix("area:"), areas(config), "an area")


def read_gpu(name: str) -> tuple[str, ...]:
    if not (targets := targets_named(name)):
        raise InputError(f"{one_line(name, 40)!r} is no known GPU; give one such as gfx1100, gfx110X or MI300X")
    return targets


def one_of(text: str, choices: Sequence[str], what: str) -> str:
    if (chosen := text.strip().lower()) not in choices:
        raise InputError(f"{one_line(text, 40)!r} is not {what}; use one of: {', '.join(choices)}")
    return chosen
