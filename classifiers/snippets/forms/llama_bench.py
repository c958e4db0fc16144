"""`llama-bench`. Set-up builds llama.cpp, and fetches the weights if they are small."""

import re

from rocm_triage.classifiers.snippets.forms.hub import FOLDER, NAME
from rocm_triage.classifiers.snippets.forms.post import Lacking, Post
from rocm_triage.classifiers.snippets.typed import Command, command_line, typed_commands
from rocm_triage.data.types.supplies import Supplies
from rocm_triage.data.types.triage import Reproducer

HINTS = ("llama-bench",)

_PROGRAM = re.compile(r"\bllama-bench(?:\.exe)?(?![\w-])")
_FILE = ("-m", "--model")
_REPOSITORY = ("-hf", "-hfr", "--hf-repo")
_FILE_IN_IT = ("-hff", "--hf-file")
_OURS = {*_FILE, *_REPOSITORY, *_FILE_IN_IT, "-hft", "--hf-token", "-o", "--output", "-oe", "--output-err"}
_LINK = re.compile(rf"(?:huggingface|hf)\.co/({NAME})/(?:resolve|blob)/main/([\w./-]{{1,200}}\.gguf)")
_DOWNLOAD = re.compile(rf"(?:huggingface-cli|hf) download ({NAME}) ([\w./-]{{1,200}}\.gguf)")
_BUILD = re.compile(
    r"build: [0-9a-f]{7,12} \(([0-9]{4,5})\)|(?:build|version): b?([0-9]{4,5}) \([0-9a-f]{7,12}\)"
    r"|llama(?:\.cpp)?[ -]b([0-9]{4,5})\b"
)


def find(post: Post) -> Reproducer | Lacking | None:
    commands = [each for each in typed_commands(post.blocks, _PROGRAM) if each.option(*_FILE, *_REPOSITORY)]
    for command in commands:
        arguments = command.without(options=_OURS)
        if (found := _weights(command, post.thread)) and "$" not in "".join(arguments):
            model, weights = found
            build = _BUILD.search(post.thread)
            version = f"b{''.join(build.groups(''))}" if build else "master"
            path = f"{FOLDER}/{model}/{weights.removesuffix('.gguf')}.gguf"
            line = command_line(command.variables, ["llama-bench", "-m", path, *arguments])
            supplies = Supplies(model=model, weights=weights, llama_cpp=version)
            return Reproducer("llama_bench", f"# With llama.cpp {version}.\n{line}\n", supplies=supplies)
    return Lacking("The `llama-bench` command lacks a link to its GGUF file on the hub.") if commands else None


def _weights(command: Command, thread: str) -> tuple[str, str] | None:
    if repository := command.option(*_REPOSITORY):
        model, _, quantisation = repository.partition(":")
        weights = command.option(*_FILE_IN_IT) or quantisation or "Q4_K_M"  # llama.cpp's default
        return (model, weights) if re.fullmatch(NAME, model) else None
    name = re.split(r"[/\\]", command.option(*_FILE) or "")[-1]
    linked = [*_LINK.findall(thread), *_DOWNLOAD.findall(thread)]
    return next(((model, path) for model, path in linked if path.rpartition("/")[2] == name), None)
