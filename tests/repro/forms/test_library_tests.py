"""Real CMake, CTest and GoogleTest, on a small library that set-up fetches and builds."""

import shutil
from pathlib import Path

import pytest

from rocm_triage.repro.planning.supplies import supply_commands
from rocm_triage.repro.runs.judge import compare
from rocm_triage.repro.runs.obstacles import LACKING
from support.supplied import bench_in
from support.testbed import program, require

SOURCE = r"""
#include <gtest/gtest.h>
static bool is(const std::string& state) { return state == getenv("STACK"); }
TEST(Rand, Other) { fclose(fopen(getenv("DEVICE"), "r")); }
TEST(Rand, Fill) {
    fclose(fopen(getenv("DEVICE"), "r"));
    if (is("broken")) { fputs("Memory access fault by GPU node-2 on address 0x1000.\n", stderr); abort(); }
    if (is("skips") || is("quiet")) GTEST_SKIP();
    ASSERT_FALSE(is("odd"));
}
int main(int count, char** words) {
    testing::InitGoogleTest(&count, words);
    auto& listeners = testing::UnitTest::GetInstance()->listeners();
    if (is("quiet")) delete listeners.Release(listeners.default_result_printer());
    return RUN_ALL_TESTS();
}
"""
CMAKE = """cmake_minimum_required(VERSION 3.16)
project(rand CXX)
set(CMAKE_CXX_FLAGS_RELEASE "")
enable_testing()
add_executable(test_rocrand_fill fill.cpp)
target_link_libraries(test_rocrand_fill gtest pthread)
add_test(test_rocrand_fill ./test_rocrand_fill)
"""
FAULT = "Memory access fault by GPU node-2 on address 0x2000."
GTEST = "./test_rocrand_fill --gtest_filter=Rand.Fill:Rand.Other"
CTEST = "ctest --test-dir bin/rocRAND -R fill"


def planned(bench, log, **facts):
    return bench.plan(f"```\n{log}\n```", title="rocRAND fails", error=FAULT, **facts)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    require(Path("/usr/include/gtest").exists() and program("ctest"), "GoogleTest")
    with pytest.MonkeyPatch.context() as patch, bench_in(tmp_path_factory.mktemp("library"), patch) as bench:
        bench.write("bin/hipcc", '#!/bin/sh\nexec g++ "$@"\n')
        bench.publish("ROCm/rocRAND/archive/rocm-7.1.1.tar.gz", {"CMakeLists.txt": CMAKE, "fill.cpp": SOURCE})
        bench.set_up(planned(bench, GTEST))
        yield bench


@pytest.mark.parametrize("log", [GTEST, CTEST, "[ RUN      ] Rand.Fill"])
def test_a_failure_is_reproduced_and_only_a_real_pass_is_its_fix(built, log):
    plan = planned(built, log)
    broken, well = built.run(plan, "broken"), built.run(plan)
    assert (broken.outcome, well.outcome, compare(broken, well)) == ("reproduced", "not-reproduced", "passes")
    for other in (built.run(plan, "skips"), built.run(plan, "quiet")):
        assert (other.obstacle, compare(broken, other)) == (LACKING["skipped"], "untested")
    assert not (built.folder / "supplies/tests/build/Testing").exists()


def test_a_case_that_fails_in_another_way_is_another_failure(built):
    assert built.run(planned(built, GTEST), "odd").outcome == "other-failure"


@pytest.mark.parametrize(
    "log",
    [
        GTEST.replace("Rand.Fill", "Rand.Gone"),
        "./test_rocrand_fill --gtest_filter=Gone*",
        GTEST.replace("_fill", "_gone"),
        CTEST.replace("fill", "gone"),
        "[  FAILED  ] Rand.Gone",
    ],
)
def test_a_test_that_this_version_lacks_is_no_pass(built, log):
    ran = built.run(planned(built, log))
    assert (ran.outcome, ran.obstacle) == ("inconclusive", LACKING["test"])


def test_therocks_tests_come_from_the_tarball_of_that_build(built, bench):
    plan = planned(bench, CTEST, rocm="7.12.0")
    wanted = "https://repo.amd.com/rocm/tarball/therock-dist-linux-gfx110X-all-7.12.0.tar.gz"
    assert wanted in supply_commands(plan)[-1].split()
    bench.write("supplies/tests/bin/rocRAND/CTestTestfile.cmake", 'add_test(test_rocrand_fill "../test_rocrand_fill")')
    shutil.copy(built.folder / "supplies/tests/build/test_rocrand_fill", bench.folder / "supplies/tests/bin")
    assert bench.run(plan, "broken").outcome == "reproduced"
