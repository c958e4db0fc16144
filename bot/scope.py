"""What the configuration adds to the question whether an issue is about ROCm."""

from rocm_triage.bot.config import Config, Repository
from rocm_triage.data.tables.trackers import Trackers
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Scope

_WORDS_FOR_ALL_OF_ROCM = {"rocm", "hip", "amd"}


def configured_as(config: Config, trackers: Trackers, repo: str | None) -> Repository | None:
    """Under this name or any other that the repository has had."""
    renamed = (each for each in config.repositories if repo and trackers.key(each.name) == trackers.key(repo))
    return config.repository(repo) or next(renamed, None)


def passes_filter(repository: Repository, issue: Issue) -> bool:
    """With no filter, every issue does; otherwise one label or one word is enough."""
    return not repository.is_filtered or _has_label(repository, issue) or _has_word(repository, issue)


def is_claimed(repository: Repository, issue: Issue, scope: Scope) -> bool:
    """Whether the configuration vouches for an issue that does not itself show that it is about ROCm."""
    is_presumed = repository.rocm_only or _has_label(repository, issue)
    return (is_presumed and not scope.is_clear) or _has_word(repository, issue)


def _has_label(repository: Repository, issue: Issue) -> bool:
    return not {label.lower() for label in repository.only_labels}.isdisjoint(map(str.lower, issue.labels))


def _has_word(repository: Repository, issue: Issue) -> bool:
    if not (words := {word.lower() for word in repository.only_words}):
        return False
    # Slow to import, and most configurations have no words.
    from rocm_triage.classifiers.scope import read_scope, says_any
    from rocm_triage.classifiers.text.issue_text import assemble

    text = assemble(issue)
    scope = read_scope(text, presumed=False)
    if scope.platform:
        return scope.platform.lower() in words
    return (scope.about_rocm and bool(words & _WORDS_FOR_ALL_OF_ROCM)) or says_any(text, words)
