"""Recognises a request for no more replies, in a post that mentions the account."""

import re
from collections.abc import Iterable

from sqlite_utils import Database

from rocm_triage.classifiers.intent.model import readable
from rocm_triage.data.store.post_handling import opt_out
from rocm_triage.data.types.issues import Post

# Alone, these are an order. Inside a sentence ("training will stop") they are not.
_WORDS = re.compile(
    r"(?:(?:please|pls|just|bot|now|thanks|thank you) )*"
    r"(?:stop(?: it| that| this| replying| responding)?|stopp|go away|shut up|mute|no more(?: replies)?|no replies"
    r"|(?:don t|dont|do not) (?:reply|respond)(?: again)?"
    r"|停止|停|别回了|やめて|그만|중지|para|pare|basta|baja|arrête|arrêtez|стоп|хватит)"
    r"(?: (?:please|pls|bot|now|thanks|thank you))*"
)
_PHRASES = re.compile(
    r"\bunsubscribe\b|^opt ?out\b|\bopt me out\b|\b(?:want|like) to opt out\b|\bleave me alone\b"
    r"|\b(?:stop|quit|don t|dont|do not|never)(?: ever)? (?:repl|respond|messag|tag|contact|mention|spam|bother|tweet)"
    r"[a-z]{0,5} (?:to |at )?(?:me|my posts|my tweets)\b"
    r"|退订|退訂|取消订阅|(?:别|別|不要)再?(?:回复|回覆|打扰|打擾)|配信停止|(?:返信|リプ)(?:しないで|不要|をやめて|やめて)"
    r"|수신 ?거부|(?:답글|답장|멘션)(?: 달지| 하지|하지) ?마"
    r"|no me respond[ae]s|deja de responderme|pare de me responder"
    r"|não me responda|antworte mir nicht|ne me répond(?:s|ez) plus|arrêtez? de me répondre"
    r"|не (?:пиши|отвечай)(?:те)? мне"
)


def asks_to_stop(text: str) -> bool:
    plain = " ".join(re.findall(r"\w+", readable(text).lower()))
    return bool(_WORDS.fullmatch(plain) or _PHRASES.search(plain) or re.match(r"STOP\W*(?:[.!,]|$)", readable(text)))


def note_opt_outs(db: Database, mentions: Iterable[Post]) -> None:
    for post in mentions:
        if post.author_id and asks_to_stop(post.text):
            opt_out(db, post.author_id)
