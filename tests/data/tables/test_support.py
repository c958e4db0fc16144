import pytest

from rocm_triage.data.tables.support import support_status
from rocm_triage.data.types.environment import Gpu


@pytest.mark.parametrize(
    ("gfx", "name", "rocm", "os", "status"),
    [
        ("gfx1030", "Radeon PRO W6800", "7.1", "ubuntu", "supported"),
        ("gfx1030", "Radeon RX 6800", "7.1", "ubuntu", "unlisted"),
        ("gfx1030", "Radeon RX 6800", "7.1.1", "windows", "supported"),
        ("gfx1030", None, "7.1", "ubuntu", None),
        ("gfx906", None, "6.2.0", "rhel", "deprecated"),
        ("gfx906", None, "6.3.0", "rhel", None),
        ("gfx906", "Radeon VII", "6.4.1", "linux", "unsupported"),
        ("gfx1032", None, "7.1.1", "windows", "runtime-only"),
        ("gfx1151", None, "7.1.1", "ubuntu", None),
        ("gfx1152", "Ryzen AI 7 450", "10.0", "wsl", "supported"),
        ("gfx1152", "Ryzen AI 7 350", "10.0", "wsl", None),
        ("gfx1031", None, "nightly", "linux", "nightly-tested"),
        ("gfx942", None, "99.0", "ubuntu", None),
        (None, "Radeon 840M", "10.0", "ubuntu", None),
    ],
)
def test_says_only_what_the_table_says(gfx, name, rocm, os, status):
    support = support_status(Gpu(gfx, "", name), rocm, os)
    assert (support and support.status) == status
    assert support is None or (support.date and support.source)
