import pytest

from rocm_triage.data.types.environment import value_of
from support.environments import fenced, form, read


@pytest.mark.parametrize(
    ("text", "os", "version"),
    [
        (form(os="Ubuntu 26.04 LTS"), "ubuntu", "26.04"),
        (form(os="24.04.3 LTS (Noble Numbat)"), "ubuntu", "24.04.3"),
        (form(os="26.04"), "ubuntu", "26.04"),
        (form(os='NAME="Ubuntu"\nVERSION="22.04.5 LTS"'), "ubuntu", "22.04.5"),
        (form(os="Linux Mint 22.1"), "ubuntu", None),
        (form(os="Pop!_OS 24.04"), "ubuntu", "24.04"),
        (form(os="Debian GNU/Linux 13"), "debian", "13"),
        (form(os="trixie"), "debian", "13"),
        (form(os="Rocky Linux 10.1"), "rhel", "10.1"),
        (form(os="Red Hat Enterprise Linux 9.6"), "rhel", "9.6"),
        (form(os="Linux (Fedora 44)"), "fedora", "44"),
        (form(os="openSUSE Tumbleweed"), "suse", None),
        (form(os="arch"), "arch", None),
        (form(os="CachyOS"), "arch", None),
        (form(os="NixOS 26.05"), "linux", None),
        (form(os="Win11 25H2"), "windows", "11"),
        (form(os="Windows 10.0.26100"), "windows", "11"),
        (form(os="Microsoft Windows [Version 10.0.26200.7462]"), "windows", "11"),
        (form(os="10.0.19045"), "windows", "10"),
        ("系统是Ubuntu24.04，无法运行", "ubuntu", "24.04"),
        ("rocm on Arch is broken again", "arch", None),
        ("Works on Linux, fails on Windows", "windows", None),
        ("It hangs on Fedora 43. On Windows there is no problem.", "fedora", "43"),
        ("Windows::gfx1151::release / Test hipblaslt", "windows", None),
        ("| OS | Ubuntu 24.04.4 |", "ubuntu", "24.04.4"),
        (form(os="Windows 11, WSL2 with Ubuntu 24.04"), "wsl", "24.04"),
        (form("I run this in WSL.", os="Ubuntu 22.04"), "wsl", "22.04"),
        (form(os="Ubuntu 24.04", rocminfo="WSL environment detected."), "wsl", "24.04"),
        (form("It works in WSL.", os="Ubuntu 24.04"), "ubuntu", "24.04"),
        (form(fenced("ii hsa-runtime-rocr4wsl-amdgpu"), os="Ubuntu 24.04 (not WSL)"), "ubuntu", "24.04"),
        (form(os="Ubuntu 24.04 container on a Fedora 43 host"), "fedora", "43"),
        ("Container OS: Ubuntu 22.04\nHost OS: RHEL 9.6", "rhel", "9.6"),
        (form(fenced("FROM ubuntu:22.04"), os="Debian 13"), "debian", "13"),
    ],
)
def test_reads_the_system(text, os, version):
    environment = read(text)
    assert (value_of(environment.os), value_of(environment.os_version)) == (os, version)


@pytest.mark.parametrize(
    ("log", "os"),
    [
        ('File "C:\\work\\train.py", line 3', "windows"),
        ("OSError: [WinError 126] The specified module could not be found", "windows"),
        ("amdgpu 0000:03:00.0: BAR 0 [mem 0xc0000000-0xcfffffff]", "linux"),
        ("6.18.2-arch1-1", "arch"),
        ("/opt/rocm/lib/libamdhip64.so", "linux"),
    ],
)
def test_a_system_that_only_the_logs_betray_is_inferred(log, os):
    found = read(fenced(log)).os
    assert (found.value, found.inferred) == (os, True)


@pytest.mark.parametrize(
    "text", [form(), "wrong arch for the kernel", "sliding windows give NaNs", "a big win, in mint condition"]
)
def test_ordinary_words_and_the_forms_own_are_no_system(text):
    assert read(text).os is None
