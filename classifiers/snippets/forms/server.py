"""`vllm serve`, or SGLang's server. It gets dummy weights, so set-up fetches only the model's configuration."""

import math
import re

from rocm_triage.classifiers.snippets.forms.hub import FOLDER, hub_name
from rocm_triage.classifiers.snippets.forms.post import Lacking, Post
from rocm_triage.classifiers.snippets.typed import Command, command_line, typed_commands
from rocm_triage.data.types.supplies import Supplies
from rocm_triage.data.types.triage import Reproducer

HINTS = ("vllm serve", "sglang serve", "vllm.entrypoints", "sglang.launch_server")

_PROGRAM = re.compile(
    r"\b(?:vllm|sglang) serve\b|(?<=-m )(?:vllm\.entrypoints\.openai\.api_server|sglang\.launch_server)\b"
)
_MODEL = ("--model", "--model-path")
# The sandbox decides these. The model's own code is no part of the approved text, so it is neither fetched nor run.
_OURS = {*_MODEL, "--host", "--port", "--load-format", "--api-key", "--download-dir", "--hf-token", "--uds"}
_REMOTE_CODE = {"--trust-remote-code"}
_SIZES = (
    ("--tensor-parallel-size", "-tp", "--tp", "--tp-size"),
    ("--pipeline-parallel-size", "-pp", "--pp-size"),
    ("--data-parallel-size", "-dp", "--dp", "--dp-size"),
)
_NOT_GIVEN = re.compile(r"\$|^[.~]{0,2}/|=/|\.\.\.|…|\.(?:ya?ml|json|jinja)$")
_HEADER = "# With dummy weights. Once the server is ready, it is sent one request and stopped.\n"


def find(post: Post) -> Reproducer | Lacking | None:
    found = [_serve(command, post) for command in typed_commands(post.blocks, _PROGRAM)]
    return min(filter(None, found), key=lambda each: isinstance(each, Lacking), default=None)


def _serve(command: Command, post: Post) -> Reproducer | Lacking | None:
    is_vllm = command.words[0].startswith("vllm")
    title = "vLLM" if is_vllm else "SGLang"
    arguments = command.without(options=_OURS, flags=_REMOTE_CODE)[command.words[1:2] == ("serve",) :]
    given = command.option(*_MODEL)
    if not given and arguments and not arguments[0].startswith("-"):
        given = arguments.pop(0)
    if not given:
        return None
    if not (model := hub_name(given, post.thread)):
        return Lacking(f"The {title} command lacks the model's name on the hub, such as `Qwen/Qwen3-8B`.")
    if any(map(_NOT_GIVEN.search, arguments)):
        return Lacking(f"The {title} command uses a file or a variable that the report does not give.")
    if command.option("--nnodes") not in {None, "1"}:
        return Lacking(f"The {title} command needs several machines, and a job has one.")
    sizes = [command.option(*names) or "1" for names in _SIZES]
    if "--enable-dp-attention" in arguments:
        sizes.pop()  # its groups share the GPUs of the tensor parallelism
    gpus = math.prod(int(size) for size in sizes if re.fullmatch(r"[1-9][0-9]?", size))
    start = ["vllm", "serve"] if is_vllm else ["python3", "-m", "sglang.launch_server", "--model-path"]
    ours = ["--load-format", "dummy", "--host", "127.0.0.1", "--port", "8000"]
    line = command_line(command.variables, [*start, f"{FOLDER}/{model}", *arguments, *ours])
    return Reproducer("server", f"{_HEADER}{line}\n", supplies=Supplies(model=model, gpus=gpus))
