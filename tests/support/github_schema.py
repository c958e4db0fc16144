"""Checks bodies against GitHub's OpenAPI description, which `.ci/github-testbed` installs."""

import functools
import json
import os
import re
from pathlib import Path

import pytest

PACKAGES = Path(__file__).parents[2] / ".testbed/github/node_modules"
DESCRIPTION = PACKAGES / "@octokit/openapi/generated/api.github.com.json"
ITEMS_CHECKED = 2  # of each page, since one issue takes milliseconds


def require(path):
    """Skip the test if this part of the testbed is missing; fail it where the testbed is required."""
    if not path.exists():
        stop = pytest.fail if os.environ.get("ROCM_TRIAGE_REQUIRE_TESTBED") == "1" else pytest.skip
        stop(f"{path.name} is not installed; run .ci/github-testbed")
    return path


def violations(method, path, request_body, status, response_body):
    """What the description forbids in one exchange. Without the description, nothing is checked."""
    if not DESCRIPTION.exists() or path == "/graphql":
        return []
    template = next((name for pattern, name in _templates() if pattern.fullmatch(path)), None)
    operation = _description()["paths"].get(template, {}).get(method.lower())
    if not operation:
        return [f"{method} {path} is not in GitHub's API"]
    found = []
    if request_body is not None:
        found += _errors(f"the request {method} {path}", operation.get("requestBody", {}), request_body)
    if status < 300 and str(status) not in operation["responses"]:
        found.append(f"{method} {path} never answers {status}")
    elif status < 300 and isinstance(response_body, dict | list):
        body = response_body[:ITEMS_CHECKED] if isinstance(response_body, list) else response_body
        found += _errors(f"the answer to {method} {path}", operation["responses"][str(status)], body)
    return found


def _errors(what, described, body):
    from openapi_schema_validator import OAS30Validator

    schema = described.get("content", {}).get("application/json", {}).get("schema")
    if not schema:
        return []
    errors = OAS30Validator({**schema, "components": _description()["components"]}).iter_errors(body)
    return [f"{what}: {error.json_path}: {error.message[-200:]}" for error in errors]


@functools.cache
def _description():
    return json.loads(DESCRIPTION.read_bytes(), object_hook=_allow_null)


def _allow_null(schema):
    """GitHub means `nullable` to hold beside `enum` and `allOf` too, where OpenAPI 3.0 does not."""
    if schema.get("nullable") is True and schema.keys() & {"enum", "allOf", "anyOf", "oneOf"}:
        return {"anyOf": [{"enum": [None]}, schema]}
    return schema


@functools.cache
def _templates():
    names = sorted(_description()["paths"], key=lambda name: ["{" in part for part in name.split("/")])
    wanted = (name for name in names if name.startswith(("/repos/", "/app", "/user", "/orgs/{org}/actions", "/rate")))
    return [(re.compile(re.sub(r"\{[^}]+\}", "[^/]+", name.replace("{path}", ".+"))), name) for name in wanted]
