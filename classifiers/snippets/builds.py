"""A failure to configure, compile or link, as one script: the reporter's files, then their own commands."""

import re
import shlex
from collections.abc import Iterator, Sequence

from rocm_triage.classifiers.snippets.build_files import (
    CMAKE_LISTS,
    FILE_NAME,
    SourceFile,
    has_its_headers,
    has_main,
    is_for_rocm,
    source_files,
)
from rocm_triage.classifiers.snippets.installs import fails_at_work
from rocm_triage.classifiers.snippets.typed_commands import calls_of
from rocm_triage.classifiers.text.issue_text import IssueText
from rocm_triage.data.types.triage import Reproducer, Signature

_TARGET = "$GPU_TARGET"  # the plan's, where the reporter's compiler found theirs by itself
_LINK_ERROR = re.compile(r"undefined reference to|\b(?:ld|lld)(?:-link)?: (?:error: |cannot find)")
_COMPILE_ERROR = re.compile(
    r"(?:[0-9]\)? ?:|\b(?:clang|flang|llc|cc1plus)[\w+.-]{0,8}:) (?:fatal )?error\b"
    r"|error in backend|LLVM ERROR|^error: "
)
_ERROR_IN = re.compile(rf"(?m)^(?:\./)?({FILE_NAME}):[0-9]++[:,]")
_COMPILES_AS_IT_RUNS = re.compile(r"hiprtc|clBuildProgram|amd_comgr")
_COMPILER = re.compile(
    r"(?<![\w.+-])(hipcc|hipfc|(?:amd)?(?:clang(?:\+\+)?|flang)|g\+\+|gcc|c\+\+|llc)"
    r"(?:-[0-9]{2}|\.exe|\.bat)?[\"']?(?= )"
)
_CMAKE = re.compile(r"(?<![\w.-])cmake(?= )")
_ROCM_ROOT = re.compile(
    r"/opt/rocm-[0-9.]++|\$\((?:rocm-sdk path --root|hipconfig (?:-R|-p|--rocmpath|--path))\)"
    r"|\$\{?(?:ROCM|HIP)_(?:PATH|HOME)\}?"
)
_WITH_A_VALUE = re.compile(r"-(?:[oxIDLl]|X[\w=-]+|mllvm|include|isystem|target)|--(?:offload-arch|target)")
_FOREIGN_PATH = re.compile(r"(?:^-[IL]|^|=)(?:/(?!opt/rocm|usr/|dev/null)|[A-Za-z]:/|~|\.\./)|[$%]")
_NAMES_A_TARGET = re.compile(r"(?:offload-arch|amdgpu-target|mcpu|march|ARCHITECTURES|GPU_TARGETS)[= ]'?(?:gfx|amdgcn)")
_NO_LINK = {"-c", "-S", "-E", "-shared", "-fsyntax-only", "--genco", "--cuda-device-only", "--offload-device-only"}
_GOT_BUILT = re.compile(r"(?m)(?:^|[$&] )\./\w[\w.-]{0,40}$")
_OF_BUILDING = re.compile(r"(?i)compil|build|link|error|fail|cmake|clang|hipcc|llvm")
_MAX_COMMANDS = 6


def find_build(text: IssueText, signatures: Sequence[Signature], other: Reproducer | None) -> Reproducer | None:
    """Only where the post that has the source also has the build's error. `other` is the thread's other reproducer."""
    errors = [each.line for each in signatures if _is_of_a_build(each)]
    for comment, blocks in text.posts if errors and not fails_at_work(signatures) else ():
        post = "\n".join(block.text for block in blocks)
        shown = [line for line in errors if line[:40] in " ".join(f"{post} {text.title}".split())]
        if (_GOT_BUILT.search(post) and not _OF_BUILDING.search(text.title)) or "arch=native" in text.title:
            continue  # what fails comes later, or is the search for the machine's own GPU
        if shown and (files := list(source_files(blocks))) and (script := _script(files, post, shown)):
            hashes = (other.sha256, *other.in_thread) if other else ()
            return Reproducer("compile", script, comment.id if comment else None, hashes)
    return None


def _is_of_a_build(signature: Signature) -> bool:
    line = signature.line
    return bool(_COMPILE_ERROR.search(line) or _LINK_ERROR.search(line) or "CMake Error" in line)


def _script(files: list[SourceFile], post: str, errors: list[str]) -> str | None:
    post = _ROCM_ROOT.sub("/opt/rocm", post)
    headers = {file.name: file for file in files if file.name and file.name.endswith((".h", ".hpp", ".cuh"))}
    usable = [file for file in files if has_its_headers(file, list(headers)) and file.name not in headers]
    lists = next((file for file in usable if file.name == CMAKE_LISTS), None)
    sources = [file for file in usable if file.name != CMAKE_LISTS]
    placed, commands = _by_cmake(lists, sources, post, errors) if lists else _by_compiler(sources, post, errors)
    if not commands:
        return None
    return "".join([*(_written(name, file.text) for name, file in (headers | placed).items()), *commands])


def _written(name: str, text: str) -> str:
    end = "EOF"
    while end in text:
        end += "_"
    return f"cat > {name} <<'{end}'\n{text}\n{end}\n"


def _place(names: Sequence[str], sources: list[SourceFile]) -> dict[str, SourceFile]:
    """A file by its name; the one that is left, by being the first that could stand alone."""
    placed = {name: file for file in reversed(sources) for name in names if file.name == name}
    missing = [name for name in names if name not in placed]
    others = [file for file in sources if file not in placed.values() and re.search(r"#\s*include|\{", file.text)]
    if len(missing) == 1 and others:
        placed[missing[0]] = max(others, key=lambda file: (is_for_rocm(file), "#include" in file.text))
    return placed


def _by_compiler(sources: list[SourceFile], post: str, errors: list[str]) -> tuple[dict[str, SourceFile], list[str]]:
    placed: dict[str, SourceFile] = {}
    made: set[str] = set()
    commands: list[str] = []
    links = any(map(_LINK_ERROR.search, errors))
    typed = [(found[1], words) for found, words in calls_of(_COMPILER, post) if "-cc1" not in words]
    typed = [(compiler, words) for compiler, words in typed if any(map(_is_input, words))]
    for compiler, words in typed or _usual_command(sources, post):
        arguments, inputs, output = _arguments(words)
        wanted = [name for name in inputs if name not in made]
        files = {name: placed[name] for name in wanted if name in placed}
        files |= _place(
            [name for name in wanted if name not in placed], [s for s in sources if s not in placed.values()]
        )
        if not inputs or len(files) < len(set(wanted)) or not all(re.fullmatch(FILE_NAME, name) for name in files):
            continue
        if any(has_main(file) and _COMPILES_AS_IT_RUNS.search(file.text) for file in files.values()):
            continue  # the compiler that complains is the one that it calls
        is_program = len(files) < len(inputs) or any(map(has_main, files.values()))
        if not (is_program or links or compiler == "llc" or _NO_LINK & set(arguments)):
            arguments.append("-c")  # or a compiler that has the fix would fail for want of a main
        placed |= files
        made |= {output} if output else {re.sub(r"\.\w+$", ".o", name) for name in inputs}
        line = shlex.join([compiler, *arguments])
        is_hip = compiler == "hipcc" or ("clang" in compiler and re.search(r"-x ?hip|\.hip\b", line))
        commands.append(
            line + (f" --offload-arch={_TARGET}\n" if is_hip and not _NAMES_A_TARGET.search(line) else "\n")
        )
    return placed, list(dict.fromkeys(commands))[:_MAX_COMMANDS]


def _usual_command(sources: list[SourceFile], post: str) -> Iterator[tuple[str, list[str]]]:
    """For a HIP file that came with no command. Errors in several files show it to be an excerpt."""
    file = next((each for each in sources if is_for_rocm(each) and each.suffix == ".hip"), None)
    blamed = _ERROR_IN.findall(post)
    if (
        file
        and ("#include" in file.text or blamed)
        and len(set(blamed)) <= 1
        and not re.search(r"\bninja:|make.*\*\*\*", post)
    ):
        standard = re.findall(r"-std=(?:c|gnu)\+\+[0-9a-z]{2}", post)[:1]
        header = [] if "#include" in file.text else ["-include", "hip/hip_runtime.h"]
        name = next(
            (each for each in [*blamed, file.name] if each and not re.search(r"\.(h|hpp|cuh)$", each)), "main.hip"
        )
        yield "hipcc", [*standard, *header, name]


def _is_input(word: str) -> bool:
    return not word.startswith("-") and bool(
        re.fullmatch(rf"{FILE_NAME}|[\w.+-]+\.(?:o|a|so)", word.rpartition("/")[2])
    )


def _arguments(words: list[str]) -> tuple[list[str], list[str], str | None]:
    """The arguments without the reporter's own folders, the input files among them, and the output."""
    arguments: list[str] = []
    inputs: list[str] = []
    output = None
    remaining = iter(words)
    for word in remaining:
        if _WITH_A_VALUE.fullmatch(word):
            value = next(remaining, "")
            if word == "-o":
                output = value = value.rpartition("/")[2] or "a.out"
            joined = [f"{word}={value}"] if word == "--offload-arch" else [word, value]
            arguments += [] if _FOREIGN_PATH.search(value) or value == "native" else joined
        elif _is_input(word) and not word.startswith("/opt/rocm"):
            inputs.append(word.rpartition("/")[2])
            arguments.append(inputs[-1])
        elif word.startswith(("-", "/opt/rocm")) and not _FOREIGN_PATH.search(word) and word != "--offload-arch=native":
            arguments.append(word)
    return arguments, inputs, output


def _by_cmake(
    lists: SourceFile, sources: list[SourceFile], post: str, errors: list[str]
) -> tuple[dict[str, SourceFile], list[str]]:
    names = list(dict.fromkeys(re.findall(rf"(?<![\w./}}-])({FILE_NAME})(?![\w.])", lists.text)))
    placed = _place(names, sources)
    missing = [name for name in names if name not in placed]
    only_configures = all("CMake Error" in line for line in errors)
    if not re.search(r"(?i)hip|roc|hsa|miopen|rccl", lists.text) or (not only_configures and (missing or not placed)):
        return {}, []
    typed = next((words for _, words in calls_of(_CMAKE, post) if any(word[:2] == "-D" for word in words)), [])
    settings = re.findall(r"(?:^|\0)-D\0?([^\0]+)", "\0".join(typed))
    line = shlex.join(["cmake", "-S", ".", "-B", "build", *(f"-D{s}" for s in settings if not _FOREIGN_PATH.search(s))])
    if not _NAMES_A_TARGET.search(f"{line} {lists.text}"):
        line += f" -DCMAKE_HIP_ARCHITECTURES={_TARGET} -DGPU_TARGETS={_TARGET}"
    # CMake wants a target's files to exist, and does not read them.
    commands = [f"touch {' '.join(missing)}\n"] if missing else []
    return {CMAKE_LISTS: lists, **placed}, [
        *commands,
        line + ("\n" if only_configures else " && cmake --build build\n"),
    ]
