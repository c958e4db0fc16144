"""One JSON object a line on standard error, with secrets blotted out."""

import json
import logging
import os
import re
from datetime import UTC, datetime
from typing import Any

from rocm_triage.data.times import to_text

_SECRET_NAME = re.compile("TOKEN|SECRET|KEY|PASSWORD|WEBHOOK")
_GITHUB_TOKEN = r"(?:gh[opsur]_|github_pat_|eyJ)[A-Za-z0-9_.-]{20,}"
_SHORTEST_SECRET = 8  # shorter values are settings, such as TOKENIZERS_PARALLELISM=false


def fields(**values: Any) -> dict[str, Any]:
    """For a log call's `extra`."""
    return {"fields": values}


def without_secrets(text: str) -> str:
    """Errors from libraries can quote a request's headers."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name):
            for line in value.splitlines():
                if len(line) >= _SHORTEST_SECRET:
                    text = text.replace(line, "[secret]")
    return re.sub(_GITHUB_TOKEN, "[secret]", text)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": to_text(datetime.fromtimestamp(record.created, UTC)),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps({key: without_secrets(v) if isinstance(v, str) else v for key, v in entry.items()})


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    # Libraries stay at WARNING: below it, some print their credentials.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("rocm_triage").setLevel(logging.INFO)
    logging.captureWarnings(True)
