"""Finds GPUs in text: products however they are spelled, nicknames, gfx names and PCI ids."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile

from rocm_triage.classifiers.environment.names import Names, tokens
from rocm_triage.classifiers.environment.thread import Mention, Thread, pattern
from rocm_triage.data.tables import cached_table, hardware
from rocm_triage.data.tables.hardware import Product

_BRAND_WORDS = {"amd", "radeon", "instinct"}
_TARGET = pattern(rf"(?:gfx[ -]?(?P<digits>{hardware.TARGET.removeprefix('gfx')}))x?(?![0-9a-z])")
# Targets that are newer than the table. Other unknown ones are slips of the finger.
_FUTURE_TARGET = pattern(r"gfx1(?:[12][5-7]|3[0-7])[0-9]")
_SHORTHAND = pattern(r"/(9[0-9][0-9a]|1[0-2][0-9][0-9])\b")  # gfx1150/1151
_TARGET_BEFORE = pattern(r"gfx\w{3,4}(?:/\w{3,4})*$")
_INSIDE_A_WORD = pattern(r"[a-z0-9]$(?<![0-9]x)")  # but `2x7900XTX` is a count
_PCI_ID = pattern(r"(?:1002:(?:0x)?|device[ _]id:? {1,40}0x|\[amd/ati\] device )([0-9a-f]{4})\b")
_PROCESSOR_BEFORE = pattern(r"(?:ryzen (?:\d |threadripper )?(?:pro )?|i[3579][ -]|[rg]tx ?|geforce |quadro )$")


@dataclass(frozen=True)
class Named:
    mention: Mention
    gfx: str | None
    product: Product | None = None
    is_target: bool = False  # written as a gfx name, which an override or a slip can falsify


def _spellings_of(name: str) -> Iterator[tuple[str, ...]]:
    """`Radeon RX 7900 XTX` is also `RX 7900 XTX`, `Radeon 7900 XTX` and `7900 XTX`."""
    full = tokens(name)
    yield full
    short = tuple(token for token in full if token not in _BRAND_WORDS)
    if full[:2] == ("ryzen", "ai"):
        yield full[1:]
    elif full[0] != "ryzen" and any(token.isdigit() for token in short):
        model = tuple(dropwhile(lambda token: token in {"rx", "ai", "pro"}, short))
        yield from (short, ("radeon", *model), ("amd", *model))
        if len("".join(model)) > 3:
            yield model
        if model[1:] in {("xt",), ("xtx",), ("gre",)}:
            yield model[::-1]


def _series() -> dict[str, str]:
    """`RX 6750` is no product, but every product of that number has the same chip, the GRE editions apart."""
    chips: dict[str, set[str | None]] = {}
    for product in hardware.products():
        if (words := tokens(product.name))[:2] == ("radeon", "rx") and words[2].isdigit() and "gre" not in words:
            for brand in ("rx", "radeon"):
                chips.setdefault(f"{brand} {words[2]}", set()).add(product.gfx)
    return {series: gfx for series, found in chips.items() if len(found) == 1 and (gfx := found.pop())}


@cached_table
def _names() -> Names[tuple[str | None, Product | None]]:
    meanings: dict[str, tuple[str | None, Product | None]] = {
        name: (gfx, None) for name, gfx in hardware.nicknames().items()
    }
    meanings |= {series: (gfx, None) for series, gfx in _series().items()}
    for product in hardware.products():
        meanings |= {" ".join(spelling): (product.gfx, product) for spelling in _spellings_of(product.name)}
    # `8xMI300X`: the x of a count joins the letters after it.
    meanings |= {f"x{name}": meaning for name, meaning in meanings.items() if tokens(name)[0] in {"mi", "rx", "r", "w"}}
    # A plural or a count may follow: `MI300Xs`, `MI250x4`.
    return Names(meanings, ending=r"(?:s|x\d)?(?![0-9a-z]|\.\d)")


def _is_other_thing(mention: Mention) -> bool:
    """A name that starts with a digit may be a size, a duration or another maker's model."""
    name = mention[1]
    if name.startswith("x") and not name.startswith("xt"):
        return not mention.before[-1:].isdigit()
    if _INSIDE_A_WORD.search(mention.before[-2:]):
        return True
    if not name[0].isdigit():
        return mention.before.endswith("_") and name.isalpha()  # a kernel module, such as snd_sof_amd_renoir
    if name.isdigit():
        return not mention.answers("gpu") or bool(_PROCESSOR_BEFORE.search(mention.before[-30:]))
    if name.endswith(("xt", "xtx", "gre")):
        return bool(_PROCESSOR_BEFORE.search(mention.before[-30:]))
    is_hardware = mention.answers("gpu") or "ryzen" in mention.before[-30:]
    return not is_hardware and (mention.in_log or mention.in_url or mention.before.endswith((".", "-", "=", "/")))


def find_gpu_names(thread: Thread) -> list[Named]:
    """In the order of the text."""
    found = [Named(mention, *meaning) for mention, meaning in _names().find(thread) if not _is_other_thing(mention)]
    for mention in thread.find(_TARGET):
        gfx = f"gfx{mention['digits']}"
        if gfx in hardware.known_targets() or _FUTURE_TARGET.fullmatch(gfx):
            found.append(Named(mention, gfx, is_target=True))
    for mention in thread.find(_SHORTHAND, word=False):
        if f"gfx{mention[1]}" in hardware.known_targets() and _TARGET_BEFORE.search(mention.before[-40:]):
            found.append(Named(mention, f"gfx{mention[1]}", is_target=True))
    for mention in thread.find(_PCI_ID, word=False):
        if chip := hardware.target_of_device(mention[1]):
            found.append(Named(mention, chip))
    return sorted(found, key=lambda named: named.mention.start)
