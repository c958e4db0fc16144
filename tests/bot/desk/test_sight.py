"""What a signed-in person sees beyond the repositories where they have a role, and that they can do nothing there."""

import pytest

from rocm_triage.bot.config import Repository
from rocm_triage.bot.markdown import issue_link
from rocm_triage.data.store.deeds import Deed, load_deeds, save_deed
from rocm_triage.data.store.drafts import StoredDraft, save_draft
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.repositories import declare_public, save_repository
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue


@pytest.fixture
def wider(hub, db, team):
    """With trackers that are only read or only imported. On GitHub, `triager` has a role in each of the first."""
    for name, public in (("acme/upstream", True), ("acme/vault", False)):
        save_repository(db, name, hub.add_repo(name).id, name, public=public)
    declare_public(db, "acme/archive")
    for name in ("acme/upstream", "acme/vault", "acme/archive", "acme/unknown", "ROCm/TheRock"):
        save_issue(db, Issue(f"{name}#1", title="ROCm crashes on my MI210", body="It fails.", created_at=now()))
    read = [Repository(name=name, read_only=True) for name in ("acme/upstream", "acme/vault")]
    return team.model_copy(update={"repositories": [*team.repositories, *read]})


def test_a_public_repository_that_the_bot_does_not_handle_is_seen_and_never_changed(hub, db, wider, open_desk):
    person = open_desk(db, wider, hub=hub).enter("triager")
    for name in ("acme/vault", "acme/unknown", "acme/secret"):
        assert person.get(f"/issues/{name}/1").status_code == 404
    for name in ("acme/upstream", "acme/archive", "ROCm/TheRock"):
        page = person.get(f"/issues/{name}/1")
        assert page.status_code == 200 and "Save labels" not in page.text
        for action in ("snooze", "remember/off", "reproduce"):
            assert f"{name.lower()} is only read" in person.submit(f"/issues/{name}/1/{action}", length="1d").text
        assert not load_deeds(db, f"{name}#1")


def test_public_repositories_let_nobody_in_or_stay(hub, db, wider, open_desk, later):
    hub.repo("acme/rocm").roles["leaver"] = "triage"
    person = open_desk(db, wider, hub=hub).enter("leaver")
    hub.repo("acme/rocm").roles["leaver"] = "read"
    later(minutes=6)
    assert person.get("/issues/acme/upstream/1").status_code == 403
    person.cookies.clear()
    assert person.get("/sign-in").status_code == 403


@pytest.mark.parametrize("state", ["waiting", "rejected"])
def test_a_draft_from_before_a_repository_became_private_is_not_shown(hub, db, team, open_desk, state):
    text = f"Related: {issue_link('acme/secret#1')} ROCm hangs on Moonshot"
    save_draft(db, StoredDraft("acme/rocm#1", state, text, "related", "basis", now()))
    db.execute("INSERT INTO silences VALUES ('acme/rocm#1', 'the draft waits for approval')")
    desk = open_desk(db, team, hub=hub)
    for path in ("/drafts/acme/rocm/1", "/issues/acme/rocm/1"):
        shown = desk.enter("triager").get(path)
        assert shown.ok and "Moonshot" not in shown.text and "acme/secret" not in shown.text
        assert "Moonshot" in desk.enter("lead").get(path).text


def test_what_was_done_on_x_is_for_those_who_see_x(hub, db, team, open_desk):
    save_deed(db, Deed(now(), "lead", "dismissed x:12345"))
    save_deed(db, Deed(now(), "lead", "trusted related issues"))
    desk = open_desk(db, team.model_copy(update={"repositories": team.repositories[::-1]}), hub=hub)
    shown = desk.enter("triager").get("/health/people").text
    assert "x:12345" not in shown and "trusted related" in shown
    assert "x:12345" in desk.enter("lead").get("/health/people").text
