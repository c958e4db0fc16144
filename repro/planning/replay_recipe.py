"""The shell commands that replay an install, written from checked values alone."""

from collections.abc import Iterator, Sequence
from shlex import join, quote
from typing import NamedTuple
from urllib.parse import urlsplit

from rocm_triage.data.tables.distributions import Distribution
from rocm_triage.data.types.installs import PYTHON_TOOLS, Install, InstallStep
from rocm_triage.repro.inside.replay import FRESH, RECORD, VENV
from rocm_triage.repro.planning.checked_install import SOURCES

_INSTALL = {
    "apt": "DEBIAN_FRONTEND=noninteractive apt-get install -y",
    "dnf": "dnf install -y",
    "zypper": "zypper --non-interactive --gpg-auto-import-keys install",
}
# A reporter's desktop has these and a bare image lacks them.
_LIBRARIES = {
    "apt": ("libatomic1", "libgomp1", "libnuma1", "libquadmath0", "libgfortran5"),
    "dnf": ("libatomic", "libgomp", "numactl-libs", "libquadmath", "libgfortran"),
    "zypper": ("libatomic1", "libgomp1", "libnuma1", "libquadmath0", "libgfortran5"),
}
_FETCH = (
    'import sys, urllib.request as r; asked = r.Request(sys.argv[1], headers={"User-Agent": "rocm-triage"});'
    " sys.stdout.buffer.write(r.urlopen(asked, timeout=60).read())"
)


class Repository(NamedTuple):
    line: str  # an address, and for apt its suite and components
    key: str  # the address of the key that signs it


def replay_setup(
    install: Install, system: Distribution, python: str, repositories: Sequence[Repository], errors: str
) -> tuple[str, ...]:
    """All but the last are kept for later jobs. A library that the issue's `errors` miss stays missing."""
    tools = {step.tool for step in install.steps}
    has_wheels = not tools.isdisjoint(PYTHON_TOOLS)
    wanted = _LIBRARIES[system.manager] if has_wheels else ()
    libraries = [name for name in wanted if name.replace("numactl-libs", "libnuma").rstrip("015") not in errors]
    layers = [_base(system, libraries), *([_venv(system, python, "uv" in tools)] if has_wheels else [])]
    registered = [command for at, each in enumerate(repositories) for command in _register(system, each, f"rocm{at}")]
    return (*layers, _recorded(registered, [*_commands(install, system)], _sources(install)))


def checks_script(checks: Sequence[str]) -> str:
    lines = [f"python -c {quote(check)}" if check.startswith("import ") else check for check in checks]
    return "\n".join(lines or ["true"]) + "\n"


def _base(system: Distribution, libraries: list[str]) -> str:
    """A job's steps are run by `python3`, which on some systems is too old for them."""
    packages = join(["ca-certificates", *system.packages.split(), *libraries])
    install = f"{_INSTALL[system.manager]} {packages}"
    if system.manager == "apt":
        return f"apt-get update && {install} --no-install-recommends"
    extra = f" && {_INSTALL['dnf']} epel-release dnf-plugins-core && crb enable" if system.os == "rhel" else ""
    return f"{install}{extra} && ln -s /usr/bin/python{system.python} /usr/local/bin/python3"


def _venv(system: Distribution, python: str, with_uv: bool) -> str:
    own = python == system.python
    commands = [f"python3 -m venv {VENV}"] if own else []
    if with_uv or not own:
        commands += ["python3 -m venv /opt/uv", "/opt/uv/bin/pip install --no-cache-dir uv"]
    if not own:
        commands.append(f"UV_PYTHON_INSTALL_DIR=/opt/python /opt/uv/bin/uv venv --seed --python {quote(python)} {VENV}")
    return " && ".join(commands)


def _register(system: Distribution, repository: Repository, name: str) -> Iterator[str]:
    key = f"/etc/{name}.asc"
    yield f"python3 -c {quote(_FETCH)} {quote(repository.key)} >{key}"
    if system.manager == "apt":
        yield _write(f"/etc/apt/sources.list.d/{name}.list", f"deb [arch=amd64 signed-by={key}] {repository.line}")
        host = urlsplit(repository.line.partition(" ")[0]).hostname
        yield _write(f"/etc/apt/preferences.d/{name}", "Package: *", f"Pin: origin {host}", "Pin-Priority: 600")
    else:
        folder = "/etc/yum.repos.d" if system.manager == "dnf" else "/etc/zypp/repos.d"
        settings = (f"name={name}", f"baseurl={repository.line}", "priority=50", "gpgcheck=1", f"gpgkey=file://{key}")
        yield _write(f"{folder}/{name}.repo", f"[{name}]", *settings)


def _write(path: str, *lines: str) -> str:
    return f"printf '%s\\n' {join(lines)} >{path}"


def _commands(install: Install, system: Distribution) -> Iterator[str]:
    if any(step.tool == "apt" for step in install.steps):
        yield "apt-get update"
    for step in install.steps:
        options = [word for option in step.options for word in option if word]
        yield f"{_program(step)} {join([*options, *step.packages])}"
    # The development files unpack themselves on first use, which the sandbox's read-only root would not allow.
    if install.checks and any("devel" in package for step in install.steps for package in step.packages):
        yield f"{VENV}/bin/rocm-sdk path --root"


def _program(step: InstallStep) -> str:
    # Only its own log says that pip passed over an index that did not answer.
    pip = f"{VENV}/bin/pip install --no-cache-dir --disable-pip-version-check --progress-bar off --log {RECORD}/pip"
    return {"pip": pip, "uv": f"/opt/uv/bin/uv pip install --no-cache --python {VENV}", **_INSTALL}[step.tool]


def _sources(install: Install) -> list[str]:
    named = (value for step in install.steps for name, value in step.options if name in SOURCES)
    return list(dict.fromkeys(address if address.endswith(".html") else f"{address.rstrip('/')}/" for address in named))


def _recorded(preparation: list[str], commands: list[str], sources: list[str]) -> str:
    """It succeeds however the install ends. To an installer, an index that is gone looks like one that is empty."""
    ready = " && ".join([f"mkdir -p {RECORD}", *preparation])
    probes = "".join(
        f"; python3 -c {quote(_FETCH)} {quote(source)} >/dev/null 2>&1 || echo {quote(source)} >>{RECORD}/silent"
        for source in sources
    )
    install = f"( set -x; {' && '.join(commands)} ) >{RECORD}/log 2>&1; echo $? >{RECORD}/status"
    return f"{FRESH} set +e; {ready} || exit; {install}{probes}; chmod -R a+rX {RECORD}"
