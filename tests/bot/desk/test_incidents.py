import random
import re
from datetime import timedelta
from itertools import product

import pytest

from rocm_triage.bot.classify import Classifier
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.incidents import merge
from rocm_triage.bot.desk.pages.incidents import pages
from rocm_triage.bot.desk.pages.incidents.charts import grid, timeline
from rocm_triage.bot.today.refresh import refresh
from rocm_triage.data.store.deeds import load_deeds
from rocm_triage.data.store.incidents import found_incident, incident_of, put_member, save_state
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.listed_incidents import Filters, View, list_in_view, load_in_view
from rocm_triage.data.store.posts import save_post
from rocm_triage.data.store.sight import Sight
from rocm_triage.data.store.traits import Facts, save_facts
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Author, Comment, Issue, Post
from support.answered import CURE, FIRST, STAFF, form
from support.browser import check_looks

FAN = "It reads zero while the fans spin. RX 7900 XTX, ROCm 6.4.1."


def add(db, ref, days_ago, title=FIRST[0], body=FIRST[1], **fields):
    at = now() - timedelta(days=days_ago)
    save_issue(db, Issue(ref, title, body, Author(f"user{days_ago}"), at, **fields), whole_thread=True)


def listed(text):
    return re.findall(r'class="title" href="/incidents/([^"]+)"', text)


@pytest.fixture
def incident(db):
    """Fixed in 6.4.2, and back on 7.0.1."""
    at = now() - timedelta(days=20)
    words = Comment(f"{CURE}\n\nThis is fixed in ROCm 6.4.2.", STAFF, at, id=1)
    add(db, "acme/rocm#10", 30, state="closed", closed_at=at, comments=(words,))
    add(db, "acme/rocm#11", 25, body=form("A plan of length 8191 crashes my program.", gpu="MI300X"))
    add(db, "acme/rocm#12", 2, body=form("A plan of length 8191 crashes my program.", rocm="7.0.1"))
    add(db, "acme/rocm#13", 1, "<script>alert(1)</script> amd-smi shows a wrong fan speed", FAN)
    save_post(db, Post("77", "rocFFT crashes <b>again</b> @AMD", "poster", now() - timedelta(days=3)))
    refresh(db, Config())
    return merge(db, ["acme/rocm#10", "x:77"], "lee")


def test_a_page_of_the_list_is_what_filtering_every_incident_would_give(db):
    chance, ids, start = random.Random(3), [], now() - timedelta(days=200)
    for number, day in enumerate(chance.sample(range(200), 120)):
        ref, at = f"a/{chance.choice('xyz')}#{number}", start + timedelta(days=day)
        save_issue(
            db, Issue(ref, chance.choice(["hang", "NaN"]), created_at=at, state=chance.choice(["open", "closed"]))
        )
        save_facts(db, Facts(ref, "complaint", at, [chance.choice(["gfx90a", "gfx90"])], None, "{}", None))
        if number % 3 == 0:
            ids.append(found_incident(db, ref))
            state = chance.choice(["open", "fixed", "regressed"])
            save_state(db, ids[-1], state, None if state == "open" else at)
        put_member(db, ref, ids[-1])
        db.execute("UPDATE incident_members SET leads = ? WHERE ref = ?", [number % 3 == 0, ref])
        if number % 10 == 0:
            save_post(db, Post(str(number), "It hangs", "poster", start + timedelta(days=chance.uniform(0, 199))))
            db.execute("INSERT INTO incident_posts (post, ref, why) VALUES (?, ?, '')", [str(number), ref])
    db.execute("UPDATE incidents SET is_stale = 0")
    wanted = {
        Filters("all"): lambda each: True,
        Filters(): lambda each: each.state != "ended",
        Filters("regressed"): lambda each: each.state == "regressed",
        Filters("all", "nan A/X"): lambda each: any(one.title == "NaN" and "x#" in one.ref for one in each.issues),
        Filters("all", gpu="gfx90"): lambda each: "gfx90" in each.gpus,
        Filters("all", repo="A/y"): lambda each: any("y#" in ref for ref in each.refs),
    }
    own, named = frozenset({"a/x"}), frozenset({"a/x", "a/y"})
    views = [View(), *(View(Sight(own, posts), Sight(named, posts)) for posts in (True, False))]
    for view, (filters, is_wanted) in product(views, wanted.items()):
        every = filter(is_wanted, filter(None, (load_in_view(db, each, view) for each in ids)))
        expected = sorted(every, key=lambda each: each.last_seen, reverse=True)
        assert expected and list_in_view(db, view, filters, 100, 0) == expected
        assert list_in_view(db, view, filters, 3, 2) == expected[2:5]


def test_the_charts_count_every_member_once(incident):
    line, table = timeline(incident, now()), grid(incident)
    assert line.step == "day" and [at for at, bar in enumerate(line.bars) if bar.issues] == [0, 5, 28]
    assert line.bars[27].posts == 1 and line.fixed == 10.5
    assert table.releases == ["6.4.0", "7.0.1", "not said"] and table.counts.total() == 4
    assert table.counts["gfx942", "6.4.0"] == table.counts["gfx1100", "7.0.1"] == 1


def test_the_list_is_paged_and_filtered(db, incident, open_desk, monkeypatch):
    add(db, "acme/rocm#14", 0, "Blender renders black frames", "Cycles gives wrong output with HIP-RT on ROCm.")
    refresh(db, Config())
    other, person = merge(db, ["acme/rocm#13", "acme/rocm#14"], "lee"), open_desk(db).enter()
    for query, expected in {
        "show=regressed": [incident.id],
        "show=fixed": [],
        "q=Blender+%2314": [other.id],
        "gpu=gfx942&kind=complaint": [incident.id],
        "kind=ci": [],
        "show=nonsense&q=%27%25": [],
    }.items():
        assert listed(person.get(f"/incidents?{query}").text) == expected
    monkeypatch.setattr(pages, "PAGE_SIZE", 1)
    assert [listed(person.get(f"/incidents?page={each}").text) for each in (1, 2, 3)] == [[other.id], [incident.id], []]


def test_nothing_shows_of_a_repository_without_a_role(db, hub, team, open_desk):
    at = now() - timedelta(days=5)
    words = Comment("Moonshot needs a workaround: `export MOONSHOT=1`. It is fixed in ROCm 6.4.2.", STAFF, at, id=1)
    add(
        db,
        "acme/secret#2",
        9,
        "Moonshot aborts",
        form("Moonshot.", "RX 9070"),
        state="closed",
        closed_at=at,
        comments=(words,),
    )
    add(db, "acme/rocm#2", 3, "amd-smi shows a wrong fan speed", FAN)
    add(db, "acme/rocm#3", 2, "Blender renders black frames", "Cycles gives wrong output with HIP-RT on ROCm.")
    Classifier(team, db).index()
    shared = merge(db, ["acme/secret#2", "acme/rocm#1", "acme/rocm#2"], "lee").id
    hidden = merge(db, ["acme/secret#1", "acme/rocm#3"], "lee").id
    refresh(db, team)
    desk = open_desk(db, team, hub=hub)
    assert "Moonshot" in desk.enter("lead").get(f"/incidents/{shared}").text
    triager = desk.enter("triager")
    assert listed(text := triager.get("/incidents?show=all").text) == [shared]
    page = triager.get(f"/incidents/{shared}").text
    assert not re.search("secret|moonshot", text + page, re.I) and not re.search("gfx1201|[Ff]ixed", page)
    assert not any(
        listed(triager.get(f"/incidents?{each}").text) for each in ("q=moonshot", "gpu=gfx1201", "show=fixed")
    )
    assert triager.get(f"/incidents/{hidden}").status_code == 404
    triager.get(f"/incidents/{shared}")
    assert "that you can see here" in triager.submit(f"/incidents/{shared}/merge", other=hidden).text
    there, missing = (
        triager.submit(f"/incidents/{shared}/merge", other=f"acme/secret#{each}").text for each in (1, 99)
    )
    assert "could not be done" in there and there == missing.replace("secret#99", "secret#1")
    assert "has changed" in triager.submit(f"/incidents/{shared}/split", member="acme/secret#2").text
    assert len(incident_of(db, "acme/rocm#1").refs) == 3
    triager.submit(f"/incidents/{shared}/split", member="acme/rocm#2")
    assert not incident_of(db, "acme/rocm#2") and load_deeds(db, "acme/rocm#2")[0].who == "triager"


def test_a_mistake_is_explained_and_changes_nothing(db, incident, open_desk):
    person, path = open_desk(db).enter(), f"/incidents/{incident.id}"
    person.get(path)
    assert "already" in person.submit(f"{path}/merge", other="#11").text
    assert "Tick the members" in person.submit(f"{path}/split").text
    assert "No issue would be left" in person.submit(f"{path}/split", member=incident.refs).text
    assert incident_of(db, "acme/rocm#10") == incident and person.get("/incidents/inc-0").status_code == 404


@pytest.mark.parametrize("has_script", [True, False])
def test_a_triager_reads_merges_and_splits(db, incident, open_desk, browser, has_script):
    page = open_desk(db).browse(browser, java_script_enabled=has_script)
    page.goto("/incidents")
    if has_script:
        check_looks(page, "incidents")
    page.get_by_role("link", name=incident.title).click()
    page.get_by_text("should have the fix").wait_for()
    assert "ROCFFT_PLAN_CACHE" in page.inner_text("blockquote")
    page.get_by_label("An issue, a post or an incident").fill("https://github.com/acme/rocm/issues/13")
    page.get_by_role("button", name="Merge into").click()
    page.get_by_role("link", name="<script>alert(1)</script>").wait_for()
    if has_script:
        check_looks(page, "incident")
    for ref in ("acme/rocm#12", "x:77"):
        page.get_by_label(f"Does not belong: {ref}").check()
    page.get_by_role("button", name="Split off").click()
    page.get_by_text("now form inc-").wait_for()
    assert "2 issues are still open" in page.inner_text("main")
    assert set(incident_of(db, "x:77").refs) == {"x:77", "acme/rocm#12"}
    page.goto("/incidents?show=fixed")
    assert listed(page.content()) == [incident.id]
