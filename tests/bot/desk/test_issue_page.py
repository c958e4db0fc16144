"""An issue's page, over HTTP."""

import html
import re
import threading
import time
from dataclasses import replace

import pytest

from rocm_triage.bot.classify import Classifier, stored
from rocm_triage.bot.config import Config
from rocm_triage.bot.core.reconcile import reconcile
from rocm_triage.bot.desk.pages.issue.exact_text import exact_text
from rocm_triage.bot.desk.routes import issue_path
from rocm_triage.bot.today.refresh import refresh
from rocm_triage.data.store.corrections import load_corrections
from rocm_triage.data.store.desk_orders import load_run_orders
from rocm_triage.data.store.drafts import load_draft
from rocm_triage.data.store.issues import save_issue
from rocm_triage.data.store.lessons import load_lesson
from rocm_triage.data.store.objections import save_objections
from rocm_triage.data.times import now
from rocm_triage.data.types.issues import Attachment, Comment, Issue
from rocm_triage.data.types.objections import Objection
from rocm_triage.repro.runners.job import RunnerError
from support import fake_model, scripted_runs
from support.answered import ASKER, CURE, STAFF, STRANGER, THANKS, answered, day, new_issue
from support.bot_setup import LABELS, REPO, SNIPPET, crash_issue
from support.fake_model import model  # noqa: F401

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
REF, PATH = "acme/rocm#5", "/issues/acme/rocm/5"


def part(page, name):
    """The words of one card."""
    found = re.search(rf'<section[^>]* id="{name}".*?</section>', page.text, re.S)
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", found[0])).split()) if found else ""


def store_crash(db, snippet=SNIPPET, **fields):
    save_issue(db, Issue(REF, *crash_issue(snippet=snippet), ASKER, now(), **fields))


def matched(person, path):
    for _ in range(600):
        if "Matching the stored" not in (page := person.get(f"{path}/remember")).text:
            return page
        time.sleep(0.05)
    raise TimeoutError


def test_it_shows_what_was_read_why_it_is_on_today_and_who_objects(db, open_desk):
    store_crash(db)
    refresh(db, Config())
    save_objections(db, REF, [Objection(REF, "asker", "reporter", now(), 7, "That is <b>not</b> my problem.")])
    person = open_desk(db).enter()
    page = person.get(PATH)
    assert "GPU Instinct MI210 (gfx90a)" in part(page, "read").replace("AMD ", "")
    assert "pytorch 2.6.0" in part(page, "read") and "PyTorch 2.6.0 crashes every time" in part(page, "read")
    assert "asker (reporter) wrote That is <b>not</b> my problem." in part(page, "objections")
    assert "Priority" in page.text and "Snoozed; it wakes" in person.submit(f"{PATH}/snooze", length="1d").text


def test_strangers_text_stays_text_and_no_credential_is_repeated(db, open_desk):
    nasty, link = f"<script>alert(1)</script> {TOKEN}", "https://github.com/user-attachments/files/1/log.txt"
    title, body = crash_issue(snippet=f'{SNIPPET}\nprint("{nasty}")')
    attached = (Attachment(link, "<script>.txt", "file", f"RuntimeError: {nasty}"),)
    said = (Comment(f"RuntimeError: {nasty}", ASKER, now()),)
    save_issue(db, Issue(REF, title + nasty, f"{body}\n\n{link}", ASKER, comments=said, attachments=attached))
    page = open_desk(db).enter().get(PATH)
    assert "<script>" not in page.text and TOKEN not in page.text and "<script>.txt" in part(page, "report")
    assert "cannot be approved here" in part(page, "reproduce") and "Approve and run" not in page.text


def test_an_issue_from_a_file_with_nothing_in_it_has_a_page(db, open_desk):
    save_issue(db, Issue("notes/my log.txt"))
    page = open_desk(db).enter().get(issue_path("notes/my log.txt"))
    assert "It has no address on GitHub" in page.text and "(no title)" in page.text
    assert "Save labels" not in page.text and "/reproduce" not in page.text


def test_a_long_thread_is_paged_from_its_end(db, open_desk):
    store_crash(db, comments=tuple(Comment(f"Remark {at}.", STRANGER, day(at)) for at in range(40)))
    person = open_desk(db).enter()
    pages = [re.findall(r"Remark (\d+)", part(person.get(f"{PATH}?page={at}"), "thread")) for at in (4, 3, 2, 1)]
    assert [len(each) for each in pages] == [0, 10, 15, 15]
    assert [int(at) for each in pages for at in each] == list(range(40))


@pytest.mark.parametrize("char", ["\u202e", "\u200b", "\u00a0", "\ufe0f", "\u3164", "\r", "\x1b", "\U000e0041"])
def test_an_invisible_character_is_shown_by_its_number(char):
    shown = exact_text(f"a{char} < \u0430\n")
    assert (shown.invisible, shown.foreign, shown.is_whole) == (1, 1, True) and char not in shown.html
    assert re.sub("<[^>]+>", "", shown.html) == f"aU+{ord(char):04X} &lt; \u0430\n"


@pytest.mark.parametrize(("more", "is_chosen"), [("", True), ("\n# \u202e", False), ("\nprint(a)" * 20, False)])
def test_code_is_chosen_beforehand_only_where_it_is_short_and_plain(db, open_desk, more, is_chosen):
    store_crash(db, SNIPPET + more)
    page = open_desk(db).enter().get(PATH)
    [chosen] = re.findall(r'name="approve" value="(\w*)" checked', page.text)
    assert bool(chosen) == is_chosen and "Approve and run the reporter’s Python code" in part(page, "reproduce")


def test_only_a_changed_label_is_a_correction_and_a_mistake_changes_none(db, open_desk):
    store_crash(db, labels=("bug", "gfx94X-dcgpu", "status: triage"))
    person = open_desk(db).enter()
    assert "Remove status" not in person.get(PATH).text
    assert "There is no area" in person.submit(f"{PATH}/labels", kind="docs", was_kind="bug", area="x").text
    assert "No label was changed" in person.submit(f"{PATH}/labels", kind="bug", was_kind="bug").text
    assert load_corrections(db) == []
    page = person.submit(f"{PATH}/labels", kind="bug", was_kind="bug", area="driver", symptom="hang")
    assert "Noted: area: driver. Noted: symptom: hang. Nothing changes" in page.text
    assert len(load_corrections(db)) == part(page, "labels").count("set by") == 2
    assert "gfx94X" in part(page, "labels") and "gfx90a" in part(page, "labels")
    for value in ("gfx94x-dcgpu", "gfx90a"):
        person.submit(f"{PATH}/label", family="gfx", value=value, remove="1")
    page = person.submit(f"{PATH}/label", family="gfx", value=" gfx942 ")
    assert re.findall(r"gfx\w+", part(page, "labels")) == ["gfx942"]


def test_an_unknown_release_is_refused_at_once_and_the_form_keeps_its_choices(db, open_desk):
    store_crash(db)
    person = open_desk(db).enter()
    person.get(PATH)
    page = person.submit(f"{PATH}/reproduce", gpu="gfx942", rocm="66.1", approve="", bisect="on")
    assert "release is not in the table" in page.text and load_run_orders(db, REF) == []
    for kept in ('value="66.1"', '"gfx942" selected', '"bisect" checked', 'name="approve" value="" checked'):
        assert kept in page.text


def test_a_run_and_a_runners_own_words_take_the_role(hub, db, team, open_desk):
    class Broken(scripted_runs.ScriptedRunner):
        def submit(self, job):
            raise RunnerError("cannot reach node7.lab")

    store_crash(db)
    scripted_runs.advance(db, Broken(), scripted_runs.start(db, issue=Issue(REF)))
    desk = open_desk(db, team, hub=hub)
    triager, lead = desk.enter("triager"), desk.enter("lead")
    page = triager.get(PATH)
    assert "takes the write role" in part(page, "reproduce") and "no [[runners]]" in lead.get(PATH).text
    assert "could not be reached" in page.text and "node7" not in page.text and "node7" in lead.get(PATH).text
    assert [triager.submit(f"{PATH}/{each}").status_code for each in ("reproduce", "cancel")] == [403, 403]
    assert {triager.get(f"/issues/acme/secret/1{each}").status_code for each in ("", "/runs", "/remember")} == {404}


def test_an_outsiders_answer_is_shown_as_such(db, open_desk):
    for issue in (answered((STRANGER, CURE), (ASKER, THANKS)), new_issue()):
        save_issue(db, issue)
    answers = part(open_desk(db).enter().get("/issues/a/b/20"), "answers")
    assert "export ROCFFT_PLAN_CACHE=0 stranger outsider" in answers and "confirmed" in answers


def test_nothing_of_a_hidden_repository_is_among_the_answers_the_incident_or_the_matches(hub, db, team, open_desk):
    for repo, number in (("acme/rocm", 10), ("acme/secret", 11), ("acme/rocm", 12)):
        solved = answered((STAFF, CURE), (ASKER, THANKS), repo=repo, number=number)
        save_issue(db, replace(solved, title=solved.title + " on Moonshot" * (number == 11), author=STRANGER))
    save_issue(db, replace(new_issue(), ref="acme/rocm#20"))
    desk, seen = open_desk(db, team, hub=hub), {}
    for login in ("lead", "triager"):
        person = desk.enter(login)
        page = person.get("/issues/acme/rocm/20")
        person.submit("/issues/acme/rocm/10/remember")
        seen[login] = page, matched(person, "/issues/acme/rocm/10")
    (page, matches), (own_page, own_matches) = seen.values()
    assert "secret#11" in part(page, "answers") and "secret#11" in part(page, "incident")
    assert "secret#11" in matches.text and "match 3 other" in matches.text
    assert "rocm#10" in part(own_page, "answers") and "rocm#10" in part(own_page, "incident")
    assert "match 2 other" in own_matches.text
    assert not re.search("secret|Moonshot", own_page.text + own_matches.text)


def test_an_answer_with_no_error_is_remembered_by_a_phrase_and_only_as_it_was_read(db, open_desk):
    save_issue(db, answered((STAFF, CURE), body="Every plan of a prime length is very slow on my ROCm 6.4 card."))
    person, path = open_desk(db).enter(), "/issues/a/b/10"
    person.get(path)
    page = person.submit(f"{path}/remember", comment="1001")
    assert "shows no error" in page.text and 'name="phrase"' in page.text and 'name="comment" value="1001"' in page.text
    person.submit(f"{path}/remember", comment="1001", phrase="plan of a prime length")
    read = load_lesson(db, "a/b#10", draft=True).code
    person.submit(f"{path}/remember", comment="1001", phrase="a prime length is very slow")
    assert "read it again" in person.submit(f"{path}/remember/on", code=read).text and not load_lesson(db, "a/b#10")


def test_a_models_diagnosis_and_reproducer_are_marked_and_never_chosen_beforehand(hub, db, model, open_desk):  # noqa: F811
    hub.add_repo(REPO, labels=LABELS)
    bot = fake_model.reading_bot(hub, db, model.settings(), mode="review")
    diagnosis = fake_model.draft("The fault comes from the matrix product itself, which reads past its buffer.")
    model.says = fake_model.reply(draft=diagnosis, reproducer={"language": "python", "code": SNIPPET})
    title, body = crash_issue()
    ref = reconcile(
        bot, hub.open_issue(REPO, title, body.partition("### Steps")[0] + "It dies at `print((a @ a).sum())`.")
    ).ref
    asked, page = (
        len(model.requests),
        open_desk(db, bot.config.model_copy(update={"mode": "draft"})).enter().get(issue_path(ref)),
    )
    assert "Diagnosis The fault comes from the matrix product" in part(page, "reading")
    assert "Python code written by a language model" in part(page, "reproduce")
    assert 'name="approve" value="" checked' in page.text and len(model.requests) == asked


def test_the_page_does_not_wait_for_a_store_to_be_indexed(db, open_desk, monkeypatch):
    for issue in (answered((STAFF, CURE), (ASKER, THANKS)), new_issue()):
        save_issue(db, issue)
    may_index, index = threading.Event(), Classifier.index
    monkeypatch.setattr(stored, "_BATCH", 1)
    monkeypatch.setattr(Classifier, "index", lambda self: may_index.wait(60) and index(self))
    desk = open_desk(db)
    person = desk.enter()
    page = person.get("/issues/a/b/20")
    assert "being indexed" in page.text and "FFT plan" in part(page, "report") and not load_draft(db, "a/b#20")
    may_index.set()
    desk.desk.in_background("index", None, None).result()
    assert "ROCFFT_PLAN_CACHE" in part(person.get("/issues/a/b/20"), "answers")
