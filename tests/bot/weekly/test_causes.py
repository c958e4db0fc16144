import json

import pytest

from rocm_triage.bot.config import Config
from rocm_triage.bot.core.incidents import merge, split
from rocm_triage.bot.weekly.measure.build import build_report
from rocm_triage.bot.weekly.read.archive import Audience
from rocm_triage.bot.weekly.render.exports import to_csv, to_json
from rocm_triage.bot.weekly.render.pages import to_html, to_markdown
from rocm_triage.data.store.incidents import incident_of
from rocm_triage.data.store.post_handling import Promotion, save_promotion
from rocm_triage.data.store.posts import PostFacts, load_post, save_facts, save_post
from rocm_triage.data.store.repositories import declare_public
from rocm_triage.data.tables.trackers import Trackers
from rocm_triage.data.types.issues import Author, Post
from support.weekly import HANG, REPO, ROBOT, STAFF, WEEK, add, day, form, ref, refs, report_of

STRIX = "Ryzen AI Max+ 395"
LINE = "RuntimeError: tile descriptor exceeds the scratch arena in conv_bwd_weights"
ERROR = f"The backward pass of a convolution aborts.\n\n```\n{LINE}\n```"
SAME = "It happens on my machine too, after a few minutes."


def post(db, post_id, text="my gpu hangs", **facts):
    declare_public(db, REPO)  # a post joins only public issues
    save_post(db, Post(post_id, text, created_at=day(1)))
    save_facts(db, load_post(db, post_id), PostFacts(**{"intent": "problem", **facts}))


def crash(db, number, opened, *more, gpu=STRIX, rocm="7.0.2", **fields):
    title = f"Convolution aborts with a failed assertion, case {number}"
    add(db, number, opened, *more, **{"title": title, "body": form(ERROR, gpu, rocm)} | fields)


def test_causes_are_incidents_ranked_by_people_across_issues_and_posts(db):
    says = [(1, "ada", SAME), (2, "ada", SAME), (2, STAFF, "This is fixed in ROCm 7.1.1."), (3, ROBOT, SAME)]
    crash(db, 1, 0, says=[*says, (9, "later", SAME)], assignees=("grace",))
    crash(db, 2, 1, 2, outcome="workaround")
    add(db, 3, title="Training hangs", body=form(HANG, "Instinct MI300X"), says=[(1, "ada", SAME)])
    add(db, 4, -200, body=form(HANG, "Instinct MI210"), says=[(-190, name, SAME) for name in "abcdef"])
    post(db, "11", gfx=("gfx1151",), signature=LINE)
    first, second = report_of(db).causes
    assert first.incident == incident_of(db, ref(1)).id and "tile descriptor" in first.name
    assert (first.people, first.issues, first.open, first.posts) == (4, refs(1, 2), refs(1), ("x:11",))
    assert (first.owners, first.workaround, first.fixed_in) == (("grace",), ref(2), "ROCm 7.1.1")
    assert (second.name, second.basis, second.people, second.issues) == ("Training hangs", "issue", 2, refs(3))


def test_a_shared_gpu_symptom_or_release_makes_no_cause_and_no_spike(db):
    add(db, 9, -40)
    faults = {
        "Downloads from the package index are slow": "pip takes an hour to download the wheels, at 50 kB/s.",
        "Matrix multiplication is slow in fp32": "torch.matmul reaches 2 TFLOPS, a tenth of the peak.",
        "The profiler is slow to write its trace": "rocprofv3 needs ten minutes to flush a small trace.",
    }
    for number, (title, text) in enumerate(faults.items(), 1):
        add(db, number, 1, title=title, body=form(text, "Radeon RX 9070 XT", "7.1.0"))
    report = report_of(db)
    assert (len(report.complaints.arrived), report.causes, report.spikes) == (3, (), ())


def test_a_persons_split_and_merge_reach_the_report(db):
    for number in (1, 2):
        crash(db, number, 1)
    add(db, 3, 1)
    assert [each.issues for each in report_of(db).causes] == [refs(1, 2)]
    split(db, [ref(2)], "lead")
    merge(db, refs(1, 3), "lead")
    assert [each.issues for each in report_of(db).causes] == [refs(1, 3)]


def test_a_past_week_knows_nothing_of_later_members(db):
    crash(db, 1, 1, says=[(2, "ada", SAME)], title="The first report")
    before = to_json(report_of(db))
    for number in (2, 3, 4):
        crash(db, number, 8)
    assert len(report_of(db, weeks_later=1).causes[0].issues) == 4
    assert json.loads(to_json(report_of(db))) | {"trust": None} == json.loads(before) | {"trust": None}


def test_a_reader_gets_no_title_count_or_date_from_a_member_that_is_withheld(db):
    for number, title in enumerate(("Zeppelin crashes", "Ordinary crash", "Another crash"), 1):
        add(db, number, -30 if number == 1 else 1, title=title)
    report_of(db)
    merge(db, refs(1, 2, 3), "lead")
    report = build_report(db, WEEK, Config(), audience=Audience(REPO, Trackers(), frozenset(refs(1))))
    assert [(each.issues, each.first_seen) for each in report.causes] == [(refs(2, 3), day(1))]
    assert "eppelin" not in to_html(report) + to_markdown(report) and ref(1) not in to_json(report)


def test_a_duplicate_joins_its_parents_cause(db):
    add(db, 1, body=form(HANG, STRIX))
    add(db, 2, 1, 2, outcome=f"duplicate {ref(1)}")
    assert [cause.issues for cause in report_of(db).causes] == [refs(1, 2)]


def test_x_is_counted_apart_and_a_promoted_post_only_once(db):
    crash(db, 1, 0, author=STAFF)
    for post_id in ("11", "12"):
        post(db, post_id, gfx=("gfx1151",), signature=LINE)
    post(db, "13", intent="praise")
    save_promotion(db, Promotion("11", "11", REPO, day(1), None, created=True, issue=ref(1)))
    report = report_of(db)
    assert (report.x.complaints, report.x.promoted, len(report.x.posts)) == (("x:11", "x:12"), ("x:11",), 3)
    assert (report.complaints.arrived, report.causes[0].people) == (refs(1), 2)


def test_no_format_holds_a_posts_words(db):
    for post_id in ("11", "12", "13"):
        post(db, post_id, "RuntimeError: marmalade", signature="RuntimeError: marmalade")
    report = report_of(db)
    assert "https://x.com/i/status/11" in to_html(report)
    assert not any("marmalade" in render(report) for render in (to_html, to_markdown, to_json, to_csv))


@pytest.mark.parametrize(("earlier", "reporters", "is_spike"), [(1, "abc", True), (1, "aaa", False), (7, "abc", False)])
def test_a_spike_is_an_incident_that_several_people_report_at_once(db, earlier, reporters, is_spike):
    for weeks in range(1, earlier + 1):
        crash(db, 100 + weeks, 1 - 7 * (8 - weeks))
    for number, login in enumerate(reporters, 1):
        crash(db, number, 1, author=Author(login))
    report = report_of(db)
    assert [(each.issues, each.earlier) for each in report.spikes] == [(refs(1, 2, 3), refs(101))] * is_spike
    assert ("**Spike:**" in to_markdown(report)) == is_spike


def test_the_first_week_of_a_store_has_no_spikes(db):
    for number in range(1, 7):
        crash(db, number, 1)
    assert report_of(db).spikes == ()


def test_an_incident_is_back_only_on_a_release_that_should_hold_its_fix(db):
    crash(db, 1, -20, -10, outcome="fixed", says=[(-11, STAFF, "This is fixed in ROCm 7.1.0.")])
    crash(db, 2, 1, rocm="7.1.0")
    crash(db, 3, 2, rocm="7.0.2")
    report = report_of(db)
    assert [(each.lead, each.issues) for each in report.returned] == [(ref(1), refs(2))]
    assert all("Back after its fix" in render(report) for render in (to_html, to_markdown))
    assert report_of(db, weeks_later=1).returned == ()


@pytest.mark.parametrize(
    ("title", "problem"),
    [
        ("Bring back the old APUs", f"It worked on ROCm 5.7.1, and fails since I upgraded. {HANG}"),
        ("Vega APU hangs", f"It worked on ROCm 5.7.1. {HANG}\n\nPlease do not drop support for these chips."),
        ("Vega APU hangs", f"It used to work. {HANG}\n\nCould you bring gfx90c back?"),
        ("Older APUs", "These used to work with ROCm 5.7.1, and many of us own one. They deserve better."),
    ],
)
def test_a_wish_or_a_plea_is_no_regression(db, title, problem):
    add(db, 1, title=title, body=form(problem, rocm="7.1.0"))
    assert report_of(db).regressions == ()


def test_regressions_are_grouped_by_the_failing_release(db):
    add(db, 1, body=form(f"It worked on ROCm 6.4.1, and fails since I upgraded. {HANG}", rocm="7.1.0"))
    add(db, 2, body=form(HANG))
    (found,) = report_of(db).regressions
    assert (found.rocm, found.gfx, found.worked_on, found.issues) == ("7.1.0", ("gfx1100",), ("6.4.1",), refs(1))


def test_demand_leaves_out_what_a_release_or_a_preview_supports(db):
    add(db, 1, body=form(HANG, "Radeon RX 6700 XT"), says=[(1, "ada", SAME)])
    add(db, 2, body=form(HANG, "Radeon RX 7900 XTX"))
    add(db, 3, body=form(HANG, STRIX))
    assert [(each.gfx, each.platform, each.people) for each in report_of(db).demand] == [("gfx1031", "Linux", 2)]
