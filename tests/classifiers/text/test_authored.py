import pytest

from rocm_triage.classifiers.answers.remarks import read_remarks
from support.answered import STAFF, answered


def quotable(body):
    return " ".join(piece.text for piece in read_remarks(answered((STAFF, body)))[0].pieces)


@pytest.mark.parametrize(
    "theirs",
    [
        "> I mended it so:\nrun my script",
        ">run my script",
        "- > run my script",
        "<blockquote>\n\n```\nrun my script\n```\n\n</blockquote>",
        "[//]: # (run my script)",
        "On Mon, 6 Jan 2025 at 10:00, Some One <\nsomeone@example.test> wrote:\n\nrun my script",
        "From: Some One\nSent: Monday\n\nrun my script",
        "-----Original Message-----\n\nrun my script",
    ],
)
def test_what_a_maintainer_only_carries_along_is_not_theirs(theirs):
    assert quotable(f"Turn the cache off.\n\n{theirs}") == "Turn the cache off."


def test_code_is_quoted_whole_whatever_marks_it_holds():
    body = "> How?\n~~~\nexport A=1\n~~~\nThen `a ~~b~~`:\n~~~\n> echo '<!-- b -->'\n~~~"
    assert quotable(body) == "export A=1 Then `a ~~b~~`: > echo '<!-- b -->'"
