"""Label files, users' tables and TOML files: read as people save them, with all mistakes listed at once."""

import shutil
from datetime import date

import pytest

from rocm_triage.bot.config import load_config
from rocm_triage.classifiers.environment import read_environment
from rocm_triage.classifiers.labelling.examples import read_label_table
from rocm_triage.classifiers.labelling.model import load_model
from rocm_triage.classifiers.text.issue_text import assemble
from rocm_triage.data.errors import InputError
from rocm_triage.data.tables import BUNDLED, hardware, images, read_table, releases, support, wheels
from rocm_triage.data.tables.catalogue import load_catalogue
from rocm_triage.data.types.issues import Issue

LABELS = "ref,kind,area,symptom\nacme/rocm#1,bug,math-libs,wrong-result\n"
SAVED_FORMS = [
    lambda text: text.replace(",", ";"),
    lambda text: text.replace(",", "\t").replace("\n", "\r\n"),
    lambda text: text.replace("\n", "\r"),
    lambda text: text.replace(",", ",\u00a0"),
    lambda text: text.replace("\n", "\n,,,\n\n"),
    lambda text: 'Our table,,\n"# a note, saved again",,\n# a 27" screen\n' + text,
    lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
]


@pytest.fixture
def write(tmp_path, use_tables):
    use_tables(tmp_path)

    def file(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return file


def mistakes(read):
    with pytest.raises(InputError) as error:
        read()
    return str(error.value).splitlines()


@pytest.mark.parametrize(
    "save",
    [
        *SAVED_FORMS,
        lambda text: text.replace("bug,math-libs,wrong-result", "Bug,Math Libs,WRONG_RESULT"),
        lambda text: text.replace("acme/rocm#", "https://github.com/acme/rocm/issues/"),
    ],
)
def test_label_files(write, save):
    expected = {"kind": "bug", "area": "math-libs", "symptom": "wrong-result"}
    assert list(read_label_table(write("l.csv", save(LABELS))).items()) == [("acme/rocm#1", expected)]


@pytest.mark.parametrize("save", SAVED_FORMS)
def test_user_tables(write, save):
    write("releases.csv", save("rocm,date,hip_version\n13.0,3/25/2028,9.1.12345\n"))
    found = releases.find_release("13.0")
    assert (found.date, found.hip_versions) == (date(2028, 3, 25), ("9.1.12345",))


def test_a_label_file_lists_all_its_mistakes(write):
    path = write("l.csv", LABELS + "3,bug,tools,hang\na/b#4,bgu,tools,\nacme/rocm#1,docs,tools,none\n")
    causes = ["3: ref '3' does not name", "4: kind 'bgu' is not one of", "4: no symptom", "5: acme/rocm#1 has other"]
    assert all(cause in found for cause, found in zip(causes, mistakes(lambda: read_label_table(path)), strict=True))


def test_a_new_label_can_be_learned_but_not_measured(write):
    path = write("l.csv", LABELS + "".join(f"a/b#{n},bug,{'Vv'[n % 2]}ideo,none\n" for n in range(10)))
    assert {each["area"] for each in read_label_table(path).values()} == {"math-libs", "Video"}
    assert len(mistakes(lambda: read_label_table(path, load_model()))) == 10


def test_evaluate_ignores_letter_case_and_names_labelled_issues_that_it_lacks(cli, write):
    write("in.csv", "ref,title\nacme/rocm#1,rocBLAS gemm gives wrong results on MI300X\n")
    write("l.csv", LABELS)
    clean = cli("evaluate", "in.csv", "--labels", "l.csv", "--json")
    write("l.csv", LABELS.title() + "a/b#2,bug,tools,hang\n")
    code, out, err = cli("evaluate", "in.csv", "--labels", "l.csv", "--json")
    assert (code, out, "1 of its 2 issues" in err) == (0, clean[1], True)


def test_a_user_table_lists_all_its_mistakes(write):
    write("gpus.csv", "# ours\nname,gfx\n<b>,1100\nCard 1,gfx1100\nCard 2,gfx1100,gfx1101\n")
    causes = ["line 3: name '<b>'", "line 3: gfx '1100'", "line 5: 3 cells under 2 headings"]
    assert all(cause in found for cause, found in zip(causes, mistakes(hardware.products), strict=True))


def test_capitals_in_a_tables_name_or_keywords_do_not_matter(write):
    write("Releases.CSV", "rocm,date,stream\n13.0,2028-01-01,TheRock Preview\n")
    assert releases.find_release("13.0").stream == releases.PREVIEW


def test_optional_columns_are_checked_too(write):
    write("gpus.csv", "name,gfx,kind,pci_device_id\nCard 1,gfx1100,igpu,7.40E+01\n")
    assert len(mistakes(hardware.products)) == 2


def test_no_in_a_table_means_no(write):
    write("components.csv", "name,common\nrocexample,No\n")
    found = read_environment(assemble(Issue("r", "Training stops", "rocExample error: bad handle")))
    assert [each.value for each in found.components] == ["rocexample"]


def test_the_catalogue_lists_all_its_mistakes(write):
    entry = '[failures.{}]\ntitle = "T"\nexplanation = "E"\nchecked = 2026-01-05\nwhen = [{{ {} }}]\nask = "{}"\n'
    write("known-failures.toml", entry.format("a", 'match = "@no", oss = "wsl"', "x") + entry.format("B", "", "y"))
    causes = ["key failures.a.when.0.oss", "failures.B.when.0: give either", "an id has", "'x'", "'y'", "'no' under"]
    found = mistakes(load_catalogue)
    assert (len(found), [cause for cause in causes if not any(cause in each for each in found)]) == (6, [])


def test_the_configuration_lists_all_its_mistakes(write):
    path = write("c.toml", 'mode = "loud"\nmodle = "x"\n[manners]\ndaily_comments = -1\n')
    causes = ["unknown key modle", "mode: ", "manners.daily_comments: "]
    assert all(cause in found for cause, found in zip(causes, mistakes(lambda: load_config(path)), strict=True))


def test_the_bundled_tables_pass_the_checks_of_a_users_and_read_the_same(write, tmp_path):
    for path in BUNDLED.glob("*.csv"):
        alone = read_table(path.name)
        shutil.copy(path, tmp_path)
        assert read_table(path.name) == alone * 2
    found = read_environment(assemble(Issue("r", "rocBLAS hangs under PyTorch on Strix Halo, Ubuntu 24.04, ROCm 7.1")))
    assert found.gfx == ("gfx1151",)
    support.support_status(found.gpus[0], "7.2", "linux")
    assert all([images.images(), images.repositories(), wheels.wheels(), wheels.therock_indexes("7.13.0", "gfx942")])
