"""One call to the endpoint, through OpenAI's client with all that it would take from the environment shut out."""

import json
import os
import threading
from concurrent.futures import Future
from typing import Any

from rocm_triage.bot.config import ReaderSettings
from rocm_triage.bot.reader.replies import NoReading, error_words

KEY_VARIABLE = "ROCM_TRIAGE_READER_KEY"
TIMED_OUT = "the endpoint did not answer in time"
_HEADERS = {"host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent"}
_RAW = "x-stainless-raw-response"  # by which the client remembers to hand back the response unparsed
_LONGEST_REST_S = 3600


def start_call(settings: ReaderSettings, body: dict[str, Any]) -> "Future[Any]":
    """In a thread that nobody need wait for: a server that drips its answer outlasts any timeout on a socket."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(_complete(settings, body))
        except NoReading as error:
            future.set_exception(error)
        except Exception as error:  # its text could quote the key
            future.set_exception(NoReading(f"the call failed with {type(error).__name__}", may_pass=True))

    threading.Thread(target=run, name="reader", daemon=True).start()
    return future


def _complete(settings: ReaderSettings, body: dict[str, Any]) -> Any:
    import openai

    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not (key.isascii() and key.isprintable()):
        raise NoReading(f"{KEY_VARIABLE} holds a line break, a curly quote or the like", may_pass=True)

    def own_headers_only(request: Any) -> None:
        """The client adds an organisation, a project and any other header that OPENAI_* variables name."""
        for name in set(request.headers) - _HEADERS - {_RAW}:
            del request.headers[name]
        if key:
            request.headers["authorization"] = f"Bearer {key}"

    hooks = {"request": [own_headers_only]}
    http = openai.DefaultHttpxClient(trust_env=False, proxy=settings.proxy, follow_redirects=False, event_hooks=hooks)
    rest = {name: value for name, value in body.items() if name not in {"model", "messages"}}
    try:
        with openai.OpenAI(
            base_url=settings.url, api_key="unused", max_retries=0, timeout=settings.timeout_seconds, http_client=http
        ) as client:
            create = client.chat.completions.with_raw_response.create
            return json.loads(create(model=body["model"], messages=body["messages"], extra_body=rest).text)
    except openai.APITimeoutError:
        raise NoReading(TIMED_OUT, may_pass=True) from None
    except openai.APIConnectionError:
        raise NoReading("the endpoint cannot be reached", may_pass=True) from None
    except openai.APIStatusError as error:
        words = error_words(error.body).replace(key, "[redacted]") if key else error_words(error.body)
        raise _refusal(error.status_code, words, error.response.headers.get("retry-after", "")) from None
    except ValueError:
        raise NoReading("the endpoint's response is not JSON", may_pass=True) from None


def _refusal(status: int, words: str, retry_after: str) -> NoReading:
    if status == 429:
        seconds = min(int(retry_after), _LONGEST_REST_S) if retry_after.isdecimal() else 60
        return NoReading(f"the endpoint's rate limit was reached: {words}", may_pass=True, rest_seconds=seconds)
    hints = {401: f"check {KEY_VARIABLE}", 403: f"check {KEY_VARIABLE}", 404: "check the url and the model"}
    hint = f" ({hints[status]})" if status in hints else ""
    # These three are about the request, such as one longer than the context. The rest are about the endpoint.
    return NoReading(f"the endpoint answered {status}{hint}: {words}", may_pass=status not in {400, 413, 422})
