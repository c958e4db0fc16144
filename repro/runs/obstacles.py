"""Why a reproducer's run tells nothing about ROCm. Each reason follows "it gave no answer, because"."""

import re
import signal

from rocm_triage.data.signatures import errors_in, is_warning
from rocm_triage.data.types.evidence import Evidence
from rocm_triage.data.types.runs import Plan
from rocm_triage.repro.runners.job import ReproducerResult

NO_SANDBOX = "this runner has no sandbox to run it in"
NO_EVIDENCE = "the runner did not record what it did"
NEEDS_GPU = "it needs a GPU, and this run had none"
FAILED_WITHOUT_GPU = "it failed without the issue's error, and this run had no GPU"
NOT_THE_ISSUES_ERROR = "a language model wrote it, and it did not show the issue's own error"
# By the word that a form or set-up's fetcher gives.
LACKING = {
    "gpu": NEEDS_GPU,
    "gpus": "it needs more GPUs than this runner gave it",
    "sources": "the tests or the sources of this version could not be found",
    "test": "this version has no such test",
    "skipped": "a test that it names was skipped",
    "model": "the hub lacks the model's files, or gives them only after a login",
    "model-size": "the model's files are larger than set-up may fetch",
    "request": "the server does not take a request to complete a text",
    "answer": "it ended without a result from the model",
}
_FOUND_NO_GPU = "it did not find the GPU"
_MET_AN_ERROR = "it met an error and went on"

_NO_GPU = re.compile(
    r"\bno (?:\w+[ -]){0,2}(?:gpu|device)s?(?: is| are| was| were)?(?: available| found| detected| visible|\W*$)"
    r"|hiperrornodevice|found no nvidia driver|not compiled with (?:cuda|rocm)"
    r"|0 active drivers|rock module is not loaded|/dev/kfd|driver not initialized|unable to initialize backend 'rocm"
    r"|\b(?:gpus?|cuda|hip|rocm) (?:is |are )?(?:not |un)(?:available|found|detected)"
    r"|fall(?:ing|s)? ?back to (?:the )?cpu",
    re.IGNORECASE | re.MULTILINE,
)
# What the sandbox withholds. The reporter's machine may print the same words, for a cause that this run cannot share.
_WITHHELD = {
    "it needs the network, which the sandbox does not have": re.compile(
        r"failure in name resolution|name or service not known|network is unreachable|could not resolve host"
        r"|couldn't connect to|LocalEntryNotFoundError|Failed to establish a new connection|ConnectionError|URLError",
        re.IGNORECASE,
    ),
    "it needs a package or a program that is not installed": re.compile(
        r"No module named '\w{1,100}'|: (?:command )?not found$", re.MULTILINE
    ),
    "it writes outside its own folder, or more than the sandbox allows": re.compile(
        r"Read-only file system|No space left on device"
    ),
    "it needs more GPUs than the one that it is given": re.compile(
        r"invalid device ordinal|hipErrorInvalidDevice\b|Duplicate GPU detected|Invalid device id"
    ),
    "it needs a launcher such as torchrun": re.compile(
        r"env:// rendezvous|KeyError: '(?:LOCAL_|WORLD_|MASTER_|OMPI_|SLURM_|RANK)|process group has not been init"
    ),
}
_NO_FILE = re.compile(r"FileNotFoundError|No such file|NO_SUCHFILE|(?:does not|doesn't) exist", re.IGNORECASE)
_FILE_NAME = re.compile(r"[\w-]{1,80}\.[A-Za-z]\w{0,11}")
# These count against a run only where the issue does not complain of the same thing.
_SET_UP = {
    "it needs a file that is not there": _NO_FILE,
    "it is not a complete program": re.compile(r"^(?:Syntax|Indentation|Name)Error\b", re.MULTILINE),
    "it needs more memory than this GPU had free": re.compile(r"out of memory|OutOfMemory"),
}
# Errors that only the GPU, its runtime, its libraries or its compilers give.
_OF_THE_STACK = re.compile(
    r"HIP error|HSA_STATUS|Memory access fault|HW Exception|amdgpu:|LLVM ERROR|MIOpen error|miopenStatus|rocBLAS"
    r"|\w+_STATUS_|(?:roc|hip)[a-z]+_status_|HIPRTC_ERROR|nccl\w+Error|INTERNAL ASSERT|Check failed|Assertion failed"
    r"|RuntimeError: PassManager|Segmentation fault|Illegal instruction|Bus error"
)
_WRONG_VALUES = re.compile(r"allclose|assert_close|not close|not equal|\.equal\(|mismatch|\bnan\b|isnan", re.IGNORECASE)
_SAYS_IT_FAILED = re.compile(
    r"\bFAIL(?:ED|URE)?\b|(?<!\b0 )(?<!\b0 tests )\b[Ff]ailed\b(?!: 0)|^Traceback \(most recent"
    r"|(?i:(?:close|equal|\bmatch|correct)\w{0,4}\W{1,4}false|[\s=(\[,]nan(?:[,)\]]|$))"
)
_SAYS_IT_SKIPPED = re.compile(
    r"\bSKIP(?:PED)?\b|skipped=[1-9]|\b[1-9][0-9]* skipped|(?:Ran|Running) 0 tests|no tests ran"
)


def found_no_gpu(log: str, evidence: Evidence | None) -> bool:
    return bool(_NO_GPU.search(log)) or (evidence is not None and evidence.gpu == "missing")


def withheld(log: str, plan: Plan) -> str | None:
    """What rules out even the issue's own error."""
    code = plan.reproducer.code if plan.reproducer else ""
    lines = [line for line in log.split("\n") if not is_warning(line)]
    missing = (name for line in lines if _NO_FILE.search(line) for name in _FILE_NAME.findall(line))
    if any(name in code and not name.endswith((".so", ".h")) for name in missing):
        return "it needs a file that is not there"
    return _first_match(_WITHHELD, "\n".join(lines))


def why_not_clean(log: str, evidence: Evidence | None, plan: Plan) -> str | None:
    """Of one that exited with 0: any sign that something went wrong on the way, but for the errors that it caught."""
    if obstacle := withheld(log, plan):
        return obstacle
    if found_no_gpu(log, evidence):
        return _FOUND_NO_GPU
    if evidence is None:
        return NO_EVIDENCE
    if evidence.failed_children:
        return "a process or a command that it started failed"
    if evidence.unfinished:
        return "a thread or a process that it started never finished"
    if any(map(is_of_the_stack, evidence.errors)):
        return _MET_AN_ERROR
    if _SAYS_IT_SKIPPED.search(log):
        return "tests in it were skipped, or none ran"
    said = any(_SAYS_IT_FAILED.search(line) for line in log.split("\n") if not is_warning(line))
    return "it printed a sign of failure, and yet exited with 0" if said or errors_in(log) else None


def why_incomplete(evidence: Evidence, plan: Plan, on_gpu: bool) -> str | None:
    """Of one that ended clean, where there is no failed run to say what matters: all that it may have left out."""
    if evidence.errors:
        met = "\n".join(evidence.errors)
        return withheld(met, plan) or (_FOUND_NO_GPU if found_no_gpu(met, None) else _MET_AN_ERROR)
    if evidence.left_work:
        return "part of its work never ran"
    return "it never used the GPU" if on_gpu and evidence.gpu != "opened" else None


def is_of_the_stack(log: str) -> bool:
    # An assertion of the program's own, as on its arguments, is not the stack's.
    errors = [each for each in errors_in(log) if not re.search(r"reproducer\.hip:[0-9]+: .*Assertion", each.line)]
    return any(_OF_THE_STACK.match(each.signature.text) for each in errors)


def why_not_the_stack(log: str, ending: str, ran: ReproducerResult, plan: Plan) -> str | None:
    """Of one that failed without the issue's error. None only where something shows that ROCm is involved."""
    if ran.status == "build-failed":
        return "it does not compile as it stands"
    if ran.status == "timeout":
        hung = plan.symptom == "hang" and ran.evidence and ran.evidence.stalled and ran.evidence.gpu == "opened"
        return None if hung else "its time ran out, and nothing shows that it hung on the GPU"
    if ran.status == "crash" and signal_of(ran.exit_code) in {None, signal.SIGKILL}:
        return "it was killed, probably at the sandbox's memory limit"
    if obstacle := _first_match(_SET_UP, ending):
        return obstacle
    if found_no_gpu(ending, ran.evidence):
        return _FOUND_NO_GPU
    if is_of_the_stack(log) or (ran.evidence and ran.evidence.failed_tests and ran.evidence.gpu == "opened"):
        return None
    checked_values = plan.symptom == "wrong-result" and _WRONG_VALUES.search("\n".join(ran.log.split("\n")[-8:]))
    if checked_values and ran.evidence and ran.evidence.gpu == "opened":
        return None
    return "it failed, but nothing shows that ROCm was the cause"


def signal_of(exit_code: int | None) -> signal.Signals | None:
    return next((each for each in signal.Signals if each + 128 == exit_code), None)


def _first_match(patterns: dict[str, re.Pattern[str]], log: str) -> str | None:
    return next((words for words, pattern in patterns.items() if pattern.search(log)), None)
