from datetime import UTC, datetime, timedelta

import pytest

from rocm_triage.data.errors import InputError
from rocm_triage.data.store.deeds import load_deeds
from rocm_triage.data.store.incident_decisions import merge, split
from rocm_triage.data.store.incidents import count_incidents, incident_of, list_incidents, load_incident
from rocm_triage.data.store.issues import delete_issue, move_issue, save_issue
from rocm_triage.data.store.posts import delete_post, load_post, save_post
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Issue, Post

AT = datetime(2025, 3, 1, tzinfo=UTC)


@pytest.fixture
def db(db):
    for number in range(1, 7):
        save_issue(db, Issue(f"o/r#{number}", f"Fault {number}", created_at=now() - timedelta(days=10 - number)))
    return db


def joined(db, *numbers):
    return merge(db, [f"o/r#{each}" for each in numbers], "lee", AT)


def test_a_merged_incident_is_still_found_by_its_id(db):
    first, second, third = joined(db, 2, 1), joined(db, 3, 4), joined(db, 5, 6)
    merge(db, [second.id, third.id], "lee", AT)
    merged = merge(db, [first.id, "O/R#6"], "lee", AT)
    assert (merged.id, merged.lead, len(merged.refs)) == (first.id, "o/r#2", 6)
    assert load_incident(db, third.id.upper()) == merged
    assert list_incidents(db) == [merged]
    assert [each.who for each in load_deeds(db, "o/r#6")] == ["lee", "lee"]


def test_issues_that_are_split_off_together_become_an_incident(db):
    whole = joined(db, 1, 2, 3, 4, 5)
    assert split(db, ["o/r#1"], "lee", AT) is None
    parted = split(db, ["o/r#2", "o/r#3"], "lee", AT)
    assert parted.refs == ("o/r#2", "o/r#3")
    assert load_incident(db, whole.id).refs == ("o/r#4", "o/r#5")
    assert incident_of(db, "o/r#1") is None
    assert count_incidents(db) == 2
    assert list_incidents(db, limit=1, offset=1) == [parted]


@pytest.mark.parametrize(
    ("act", "names", "cause"),
    [
        (merge, ["o/r#1", "o/r#1"], "two different"),
        (merge, ["o/r#3", "o/r#99"], "o/r#99 is not"),
        (split, ["o/r#1", "o/r#2"], "no issue would be left"),
        (split, ["o/r#3"], "in no incident"),
        (split, ["o/r#1", "o/r#3"], "one incident at a time"),
    ],
)
def test_a_mistake_changes_nothing(db, act, names, cause):
    before = joined(db, 1, 2)
    with pytest.raises(InputError, match=cause):
        act(db, names, "lee", AT)
    assert list_incidents(db) == [before]


def test_nothing_is_left_of_a_deleted_issue_and_a_moved_one_is_followed(db):
    before = joined(db, 1, 2, 3)
    delete_issue(db, "o/r#1")
    move_issue(db, "o/r#2", "o/other#9")
    after = load_incident(db, before.id)
    assert (after.title, after.lead, after.refs) == ("Fault 2", "o/other#9", ("o/other#9", "o/r#3"))


def test_a_view_takes_its_title_and_lead_from_what_it_may_show(db):
    incident = joined(db, 1, 2, 3)
    shown = incident.only(lambda ref: ref != "o/r#1")
    assert (shown.title, shown.lead, shown.refs) == ("Fault 2", "o/r#2", ("o/r#2", "o/r#3"))
    assert incident.only(lambda ref: ref == "o/r#3") is None


def test_a_post_goes_with_its_issue_until_it_is_deleted(db):
    save_post(db, Post("77", "it fails"))
    merge(db, ["o/r#1", "x:77"], "lee", AT)
    assert joined(db, 2, 1).refs == ("o/r#1", "o/r#2", "x:77")
    delete_post(db, load_post(db, "77"))
    assert incident_of(db, "o/r#1").refs == ("o/r#1", "o/r#2")
