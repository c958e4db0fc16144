"""Issues with no URL are named after their file, and none may silently take another's place."""

from pathlib import Path

import pytest

from rocm_triage.data.store import open_store
from rocm_triage.data.store.issues import iter_issues


def stored():
    return [(each.title, each.body) for each in iter_issues(open_store(Path("rocm-triage.db")))]


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("issue.md", "# Hang\nOne", "# Crash\nTwo"),
        ("issue.md", "# Hang\nOne", "# Hang\nTwo"),
        ("issue.json", '{"title": "Hang", "body": "One"}', '{"title": "Crash", "body": "Two"}'),
        ("export.csv", "number,title,body\n1,Hang,One", "number,title,body\n1,Crash,Two"),
    ],
)
def test_a_later_import_replaces_a_namesake_only_when_told_to(cli, name, first, second):
    Path(name).write_text(first)
    assert [cli("import", name)[0] for _ in range(2)] == [0, 0]
    Path(name).write_text(second)
    code, _, err = cli("import", name)
    assert (code, f"a second issue named {name}" in err, stored()) == (2, True, [("Hang", "One")])
    assert cli("import", name, "--replace")[0] == 0
    assert [body for _, body in stored()] == ["Two"]


def test_two_files_of_one_command_never_replace_each_other(cli):
    for folder in "ab":
        Path(folder).mkdir()
        Path(folder, "issue.md").write_text(f"# Fault {folder}")
    assert (cli("import", "a/issue.md", "b/issue.md", "--replace")[0], stored()) == (2, [("Fault a", "")])


def test_a_numbered_issue_may_be_edited_between_exports(cli):
    for row in ("1,Hang,One", "1,Hang,Edited", "1,Retitled,Edited"):
        Path("export.csv").write_text(f"number,title,body\n{row}")
        assert cli("import", "export.csv")[0] == 0
    assert stored() == [("Retitled", "Edited")]
