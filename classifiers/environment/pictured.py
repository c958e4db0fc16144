"""What a screenshot adds. One misread digit makes another GPU or release, so it only fills gaps, and states nothing."""

from dataclasses import fields, replace
from typing import Any

from rocm_triage.data.types.environment import Environment, Fact

# Each comes with the first of its group, so that a version is never joined to another source's name.
_GROUPS = (("gpus",), ("os", "os_version"), ("kernel",), ("driver",), ("python",), ("torch",), ("triton",))
_ROCM = tuple(each.name for each in fields(Environment) if each.name.startswith("rocm"))


def with_pictured(typed: Environment, pictured: Environment) -> Environment:
    gaps = (name for group in (*_GROUPS, _ROCM) if not getattr(typed, group[0]) for name in group)
    found: dict[str, Any] = {name: value for name in gaps if (value := getattr(pictured, name))}
    found |= {name: replace(value, inferred=True) for name, value in found.items() if isinstance(value, Fact)}
    return replace(typed, **found)
