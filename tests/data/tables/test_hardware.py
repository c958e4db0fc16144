import pytest

from rocm_triage.data.tables import hardware


@pytest.mark.parametrize("spelling", ["Radeon RX 7900 XTX", "AMD Radeon RX 7900 XTX", "7900xtx", "rx7900-XTX"])
def test_finds_a_product_however_it_is_spelled(spelling):
    product = hardware.find_product(spelling)
    assert (product.name, product.gfx, product.integrated) == ("Radeon RX 7900 XTX", "gfx1100", False)


def test_no_two_products_share_a_spelling():
    assert all(hardware.find_product(product.name) == product for product in hardware.products())
    assert hardware.find_product("RTX 4090") is None


def test_describes_a_target():
    assert {"gfx90a", "gfx1153", "gfx1250"} <= hardware.known_targets()
    assert (hardware.architecture("gfx950"), hardware.architecture("gfx000")) == ("CDNA4", None)
    assert hardware.pci_device_ids("gfx90a") == ("7408", "740c", "740f")
    assert hardware.target_of_device("0x740F") == "gfx90a"
    assert (hardware.is_integrated("gfx1151"), hardware.is_integrated("gfx942")) == (True, False)


@pytest.mark.parametrize(
    ("value", "gfx"),
    [
        ("10.3.0", "gfx1030"),
        ("9.0.10", "gfx90a"),
        ("9.0.c", "gfx90c"),
        ("12.0.1", "gfx1201"),
        ("11.0", None),
        ("1.0.0", None),
    ],
)
def test_decodes_an_override(value, gfx):
    assert hardware.target_of_override(value) == gfx
