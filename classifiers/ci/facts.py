"""Reads what failed in CI, and where.

Each fact comes from the first of three places that gives it: the title, the reporter's sentences, the logs. A log
names all that was built, and not only what failed.
"""

import re
from collections.abc import Callable, Collection, Iterable

from rocm_triage.classifiers.environment.gpu_names import find_gpu_names
from rocm_triage.classifiers.environment.thread import Thread
from rocm_triage.classifiers.reading import Reading
from rocm_triage.classifiers.snippets.forms import library_test, test_id
from rocm_triage.classifiers.snippets.forms.post import Post
from rocm_triage.classifiers.text.ci_links import linked_runs
from rocm_triage.classifiers.text.issue_text import IssueText, assemble
from rocm_triage.data.tables.suites import therock_families
from rocm_triage.data.types.ci import CiFailure
from rocm_triage.data.types.environment import value_of
from rocm_triage.data.types.issues import Issue

_TARGET = re.compile(r"(?<![a-z0-9])gfx([0-9]{2,3}[0-9acx])(-(?:dcgpu|dgpu|igpu|all))?(?![a-z0-9])", re.I)
_SAID_PLATFORMS = {"Linux": re.compile(r"(?i)linux|ubuntu|\brhel|\bsles"), "Windows": re.compile(r"(?i)windows")}
_LOGGED_PLATFORMS = {
    "Linux": re.compile(r"/__w/|(?<!:)/home/runner/|/therock/(?:output|src)/|/lib/python3|\.so\b"),
    "Windows": re.compile(r"\b[B-D]:[/\\]\w|\.(?:exe|dll)\b|WinError"),
}
_ECOSYSTEMS = {"PyTorch": re.compile(r"(?i)torch"), "JAX": re.compile(r"(?i)\bjax")}
_CLAUSE_END = re.compile(r"\n|[.;!?] |,? \(?(?:but|while|whereas|although|though)\b", re.I)
_WENT_WELL = re.compile(
    r"(?<!not )(?<!n't )(?<!longer )\b(?:pass(?:es|ed|ing)?|succe(?:ed|ss)\w*|works|working|fine|green|unaffected)\b"
    r"|(?:\bnot|n't) (?:\w++ )?(?:affect|see|observ|reproduc|fail|happen|occur|on\b)|✅",
    re.I,
)
_PLACE = r"(?:gfx[\w-]++|mi[0-9]++x?|linux|windows)"
_SPARED = re.compile(
    rf"(?:\b(?:except|other than|apart from|unlike|not)(?: for| on)? |\bnon-){_PLACE}(?:(?:, ?|/| and | or ){_PLACE})*+"
    r"|\([^()\n]{0,40}\b(?:ok|okay|fine|pass(?:es)?|works)\)",
    re.I,
)
_WELL_HEADING = re.compile(r"not affected|unaffected|passing|last (?:known )?good")
_LINK = re.compile(r"https?://\S++")


def read_facts(reading: Reading) -> CiFailure:
    text = reading.text.as_filed
    blocks = [block for block in text.blocks if not _WELL_HEADING.search(block.heading)]
    title = _of_failure(text.title)
    said = _of_failure("\n".join(block.text for block in blocks if not block.is_pasted))
    logged = "\n".join(block.text for block in blocks if block.is_pasted)
    runs = linked_runs(text.body)
    tests = failed_tests(text)
    spared = _gpus_in(" ".join(_SPARED.findall(text.title)))
    chips = tuple(each for each in _chips(reading, ran_tests=bool(tests)) if each not in spared)
    ecosystems = _first(_named_in(_ECOSYSTEMS), title, said[:300], "\n".join(_test_lines(logged, tests)))
    return CiFailure(
        run=next((run for run in runs if run.job and run.id == runs[0].id), runs[0]) if runs else None,
        tests=tests,
        families=_families(title, said, logged, chips),
        platforms=_first(_named_in(_SAID_PLATFORMS), title, said) or _first(_named_in(_LOGGED_PLATFORMS), text.whole),
        ecosystem=ecosystems[0] if len(ecosystems) == 1 else None,
        nightly=value_of(reading.environment.rocm_nightly),
    )


def failed_tests(text: IssueText) -> tuple[str, ...]:
    """The ids of pytest, GoogleTest and CTest, with no folder, so that two machines give the same."""
    post = Post(text.title, text.blocks, text.whole)
    return tuple(dict.fromkeys([*test_id.failed_ids(post), *library_test.failed_ids(post.text)]))


def _of_failure(prose: str) -> str:
    """Without links, and without the clauses that say where it works."""
    clauses = _CLAUSE_END.split(_SPARED.sub("", _LINK.sub("", prose)))
    return "\n".join(each for each in clauses if not _WENT_WELL.search(each))


def _first(find: Callable[[str], Iterable[str]], *places: str) -> tuple[str, ...]:
    return next(filter(None, (tuple(dict.fromkeys(find(place))) for place in places)), ())


def _named_in(patterns: dict[str, re.Pattern[str]]) -> Callable[[str], list[str]]:
    return lambda text: [name for name, pattern in patterns.items() if pattern.search(text)]


def _test_lines(log: str, tests: tuple[str, ...]) -> Iterable[str]:
    """Their folders tell whose tests they are."""
    return (line for line in log.split("\n") if any(test in line for test in tests))


def _targets(text: str) -> list[str]:
    return [f"gfx{number.lower().replace('x', 'X')}{kind.lower()}" for number, kind in _TARGET.findall(text)]


def _gpus_in(text: str, among: Collection[str] | None = None) -> list[str]:
    """Targets, and the chips of products that no target covers. `among` keeps out a form's CPU and the like."""
    targets = _targets(text)
    stems = {each.partition("-")[0] for each in targets}
    for named in find_gpu_names(Thread(assemble(Issue("", body=text)))):
        if (gfx := named.gfx) and not named.is_target and (among is None or gfx in among):
            is_covered = stems & {gfx, *(each.partition("-")[0] for each in therock_families(gfx))}
            targets += [] if is_covered else [gfx]
    return targets


def _chips(reading: Reading, *, ran_tests: bool) -> tuple[str, ...]:
    """Those known by a product's name, or as a test's device. A build's log names chips that have no part in it."""
    gpus = (gpu for gpu in reading.environment.gpus if gpu.failing and (gpu.name or ran_tests or "gfx" not in gpu.line))
    return tuple(gpu.gfx for gpu in gpus if gpu.gfx)


def _families(title: str, said: str, logged: str, chips: tuple[str, ...]) -> tuple[str, ...]:
    """By the fullest name that the issue uses: gfx94X and gfx942 in a title are the gfx94X-dcgpu of its log."""
    written = [name for name in dict.fromkeys(_targets(f"{title}\n{said}\n{logged}")) if "-" in name]

    def fullest(name: str) -> str:
        own = (each for each in written if name in (each, each.partition("-")[0]) or each in therock_families(name))
        return name if "-" in name else next(own, name)

    named = _gpus_in(title) or _gpus_in(said, among=chips) or chips or written
    return tuple(dict.fromkeys(map(fullest, named)))
