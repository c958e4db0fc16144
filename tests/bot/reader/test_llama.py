"""The protocol and the guards, against llama.cpp's own server. One test, so that the prompt is worked through once."""

from rocm_triage.bot.core import health
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.reader import requests
from rocm_triage.bot.reader.endpoint import KEY_VARIABLE
from rocm_triage.bot.reader.replies import Reply
from rocm_triage.data.store.readings import load_readings
from support.bot_setup import LABELS, REPO, crash_issue
from support.fake_model import CRASH, reading_bot
from support.small_model import KEY, llama_server

QUOTES = ["a Radeon RX 6800", "ROCm 5.7.1 on Fedora", CRASH]
ASIDE = "A friend has a Radeon RX 6800 with ROCm 5.7.1 on Fedora, and there it works."
WRONG = ["RX 6800", "gfx1030", "5.7.1", "fedora"]


def narrowed(schema, name=""):
    """Left to itself, this model never ends. Here it must, and must back wrong facts with real quotations."""
    if "properties" in schema:
        return schema | {"properties": {key: narrowed(each, key) for key, each in schema["properties"].items()}}
    if "items" in schema:
        return schema | {"items": narrowed(schema["items"]), "minItems": 2 * (name == "facts"), "maxItems": 2}
    if name in {"quote", "value"}:
        return {"enum": QUOTES if name == "quote" else WRONG} | schema
    return schema if "enum" in schema else schema | {"maxLength": 12}


def test_no_wrong_fact_of_a_weak_model_reaches_the_comment(hub, db, tmp_path, monkeypatch):
    hub.add_repo(REPO, labels=[*LABELS, "gfx1030", "ROCm 5.7.1"])
    title, body = crash_issue(snippet="")
    ref = hub.open_issue(REPO, title, f"{body}\n\n### Notes\n\n{ASIDE}")
    long = hub.open_issue(REPO, title, body + "".join(f"\n\nRun {n} took {n * 7919} ms." for n in range(250)))
    whole, schema = requests._prompt("issue")
    prompt = whole.partition("\n")[0]  # the rest would take half a minute, and be lost on this model
    monkeypatch.setattr(requests, "_prompt", lambda _: (prompt, schema))

    with llama_server(tmp_path, context_tokens=3072) as url:

        def read(ref, max_tokens, key=KEY):
            monkeypatch.setenv(KEY_VARIABLE, key)
            parameters = {"temperature": 0, "max_tokens": max_tokens}
            settings = {"url": url, "model": "small", "timeout_seconds": 900, "parameters": parameters}
            reconcile(reading_bot(hub, db, settings), ref)
            return load_readings(db, ref, "issue")[0]

        assert KEY_VARIABLE in read(ref, 4, "a-wrong-key").error
        assert "Instinct MI210" in hub.comments(ref)[0].body
        assert "cut off" in read(ref, 5).error
        assert "400" in read(long, 5).error and "context" in health.reader_error(db)
        monkeypatch.setattr(requests, "_prompt", lambda _: (prompt, narrowed(schema)))
        reading = read(ref, 1000)

    assert reading.error is None and reading.tokens > 500
    assert len(Reply.model_validate_json(reading.reply).facts) == 2
    written = f"{hub.comments(ref)[0].body} {hub.labels(ref)}".lower()
    assert [each for each in WRONG if each.lower() in written] == [] and "instinct mi210" in written
