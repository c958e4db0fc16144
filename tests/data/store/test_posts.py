from dataclasses import replace
from datetime import UTC, datetime, timedelta

from rocm_triage.data.store.posts import (
    PostFacts,
    delete_post,
    erase_text,
    find_post,
    post_records,
    save_facts,
    save_post,
)
from rocm_triage.data.types.issues import Post

MONDAY, WEEK = datetime(2025, 11, 3, tzinfo=UTC), timedelta(days=7)
POST = Post("99", "first words", "7", MONDAY, "99", "99")


def test_saving_is_idempotent_and_the_newest_version_wins(db):
    edit = replace(POST, id="100", text="second words")
    assert [save_post(db, post) for post in (POST, POST, edit, POST, edit)] == [True, False, True, False, False]
    assert (find_post(db, "100").id, find_post(db, "99").text) == ("99", "second words")


def test_an_import_neither_revives_expired_text_nor_demotes_a_mention(db):
    save_post(db, POST, "mention")
    erase_text(db, find_post(db, "99"))
    assert not save_post(db, POST)
    assert (find_post(db, "99").text, find_post(db, "99").source) == (None, "mention")


def test_a_record_belongs_to_one_week(db):
    save_post(db, POST)
    save_post(db, replace(POST, id="200", first_id="200", created_at=MONDAY + WEEK))
    assert [len(post_records(db, MONDAY + n * WEEK, MONDAY + (n + 1) * WEEK)) for n in (-1, 0, 1)] == [0, 1, 0]


def test_a_deleted_posts_facts_leave_its_thread(db):
    for post in (POST, replace(POST, id="200", first_id="200")):
        save_post(db, post)
        save_facts(db, find_post(db, post.id), PostFacts("problem", rocm="6.4"))
        erase_text(db, find_post(db, post.id))
    delete_post(db, find_post(db, "200"))
    assert [(record.intent, record.rocm) for record in post_records(db, MONDAY, MONDAY + WEEK)] == [("problem", None)]
