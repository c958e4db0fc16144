"""CODEOWNERS speaks of files, so it is matched by the paths that an issue names and the components that it blames."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from rocm_triage.data.types.today import Suggestion

_OWNER = re.compile(r"@([A-Za-z0-9][\w-]{0,38}(?:/[\w.-]{1,100})?)")  # an e-mail address is no login
_PATH = re.compile(r"(?<![\w./-])[\w.-]*+(?:/[\w.-]++)++")
_MOST_PATHS, _MOST_CHARACTERS = 20, 20_000
_EVERYTHING = {"*", "**", "/**", "/"}


@dataclass(frozen=True)
class Rule:
    pattern: str
    owners: tuple[str, ...]


def read_rules(text: str) -> list[Rule]:
    lines = (line.partition("#")[0].split() for line in text.splitlines())
    return [
        Rule(words[0], tuple(found[1] for word in words[1:] if (found := _OWNER.fullmatch(word))))
        for words in lines
        if words
    ]


def named_paths(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path[-200:].rstrip(".") for path in _PATH.findall(text[:_MOST_CHARACTERS])))[
        :_MOST_PATHS
    ]


def owners_of_parts(rules: list[Rule], paths: Iterable[str], components: Iterable[str]) -> list[Suggestion]:
    """As on GitHub, the last rule that matches a path decides, even if it names nobody."""
    particular = [rule for rule in reversed(rules) if rule.pattern not in _EVERYTHING]
    found = [next((rule for rule in particular if _last_name(rule) == name), None) for name in components]
    found += [next((rule for rule in particular if _covers(rule, path)), None) for path in paths]
    return [each for rule in found if rule for each in _suggestions(rule, rule.pattern[:80])]


def owners_of_all(rules: list[Rule]) -> list[Suggestion]:
    last = next((rule for rule in reversed(rules) if rule.pattern in _EVERYTHING), None)
    return _suggestions(last, "the whole repository") if last else []


def _suggestions(rule: Rule, what: str) -> list[Suggestion]:
    return [Suggestion(owner, f"named in CODEOWNERS for {what}") for owner in rule.owners]


def _last_name(rule: Rule) -> str:
    return rule.pattern.strip("/*").rpartition("/")[2].lower()


def _covers(rule: Rule, path: str) -> bool:
    """A log's path begins wherever the reporter keeps the sources, so a rule may match from any folder on."""
    return fnmatchcase(f"/{path}/", f"*/{rule.pattern.strip('/').removeprefix('**/')}/*")
