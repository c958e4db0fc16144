"""Who is at the desk, and what their roles let them see and do."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from rocm_triage.bot.config import Config, Role
from rocm_triage.bot.core.orders import has_role
from rocm_triage.bot.scope import configured_as
from rocm_triage.data.store.sight import EVERYTHING, Sight
from rocm_triage.data.tables.trackers import Trackers

Right = Literal["triage", "repro"]  # as the slash commands are named
ON_X = "x:"  # stands for any post

_NAME = re.compile(r"(?=(?<![\w.-])([\w-]+/[\w.-]*\w))")  # each pair in a path, too


@dataclass(frozen=True)
class Viewer:
    """Its methods take `owner/repo#123`, `x:123` or a repository's name."""

    login: str
    config: Config  # with the repositories' present names
    trackers: Trackers
    roles: Mapping[str, str] | None  # by repository, in lower case; None for the operator, who holds the secret link

    @cached_property
    def sight(self) -> Sight:
        """For the store's queries: where they have a role, and the public repositories that the bot does not handle."""
        if self.roles is None:
            return EVERYTHING
        key, own = self.trackers.key, self._own_repos
        handled = {key(each.name) for each in self.config.handled}
        public = {name for name in self.trackers.public_names() if key(name) not in handled}
        return Sight(frozenset(own | public), self.repo_of(ON_X) in own)

    @property
    def has_any_role(self) -> bool:
        return self.roles is None or bool(self._own_repos)

    @property
    def _own_repos(self) -> set[str]:
        return {repo for repo in self.roles or () if self.may("triage", repo) or self.may("repro", repo)}

    @property
    def sees_all(self) -> bool:
        """Then a total over the handled repositories tells them nothing new."""
        return all(self.sees(each.name) for each in self.config.handled)

    def sees(self, ref: str) -> bool:
        """Whether they may see what the bot read, drafted and did there."""
        return ref in self.sight

    def may_name(self, ref: str) -> bool:
        """Whether they may see its title and its thread, as anyone may in a public repository."""
        return self.sees(ref) or self.trackers.may_show(ref, None)

    def may_read(self, text: str) -> bool:
        """For free text such as an error: whether it names no repository that is hidden from them."""
        configured = {each.name.lower() for each in self.config.repositories}
        named = (name for name in _NAME.findall(text) if name.lower() in configured or self.trackers.holder(name))
        return all(map(self.may_name, named))

    def may(self, right: Right, ref: str) -> bool:
        """For showing a button. A write goes by `Visit.require`, which asks GitHub again."""
        repo = self.repo_of(ref)
        if self.roles is None:
            repository = configured_as(self.config, self.trackers, repo)
            return not (repository and repository.read_only)
        return has_role(self.roles.get(repo, ""), self.least_role(right))

    def least_role(self, right: Right) -> Role:
        role = self.config.repro.role if right == "repro" else self.config.manners.command_role
        # All of GitHub may read a public repository, and would speak as the bot.
        return "triage" if role == "read" else role

    def repo_of(self, ref: str) -> str:
        """In lower case. Posts belong to the repository that they are promoted to."""
        if not ref.lower().startswith(ON_X):
            return ref.partition("#")[0].lower()
        named = configured_as(self.config, self.trackers, self.config.x.repository if self.config.x else None)
        return next((each.name.lower() for each in (named, *self.config.handled) if each), "")
