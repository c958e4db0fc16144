"""The list of mentions, and what the drafts are made from."""

import json
from datetime import timedelta

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.x import handling
from rocm_triage.bot.x.mentions import list_mentions
from rocm_triage.bot.x.reply_text import best_reply
from rocm_triage.data.store.incidents import found_incident, put_member
from rocm_triage.data.store.issues import delete_issue
from rocm_triage.data.store.post_links import attention_on_x
from rocm_triage.data.store.posts import PostFacts
from support.x_bench import CRASH, FLEET, RANT, REPO, STOCKS, filed, url_of

THANKS = "thank you, it works great now, love it"


def test_every_mention_is_listed_by_harm_and_reach(bench, x):
    issue = bench.add_issue()
    stocks, thanks, rant = x.mention(STOCKS), x.mention(THANKS, views=20), x.mention(RANT)
    loud, plea, fleet = x.mention(RANT, views=90_000), x.mention(filed(issue), views=300), x.mention(FLEET)
    x.post(STOCKS)
    bench.poll()
    assert (bench.listed(), x.replies()) == ([fleet, plea, loud, rant, thanks, stocks], [])
    first, second = bench.queue()[:2]
    assert (first.facts.intent, first.harms) == ("problem", ("hang", "regression", "production", "ignored"))
    assert (second.facts.intent, second.issues, second.reach) == ("complaint", (issue,), 300)
    assert attention_on_x(bench.db)[issue].reach == 300
    page = list_mentions(bench.config, bench.db, x.now(), limit=2, offset=2)
    assert ([each.post.id for each in page.mentions], page.total) == ([loud, rant], 6)


def test_a_post_has_the_harm_that_an_issue_would(bench, x):
    bench.configure("draft")
    crash = x.mention("this garbage driver crashes with a segfault in pytorch")
    wrong = x.mention("matmul returns wrong results on my 9070 XT in fp16")
    bench.poll()
    assert [(each.post.id, each.harms) for each in bench.queue()] == [(wrong, ("wrong-results",)), (crash, ("crash",))]


def test_a_mention_outlasts_its_text(bench, x):
    fleet = x.mention(FLEET)
    bench.poll()
    bench.poll(days=30)
    [mention] = bench.queue()
    assert (mention.post.id, mention.post.text, "production" in mention.harms) == (fleet, None, True)


def test_a_new_mention_brings_a_dismissed_thread_back(bench, x):
    first = x.mention(RANT, by="7")
    bench.poll()
    handling.dismiss(bench.config, bench.db, first, "ann", x.now())
    assert bench.listed() == []
    again = x.mention(CRASH, by="7", reply_to=first)
    bench.poll(minutes=5)
    assert (bench.listed(), x.replies()) == ([again], [])


def test_a_post_read_by_the_last_release_is_weighed_without_being_asked(bench, x):
    post = x.mention(FLEET)
    bench.poll()
    bench.db.execute("UPDATE posts SET facts = ?", [json.dumps({"intent": "other"})])
    bench.poll()
    assert "production" in bench.post(post).facts.harms


@pytest.mark.parametrize(
    ("question", "says", "is_sent"),
    [
        (
            "Is the RX 7900 XTX supported in ROCm 6.4.1?",
            "ROCm 6.4.1 on Linux lists gfx1100, the chip of the Radeon RX 7900 XTX, as sup",
            True,
        ),
        ("Is the RX 6700 XT supported in ROCm 6.4.1?", "does not list the Radeon RX 6700 XT", True),
        ("Is the Radeon PRO W6800 supported in ROCm 6.4.1?", "lists the Radeon PRO W6800 as supported", True),
        ("Is the RX 9060 XT supported in ROCm 6.4?", "6.4.1 lists its chip as supported", True),
        ("Does ROCm work on a 7900 XTX under Proxmox?", "the Radeon RX 7900 XTX", False),
        ("Does flash attention work on the 7900 XTX?", "maintainers answer questions", False),
        ("Is the RX 7900 XTX supported in ROCm 5?", "support table", False),
    ],
)
def test_the_support_table_answers_alone_only_a_plain_question(bench, x, question, says, is_sent):
    x.mention(question)
    bench.poll()
    [text] = x.replies() if is_sent else [each.draft.text for each in bench.queue()]
    assert (says in text, bool(x.replies())) == (True, is_sent)


def in_an_incident(bench, post, *refs):
    incident = found_incident(bench.db, refs[0])
    for ref in refs:
        put_member(bench.db, ref, incident)
    bench.db.execute("INSERT OR REPLACE INTO incident_posts (post, ref, why) VALUES (?, ?, '')", [post, refs[0]])


def test_a_known_problem_is_answered_from_the_public_part_of_its_incident(bench, x):
    bench.configure("draft")
    post = x.mention(CRASH)
    bench.poll()
    secret, public = bench.add_issue("acme/secret", private=True), bench.add_issue()
    in_an_incident(bench, post, secret, public)
    [mention] = bench.queue()
    assert (mention.draft.wording.kind, mention.draft.wording.issues) == ("incident", (public,))
    delete_issue(bench.db, public)
    assert bench.queue()[0].draft.wording.kind == "link"


def test_a_post_with_an_incidents_error_is_told_where_it_is_followed(bench, x):
    error = "ImportError: libhipblaslt.so.1: undefined symbol: rocroller_launch_kernel"
    issue = bench.add_issue(title="Broken ROCm wheel", body=f"It fails.\n```\n{error}\n```")
    Classifier(bench.config, bench.db).index()
    post = x.mention(f'my script crashes at once with "{error}", any idea?')
    bench.poll()
    [reply] = x.replies(post)
    assert "known problem" in reply and url_of(issue) in reply


def test_a_lead_that_does_not_show_the_posts_error_is_left_to_a_person(bench, x):
    bench.configure("draft")
    post = x.mention('my script crashes at once with "ImportError: libdemo.so.1: undefined symbol: demo_launch"')
    bench.poll()
    in_an_incident(bench, post, bench.add_issue())
    [mention] = bench.queue()
    assert mention.facts.signature and mention.facts.confident
    assert (mention.draft.wording.kind, mention.draft.wording.is_sure) == ("incident", False)


def test_triage_names_a_stored_posts_incident(bench, x, cli, tmp_path):
    bench.configure("draft")
    post = x.mention(CRASH)
    bench.poll()
    in_an_incident(bench, post, bench.add_issue(), bench.add_issue())
    bench.db.conn.commit()
    bench.db.execute("VACUUM INTO ?", [str(tmp_path / "copy.db")])
    (tmp_path / "posts.jsonl").write_text("\n".join(json.dumps({"id": each, "text": CRASH}) for each in (post, "7")))
    lines = cli("triage", "posts.jsonl", "--db", "copy.db", "--json")[1].splitlines()
    assert [json.loads(line)["incident"] for line in lines] == [bench.queue()[0].incident.id, None]


def test_an_answer_is_linked_only_while_its_issue_is_public_and_stored(bench, x):
    def kind(ref):
        return best_reply(bench.config, bench.db, PostFacts("problem", answer_issue=ref), None, (), x.now()).kind

    refs = bench.add_issue(), bench.add_issue("acme/secret", private=True), f"{REPO}#99"
    assert [kind(ref) for ref in refs] == ["answer", "link", "link"]


def test_a_reply_to_a_link_does_not_tell_whether_the_issue_exists(bench, x):
    for ref in (bench.add_issue(), bench.add_issue("acme/secret", private=True), f"{REPO}#99"):
        x.mention(filed(ref))
    bench.poll()
    assert (len({each.draft.text for each in bench.queue()}), len(bench.queue()), x.replies()) == (1, 3, [])


def test_a_promotion_deals_with_a_mention_until_there_is_news(bench, x):
    post = x.mention(FLEET)
    bench.configure("review")
    bench.poll()
    handling.promote(bench.config, bench.db, post, "ann", x.now() + timedelta(seconds=1))
    assert bench.listed() == []
    bench.poll(minutes=1)
    assert [each.draft.wording.kind for each in bench.queue()] == ["tracked"]
