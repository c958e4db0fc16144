"""The GPU branches, with a made-up /sys and /dev and with torch's device API stood in for."""

import json
import shutil
from pathlib import Path

import pytest

from support.kernel_faults import DROPPED_TAIL, WRONG_MASK
from support.suite import planted, run_suite

MI300X = {
    "name": "AMD Instinct MI300X",
    "gfx": ["gfx942:sramecc+:xnack-"],
    "hip": "6.4.43482",
    "built_for": "gfx90a gfx942 gfx1030 gfx1100",
    "free_gib": 3,
}
NODES = ("dev/kfd", "dev/dri/renderD128")


@pytest.fixture
def on_gpu(tmp_path):
    def run(*arguments, chips=(90402,), nodes=NODES, driver=True, edits=(), env=None, **spec):
        root = tmp_path / "root"
        files = dict.fromkeys(nodes, "") | ({"sys/module/amdgpu/version": "6.12.12\n"} if driver else {})
        for name, value in {"vendor": "0x1002", "class": "0x120000", "device": "0x74a1"}.items():
            files[f"sys/bus/pci/devices/0000:05:00.0/{name}"] = value
        files["sys/class/kfd/kfd/topology/nodes/0/properties"] = "cpu_cores_count 64\nsimd_count 0\n"
        for index, chip in enumerate(chips):
            files[f"sys/class/kfd/kfd/topology/nodes/{index + 1}/properties"] = (
                f"simd_count 1216\ngfx_target_version {chip}\ndevice_id 29857\n"
                f"drm_render_minor {128 + index}\nfw_version 177\nsdma_fw_version 24\n"
            )
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(content)
        shutil.copy(Path(__file__).with_name("fake_gpu.py"), tmp_path / "sitecustomize.py")
        suite = planted(
            tmp_path,
            ("host.py", 'ROOT = Path("/")', f"ROOT = Path({str(root)!r})"),
            ("stack.py", 'GPU_DEVICE = "cuda"', 'GPU_DEVICE = "cpu"'),
            ("execute.py", '"1" if settings.mode == "cpu" else "0"', '"1"'),
            *edits,
        )
        variables = {"PYTHONPATH": str(tmp_path), "FAKE_GPU": json.dumps(MI300X | spec), **(env or {})}
        return run_suite("--json", *arguments, suite=suite, env=variables)

    return run


def failures(done):
    return {name: case["reason"] for name, case in done.cases.items() if case["status"] not in ("pass", "skipped")}


def test_a_healthy_gpu_is_described_checked_and_timed(on_gpu):
    smaller = [
        ("ops/gemm.py", "4096, 4096, 4096", "256, 256, 256"),
        ("triton_ops/softmax.py", "(4096, 8192)", "(4, 512)"),
        ("ops/copies.py", "2**26", "2**20"),
    ]
    patterns = ("probe/*", "copy/*", "large-alloc/*", "all-reduce/*", "gemm/fp32/*", "softmax/fp16/*")
    done = on_gpu(*(f"--case={pattern}" for pattern in patterns), edits=smaller)
    assert (done.report["mode"], failures(done), done.statuses("probe")) == ("gpu", {}, {"pass"})
    assert done.statuses("copy") == {"pass"}
    assert done.cases["large-alloc/uint8/copies-4563402752"]["reason"] == "only 3.0 GiB of GPU memory is free"
    assert done.cases["all-reduce/library"]["reason"] == "all-reduce needs two GPUs"
    gemm = done.cases["gemm/fp32/large-plain-256x256x256"]["speed"]
    assert gemm["rate"] == pytest.approx(2 * 256**3 / gemm["milliseconds"] / 1e9)
    assert (gemm["unit"], gemm["share_of_peak"]) == ("TFLOP/s", pytest.approx(gemm["rate"] / 163.4))
    softmax = done.cases["softmax/fp16/large-4x512"]["speed"]
    assert softmax["rate"] == pytest.approx(2 * 4 * 512 * 2 / softmax["milliseconds"] / 1e6)
    assert (softmax["unit"], softmax["published_peak"], softmax["peak_memory_bytes"]) == ("GB/s", 5300, 2**27)
    assert softmax["library_rate"] > 0
    block = done.report["paste_block"].splitlines()
    assert {"gfx: gfx942", "gpu: AMD Instinct MI300X", "driver: 6.12.12", "firmware: mec 177 sdma 24"} <= set(block)


def test_a_card_with_little_free_memory_gets_no_large_case(on_gpu):
    done = on_gpu("--only", "fft", free_gib=1.5)
    assert (done.report["sizes"], done.statuses("fft")) == ("small", {"pass"})
    assert not [name for name in done.cases if "large" in name]


@pytest.mark.parametrize(
    ("machine", "case", "reason"),
    [
        ({"nodes": (), "gfx": []}, "device-nodes", "a container needs --device /dev/kfd"),
        ({"nodes": (), "gfx": [], "chips": (), "driver": False}, "device-nodes", "the amdgpu driver is not loaded"),
        ({"gfx": [], "hip": None, "cuda": "12.8"}, "torch-build", "is a CUDA build"),
        (
            {"gfx": [], "edits": [("host.py", "os.access(path, os.R_OK | os.W_OK)", "False")]},
            "permissions",
            "render and video",
        ),
        ({"abort": True}, "torch-starts", "SIGABRT"),
    ],
)
def test_an_unusable_gpu_fails_instead_of_passing_on_the_cpu(machine, case, reason, on_gpu):
    done = on_gpu("--only", "gemm", **machine)
    assert (done.report["mode"], done.report["first_failing_layer"], done.code) == ("gpu", "setup", 1)
    assert next(iter(failures(done))) == f"probe/{case}"
    assert reason in failures(done)[f"probe/{case}"]
    assert done.statuses("gemm") == {"skipped"}


@pytest.mark.parametrize(("chip", "real", "status"), [(100301, "gfx1031", "pass"), (110003, "gfx1103", "error")])
def test_an_override_is_told_from_the_real_chip(chip, real, status, on_gpu):
    done = on_gpu("--only", "probe", chips=[chip], gfx=["gfx1030"], env={"HSA_OVERRIDE_GFX_VERSION": "10.3.0"})
    assert done.cases["probe/gfx-override"]["status"] == status
    assert f"presents {real} as gfx1030" in done.cases["probe/gfx-override"]["reason"]
    assert f"gfx: {real}\nreported-gfx: gfx1030" in done.report["paste_block"]


def test_an_integrated_gpu_listed_first_is_pointed_out(on_gpu):
    done = on_gpu("--only", "probe", chips=[100306, 110000], gfx=["gfx1036", "gfx1100"])
    assert list(failures(done)) == ["probe/torch-targets"]
    assert failures(done)["probe/torch-targets"].endswith(
        "not for gfx1036: choose the other GPU with HIP_VISIBLE_DEVICES=1"
    )


def test_nvidia_runs_as_a_control(on_gpu):
    done = on_gpu("--only", "probe,rng", chips=(), nodes=(), name="NVIDIA H100", hip=None, cuda="12.8")
    assert (failures(done), done.statuses("rng"), done.report["system"]["gfx"]) == ({}, {"pass"}, "sm_90")


def test_a_sticky_device_error_does_not_reach_the_next_case(on_gpu):
    fault = "    if x.element_size() == 4:\n        import os; os.environ['STICKY_ERROR'] = '1'\n    return x + y"
    edits = [("ops/vector_add.py", "    return x + y", fault), ("supervisor.py", "ATTEMPTS = 5", "ATTEMPTS = 1")]
    done = on_gpu("--only", "vector-add", "--case", "*/torch-*", edits=edits)
    assert [case["status"] for case in done.cases.values()] == ["error", "pass", "pass"]


@pytest.mark.parametrize(
    ("aftermath", "statuses"),
    [
        ("pass", ["timeout"] * 2 + ["skipped"] * 4 + ["pass"] * 2),
        ("import os; os.abort()", ["timeout"] + ["skipped"] * 7),
    ],
    ids=["library", "device"],
)
def test_hangs_end_the_operation_or_if_the_gpu_is_gone_the_run(aftermath, statuses, on_gpu):
    edits = [
        (
            "ops/rng.py",
            "    kind, count = variant.shape\n    generator",
            "    import time; time.sleep(999)\n    generator",
        ),
        ("stack.py", "    torch.zeros(1).to(GPU_DEVICE).cpu()", f"    {aftermath}"),
        (
            "supervisor.py",
            "ATTEMPTS_AFTER_TIMEOUT = 2\nHANGS_PER_OP = 3",
            "ATTEMPTS_AFTER_TIMEOUT = 1\nHANGS_PER_OP = 2",
        ),
    ]
    done = on_gpu("--only", "rng,solve", "--timeout", "1", edits=edits, free_gib=1)
    assert [case["status"] for case in done.cases.values()] == statuses


AITER = {
    "__init__.py": "",
    "ops/shuffle.py": "def shuffle_weight(weight, layout):\n    return weight.flip(1)\n",
    "fused_moe.py": """
import torch

def fused_moe(x, w1, w2, topk_weight, topk_ids):
    assert w1.is_shuffled and topk_ids.dtype == torch.int32
    gate, up = torch.einsum("td,ehd->teh", x.float(), w1.flip(1).float()).chunk(2, -1)
    each = torch.einsum("teh,edh->ted", torch.nn.functional.silu(gate) * up, w2.flip(1).float())
    return (each[torch.arange(len(x))[:, None], topk_ids] * topk_weight[..., None]).sum(1).to(x.dtype)
""",
    "mla.py": """
def mla_decode_fwd(q, kv, o, qo_indptr, kv_indptr, kv_indices, kv_last_page_lens, max_seqlen_q, sm_scale):
    for row, start, end in zip(qo_indptr, kv_indptr, kv_indptr[1:]):
        keys = kv[kv_indices[start:end], 0, 0].float()
        o[row] = (q[row].float() @ keys.T * sm_scale).softmax(-1) @ keys[:, :512]
""",
}


@pytest.mark.parametrize("status", ["pass", "wrong"])
def test_aiter_is_held_to_the_same_references(status, on_gpu, tmp_path):
    (tmp_path / "aiter/ops").mkdir(parents=True)
    for name, source in AITER.items():
        faulty = source.replace("gate, up", "up, gate").replace("* sm_scale", "* 512**-0.5")
        (tmp_path / "aiter" / name).write_text(source if status == "pass" else faulty)
    done = on_gpu("--only", "aiter-moe,aiter-mla", free_gib=1)
    assert (done.statuses("aiter-moe"), done.statuses("aiter-mla")) == ({status}, {status})


@pytest.mark.parametrize(("compiler", "status"), [("", "skipped"), ("cc", "error")])
def test_triton_without_a_c_compiler_is_no_fault_of_the_gpu(compiler, status, on_gpu, tmp_path):
    (tmp_path / "Python.h").touch()
    edits = [
        ("execute.py", "kernel[grid](*arguments, **options)", "raise RuntimeError('cannot launch')"),
        ("stack.py", 'sysconfig.get_path("include", "posix_prefix")', repr(str(tmp_path))),
    ]
    done = on_gpu("--case", "vector-add/fp32/triton-*", edits=edits, env={"PATH": str(tmp_path), "CC": compiler})
    [case] = done.cases.values()
    assert (case["status"], "C compiler" in case["reason"]) == (status, status == "skipped")


def test_gpus_that_the_container_was_not_given_do_not_fail_the_probe(on_gpu):
    done = on_gpu("--only", "probe,all-reduce", chips=[90402] * 8, out_of_reach=7)
    assert done.cases["all-reduce/library"]["reason"] == "all-reduce needs two GPUs"
    assert (failures(done), len(done.report["system"]["gpus"])) == ({}, 1)


SUMS_IN_16_BITS = (
    "ops/gemm.py",
    "return a @ b if",
    "return sum(p @ q for p, q in zip(a.split(64, 1), b.split(64))) if",
)


def test_a_narrow_miss_on_an_uncalibrated_gpu_is_neither_a_failure_nor_a_pass(on_gpu):
    done = on_gpu("--case", "gemm/fp16/strided*", edits=[SUMS_IN_16_BITS])
    [case] = done.cases.values()
    assert (case["status"], case["failures"], done.code, done.report["first_failing_layer"]) == ("marginal", 0, 0, None)
    assert done.report["summary"]["marginal"] == 1
    assert "passed: 0\nmarginal: 1\nskipped: 0\nfailed: 0\ncomplete: yes\n" in done.report["paste_block"]
    assert f"marginal {case['id']}  output: " in done.stderr


def test_the_same_miss_is_wrong_once_the_family_is_calibrated(on_gpu):
    calibrated = ("calibration.py", "...] = ()", '...] = ("gfx94*",)')
    done = on_gpu("--case", "gemm/fp16/strided*", edits=[SUMS_IN_16_BITS, calibrated])
    assert (done.statuses("gemm"), done.code) == ({"wrong"}, 1)


def test_a_narrow_miss_neither_hides_a_later_gross_one_nor_is_hidden_by_a_pass(on_gpu):
    errors = "{4: [7e-7, 1.0], 2: [0, 0.002]}[x.element_size()] + [0] * 3"
    fault = f"    add.n = getattr(add, 'n', -1) + 1\n    return (x + y) * (1 + ({errors})[add.n % 5])"
    edits = [
        ("ops/vector_add.py", "    return x + y", fault),
        ("supervisor.py", 'return soaking or (statuses != {"pass"} and', "return (True and"),
    ]
    done = on_gpu("--case=vector-add/fp32/torch-1*", "--case=vector-add/fp16/torch-1*", edits=edits)
    assert [(case["status"], case["failures"]) for case in done.cases.values()] == [("wrong", 1), ("marginal", 0)]


@pytest.mark.parametrize("faults", [WRONG_MASK, DROPPED_TAIL], ids=["mask", "tail"])
def test_faults_of_logic_are_wrong_on_an_uncalibrated_gpu_too(faults, on_gpu):
    faults = [fault for fault in faults if not fault[0].startswith("large-alloc")]
    patterns = [f"--case={pattern}" for patterns, *_ in faults for pattern in patterns.split()]
    edits = [("supervisor.py", "ATTEMPTS = 5", "ATTEMPTS = 1"), *(edit for _, *edit in faults)]
    done = on_gpu(*patterns, edits=edits, free_gib=1)
    assert {case["status"] for case in done.cases.values()} - {"skipped"} == {"wrong"}
