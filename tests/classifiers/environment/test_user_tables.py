import pytest

from rocm_triage.data.errors import InputError
from rocm_triage.data.tables.support import support_status
from support.environments import read


@pytest.fixture
def tables(tmp_path, use_tables):
    use_tables(tmp_path)
    return tmp_path


def test_a_user_adds_to_every_table(tables):
    (tables / "gpus.csv").write_text("name,gfx\nRadeon RX 12345 XT,gfx1400\n")
    (tables / "gpu-nicknames.csv").write_text("gfx,nicknames\ngfx1401,Test Chip\n")
    (tables / "releases.csv").write_text("rocm,date,hip_version\n13.0,2028-01-01,9.1.12345\n")
    (tables / "support.csv").write_text("rocm,os,status,gpus\n13.0,linux,unsupported,12345xt\n")
    (tables / "systems.csv").write_text("os,names\narch,Example OS\n")
    (tables / "frameworks.csv").write_text("name\nmy-app\n")
    (tables / "components.csv").write_text("name\nrocexample\n")
    found = read("MyApp on ExampleOS with a 12345XT, HIP 9.1.12345. Test Chip works.", title="rocExample hangs")
    assert [(gpu.gfx, gpu.failing) for gpu in found.gpus] == [("gfx1400", True), ("gfx1401", False)]
    facts = found.rocm, found.os, found.framework, *found.components
    assert [fact.value for fact in facts] == ["13.0.0", "arch", "my-app", "rocexample"]
    assert support_status(found.gpus[0], found.rocm.value, found.os.value).status == "unsupported"


def test_a_users_row_replaces_the_bundled_one(tables):
    (tables / "gpus.csv").write_text("name,gfx\nRadeon AI PRO R9600,gfx1201\n")
    assert read("My R9600 hangs").gfx == ("gfx1201",)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("gpus.csv", "name,gfx\nCard 1,1100", "gpus.csv: line 2: gfx '1100' is not a target"),
        ("gpus.csv", "name,gfx\n<b>,gfx1100", "not a product name"),
        ("releases.csv", "rocm,date\n11.0,soon", "'soon' is not a date"),
        ("releases.csv", "rocm,date\nnext,", "'next' is not a release"),
        ("support.csv", "rocm,os,status,gpus\n7.1,linux,maybe,gfx942", "status is 'maybe'"),
        ("support.csv", "rocm,os,status,gpus\n7.1,linux,supported,RX 1", "neither a target nor a product"),
        ("systems.csv", "os,names\nbsd,FreeBSD", "os is 'bsd'"),
        ("frameworks.csv", "name,layer\napp,top", "layer 'top' is not a digit"),
        ("components.csv", "name\nMy Library", "not a lower-case name"),
    ],
)
def test_a_bad_row_is_named(tables, name, text, message):
    (tables / name).write_text(text)
    with pytest.raises(InputError, match=message):
        support_status(read("ROCm 7.1 hangs on MI300X").gpus[0], "7.1", "linux")
