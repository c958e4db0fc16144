import pytest

from rocm_triage.data.types.issues import Author, Comment
from support.environments import agent, fenced, form, read


@pytest.mark.parametrize(
    ("text", "gfx"),
    [
        ("my 7900xtx hangs", "gfx1100"),
        ("AMD Radeon™ RX 9070 XT", "gfx1201"),
        ("RX9060XT 16GB", "gfx1200"),
        ("2x R9700 and vllm dies", "gfx1201"),
        ("8xMI355X node", "gfx950"),
        ("our MI300Xs reset", "gfx942"),
        ("MI455X bring-up", "gfx1250"),
        ("Strix Halo again", "gfx1151"),
        ("the 8060S is not found", "gfx1151"),
        ("Ryzen AI Max+ 395", "gfx1151"),
        ("Ryzen AI 9 HX 470 laptop", "gfx1150"),
        ("Ryzen AI 7 445 with Radeon 840M", "gfx1153"),
        ("Ryzen AI 7 350", "gfx1152"),
        ("navi48 page fault", "gfx1201"),
        ("Radeon VII", "gfx906"),
        ("我的显卡是RX7800XT，无法运行", "gfx1101"),
        ("在gfx1151上崩溃", "gfx1151"),
        ("Linux::gfx94X-dcgpu::release / Test rocblas", "gfx942"),
        ("runner linux-mi325-1gpu-ossci-rocm", "gfx942"),
        (fenced('pip install "torch[device-gfx1151]"'), "gfx1151"),
        (fenced("apt install amdrocm7.13-gfx1201"), "gfx1201"),
        (fenced("03:00.0 VGA compatible controller: Device [1002:7550] (rev c0)"), "gfx1201"),
        ("crash on gfx1170", "gfx1170"),
        ("torch picks the iGPU instead of my 7900 XT", "gfx1100"),
        ("It all runs on the CPU, not on the RX 7600.", "gfx1102"),
        ("The integrated GPU is used rather than my discrete RX 9070", "gfx1201"),
        ("I built it for gfx1100 instead of gfx1101 and it crashes", "gfx1100"),
        ("I replaced my RX 6800 with an RX 9070 and now it crashes.", "gfx1201"),
        ("I used to have a Radeon VII. The W7900 hangs.", "gfx1100"),
        (form(gpu="9070"), "gfx1201"),
        (form(cpu="AMD Ryzen 7 8845HS", gpu="integrated"), "gfx1103"),
        (form(gpu="Name: AMD Ryzen 5 7600 6-Core\nName: gfx1102"), "gfx1102"),
        ("| Item | Value |\n|---|---|\n| GPU (host) | MI350X |\n| OS | Ubuntu |", "gfx950"),
    ],
)
def test_names_one_gpu(text, gfx):
    assert read(text).gfx == (gfx,)


@pytest.mark.parametrize(
    "text",
    [
        "gfx11-generic gfx000 gfx_v12_0 gfx1030gfx1100 gfx9-4-generic",
        "gfx110X-all and gfx120X-all",
        "Ryzen 9 7900X, Ryzen 5 5600XT, Ryzen 5 7600 and an RTX 5500",
        fenced("used 780M of memory in 8060s"),
        fenced("--offload-arch=gfx900 --offload-arch=gfx906 --offload-arch=gfx908 --offload-arch=gfx90a"),
        "<!-- for instance MI300X -->\n- [ ] MI250",
        "GPU: (e.g. RX 7900 XTX)",
        "I have not tried an MI300X.",
        "It crashes on the iGPU but not on my 7900 XT.",
        "It hits an internal error, not on MI300X.",
        "The hang is on the integrated GPU rather than the RX 9070.",
    ],
)
def test_names_no_gpu(text):
    assert read(text).gfx == ()


@pytest.mark.parametrize(
    "text",
    [
        "Works on MI300X, fails on MI355X.",
        "MI355X gives NaNs while MI300X is fine.",
        "On gfx950 it hangs. It does not happen on gfx942.",
        "| GPU | Result |\n|---|---|\n| gfx942 | ✅ |\n| gfx950 | ❌ |",
        "It hangs on gfx950.\n\n## What works\n\n- gfx942",
        "GPU: MI355X (fails), MI300X (works)",
        "Fails on MI355X (gfx950), MI300X (gfx942) works",
        "MI355X crashes (MI300X is fine)",
        "gfx942上正常，gfx950上报错",
    ],
)
def test_keeps_the_working_gpu_apart(text):
    assert [(gpu.gfx, gpu.failing) for gpu in read(text).gpus] == [("gfx950", True), ("gfx942", False)]


@pytest.mark.parametrize(
    "aside",
    [
        "This likely also affects gfx1200.",
        "A similar crash was reported on gfx1100.",
        "Related: #123, a hang on gfx1151",
        "## Related issues\n\n- The same crash on gfx1100",
    ],
)
def test_other_peoples_gpus_and_guesses_do_not_fail(aside):
    assert read(f"**GPU:** RX 9070 XT\n\n{aside}").gfx == ("gfx1201",)


def test_several_gpus_fail():
    assert read("**Affected gfx:** `gfx110X, gfx1151, gfx94X-dcgpu`").gfx == ("gfx1151", "gfx942")
    assert read("GPU: RX 7900 XTX / gfx1151").gfx == ("gfx1100", "gfx1151")
    assert read(form("It also crashes on a W7900.", gpu="Radeon 8060S")).gfx == ("gfx1151", "gfx1100")
    assert read("The build fails for gfx1150/1151").gfx == ("gfx1150", "gfx1151")
    assert read(form("It also crashes on a W7900.", gpu="RX 9070")).gfx == ("gfx1201", "gfx1100")


def test_logs_and_prose_outrank_the_drop_down():
    listed = form(gpu="AMD Instinct MI300X", rocminfo=agent("gfx803", "Radeon RX 580"))
    assert read(listed, on="2024-03-01").gfx == ("gfx803",)
    assert read(form("My RX 6600 is not found.", gpu="AMD Instinct MI300X"), on="2024-03-01").gfx == ("gfx1032",)
    assert read(form(cpu="EPYC 9654", gpu="AMD Instinct MI300X"), on="2024-03-01").gfx == ("gfx942",)
    assert read(form("A link is dead.", cpu="none", gpu="AMD Instinct MI300X"), on="2024-03-01").gfx == ()
    assert read(form(gpu="AMD Instinct MI300X"), on="2026-03-01").gfx == ("gfx942",)
    assert read(form("The form made me pick one.", gpu="AMD Instinct MI250"), on="2024-03-01").gfx == ()


def test_the_igpu_beside_a_card_is_kept_but_idle():
    body = form(rocminfo=agent("gfx1036", "AMD Radeon Graphics") + agent("gfx1100", "Radeon RX 7900 XT"))
    card, igpu = read(body).gpus
    assert (card.name, card.failing, card.integrated) == ("Radeon RX 7900 XT", True, False)
    assert (igpu.gfx, igpu.failing, igpu.integrated) == ("gfx1036", False, True)
    assert read(body, title="Crash on gfx1036").gfx == ("gfx1036",)


def test_an_override_shows_in_rocminfo_without_being_mentioned():
    listing = agent("gfx1030", "AMD Instinct MI210") + agent("gfx1030", "AMD Radeon Graphics", chip="73ff")
    gpus = read(form(rocminfo=listing)).gpus
    assert [(gpu.gfx, gpu.reported_gfx) for gpu in gpus] == [("gfx90a", "gfx1030"), ("gfx1032", "gfx1030")]


def test_the_imitated_target_is_not_a_second_gpu():
    body = "RX 6700 XT with HSA_OVERRIDE_GFX_VERSION=10.3.0\n" + fenced("AMD arch: gfx1030")
    assert [(gpu.gfx, gpu.reported_gfx) for gpu in read(body).gpus] == [("gfx1031", "gfx1030")]


def test_a_mistyped_target_is_flagged():
    (gpu,) = read(form(gpu="RX 9070 XT (gfx1200)")).gpus
    assert (gpu.gfx, gpu.claimed_gfx, gpu.reported_gfx) == ("gfx1201", "gfx1200", None)
    (gpu,) = read("My gfx1100 (RX 9060 XT) hangs.", title="Hang on gfx1100").gpus
    assert (gpu.gfx, gpu.claimed_gfx) == ("gfx1200", "gfx1100")


def test_reads_the_target_that_an_error_is_about():
    log = "Cannot read TensileLibrary.dat for GPU arch : gfx1103\nList of available files:\n"
    log += "\n".join(f'"/opt/rocm/lib/TensileLibrary_lazy_{gfx}.dat"' for gfx in ("gfx900", "gfx90a", "gfx1100"))
    assert read(fenced(log)).gfx == ("gfx1103",)


def test_a_product_is_named_only_when_it_is_certain():
    (shared,) = read(fenced("VGA compatible controller: Navi 21 [Radeon RX 6800/6800 XT / 6900 XT]")).gpus
    assert (shared.gfx, shared.name) == ("gfx1030", None)
    (either,) = read("Radeon 840M is not found").gpus
    assert (either.gfx, either.name) == (None, "Radeon 840M")


def test_only_the_reporter_speaks_for_the_machine():
    other = Comment("Same crash on my MI100", Author("someone-else"))
    assert read("It crashes.", replies=[other, "> Is it an MI250?\n\nIt is an RX 7600."]).gfx == ("gfx1102",)
    assert read("It crashes on my RX 7600.", replies=["I may order an MI100."]).gfx == ("gfx1102",)


@pytest.mark.parametrize(
    ("products", "gfx"),
    [
        ("Navi 33 [Radeon RX 7700S/7600/7600S/7600M XT/PRO W7600]", "gfx1102"),
        ("Strix Halo [Radeon Graphics / Radeon 8050S Graphics / Radeon 8060S Graphics]", "gfx1151"),
    ],
)
def test_a_list_from_lspci_names_the_chip_and_no_product(products, gfx):
    [gpu] = read(f"03:00.0 VGA compatible controller: Advanced Micro Devices, Inc. [AMD/ATI] {products}").gpus
    assert (gpu.gfx, gpu.name) == (gfx, None)
