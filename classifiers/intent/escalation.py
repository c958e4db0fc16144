"""Two things that posts say and issues do not: that production is hit, and that a report was ignored.

Both take text in lower case. They only order a list and hold back the bot, so they lean towards yes.
"""

import re

_NOBODY = r"(?:nobody|no[ -]one|not (?:one|a single))"
_ANSWER = r"(?:answer|repl(?:y|ie)|respon[ds]|comment|look|triag|help|follow|got back|care|read|return|touch)"
_PRODUCTION = re.compile(
    r"\b(?:in|our|on) prod(?:uction)?\b|\bprod(?:uction)? (?:is|cluster|fleet|outage|system|server|workload|infer)"
    r"|\b(?:outage|downtime|sev ?[01]|paying (?:users|customers))\b"
    r"|\bour (?:[\w,]+ ){0,3}(?:clusters?|fleet|customers|data ?cent(?:er|re)|nodes|servers|launch)\b"
    r"|(?<![\w.])(?:[1-9]\d{1,2}|\d{1,2},\d{3}) ?x? (?:mi ?\d{2,3}|instinct|gpus|nodes|servers|accelerators)"
    r"|生产环境|生產環境|本番|운영 (?:중|환경)|en producci[oó]n|em produção|in produktion|en production|в прод",
)
_NO_ANSWER = re.compile(
    rf"\b(?:ignor(?:ed|ing)|unanswered|unassigned|untouched|crickets|radio silence|ghosted|gone quiet)\b"
    rf"|\b{_NOBODY} (?:\w+ ){{0,4}}{_ANSWER}|\b(?:no|zero|without an?|not had an?) (?:answer|repl|respons|progress)"
    rf"|\b(?:never|not|[a-z]+n't) (?:\w+ )?(?:heard|answered|replied|responded)|\bheard nothing"
    r"|\bstill (?:open|waiting)|\bbeen (?:open|waiting|sitting)"
    r"|没人[理回管]|沒人[理回管]|放置|返[事信]がな|답(?:변)?이 없"
    r"|sin respuesta|nadie (?:\w+ ){0,2}(?:respon|contest)"
    r"|sem resposta|ninguém (?:\w+ ){0,2}respon|unbeantwortet|keine antwort|niemand antwortet|sans réponse"
    r"|personne n'a répondu|без ответа|никто (?:\w+ ){0,3}ответ|игнор",
)
_OWN_REPORT = re.compile(
    r"\b(?:my|our) (?:[\w-]+ ){0,2}(?:tickets?|issues?|bugs?|reports?|case|pr|pull request)\b"
    r"|\b(?:filed|opened|raised|submitted|logged) (?:an?|this|that|it|two|three|\d+)\b(?! (?:annual|patent|office|new))"
    r"|\b(?:i|we) (?:have |had )?(?:filed|reported)\b"
)
_LONG_WAIT = re.compile(
    r"\b(?:weeks|months|years|(?:an?|last) (?:month|year)|(?:day|week|month) \d+|\d{2,3} days)\b"
    r"|\b(?:since|back in) (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|spring|summer|autumn|fall|winter|last)"
)


def hits_production(text: str) -> bool:
    return bool(_PRODUCTION.search(text))


def says_ignored(text: str) -> bool:
    return bool(_NO_ANSWER.search(text)) or chases_a_report(text)


def chases_a_report(text: str) -> bool:
    """There are endless ways to say that nothing happened, but few to name one's own report and how old it is."""
    return bool(_OWN_REPORT.search(text) and (_LONG_WAIT.search(text) or _NO_ANSWER.search(text)))
