from rocm_triage.bot.weekly.render.exports import to_csv, to_json
from rocm_triage.bot.weekly.render.pages import to_html, to_markdown
from rocm_triage.data.store.post_handling import Promotion, save_promotion
from rocm_triage.data.store.posts import PostFacts, load_post, save_facts, save_post
from rocm_triage.data.types.issues import Post
from support.weekly import HANG, REPO, ROBOT, STAFF, add, day, form, ref, refs, report_of

STRIX = "Ryzen AI Max+ 395"
SAME = "It happens on my machine too, after a few minutes."


def post(db, post_id, text="my gpu hangs", **facts):
    save_post(db, Post(post_id, text, created_at=day(1)))
    save_facts(db, load_post(db, post_id), PostFacts(**{"intent": "problem", **facts}))


def test_causes_rank_by_people_across_issues_and_posts(db):
    says = [(1, "ada", SAME), (2, "ada", SAME), (2, STAFF, "This is fixed in ROCm 7.1.1."), (3, ROBOT, SAME)]
    add(db, 1, body=form(HANG, STRIX), says=[*says, (9, "later", SAME)], assignees=("grace",))
    add(db, 2, 1, 2, body=form(HANG, STRIX), outcome="workaround")
    add(db, 3, body=form(HANG, "Instinct MI300X"), says=[(1, "ada", SAME)])
    add(db, 4, -200, body=form(HANG, "Instinct MI210"), says=[(-190, name, SAME) for name in "abcdef"])
    post(db, "11", gfx=("gfx1151",), known_failures=("gpu-hang",))
    first, second = report_of(db).causes
    assert "hang" in first.name.lower() and "gfx1151" in first.name
    assert (first.people, first.issues, first.open, first.posts) == (4, refs(1, 2), refs(1), ("x:11",))
    assert (first.owners, first.workaround, first.fixed_in) == (("grace",), ref(2), "ROCm 7.1.1")
    assert (second.people, second.issues) == (2, refs(3))


def test_one_gpus_hangs_and_memory_faults_are_one_cause(db):
    fault = "It crashes.\n\n```\nMemory access fault by GPU node-1 (Agent handle: 0x56) on address 0x7f00.\n```"
    add(db, 1, body=form(HANG, STRIX))
    add(db, 2, body=form(fault, STRIX))
    add(db, 3, body=form(f"The MES firmware is version 0x83. {fault}", STRIX, "7.1.0"))
    (cause,) = report_of(db).causes
    assert (cause.name, cause.issues) == ("GPU hangs or memory faults on gfx1151", refs(1, 2, 3))
    assert cause.includes == ("the faulty MES firmware 0x83",) and cause.workaround


def test_a_duplicate_joins_its_parents_cause(db):
    add(db, 1, body=form(HANG, STRIX))
    add(db, 2, 1, 2, outcome=f"duplicate {ref(1)}")
    assert [cause.issues for cause in report_of(db).causes] == [refs(1, 2)]


def test_x_is_counted_apart_and_a_promoted_post_only_once(db):
    add(db, 1, author=ROBOT, body=form(HANG, STRIX))
    for post_id in ("11", "12"):
        post(db, post_id, gfx=("gfx1151",), known_failures=("gpu-hang",))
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


def test_a_spike_stands_out_from_the_weeks_before(db):
    for number in range(24):
        add(db, 100 + number, 1 - 7 * (number % 8), body=form(HANG, "Instinct MI300X", "7.0.2"))
    for number in range(1, 5):
        add(db, number, 1, body=form(HANG, STRIX, "7.1.0"))
    found = {(spike.by, spike.value): spike.issues for spike in report_of(db).spikes}
    assert found == {("GPU", "gfx1151"): refs(1, 2, 3, 4), ("ROCm", "7.1"): refs(1, 2, 3, 4)}


def test_the_first_week_of_a_store_has_no_spikes(db):
    for number in range(1, 7):
        add(db, number, 1, body=form(HANG))
    assert report_of(db).spikes == ()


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
