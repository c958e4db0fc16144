"""The witnesses in a real sandbox, with the real compiler, HIP runtime and PyTorch. The GPU's nodes are /dev/null."""

import pytest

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
    assert (ran.status, ran.evidence.gpu, ran.evidence.left_work) == ("pass", "opened", True)
    assert ran.evidence.errors == {"__hipPushCallConfiguration returned hipErrorNoDevice": 1}


def test_launches_are_counted_by_kernel(local):
    launch = "hipLaunchKernel((void*)k, dim3(1), dim3(1), nullptr, 0, nullptr);"
    code = f"{KERNEL}__global__ void other() {{}}\nint main() {{ for (int n = 0; n < 1024; n++) {launch} }}"
    ran = local.result(make_job(code, "hip", on_gpu=True)).reproducer
    assert ran.evidence.reached == {"built": 1, "hipLaunchKernel": 1024, "kernel _Z1kv": 1024}, ran.log


IGNORES = """#include <hip/hip_runtime.h>
#include <sys/wait.h>
#include <unistd.h>
#define hipCheck(call) (void)(call)
int main() {
    void* memory;
    hipCheck(hipMallocManaged(&memory, 4));
    if (!fork()) __builtin_trap();
    wait(nullptr);
}
"""


@pytest.mark.parametrize("setup", [(), ("sed -i 's/-x hip/-fuse-ld=lld-19 -x hip/' /usr/local/bin/hipcc",)])
def test_any_ignored_status_and_a_childs_crash_are_seen_with_either_linker(local, setup):
    ran = local.result(make_job(IGNORES, "hip", on_gpu=True, setup=setup)).reproducer
    assert ran.evidence.errors == {"hipMallocManaged returned hipErrorNoDevice": 1}, ran.log
    assert (ran.status, ran.evidence.failed_children) == ("pass", ("Illegal instruction",))


def test_a_kernel_alone_is_only_compiled(local):
    ran = local.result(make_job(KERNEL, "hip", on_gpu=True)).reproducer
    assert (ran.status, ran.evidence.gpu, ran.evidence.left_work) == ("pass", "untouched", True)


def test_torch_compiles_under_watch_and_its_fall_back_to_the_cpu_is_seen(local):
    ran = local.result(make_job(COMPILED, "python", on_gpu=True)).reproducer
    assert (ran.status, ran.evidence.gpu, ran.evidence.left_work) == ("pass", "missing", False), ran.log
    assert ran.evidence.errors == {}
