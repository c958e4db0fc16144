"""The protocol and the guards, against llama.cpp's own server. One test, so that the prompt is worked through once."""

import json

from rocm_triage.bot.core import health
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.reader import calls
from rocm_triage.bot.reader.endpoint import KEY_VARIABLE
from rocm_triage.bot.reader.replies import Reply, answer_in
from rocm_triage.data.store.readings import load_readings
from support.bot_setup import LABELS, REPO, crash_issue
from support.fake_model import reading_bot
from support.small_model import KEY, llama_server

ASIDE = "A friend has a Radeon RX 6800 with ROCm 5.7.1 on Fedora, and there it works."
# Left to itself, this model never ends a string or a list.
BRIEFLY = [[token, 6] for token in ('",', '"}', '"},')] + [[token, 12] for token in ("]", "],", "}]", "}],")]


def test_a_real_server_keeps_to_the_schema_and_no_wrong_fact_reaches_the_comment(hub, db, tmp_path, monkeypatch):
    hub.add_repo(REPO, labels=[*LABELS, "gfx1030"])
    title, body = crash_issue(snippet="")
    ref, completions = hub.open_issue(REPO, title, f"{body}\n\n### Notes\n\n{ASIDE}"), []
    monkeypatch.setattr(calls, "answer_in", lambda *given: completions.append(given[0]) or answer_in(*given))

    with llama_server(tmp_path, context_tokens=3072) as url:

        def read(ref, key=KEY, **parameters):
            monkeypatch.setenv(KEY_VARIABLE, key)
            parameters = {"temperature": 0, "max_tokens": 600, "logit_bias": BRIEFLY, **parameters}
            settings = {"url": url, "model": "small", "timeout_seconds": 600, "parameters": parameters}
            reconcile(reading_bot(hub, db, settings), ref)
            return load_readings(db, ref, "issue")[0].error

        assert KEY_VARIABLE in read(ref, "a-wrong-key", seed=1)
        [by_rules] = [each.body for each in hub.comments(ref)]
        assert "cut off" in read(ref, max_tokens=5)
        assert read(ref) in {None, calls.INVENTED}
        long = hub.open_issue(REPO, title, body + "".join(f"\n\nRun {n} took {n * 7919} ms." for n in range(250)))
        assert "400" in read(long) and "context" in health.reader_error(db)

    print(json.dumps(completions[-1]))
    assert isinstance(answer_in(completions[-1], Reply), Reply) and completions[-1]["usage"]["total_tokens"] > 1_000
    [comment] = hub.comments(ref)
    assert "Instinct MI210" in by_rules and "gfx1030" not in hub.labels(ref)
    assert set(comment.body.split("\n")[3:]) <= set(by_rules.split("\n"))
