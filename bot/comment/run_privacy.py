"""What the public may read of a runner. Its own words name hosts, paths and credentials, and stay with the operator."""

import ipaddress
import re

# The first that fits. Only these sentences are published, so a text that fits the wrong one still gives nothing away.
_DOWNLOAD, _BUILD = "The image could not be fetched.", "The environment could not be built."
_CLASSES = {
    "The runner's disk is full.": r"disk is full|No space left",
    "The job did not start in time.": r"^the job did not start within",
    _DOWNLOAD: r"^the image ",
    _BUILD: r"^the environment could not be|environment needs building|was installed, but the job found",
    "The runner could not give the job that GPU.": r"^the job was meant for|no AMD GPU|cannot open the GPU",
    "The job ran out of time.": r"^the job did not end within|its time limit|its deadline|ran out of time|DeadlineExc",
    "The job's result could not be read.": r"^the (?:job|run)'s (?:result|artifact)",
    "None of the checks could run in that environment.": r"^no check could run|^the suite did not",
    "The runner is not set up to run a reporter's code.": r"runs no reproducer|^the reproducer was not run",
    "The runner could not be reached.": r"^cannot reach|[Uu]nable to contact|(?:does|did) not answer",
    "The job was lost or stopped on the runner.": r"no longer knows|cancelled|preempted|vanished|lost its node|deleted",
    "The bot itself failed.": r"^rocm-triage failed with",
}
_HOST = re.compile(
    r"(?<=://)[^\s/@]{1,300}@[\w.-]++"
    r"|(?<![\w./-])(?:[\w-]{1,63}\.){1,8}(?:svc|internal|corp|lan|cluster\.local)(?![\w-]|\.\w)"
)
_LIKE_AN_ADDRESS = re.compile(
    r"(?<![\w.])(?:[1-9][0-9]{0,2}(?:\.[0-9]{1,3}){3}|[23f][0-9a-f]{3}:[0-9a-f:]{1,34}[0-9a-f])(?![\w-]|\.[0-9])",
    re.IGNORECASE,
)
_HOME = re.compile(r"/(?:home|Users)/[^\s/'\"]++")


def class_of_error(text: str) -> str:
    return next((words for words, pattern in _CLASSES.items() if re.search(pattern, text)), "The runner failed.")


def is_about_the_environment(text: str) -> bool:
    return class_of_error(text) in {_DOWNLOAD, _BUILD}


def without_addresses(output: str) -> str:
    """A check's output is the result, and is published, but not what it tells of the network or of the users."""
    return _HOME.sub("~", _LIKE_AN_ADDRESS.sub(_hidden, _HOST.sub("HOST", output)))


def _hidden(found: re.Match[str]) -> str:
    """Four numbers that make a public address are more often a version. A site's own IPv6 addresses are public."""
    try:
        address = ipaddress.ip_address(found[0])
    except ValueError:  # some libraries put the port after an IPv6 address with no brackets
        return "HOST" if "::" in found[0] or found[0].count(":") > 7 else found[0]
    return found[0] if address.version == 4 and address.is_global else "HOST"


def may_link(url: str, ref: str) -> bool:
    """A job's page in another repository would name that repository, which is meant to be private."""
    repository = re.escape(ref.partition("#")[0])
    return bool(re.fullmatch(rf"https://[A-Za-z0-9.-]{{1,100}}/{repository}/actions/runs/[0-9]+", url, re.IGNORECASE))
