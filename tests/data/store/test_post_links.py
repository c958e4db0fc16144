import pytest

from rocm_triage.data.files.records import parse_post
from rocm_triage.data.store.issues import move_issue, save_issue
from rocm_triage.data.store.post_links import attach_links, attention_on_x, named_issues
from rocm_triage.data.store.posts import delete_post, erase_text, load_post, save_post
from rocm_triage.data.types.issues import Issue


def linking(post_id, url="https://github.com/acme/gpu/issues/7", **fields):
    entities = {"urls": [{"url": "https://t.co/a", "expanded_url": url}]}
    return parse_post({"id": post_id, "text": "no answer https://t.co/a", "entities": entities, **fields})


@pytest.mark.parametrize(
    ("text", "refs"),
    [
        ("(https://github.com/a/b/issues/7#issuecomment-1), a/c#8", ["a/b#7", "a/c#8"]),
        ("见github.com/a/b/issues/7。", ["a/b#7"]),
        ("https://notgithub.com/a/b/issues/7 https://example.com/a/b#7 github.com/a/b/pull/7 #7", []),
    ],
)
def test_the_issues_that_a_text_names(text, refs):
    assert named_issues(text) == refs


def test_an_issue_has_the_reach_of_its_posts_until_they_are_deleted(db):
    same = {"author_id": "5", "conversation_id": "1"}
    save_post(db, linking("1", public_metrics={"impression_count": 900}, **same))
    save_post(db, linking("2", public_metrics={"impression_count": 10}, **same))
    save_post(db, linking("3", public_metrics={"like_count": 2, "quote_count": "many"}))
    assert attention_on_x(db) == {}
    save_issue(db, Issue("Acme/GPU#7", "It hangs"))
    erase_text(db, load_post(db, "1"))
    attention = attention_on_x(db)["Acme/GPU#7"]
    assert (attention.posts, attention.reach) == (("x:1", "x:3"), 1000)
    attach_links(db)
    move_issue(db, "Acme/GPU#7", "acme/other#1")
    delete_post(db, load_post(db, "1"))
    assert attention_on_x(db)["acme/other#1"].reach == 110


def test_a_link_may_use_a_former_name_and_an_edit_may_remove_it(db):
    save_issue(db, Issue("ROCm/legacy-rocm-build#7", "It hangs"))
    save_post(db, linking("1", "https://github.com/ROCm/ROCm/issues/7"))
    assert list(attention_on_x(db)) == ["ROCm/legacy-rocm-build#7"]
    save_post(db, parse_post({"id": "2", "text": "never mind", "edit_history_tweet_ids": ["1", "2"]}))
    assert attention_on_x(db) == {}
