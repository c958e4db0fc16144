"""What an issue says, without its form's headings, its environment dumps and its links."""

import re
from dataclasses import dataclass
from itertools import islice

from rocm_triage.classifiers.text.blocks import Block
from rocm_triage.classifiers.text.issue_text import IssueText

_LINE_CHARACTERS = 1_000
_PROSE_CHARACTERS = 2_500
_CODE_CHARACTERS = 1_500
_ERROR_LINES = 8
_MIN_WORDS = 4

_ENVIRONMENT_HEADING = re.compile(
    r"operating system|os|[cg]pu|rocm version|environment|system(?: info\w*)?|platform|versions?|[ae]ffected gfx"
    r"|(?:python|pytorch) versions?|.*output of .*rocminfo.*|run|jobs?"
)
_TITLE_PREFIX = re.compile(r"\[(issue|feature|documentation)\]:? *", re.I)
_KIND_WORD = re.compile(r"\W*+(issue|feature|documentation|bug|question)", re.I)
_IMAGE = re.compile(r"!\[[^\]\[\n]*+\]\([^()\n]*+\)|<img [^<>]*+>")
_TAG = re.compile(r"</?(?:details|summary|br|b|p|code|pre)\b[^<>]*+>|_No response_|\*\*|`")
_LINK = re.compile(r"https?://([^\s)>\]]*+)")
_MENTION = re.compile(r"(?<!\w)@[\w/-]++|(?:/home/|\\users\\)[\w.-]++", re.I)
_LOG_PREFIX = re.compile(r"^ *+(?:\d{4}-\d\d-\d\dT[\d:.]++Z|\[ *+\d++\.\d++\])")
_FOLDERS = re.compile(r"(?<![\w.+~:/\\-])(?:[\w.+~:-]*+[/\\]++){2,}+")
_NOISE = re.compile(r"\b(?:0x[0-9a-f]++|[0-9a-f]{12,}+)\b|[=~^*#_-]{4,}+", re.I)
_DUMP_LINE = re.compile(r" *+[\w .()/#-]{2,40}:(?:  |\t)")
_ERROR = re.compile(
    r"error|fail|fatal|fault|abort|exception|assert|cannot|can't|could not|couldn't|unable|not found|no such"
    r"|undefined|invalid|timeout|timed out|hang|reset|out of memory|mismatch|denied|unmet|illegal|not supported|^e: "
)
_LETTER = re.compile(r"[^\W\d_]")
_WORD = re.compile(r"[^\W\d_]++")
# The commonest words of English, and those of the other languages in Latin script that are not also English.
_ENGLISH = re.compile(r"the|is|to|and|of|with|for|not|it|this|that|when|on|in|but|are|from|have|be|can")
_FOREIGN = re.compile(
    r"der|das|und|nicht|ist|ich|bei|beim|eine?|wird|nach|auf|le|les|une|pas|est|je|avec|sur|dans|pour|du|que|el|la|los"
    r"|una|con|por|para|cuando|pero|de|não|uma|meu|minha|quando|che|di|della|sono|het|een|niet|nie|się|jest|przy|bir"
    r"|ve|için|yang|tidak|saya|không|và"
)


@dataclass(frozen=True)
class Digest:
    title: str
    prose: str
    errors: str  # the lines of its logs that tell of a failure
    code: str
    component: str  # the answer to the form's question
    form: str  # the template's prefix of the title, and its headings
    prefix: str  # the word with which the title says what it is, such as "feature"
    links: str

    @property
    def summary(self) -> str:
        """For an encoder, which reads only the start."""
        return f"{self.title}. {' '.join(self.prose.split())[:450]} {self.errors[:300]}".strip(". ")

    @property
    def is_readable(self) -> bool:
        """Says enough, and in English, for a model trained on English issues to judge it."""
        text = f"{self.title} {self.prose}".lower()
        letters = _LETTER.findall(text)
        if sum(letter > "\u024f" for letter in letters) > 0.15 * len(letters):
            return False
        found = _WORD.findall(text)
        english, foreign = (sum(map(bool, map(words.fullmatch, found))) for words in (_ENGLISH, _FOREIGN))
        return (foreign < 2 or english >= foreign) and len(found) + len(_WORD.findall(self.errors)) >= _MIN_WORDS


def make_digest(text: IssueText) -> Digest:
    """Of the title and the opening post."""
    blocks = text.as_filed.blocks
    prose, code, component = [], [], []
    for block in blocks:
        if block.heading == "rocm component":
            component += _lines(block)
        elif not _ENVIRONMENT_HEADING.fullmatch(block.heading) and not block.is_pasted:
            prose += _lines(block)
        elif block.is_pasted and "rocminfo" not in block.heading:
            code += _lines(block)
    errors = dict.fromkeys(
        _tidy(line)[:200] for line in islice((line for line in code if _ERROR.search(line.lower())), 40)
    )
    title = text.title[:_LINE_CHARACTERS]
    return Digest(
        title=_tidy(_TITLE_PREFIX.sub("", title)),
        prose=_tidy_start(prose, _PROSE_CHARACTERS),
        errors="\n".join(list(errors)[:_ERROR_LINES]),
        code=_tidy_start(code, _CODE_CHARACTERS),
        component=_tidy_start(component, 200),
        form="\n".join([*_TITLE_PREFIX.findall(title), *dict.fromkeys(block.heading[:60] for block in blocks[:40])]),
        prefix=found[1].lower() if (found := _KIND_WORD.match(title)) else "",
        links=" ".join(link[:100] for link in _LINK.findall(text.body)[:8]),
    )


def _lines(block: Block) -> list[str]:
    return [line[:_LINE_CHARACTERS] for line in block.text.split("\n") if line.strip()]


def _tidy_start(lines: list[str], characters: int) -> str:
    kept = []
    for line in lines:
        if characters <= 0:
            break
        if not _DUMP_LINE.match(line) and (tidy := _tidy(line)):
            kept.append(tidy[:characters])
            characters -= len(tidy)
    return "\n".join(kept)


def _tidy(line: str) -> str:
    for pattern in (_LOG_PREFIX, _IMAGE, _LINK, _TAG, _MENTION, _FOLDERS, _NOISE):
        line = pattern.sub(" ", line)
    return " ".join(line.split())
