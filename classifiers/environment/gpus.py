"""Decides which of the GPUs that an issue names are the reporter's, and on which of them it fails."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import date
from enum import Enum, auto

from rocm_triage.classifiers.environment.gpu_names import Named, find_gpu_names
from rocm_triage.classifiers.environment.stance import Stance, stance_of
from rocm_triage.classifiers.environment.thread import Thread, pattern
from rocm_triage.data.tables import hardware
from rocm_triage.data.types.environment import Gpu

# Until then ROCm's form made everybody pick a GPU from a short list.
_LAST_DAY_OF_DROP_DOWN = date(2024, 10, 20)
_FIRST_IN_DROP_DOWN = "gfx942"
_LONGEST_LIST = 3  # more targets than this in a log's line are what a program was compiled for

_DEVICE_LINE = pattern(
    r"^\W{0,40}(?:marketing name|name|board name|device name|card (?:series|model)|market_name|product_name"
    r"|target_graphics_version|gfx version|gcnarchname|device(?: ?#?\d+)?|gpu ?\[?\d+\]?|amd arch"
    r"|using device)\W{0,40}[: ]"
    r"|vga compatible|display controller|processing accelerators|gpu models and configuration|gcnarchname|\[amd/ati\]"
)
_AGENT = pattern(
    r"name: {1,40}(?P<target>gfx[0-9a-f]{3,4}) {0,80}\n(?:[^\n]{0,120}\n){0,3}?[ >\t]{0,12}marketing name:[^\n]{0,120}"
    r"(?:\n(?:(?![ >\t]{0,12}uuid)[^\n]{0,120}\n){0,40}?[ >\t]{0,12}chip id: {1,40}\d{1,6}\(0x(?P<chip>[0-9a-f]{4})\))?"
)
_BESIDE = pattern(r"[ (:=*`\[|-]{0,6}(?:\d+ ?gb|gpu|graphics|is|aka|arch|oam)?[ (:=*`\[|-]{0,6}")
_ERROR_IS_ABOUT = pattern(
    r"(?:for gpu arch|(?:unsupported|unknown|invalid) (?:\w+ )?(?:target|arch\w*)(?: id)?"
    r"|device architecture|gpu_type)[ :'\"=]+$"
)
_IN_SUPPORTED_LIST = pattern(
    r"(?:support|compiled|built|available)[\w ]{0,30}[:=\[( ]{1,4}(?:gfx\w{3,4}[ ,;'\"]{1,4})*+$"
)
_OTHER_MAKERS_CARD = pattern(r"geforce|\b[rg]tx ?\d{3}")
_NAMED_AS_TARGET = pattern(r"\b(?:for|as|to|like|targets?|targeting)[ :`*]{1,3}(?:the |an? )?$")
_FAMILY = pattern(r"gfx(9\d|1\d\d)x")
_SAYS_IGPU = pattern(r"igpu|integrated|onboard|核显")
_COULD_NOT_PICK = pattern(
    r"ma(?:de|kes|king) me (?:pick|select|choose)|(?:can't|cannot|couldn't) (?:select|choose)|not listed in the|"
    r"(?:had|forced) to (?:pick|select|choose)"
)
_NEXT_MODEL = pattern(r"(?: graphics)? ?/ ?(?:radeon |(?:mi|rx ?|pro w)?\d{3})")
_PREVIOUS_MODEL = pattern(r"(?:\d{3}[a-z]? ?[a-z]{0,3}|graphics|vii) ?/ ?(?:radeon )?$")
_RANGE_OR_GENERIC = pattern(r"-generic|\+? (?:and|or) (?:newer|later|above|older)")


class Place(Enum):
    TITLE = auto()
    FIELD = auto()  # the answer to "GPU", in a form or after a label
    DROP_DOWN = auto()
    PROSE = auto()
    DEVICE = auto()  # listed by rocminfo, amd-smi, lspci or a framework
    LOG = auto()
    PROCESSOR = auto()  # the graphics inside the CPU that was named


@dataclass(frozen=True)
class _Sighting:
    named: Named
    gfx: str
    place: Place
    stance: Stance
    reported: str | None = None
    claimed: str | None = None


def read_gpus(thread: Thread, imitated: list[str]) -> tuple[Gpu, ...]:
    """The failing GPUs first. `imitated` are the targets that the issue gives to HSA_OVERRIDE_GFX_VERSION."""
    names = find_gpu_names(thread)
    sightings = [_sight(named, named.gfx) for named in _without_lists(names) if named.gfx]
    sightings = [seen for seen in sightings if seen.stance is not Stance.ASIDE]
    sightings = _correct_targets(thread, _without_mistaken_code_names(sightings, imitated), imitated)
    opening = [seen for seen in sightings if not seen.named.mention.later or seen.place is Place.DEVICE]
    failing = _failing_targets(thread, opening) or _failing_targets(thread, sightings)[:1]
    beside = [
        seen.gfx
        for seen in opening
        if seen.place in {Place.FIELD, Place.DEVICE} or (seen.stance is Stance.WORKS and seen.place is Place.PROSE)
    ]
    gpus = [
        _describe(gfx, [seen for seen in sightings if seen.gfx == gfx], failing=gfx in failing)
        for gfx in dict.fromkeys(failing + beside)
    ]
    if not gpus:  # a product whose chip cannot be told from its name
        unsure = [(named.product, named.mention.line) for named in names if named.product and not named.gfx]
        gpus = [Gpu(None, line, product.name, integrated=product.integrated) for product, line in unsure[:1]]
    return tuple(gpus)


def _without_lists(names: list[Named]) -> list[Named]:
    """Drop the targets that a program was built for or knows about."""
    on_line: dict[int, set[str | None]] = {}
    for named in names:
        on_line.setdefault(named.mention.line_start, set()).add(named.gfx)
    kept = []
    for named in names:
        mention = named.mention
        is_long = len(on_line[mention.line_start]) > _LONGEST_LIST or mention.context.count("gfx") > 2 * _LONGEST_LIST
        is_list = is_long and not mention.answers("gpu") and (mention.in_log or stance_of(mention) is not Stance.FAILS)
        is_list = is_list or (is_long and bool(_IN_SUPPORTED_LIST.search(mention.before)))
        is_subject = _ERROR_IS_ABOUT.search(mention.before[-40:])
        if (is_subject or not is_list) and not _RANGE_OR_GENERIC.match(mention.after):
            kept.append(named)
    return kept


def _sight(named: Named, gfx: str) -> _Sighting:
    return _Sighting(named, gfx, _place(named, gfx), stance_of(named.mention))


def _place(named: Named, gfx: str) -> Place:
    mention = named.mention
    if mention.in_title:
        return Place.TITLE
    if mention.form_field == "gpu":
        day = mention.thread.day
        was_picked = day and day <= _LAST_DAY_OF_DROP_DOWN and mention.context.startswith("amd ")
        return Place.DROP_DOWN if was_picked else Place.FIELD
    is_processor = mention.answers("cpu") or "ryzen" in mention.context[: len(mention.before) + 6][-30:]
    if hardware.is_integrated(gfx) and is_processor and (mention.answers("cpu") or mention.in_log):
        return Place.PROCESSOR
    if mention.label == "gpu":
        return Place.DEVICE if mention.in_log else Place.FIELD
    if _DEVICE_LINE.search(mention.before):
        return Place.DEVICE
    return Place.LOG if mention.in_log or mention.in_url else Place.PROSE


def _without_mistaken_code_names(sightings: list[_Sighting], imitated: list[str]) -> list[_Sighting]:
    """In `Strix Point (gfx1151)` the code name is the slip, unless a product or a target bears it out."""
    targets = [seen for seen in sightings if seen.named.is_target and seen.gfx not in imitated]
    borne_out = {seen.gfx for seen in sightings if seen.named.is_target or seen.named.product}
    doubted = [seen for seen in sightings if seen.gfx not in borne_out and seen.named.mention[0][0].isalpha()]
    code_names = [seen for seen in doubted if not seen.named.mention[0].startswith(("rx", "radeon", "mi"))]
    mistaken = {seen.gfx for seen in code_names if any(_are_beside(seen, target) for target in targets)}
    return [seen for seen in sightings if seen.gfx not in mistaken]


def _correct_targets(thread: Thread, sightings: list[_Sighting], imitated: list[str]) -> list[_Sighting]:
    """A product's name and chip id outrank a gfx name, which may be an override's or a slip."""
    physical = [seen for seen in sightings if not seen.named.is_target and seen.place is not Place.DROP_DOWN]
    real = {seen.gfx for seen in physical if seen.place is not Place.LOG}
    agents = _disguised_agents(thread, physical)
    disguised = {reported: chip for reported, chip in agents.values() if reported not in real}
    others = [seen.gfx for seen in physical or sightings if seen.gfx not in imitated and seen.place is not Place.LOG]
    for fake in imitated:
        if others and fake not in real:
            disguised.setdefault(fake, next((gfx for gfx in others if gfx[:5] == fake[:5]), others[0]))
    listed = {seen.gfx for seen in sightings if seen.place is Place.DEVICE}
    mistyped = {
        seen.gfx: product.gfx
        for seen in sightings
        if seen.named.is_target and seen.gfx not in real | listed and (product := _product_beside(seen, physical))
    }

    def corrected(seen: _Sighting) -> _Sighting:
        if not seen.named.is_target:
            return seen
        if seen.named.mention.start in agents:
            return replace(seen, gfx=agents[seen.named.mention.start][1], reported=seen.gfx)
        if seen.gfx in disguised:
            is_shown = seen.place in {Place.DEVICE, Place.LOG}
            return replace(seen, gfx=disguised[seen.gfx], reported=seen.gfx if is_shown else None)
        if seen.gfx in mistyped:
            return replace(seen, gfx=mistyped[seen.gfx], claimed=seen.gfx)
        return seen

    return [corrected(seen) for seen in sightings]


def _disguised_agents(thread: Thread, physical: list[_Sighting]) -> dict[int, tuple[str, str]]:
    """The reported and the real target of each agent of rocminfo that is not what it says, by the name's offset."""
    agents = {}
    for agent in thread.find(_AGENT):
        named = (seen.gfx for seen in physical if agent.start < seen.named.mention.start < agent.end)
        chip = next(named, None) or hardware.target_of_device(agent["chip"])
        if chip and chip != agent["target"] and agent["target"] in hardware.known_targets():
            agents[agent.match.start("target")] = (agent["target"], chip)
    return agents


def _product_beside(target: _Sighting, physical: list[_Sighting]) -> _Sighting | None:
    """The product that a gfx name is offered as a translation of: `RX 9070 XT (gfx1200)`."""
    return next((seen for seen in physical if seen.named.product and _are_beside(seen, target)), None)


def _are_beside(one: _Sighting, other: _Sighting) -> bool:
    here, there = one.named.mention, other.named.mention
    if there.line_start != here.line_start:
        return False
    return bool(_BESIDE.fullmatch(here.thread.lowered, min(here.end, there.end), max(here.start, there.start)))


def _failing_targets(thread: Thread, sightings: list[_Sighting]) -> list[str]:
    """The targets in the most telling place that has any."""
    works = {seen.gfx for seen in sightings if seen.stance is Stance.WORKS}
    works -= {seen.gfx for seen in sightings if seen.stance is Stance.FAILS}
    suspects = [seen for seen in sightings if seen.gfx not in works]
    title = _targets([seen for seen in sightings if seen.stance is not Stance.WORKS], Place.TITLE)
    field, devices = _targets(sightings, Place.FIELD), _targets(sightings, Place.DEVICE)
    prose = _targets(suspects, Place.PROSE)
    blamed = _targets([seen for seen in sightings if _is_blamed(seen)], Place.PROSE)
    picked = _targets(sightings, Place.DROP_DOWN)
    if picked and _is_forced(thread, picked, prose + devices + title):
        prose, blamed, picked = _without(prose, picked), _without(blamed, picked), []
    if not set(field) & {*devices, *title, *prose} and not all(map(hardware.is_integrated, devices)):
        field = []  # the logs show another card, and nothing else speaks for this one
    if title and set(title) < set(field):
        field = [gfx for gfx in field if gfx in title + blamed]
    stated = title + _without(field, works)
    owned = _targets([seen for seen in suspects if not seen.named.is_target], Place.PROSE)
    families = tuple(f"gfx{family[1]}" for family in thread.find(_FAMILY))
    logged = [gfx for gfx in _targets(suspects, Place.LOG) if not families or gfx.startswith(families)]
    choices = (
        stated + blamed if stated else field,  # the title and the answer, and whatever fails as well
        [gfx for gfx in prose if gfx in devices + picked],  # of the GPUs in the machine, those talked about
        [gfx for gfx in _without(devices, works) if gfx in picked or gfx.startswith(families)],
        _without(devices, works),
        _targets([seen for seen in suspects if _ERROR_IS_ABOUT.search(seen.named.mention.before[-40:])], Place.LOG),
        owned if picked else prose,
        picked,
        devices,
        logged if len(logged) == 1 else [],
        [] if _OTHER_MAKERS_CARD.search(thread.lowered) else _targets(sightings, Place.PROCESSOR),
        _targets(sightings, Place.TITLE, Place.PROSE) if len(works) == 1 else [],  # "works on my 7900, but"
    )
    chosen = list(dict.fromkeys(next(filter(None, choices), [])))
    if all(map(hardware.is_integrated, chosen)):
        return chosen
    in_use = title + blamed + (field if all(map(hardware.is_integrated, field)) else [])
    return [gfx for gfx in chosen if gfx in in_use or not _is_idle_igpu(gfx, sightings)]


def _is_blamed(seen: _Sighting) -> bool:
    """What fails when it is built for a chip, or passed off as one, does not fail on that chip."""
    is_target = seen.named.is_target and _NAMED_AS_TARGET.search(seen.named.mention.before[-20:])
    return seen.stance is Stance.FAILS and not is_target


def _is_forced(thread: Thread, picked: list[str], named_elsewhere: list[str]) -> bool:
    """Whether the drop-down was filled in only to get past it: with everything, or its first entry on a desktop."""
    is_default = picked == [_FIRST_IN_DROP_DOWN] and _FIRST_IN_DROP_DOWN not in named_elsewhere
    is_server = not thread.words.isdisjoint({"epyc", "xeon"})
    return len(picked) > _LONGEST_LIST or (is_default and not is_server) or bool(_COULD_NOT_PICK.search(thread.lowered))


def _targets(sightings: list[_Sighting], *places: Place) -> list[str]:
    return list(dict.fromkeys(seen.gfx for seen in sightings if seen.place in places))


def _without(targets: list[str], unwanted: Collection[str]) -> list[str]:
    return [gfx for gfx in targets if gfx not in unwanted]


def _is_idle_igpu(gfx: str, sightings: list[_Sighting]) -> bool:
    """Of an iGPU beside a card. A bare gfx name in a list is another machine, as in an issue from CI."""
    is_in_machine = (
        seen.place is Place.DEVICE or not seen.named.is_target or _SAYS_IGPU.search(seen.named.mention.context)
        for seen in sightings
        if seen.gfx == gfx
    )
    return hardware.is_integrated(gfx) and any(is_in_machine)


def _describe(gfx: str, sightings: list[_Sighting], *, failing: bool) -> Gpu:
    order = [Place.DEVICE, Place.FIELD, Place.TITLE, Place.PROSE, Place.DROP_DOWN, Place.PROCESSOR, Place.LOG]
    ranked = sorted(sightings, key=lambda seen: (not _names_one_product(seen), order.index(seen.place)))
    best = ranked[0]
    return Gpu(
        gfx,
        best.named.mention.line,
        name=best.named.product.name if best.named.product and _names_one_product(best) else None,
        reported_gfx=next((seen.reported for seen in ranked if seen.reported), None),
        claimed_gfx=next((seen.claimed for seen in ranked if seen.claimed), None),
        integrated=hardware.is_integrated(gfx),
        failing=failing,
    )


def _names_one_product(seen: _Sighting) -> bool:
    """lspci prints every product that shares a chip: `RX 6800/6800 XT / 6900 XT`."""
    mention = seen.named.mention
    is_shared = _NEXT_MODEL.match(mention.after) or _PREVIOUS_MODEL.search(mention.before[-20:])
    return seen.named.product is not None and not is_shared
