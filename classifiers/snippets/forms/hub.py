"""A model's name on the hub, from the way that a command gives it."""

import re

NAME = r"[A-Za-z0-9][\w.-]{0,95}/[A-Za-z0-9][\w.-]{0,95}"
FOLDER = "models"  # where a reproducer finds what set-up fetched

_CACHED = re.compile(r"models--([\w.-]{1,96}?)--([\w.-]{1,96})")
_FOLDER_NAME = re.compile(r"models?|data|weights|checkpoints?|ckpts?|path|to|home|mnt|app|workspace|hub|hf|tmp|root")


def hub_name(given: str, thread: str) -> str | None:
    """A copy on the reporter's disk counts where the thread also calls it by its name on the hub."""
    if cached := _CACHED.search(given):
        return f"{cached[1]}/{cached[2]}"
    if _is_name(given):
        return given
    last = re.escape(given.rstrip("/").rpartition("/")[2])
    named = re.findall(rf"(?:huggingface\.co/|hf\.co/|(?<![\w./~$-]))([\w.-]{{1,96}}+/{last})(?![\w-])", thread)
    return next(filter(_is_name, named), None)


def _is_name(text: str) -> bool:
    return bool(re.fullmatch(NAME, text, re.ASCII)) and not _FOLDER_NAME.fullmatch(text.partition("/")[0].lower())
