"""Coverage-guided fuzzing of the code that reads strangers' text: `make fuzz ARGS="--seconds 300 files"`."""

import argparse
import io
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["rocm_triage"]):
    from rocm_triage.bot import markdown
    from rocm_triage.bot.core import commands
    from rocm_triage.classifiers.environment import read_environment
    from rocm_triage.classifiers.text.issue_text import assemble
    from rocm_triage.data.errors import InputError
    from rocm_triage.data.files import read_stream
    from rocm_triage.data.text import clean_text
    from rocm_triage.data.types.issues import Issue

from support.rendering import inline_tokens, live_text

SAMPLES = json.loads((Path(__file__).parents[1] / "data" / "samples" / "issues.json").read_text())


def environment(text):
    title, _, body = clean_text(text).partition("\n")
    found = read_environment(assemble(Issue("fuzz", title, body)))
    assert all(gfx.startswith("gfx") and gfx.isalnum() for gfx in found.gfx)
    assert not found.rocm or found.rocm.value.replace(".", "").isdecimal()


def files(data):
    for name in ("stdin", "in.csv", "in.json"):
        try:
            list(read_stream(io.BytesIO(data), name))
        except InputError as error:
            assert str(error).startswith(name)


def slash_commands(text):
    for command in commands.parse_commands(text):
        if isinstance(command, commands.NotUnderstood):
            assert not live_text(command.message)
    assert not commands.parse_commands(markdown.fenced(text))


def escaping(text):
    assert {token.type for token in inline_tokens(markdown.plain(text))} <= {"text"}
    assert not live_text(markdown.plain(text))
    assert [token.type for token in inline_tokens(f"> {markdown.code(text)}")] == ["code_inline"]


def on_text(check):
    return lambda data: check(data.decode(errors="replace"))


TARGETS = {
    "environment": (on_text(environment), [f"{each['title']}\n{each['body']}" for each in SAMPLES]),
    "files": (
        files,
        [
            *map(json.dumps, SAMPLES[:4]),
            'number;title;created\n1;"a";23/11/2025 14:00\n',
            '{"data":[{"id":"1","text":"a"}]}',
        ],
    ),
    "commands": (on_text(slash_commands), ["/repro gpu=gfx942 bisect", "> a\n\n/triage outcome duplicate #1"]),
    "escaping": (on_text(escaping), ["@a #1 `b` <c> [d](https://e.example) GH-1 :x: 1. **f**"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", nargs="?", choices=TARGETS)
    parser.add_argument("--seconds", default="60", help="for each target")
    arguments = parser.parse_args()
    if not arguments.target:  # libFuzzer ends its process, so each target gets its own
        runs = [[sys.executable, __file__, name, "--seconds", arguments.seconds] for name in TARGETS]
        sys.exit(max(abs(subprocess.call(run)) for run in runs))
    check, seeds = TARGETS[arguments.target]
    folder = Path(tempfile.mkdtemp(prefix=f"fuzz-{arguments.target}-"))
    for number, seed in enumerate(seeds):
        (folder / str(number)).write_text(seed)
    options = [f"-max_total_time={arguments.seconds}", "-timeout=20", "-verbosity=0", f"-artifact_prefix={folder}/"]
    atheris.Setup([sys.argv[0], str(folder), *options, "-print_final_stats=1"], check)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
