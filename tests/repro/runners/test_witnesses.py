"""The witnesses in a real sandbox, with the real compiler, HIP runtime and PyTorch. The GPU's nodes are /dev/null."""

from support.runner_beds import make_job

KERNEL = "#include <hip/hip_runtime.h>\n__global__ void k() {}\n"
COMPILED = """import torch
def double(x):
    return x.sin() * 2
print(torch.compile(double, backend="eager", fullgraph=True)(torch.ones(2)))
device = "cuda" if torch.cuda.is_available() else "cpu"
"""


def test_a_launch_that_fails_unchecked_is_seen(local):
    ran = local.result(make_job(KERNEL + "int main() { k<<<1, 1>>>(); }", "hip", on_gpu=True)).reproducer
    assert (ran.status, ran.evidence.gpu, ran.evidence.shortfall) == ("pass", "opened", "compiled-only")
    assert ran.evidence.errors == ("__hipPushCallConfiguration returned hipErrorNoDevice",)


def test_a_kernel_alone_is_only_compiled(local):
    ran = local.result(make_job(KERNEL, "hip", on_gpu=True)).reproducer
    assert (ran.status, ran.evidence.gpu, ran.evidence.shortfall) == ("pass", "untouched", "compiled-only")


def test_torch_compiles_under_watch_and_its_fall_back_to_the_cpu_is_seen(local):
    ran = local.result(make_job(COMPILED, "python", on_gpu=True)).reproducer
    assert (ran.status, ran.evidence.gpu, ran.evidence.shortfall) == ("pass", "missing", None), ran.log
    assert ran.evidence.errors == ()
