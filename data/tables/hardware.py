"""AMD's GPUs: products, their gfx targets and the names that people use for them."""

import re
from dataclasses import dataclass

from rocm_triage.data.tables import cached_table, matching, one_of, read_table

TARGET = r"gfx(?:[6-9]|[12][0-9])[0-9][0-9a-f]"
_NAME_CELL = matching(r"[A-Za-z0-9][A-Za-z0-9 ()+/.-]{0,59}", "a product name such as Radeon RX 9070 XT")
_TARGET_CELL = matching(f"(?:{TARGET})?", "a target such as gfx1100", lower=True)
_OVERRIDE = re.compile(r"([0-9]{1,2})\.([0-9])\.([0-9]{1,2}|[a-f])")


@dataclass(frozen=True)
class Product:
    name: str
    gfx: str | None  # None when the table does not say, or the name is sold with either of two chips
    architecture: str = ""
    codename: str = ""
    kind: str = ""  # instinct, workstation, consumer or apu
    pci_device_ids: tuple[str, ...] = ()  # four hexadecimal digits each

    @property
    def integrated(self) -> bool:
        return self.kind == "apu"


def list_items(cell: str) -> tuple[str, ...]:
    """The items of a table cell that holds a list."""
    return tuple(item for item in map(str.strip, cell.split(";")) if item)


@cached_table
def products() -> tuple[Product, ...]:
    """Every row of the GPU table, the user's last."""
    found = []
    kind = one_of(("instinct", "workstation", "consumer", "apu", ""))
    ids_cell = matching(r"(?:(?:0x)?[0-9a-f]{4}\b[; ]*)*", "a list of ids such as 744c; 7448", lower=True)
    for row in read_table(
        "gpus.csv", "name", "gfx", name=_NAME_CELL, gfx=_TARGET_CELL, kind=kind, pci_device_id=ids_cell
    ):
        gfx = row["gfx"] or None
        ids = tuple(item.lower().removeprefix("0x") for item in list_items(row["pci_device_id"]))
        found.append(Product(row["name"], gfx, row["architecture"], row["codename"], row["kind"].lower(), ids))
    return tuple(found)


def _name_key(name: str) -> str:
    return re.sub(r"\b(?:amd|radeon|instinct|graphics)|[^a-z0-9]", "", name.lower())


@cached_table
def _products_by_name() -> dict[str, Product]:
    return {_name_key(product.name): product for product in products()}


def find_product(name: str) -> Product | None:
    """The product of that name, whatever its case and spacing, with or without the brand: `7900xtx`, `AMD MI300X`."""
    return _products_by_name().get(_name_key(name)) or _products_by_name().get(f"rx{_name_key(name)}")


@cached_table
def nicknames() -> dict[str, str]:
    """The targets of names that stand for a chip rather than for one product: `Strix Halo`, `MI300`."""
    targets: dict[str, str] = {}
    for row in read_table("gpu-nicknames.csv", "gfx", "nicknames", gfx=_TARGET_CELL):
        if gfx := row["gfx"]:
            targets |= dict.fromkeys(list_items(row["nicknames"]), gfx)
    return targets


@cached_table
def known_targets() -> frozenset[str]:
    return frozenset(product.gfx for product in products() if product.gfx) | frozenset(nicknames().values())


def targets_named(name: str) -> tuple[str, ...]:
    """What a person may mean by a target, a family such as gfx110X, a product or a nickname."""
    if family := re.fullmatch(r"(gfx[0-9]{2,3})x(?:-\w+)?", name.strip().lower()):
        return tuple(sorted(gfx for gfx in known_targets() if gfx[:-1] == family[1]))
    if product := find_product(name):
        return (product.gfx,) if product.gfx else ()
    names = {**nicknames(), **{gfx: gfx for gfx in known_targets()}}
    return tuple({gfx for each, gfx in names.items() if _name_key(each) == _name_key(name)})


def architecture(gfx: str) -> str | None:
    """CDNA3, RDNA3.5 and so on."""
    return next((p.architecture for p in reversed(products()) if p.gfx == gfx and p.architecture), None)


def is_integrated(gfx: str) -> bool:
    """Whether the chip exists only inside a processor."""
    kinds = {product.integrated for product in products() if product.gfx == gfx}
    return kinds == {True}


def pci_device_ids(gfx: str) -> tuple[str, ...]:
    return tuple(sorted({device for product in products() if product.gfx == gfx for device in product.pci_device_ids}))


@cached_table
def _targets_by_device() -> dict[str, str]:
    return {device: product.gfx for product in products() if product.gfx for device in product.pci_device_ids}


def target_of_device(pci_device_id: str) -> str | None:
    return _targets_by_device().get(pci_device_id.lower().removeprefix("0x"))


def target_of_override(value: str) -> str | None:
    """The target that a value of HSA_OVERRIDE_GFX_VERSION imitates: 10.3.0 is gfx1030 and 9.0.10 is gfx90a."""
    found = _OVERRIDE.fullmatch(value.strip().lower())
    if not found:
        return None
    stepping = f"{int(found[3]):x}" if found[3].isdigit() else found[3]
    gfx = f"gfx{int(found[1])}{found[2]}{stepping}"
    return gfx if re.fullmatch(TARGET, gfx) else None
