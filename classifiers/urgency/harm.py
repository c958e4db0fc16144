"""What a fault does to those who meet it.

The symptom label is too broad for the worst harms: `wrong-result` covers a misprinted table, and `hang` a stuck script.
So each of those needs the reporter's own words as well.
"""

import re
from typing import Literal

from rocm_triage.classifiers.text.digest import Digest

Harm = Literal[
    "wrong-results",
    "machine-hang",
    "install-for-everyone",
    "hang",
    "crash",
    "not-detected",
    "install-failure",
    "out-of-memory",
    "build-failure",
    "performance",
    "ci-failure",
    "fault",
    "question",
    "docs",
    "feature",
    "empty",
]

_FEWEST_WORDS = 4  # different ones, in the title and the text together
_SEVERAL_PEOPLE = 4
_NEAR = r"(?:[\w'/-]++ ){0,3}?"
_VALUES = r"(?:results?|outputs?|values?|answers?|gradients?|images?|tokens?|text|logits|numerics|sums?|data|tensors?)"
# These mean nothing else, so they count whatever the symptom label is.
_CORRUPTION = re.compile(
    r"(?<![\w-])nans?\b(?![ -]check)|\bgibberish\b|\bmiscompil\w+"
    r"|\b(?:garbage|garbled) (?:outputs?|results?|values?|tokens?|images?)"
    r"|\b(?:data|silent) corruption|\bsilently (?:corrupt|wrong|incorrect)|结果(?:错误|不正确|不对)"
)
_WRONG_RESULTS = re.compile(
    rf"{_CORRUPTION.pattern}|\bgarbled\b|\bgarbage\b(?![ -]collect)|\bblack (?:images?|outputs?)|乱码"
    rf"|\b(?:wrong|incorrect|invalid|inaccurate|corrupt(?:ed|s)?|nonsens\w+|erroneous) {_NEAR}{_VALUES}\b"
    rf"|\b{_VALUES} {_NEAR}(?:wrong|incorrect|corrupt\w*|differs?\b|mismatch|do(?:es)?(?: not|n't) match|all zero)"
    r"|\b(?:different|inconsistent|non-?deterministic) results|\bnumerical (?:errors?|mismatch|issue|instab)"
    r"|\b(?:accuracy|precision) (?:drop|loss|degrad|regress|issue|problem)|\bloss (?:diverges|explodes)"
    r"|tensor-likes are not"
)
_MACHINE = r"(?:system|machine|computer|pc|laptop|desktop|host|node|server(?= (?:reboot|reset|lock))|os|screen|display)"
_MACHINE_HANG = re.compile(
    rf"\b{_MACHINE} (?:(?:will|would|then|just|completely|totally|randomly|hard|to|is|gets?|becomes?|goes) ){{0,3}}"
    r"(?:hangs?|hung|freez\w+|froze\w*|lock(?:s|ed)?[ -]?ups?|crash\w*|reboots|resets|shuts (?:down|off)"
    r"|unresponsive)\b"
    r"|\b(?:hangs|freez(?:es|ing)|froze|locks up|crash(?:es|ed)|kills|takes down) (?:the |my |our )?(?:whole |entire )?"
    rf"{_MACHINE}\b(?! (?:info|version|memory|ram|code|side|thread|process))"
    r"|\bhard[ -](?:lock\w*|reset|reboot|freeze|hang)|\bkernel panic|\b(?:soft|hard) lockup|\bpower[ -]cycl"
    r"|\b(?:black|blue) ?screen|\bbsod\b|\bunbootable|\b(?:no longer|fails to|won't|cannot|does not) boot"
    r"|\b(?:requir\w+|needs?|forc\w+|only) (?:an? |me to )?(?:full |system |cold )?reboot|死机|黑屏|蓝屏"
)
# What is wrong with the published packages themselves, and so on no one machine.
_BROKEN_SOURCE = re.compile(
    r"\b40[34]\b[ :]*+(?:not found|forbidden|client error)|(?:error|returns?|gives?|http|code:?) 40[34]\b"
    r"|hash sum mismatch|(?:hashes|checksums?) (?:do|does)(?: not|n't) match|file has unexpected size"
    r"|expkeysig|(?:key|certificate) (?:has |is )?expired|(?:not have a|missing) release file"
    r"|\b(?:repo(?:sitory)?|index|mirror|repo\.radeon\.com) is (?:down|broken|empty|unreachable)"
)
_EVERYONE = re.compile(
    r"\b(?:for|affects?|blocks?|breaks?) (?:everyone|everybody|anyone|all users)|\b(?:nobody|no one) can install"
    r"|\b(?:on|in) (?:an?y? |every |all )(?:fresh|clean|stock) (?:\S++ ){0,3}?(?:container|image|docker|vm)"
    r"|\b(?:every|all) (?:fresh |clean |new )?(?:install\w*|machines?|systems?) (?:\w++ )?fails?"
)
_DENIED = re.compile(
    r"(?:\b(?:no|not|never|without|avoids?|prevents?|if|whether|check\w* for)\b|n't)(?: [\w'-]++){0,3} $"
)
_PLACEHOLDER = re.compile(
    r"\W*+(?:(?:this is )?(?:just |only )?an? )?(?:test(?:ing)?|dummy|asdf\w*|foo|title|hello|hi|delete(?:d| me)?|x+)"
    r"(?:\W++(?:issue|post|ticket|report|only|please|ignore|test|\d++))*+\W*+"
)
_DISOWNED = re.compile(
    r"\bignore this (?:issue|post|ticket)|\b(?:opened|created|filed) (?:this )?by (?:mistake|accident)"
    r"|\bthis is (?:just |only )?a test(?: issue| post)?(?:[.,!]|$)|\blorem ipsum",
    re.M,
)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d_]{2,}+")
_TECHNICAL = re.compile(
    r"rocm|hip|amd|gpu|gfx|radeon|instinct|ryzen|torch|kernel|driver|build|compil|install|linux|ubuntu|windows|cuda"
    r"|librar|packag|python|cmake|doc|opencl|\broc[a-z]|\bmi\d|\brx ?\d|llvm|error|support|version|releas|test|model"
)
_DISMISSED = {"spam", "invalid"}
_BY_SYMPTOM: dict[str, Harm] = {
    "hang": "hang",
    "crash": "crash",
    "not-detected": "not-detected",
    "install-failure": "install-failure",
    "out-of-memory": "out-of-memory",
    "build-failure": "build-failure",
    "performance": "performance",
}
_BY_KIND: dict[str, Harm] = {"question": "question", "docs": "docs", "feature": "feature"}


def read_signs(digest: Digest) -> tuple[str, ...]:
    """What the opening post says that bears on harm. `judge_harm` weighs these beside the labels."""
    title = digest.title.lower()
    said = f"{title}\n{digest.prose}".lower().replace("’", "'")
    logged = f"{said}\n{digest.errors.lower()}"
    words = set(_WORD.findall(f"{logged}\n{digest.code.lower()}"))
    is_slight = len(words) < 30 and not digest.errors
    signs = {
        "wrong values": _states(_WRONG_RESULTS, said),
        "corruption": _states(_CORRUPTION, said),
        "wrong values in title": _states(_WRONG_RESULTS, title),
        "machine": _states(_MACHINE_HANG, said),
        "broken source": _states(_BROKEN_SOURCE, logged),
        "everyone": _states(_EVERYONE, said),
        "placeholder": is_slight and bool(_PLACEHOLDER.fullmatch(title) or _DISOWNED.search(said)),
        "few words": len(words) < _FEWEST_WORDS,
        "off topic": not digest.code and not _TECHNICAL.search(said),
    }
    return tuple(name for name, holds in signs.items() if holds)


def judge_harm(signs: tuple[str, ...], kind: str, symptom: str, labels: tuple[str, ...] = (), people: int = 1) -> Harm:
    """`people` have said that they meet it too."""
    if "placeholder" in signs or _DISMISSED.intersection(map(str.lower, labels)):
        return "empty"
    ran = symptom not in {"build-failure", "install-failure"}
    if ran and "wrong values in title" in signs and kind not in {"docs", "feature"}:
        return "wrong-results"
    if kind == "bug" and "machine" in signs:
        return "machine-hang"
    # It takes two signs to sink an issue, since a real one may be short, or name nothing that we know.
    if ("off topic" in signs) + ("few words" in signs) + (kind == "other") >= 2:
        return "empty"
    if kind != "bug":
        return _BY_KIND.get(kind, "question")
    if ("wrong values" in signs and symptom == "wrong-result") or ("corruption" in signs and ran):
        return "wrong-results"
    if symptom == "install-failure" and ("broken source" in signs or "everyone" in signs or people >= _SEVERAL_PEOPLE):
        return "install-for-everyone"
    return _BY_SYMPTOM.get(symptom, "fault")


def _states(phrase: re.Pattern[str], text: str) -> bool:
    before = (text[max(0, found.start() - 60) : found.start()] for found in phrase.finditer(text))
    return any(not _DENIED.search(each) for each in before)
