"""Refreshing the image table from a container registry's tag lists (the OCI distribution API)."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import requests

from rocm_triage.data.errors import TriageError
from rocm_triage.data.files.decoding import read_text
from rocm_triage.data.tables.images import COLUMNS, GONE, Image, images, read_tag

_TIMEOUT_S = 30
_PAGE_SIZE = 1000
_MAX_PAGES = 100
_CHALLENGE = re.compile(r'(realm|service)="([^"]{0,500})"')
# Not releases: a preview of one, or an image without its framework.
_UNFIT = re.compile(r"preview|nightly|staging|beta|alpha|_base\b|[._-]rc[0-9]|-runtime$")


def list_tags(registry: str, repository: str) -> list[str]:
    """Anonymously: a registry that wants a token hands one out for public images."""
    url = f"{registry.rstrip('/')}/v2/{repository}/tags/list?n={_PAGE_SIZE}"
    tags: list[str] = []
    try:
        with requests.Session() as session:
            for _ in range(_MAX_PAGES):
                response = _get(session, url, repository)
                page = response.json()["tags"] or []
                if not isinstance(page, list) or not all(isinstance(tag, str) for tag in page):
                    raise TypeError
                tags += page
                if "next" not in response.links:
                    return tags
                url = urljoin(url, response.links["next"]["url"])
                if urlsplit(url)[:2] != urlsplit(registry)[:2]:
                    raise TriageError(f"{repository}: the registry's list leads to another host")
    except requests.HTTPError as error:
        raise TriageError(f"{repository}: the registry answered {error.response.status_code}") from error
    except (requests.JSONDecodeError, KeyError, TypeError) as error:
        raise TriageError(f"{repository}: the registry's answer is not a list of tags") from error
    except requests.RequestException as error:
        raise TriageError(f"{repository}: cannot reach {registry} ({type(error).__name__})") from error
    raise TriageError(f"{repository}: the registry's list does not end")


def _get(session: requests.Session, url: str, repository: str) -> requests.Response:
    response = session.get(url, timeout=_TIMEOUT_S)
    challenge = dict(_CHALLENGE.findall(response.headers.get("WWW-Authenticate", "")))
    if response.status_code == 401 and "realm" in challenge:
        query = {"service": challenge.get("service"), "scope": f"repository:{repository}:pull"}
        grant = requests.get(challenge["realm"], params=query, timeout=_TIMEOUT_S)
        grant.raise_for_status()
        token = grant.json()["token" if "token" in grant.json() else "access_token"]
        session.headers["Authorization"] = f"Bearer {token}"
        response = session.get(url, timeout=_TIMEOUT_S)
    response.raise_for_status()
    return response


def table_changes(repository: str, tags: Sequence[str]) -> list[Image]:
    """Rows for the new tags that name a release, and rows that retire the tags no longer listed."""
    if not tags:
        raise TriageError(f"{repository}: the registry lists no tags, so its rows were left as they are")
    listed = dict.fromkeys(f"{repository}:{tag}" for tag in tags)
    known = {image.name: image for image in images() if image.repository == repository}
    read = (read_tag(name) for name in listed if name not in known and not _UNFIT.search(name))
    usable = (image for image in read if image and image.rocm and (image.framework_version or image.framework == "hip"))
    return [
        *(replace(image, evidence="registry") for image in usable),
        *(replace(image, evidence=GONE) for name, image in known.items() if name not in listed),
    ]


def write_changes(path: Path, changes: Iterable[Image]) -> None:
    """Append, since the last row for an image wins; the user's own rows and comments stay as they are."""
    header = ",".join(COLUMNS)
    before = read_text(path).rstrip("\r\n") if path.exists() else header
    if next((line.strip() for line in before.splitlines() if not line.startswith("#")), "") != header:
        raise TriageError(f"{path}: to be refreshed, its first row must be {header}")
    rows = io.StringIO()
    csv.writer(rows, lineterminator="\n").writerows(map(astuple, changes))
    partial = path.with_suffix(".partial")
    partial.write_text(f"{before}\n{rows.getvalue()}", encoding="utf-8")
    partial.replace(path)
