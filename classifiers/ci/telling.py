"""Tells a CI failure from a task, a notice and a user's bug. It takes two things: that something failed, and in CI."""

import re

from rocm_triage.classifiers.ci.facts import failed_tests
from rocm_triage.classifiers.environment.forms import is_chore
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.scope import is_rocm_tracker
from rocm_triage.classifiers.text.ci_links import linked_runs
from rocm_triage.classifiers.text.digest import Digest
from rocm_triage.data.types.issues import POST_MARKER, REPORT_MARKER, Issue

FIRST_PERSON = re.compile(r"\b(?:i|my|me)\b|\?", re.I)
NOTICE_TITLE = re.compile(r"\W*+(?:announcement|known issues?|tracking|tracker|epic)\W*[\]:]", re.I)
_MANAGED_TITLE = re.compile(r"(?:DISABLED|UNSTABLE) ")  # PyTorch's bot skips the test while the issue is open

_CI_TITLE = re.compile(
    r"\[[^\][]{0,20}\b(?:cicd|infra)\b[^\][]{0,20}\]"
    r"|\b(?:ci|(?<!model )runners|(?:release|reusable|test) workflows?|pre-?submit|post-?submit)\b"
    # Ollama, vLLM and others have a runner of their own.
    r"|(?:^|\b(?:gfx[\w-]+|mi[0-9]+x?|windows|linux|build|test|[cg]pu|github|hosted|azure|an?|add|on))\W*+\brunner\b",
    re.I,
)
# What only a pipeline has.
_PIPELINE = re.compile(
    r"\b(?:in|on|during|breaks|blocks) (?:\w++ ){0,2}ci\b|\b(?:ci|github|self-hosted) (?:job|runner|machine)"
    r"|\b(?:nightly|release) (?:\w++ )?(?:jobs?|tests|workflows?|pipelines?)\b|/actions/workflows/"
    r"|dev\.azure\.com/\S{1,200}/_build|buildkite\.com/",
    re.I,
)
_RUNNER_LOG = re.compile(r"^\W{0,4}\d{4}-\d\d-\d\dT[\d:]{8}\.\d{7}Z|##\[error\]", re.M)
# A build keeps its runner's folder in its own messages, so users paste that too. A script's path is of the moment.
_RUNNER_SCRIPT = re.compile(r'File "[^"\n]{0,40}[/\\](?:__w|_work)[/\\]')
_TESTS = re.compile(r"\b[cg]?tests?\b|\btest_", re.I)
# Of a suite that the project runs again and again, where a user would tell of one run of their own.
_ROUTINE = re.compile(r"\bflak[ye]|\bwe\b|\bbuild_tools[/\\]|\bexternal-builds[/\\]", re.I)
_FAILS = re.compile(
    r"fail|flak|error|exception|time[sd]? ?-?outs?\b|timing out|crash|\bhang|\bhung|\bstall|stuck|broke|\bbreak"
    r"|(?<!de)fault|abort|\bdie[sd]\b|denied|missing|not found|regress|mismatch|\boom\b|out of (?:memory|disk|space)"
    r"|\bsig(?:segv|abrt|kill)|core dump|cannot|can't|could not|unable|no longer|undefined|assert|exceed|offline",
    re.I,
)
_TASK_TITLE = re.compile(
    r"^(?:\[[^\][]{0,40}\]:? *+|\w++: ++){0,4}(?:add|allow|automate|build (?:and|out|a)|clean ?up|consider|create"
    r"|design|disabl(?:e|ing)|document|(?:re-?)?enabl(?:e|ing)|expand|extend|implement|improve|integrate|introduce"
    r"|make|migrate|move|onboard|optimi[sz]e|publish|reduce|refactor|remove|replace|restructure|revise|rework|set up"
    r"|simplify|speed up|split|support|switch|track|tune|unify|update|upgrade|use)\b"
    r"(?![-_.]|.*\b(?:fails|breaks|broke|(?:is|are) failing|(?<!for )(?<!of )(?<!on )(?<!the )failed)\b)"
    r"|^\W*+(?:feature|enhancement|task|rfc|proposal|discussion|documentation|question)\W*[\]:]",
    re.I,
)
# The reporter ran it, and the run only made the build.
_OWN_USE = re.compile(
    r"\bmy (?:\w++ )?(?:machine|laptop|desktop|workstation|pc|system|box|card|gpu|app\w*|script|model)\b"
    r"|\bi(?:'ve| have)? (?:install|download|fetch)ed\b|\bafter (?:installing|downloading)\b"
    r"|\b(?:installed|downloaded|fetched|using) (?:\S++ ){0,4}(?:from|of|by) (?:\S++ ){0,3}\S{0,99}?\b(?:runs?|ci)\b",
    re.I,
)
# Of another team, of a build that was fetched from a run, or of a wish for help.
_USERS_WORDS = re.compile(
    r"\b(?:we|our|us|please|help|thanks?|using|used|install(?:ed|ing)?|download\w*|artifacts?|tarballs?"
    r"|(?:wheels?|builds?|built|packages?|nightly|nightlies|taken|came|comes?) (?:\w+ )?(?:from|of|by))\b|from\W*$",
    re.I | re.M,
)


def is_ci_failure(reading: Reading) -> bool:
    issue, digest = reading.issue, reading.digest
    if POST_MARKER in issue.body or issue.body.startswith(REPORT_MARKER) or issue.author.is_bot:
        return False
    if _MANAGED_TITLE.match(issue.title) or NOTICE_TITLE.match(digest.title):
        return False
    if is_own_chore(issue):
        return True
    in_ci = _is_in_ci(reading) if issue.author.is_staff else is_private_members(reading)
    return in_ci and _has_failed(reading)


def is_own_chore(issue: Issue) -> bool:
    """On ROCm's tracker, another project's failing test is that project's complaint."""
    return is_chore(issue.title) and (issue.author.is_staff or not issue.repo or not is_rocm_tracker(issue.repo))


def is_about_ci(digest: Digest) -> bool:
    return bool(_CI_TITLE.search(digest.title))


def is_own_use(reading: Reading) -> bool:
    """It failed in the reporter's own hands, whatever run they link."""
    body, digest = reading.text.body, reading.digest
    is_failed_job = _TESTS.search(digest.title) and any(run.job for run in linked_runs(body))
    if is_failed_job or is_about_ci(digest) or _RUNNER_LOG.search(body):
        return False
    return any(_OWN_USE.search(block.text) for block in reading.text.as_filed.blocks if not block.is_pasted)


def is_private_members(reading: Reading) -> bool:
    """GitHub shows a private member as an outsider.

    Anyone can choose a title or a tone, so it takes a job of the project's own CI too, and of nobody else's. A job's
    log shows a failure, whereas a build is fetched from the run's page.
    """
    body, digest = reading.text.body, reading.digest
    runs, owner = linked_runs(body), _owner(reading.issue.repo or "")
    if not any(run.job for run in runs) or any(_owner(run.repo) != owner for run in runs):
        return False
    if _OWN_USE.search(digest.prose):
        return False
    is_impersonal, about_tests = not FIRST_PERSON.search(digest.prose), bool(_TESTS.search(digest.title))
    if _RUNNER_LOG.search(body):  # they paste what that job printed
        return is_about_ci(digest) or about_tests or is_impersonal
    if _USERS_WORDS.search(f"{digest.title}\n{digest.prose}"):
        return False
    return (is_impersonal and (is_about_ci(digest) or about_tests)) or (is_about_ci(digest) and about_tests)


def _is_in_ci(reading: Reading) -> bool:
    body, digest = reading.text.body, reading.digest
    is_shown = is_about_ci(digest) or linked_runs(body) or _RUNNER_LOG.search(body) or _RUNNER_SCRIPT.search(body)
    is_said = _PIPELINE.search(f"{digest.title}\n{digest.prose[:300]}\n{digest.links}")
    tests_fail = _TESTS.search(digest.title) and _FAILS.search(digest.title)
    is_routine = tests_fail and _ROUTINE.search(f"{digest.title}\n{body}")
    return bool(is_shown or is_said or is_routine) and not is_own_use(reading)


def _has_failed(reading: Reading) -> bool:
    """A task may speak of failures, but it shows none."""
    digest, text = reading.digest, reading.text.as_filed
    links_job = any(run.job for run in linked_runs(text.body))
    is_shown = bool(reading.signatures or failed_tests(text) or (links_job and digest.errors))
    is_said = bool(_FAILS.search(digest.title) or (links_job and _FAILS.search(digest.prose[:300])))
    if _TASK_TITLE.match(text.title[:300]):
        return is_shown and bool(_TESTS.search(digest.title) or _FAILS.search(f"{digest.title}\n{digest.prose[:300]}"))
    return is_shown or is_said


def _owner(repo: str) -> str:
    return repo.partition("/")[0].lower()
