import pytest
from hypothesis import given
from hypothesis import strategies as st

from rocm_triage.bot.core.commands import CancelRuns, LookHere, Mute, NotUnderstood, SetEnding, StartRun, parse_commands
from rocm_triage.bot.markdown import fenced
from support.rendering import live_text

HASH = "ab" * 32


@pytest.mark.parametrize(
    ("body", "command"),
    [
        ("/repro", StartRun()),
        (
            f"Let us see.\n/Repro GPU=gfx942  rocm=7.2.0 bisect approve={HASH.upper()}",
            StartRun("gfx942", "7.2.0", True, HASH),
        ),
        ("/repro cancel", CancelRuns()),
        ("/triage", LookHere()),
        ("One ` is no code, and `vector<int>` or <!-- this --> has ended\n/triage", LookHere()),
        ("<details>\n\n```\nlog\n```\n\n</details>\n\n/triage", LookHere()),
        ("/triage mute", Mute(True)),
        ("The tokenizer emits <s> first.\n\n/triage mute", Mute(True)),
        ("## Where <s> comes from\n\n- run hipcc <a> <b>\n\n/triage mute", Mute(True)),
        ("/triage unmute\n\nThanks", Mute(False)),
        ("/triage outcome Fixed", SetEnding("fixed")),
        ("/triage outcome duplicate #4", SetEnding("duplicate", "#4")),
        ("/triage outcome duplicate https://github.com/Acme/rocm/issues/4", SetEnding("duplicate", "Acme/rocm#4")),
    ],
)
def test_commands(body, command):
    assert parse_commands(body) == [command]


@pytest.mark.parametrize(
    "body",
    [
        "Try /repro here",
        "`/repro`",
        "> /repro",
        "> They wrote:\n/repro",
        "```\n/repro\n```",
        "    /repro",
        "<!--\n/repro\n-->",
        "A note <!--\n/repro\n--> for later",
        "<div><!--\n\n/repro\n\n--></div>",
        "Type `this\n/repro\nand that`",
        "<del>\n\n/repro\n\n</del>",
        "Type <code>\n/repro\n</code>",
        'A [link](https://example.com "\n/repro\n")',
        "![\n/repro\n](picture.png)",
        '[name]: https://example.com "\n/repro\n"',
        "<details>\n\n/repro\n\n</details>",
        "<!-- note --> /repro",
        "- /repro",
        "/reproduce",
        "/repro/run.sh fails",
    ],
)
def test_talk_about_a_command_is_no_command(body):
    assert parse_commands(body) == []


@pytest.mark.parametrize(
    "body", ["/repro gpu=$(id)", "/repro approve=abc", "/repro gpu=a gpu=b", "/repro bisect=no", "/triage @lead"]
)
def test_a_mistake_is_explained_and_runs_nothing(body):
    [command] = parse_commands(body)
    assert isinstance(command, NotUnderstood)
    assert live_text(command.message) == []


WORDS = st.sampled_from(["/repro", "/triage", " ", "\n", "gpu=", "rocm=", "bisect", "outcome", "`", ";", "@a", "7.2"])
BODIES = st.lists(WORDS | st.text(max_size=3), max_size=15).map("".join)


@given(BODIES)
def test_options_are_safe_words_and_code_is_never_obeyed(body):
    for command in parse_commands("/repro " + body):
        if isinstance(command, StartRun):
            assert all(char.isalnum() or char in "._-" for char in f"{command.gpu}{command.rocm}{command.approve}")
    assert parse_commands(fenced("/repro\n" + body)) == []
