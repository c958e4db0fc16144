"""Recognises a question that AMD's support table answers."""

import re
from dataclasses import dataclass

from rocm_triage.classifiers.intent.model import readable
from rocm_triage.data.types.environment import Environment

_ABOUT_SUPPORT = re.compile(
    r"support|compatib|\brocm\b.{0,30}\b(?:work|run)|\b(?:work|run|use)s? (?:on |with )?rocm"
    r"|支持|支援|対応|サポート|지원|soport|suport|unterstütz|поддерж",
    re.IGNORECASE,
)
_WORD = re.compile(r"[^\W_]+(?:\.\d+)*")
# All that a question may hold if the table is its whole answer. Any other word may be what it is really about.
_PLAIN_WORD = re.compile(
    r"hi|hey|hello|quick|question|please|pls|thanks|amd|is|are|does|do|you|can|i|use|run|works?|the|an?|my|it|on|in|with"
    r"|by|for|under|yet|now|still|currently|officially|official|have|has|there|support(?:s|ed)?|compatible|latest"
    r"|rocm[\d.]*|\d+(?:\.\d+)+|linux|windows|wsl2?|gpu|card|radeon|instinct|ryzen|ai|max|pro|strix|halo|rx|xtx?|gre"
    r"|(?:gfx|mi|rx|[wrv])?\d{2,4}[a-z]{0,3}"
)
_OPENS_QUESTION = re.compile(r"\b(?:is|are|does|do|can)\b")


@dataclass(frozen=True)
class SupportQuestion:
    gfx: str | None
    name: str | None  # the product
    is_plain: bool  # it asks nothing else, so the table's word needs no person to check it


def read_support_question(text: str, environment: Environment) -> SupportQuestion | None:
    """Unless it is plain, it may be no question at all."""
    text = readable(text).lower()
    if len(environment.gpus) != 1 or not _ABOUT_SUPPORT.search(text):
        return None
    gpu, words = environment.gpus[0], _WORD.findall(text)
    # A release or a system that was written and not read would get the answer for another.
    versions = sum(bool(re.search(r"\d\.\d|^rocm\d", word)) for word in words) + len(
        re.findall(r"rocm \d+(?![\d.])", text)
    )
    systems = {word.rstrip("2") for word in words} & {"linux", "windows", "wsl"}
    is_plain = (
        all(map(_PLAIN_WORD.fullmatch, words))
        and bool(_OPENS_QUESTION.search(text))
        and "support" in text
        and versions == bool(environment.rocm and not environment.rocm.inferred)
        and systems - {"linux"} == {environment.os and environment.os.value} & {"windows", "wsl"}
        and len(systems) < 2
    )
    return SupportQuestion(gpu.gfx, gpu.name, is_plain)
