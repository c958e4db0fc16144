"""The reporter's program under torchrun, on one machine."""

import re

from rocm_triage.classifiers.snippets.forms.post import Lacking, Post, written_out
from rocm_triage.classifiers.snippets.typed import command_line, typed_commands
from rocm_triage.data.types.supplies import Supplies
from rocm_triage.data.types.triage import Reproducer

HINTS = ("torchrun", "torch.distributed.run")

_PROGRAM = re.compile(r"\btorchrun\b|(?<=-m )torch\.distributed\.run\b")
_SCRIPT = re.compile(r"(?:.*/)?(\w[\w.-]{0,80}\.py)", re.ASCII)
_ALL_GPUS = 2  # for `gpu` and `auto`: the fewest that make it a distributed program


def find(post: Post) -> Reproducer | Lacking | None:
    lacking = None
    for command in typed_commands(post.blocks, _PROGRAM):
        scripts = [(at, found[1]) for at, word in enumerate(command.words) if (found := _SCRIPT.fullmatch(word))]
        if not scripts:
            continue
        at, name = scripts[0]
        arguments = command.words[at + 1 :]
        if command.option("--nnodes") not in {None, "1", "1:1"}:
            lacking = Lacking("The torchrun command needs several machines, and a job has one.")
        elif not (program := post.program_called(name)) or re.search("[$/]", "".join(arguments)):
            lacking = Lacking("The report lacks the whole program that torchrun starts, or the data that it reads.")
        else:
            given = command.option("--nproc-per-node") or "1"
            ranks = int(given) if re.fullmatch(r"[1-9][0-9]?", given) else _ALL_GPUS
            # The sandbox has no name for itself but this address.
            launcher = ["torchrun", f"--nproc_per_node={ranks}", "--master_addr=127.0.0.1"]
            line = command_line(command.variables, [*launcher, name, *arguments])
            return Reproducer("torchrun", f"{written_out({name: program})}{line}\n", supplies=Supplies(gpus=ranks))
    return lacking
