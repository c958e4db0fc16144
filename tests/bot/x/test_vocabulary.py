import pytest

from rocm_triage.data.store.post_handling import month_spending
from support.x_bench import CRASH


@pytest.mark.parametrize("strict", [True, False])
def test_an_x_that_knows_only_post_fields_is_read_alike(bench, x, strict):
    x.understands, x.strict = {"post"}, strict
    x.mention("STOP", by="7")
    silent, long = x.mention(CRASH, by="7"), x.mention(f"{CRASH}. {'It is the same every time. ' * 12}The end")
    assert bench.poll() == []
    assert not x.replies(silent) and len(x.replies(long)) == 1 and bench.post(long).text.endswith("The end")
    assert sum(each.posts for each in month_spending(bench.db, x.now()).values()) >= x.billed + 4  # for two users
    x.requests.clear()
    assert bench.poll(minutes=5) == [] and all("post.fields" in each.query for each in x.requests)


def test_the_cheaper_names_are_used_while_x_knows_them(bench, x):
    x.mention(CRASH)
    assert bench.poll() == [] and not any("expansions" in each.query for each in x.requests)


def test_a_post_without_its_author_is_not_answered(bench, x):
    x.understands, x.strict = set(), False
    post = x.mention(CRASH)
    assert set(bench.poll()) == {"X gave posts without their authors"} and not bench.post(post)
