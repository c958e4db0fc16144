"""Whether the reporter says that it used to work."""

from itertools import chain

from rocm_triage.classifiers.environment.thread import Thread, pattern
from rocm_triage.data.types.environment import Fact

_WELL = r"(?: (?:just )?(?:fine|well|ok|correctly|perfectly|flawlessly|great|normally|as expected))?"
_USED_TO_WORK = pattern(
    r"\b(?:regress(?:ion|ed)\b(?![ _-](?:test|suite|model|task|analys|check))"
    r"|used to (?:work|run fine|pass|be (?:fine|fast|able))"
    rf"|(?:worked|was working|were working|was fine|passed|was passing){_WELL} "
    rf"(?:before\b(?! (?:the )?(?:crash|hang))|previously|until|yesterday|earlier|in the past|prior to"
    r"|(?:in|on|with) (?:the |an? )?(?:previous|older|earlier))"
    r"|previously,? (?:\w+ ){0,2}(?:work(?:ed|ing)|pass(?:ed|ing))|last (?:known )?(?:good|working)|first bad commit"
    r"|(?:no longer (?:works?|builds?|compiles?|runs?|detect\w*)|stopped working)"
    r"|(?:broke|broken|fail(?:s|ing)|crash(?:es|ing)?) (?:\w+ )?(?:after|since) (?:the |an? |i )?(?:\S+ )?"
    r"(?:updat|upgrad|bump)"
    r"|(?:updat|upgrad)(?:e|ing) (?:\S+ ){0,6}broke\b"
    r"|started (?:failing|to fail|crashing) (?:after|since|with|on|in)"
    r")|(?:之前|以前)[^\n，。]{0,12}正常"
)
# "Since" also means "because", and then a clause follows the release.
_SINCE = (
    r"(?:since|starting (?:with|from|in)) (?:(?:rocm|version|release|driver|kernel) ?v?[0-9]+(?:\.[0-9]+)*+"
    r"(?! (?:is|was|has|had|does|did|do|can|only|no longer|lacks|needs|requires|uses|ships|supports|drop|remov))"
    r"|(?:the |an? |i |we )?(?:(?:last|latest|rocm|driver|kernel) )?(?:updat|upgrad)\w+)"
)
_FAULT = (
    r"(?<!no more )(?<!no longer )(?:hang(?:s|ing)?|crash(?:es|ing)?|fail(?:s|ing)|broken|freez(?:es|ing)"
    r"|segfault(?:s|ing)?|deadlock(?:s|ing)?|slow(?:er)?|nans|times out|timing out)\b"
)
_BETWEEN = r"(?: (?!(?:fixed|gone|solved|resolved|stopped|supported|works?|no|not|never|fewer|but|and)\b)[\w-]+){0,4}"
_FAILS_SINCE = pattern(
    rf"\b(?:{_FAULT}{_BETWEEN} {_SINCE}|{_SINCE},?{_BETWEEN} {_FAULT}(?! (?:less|are gone|no more)))"
)
_DOUBTED = pattern(
    r"(?:\b(?:not|no|if|whether|avoid|prevent|catch|detect|linear|logistic|future|never|finding)\b|n['’]t)[\w -]{0,24}$"
    r"|[_/-]$"
)
_DENIED = pattern(r"\W{0,8}(?:no\b|unknown|n/a|not sure)|\?")


def read_regression(thread: Thread, working_release: Fact | None) -> Fact | None:
    """Its value is the last working release where there is one, else `yes`."""
    if working_release:
        return working_release
    for mention in chain(*map(thread.find_in_opening_prose, (_USED_TO_WORK, _FAILS_SINCE))):
        is_said = not (mention.in_log or mention.in_url)
        if is_said and not _DOUBTED.search(mention.before[-40:]) and not _DENIED.match(mention.after):
            return mention.fact("yes")
    return None
