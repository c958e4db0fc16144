"""The forms that errors take. A line gets the first rule that fits, so wrappers come after what they wrap."""

import re
from dataclasses import dataclass

CAUSE, ERROR, CONSEQUENCE = 1, 2, 3


@dataclass(frozen=True)
class Rule:
    needle: str  # in lower case; a line without it is not searched
    pattern: re.Pattern[str]
    template: str  # each {} takes a group, cleared of addresses, paths and numbers
    rank: int


def _rule(needle: str, pattern: str, template: str, rank: int = ERROR) -> Rule:
    return Rule(needle, re.compile(pattern), template, rank)


# One HIP status reaches the log as its name or as its description, through any of a dozen wrappers.
_HIP_STATUSES = {
    "invalid device function": "InvalidDeviceFunction",
    "no kernel image is available": "NoBinaryForGpu",
    "no ROCm-capable device is detected": "NoDevice",
    "an illegal memory access was encountered": "IllegalAddress",
    "unspecified launch failure": "LaunchFailure",
    "shared object initialization failed": "SharedObjectInitFailed",
    "invalid device ordinal": "InvalidDevice",
    "invalid configuration argument": "InvalidConfiguration",
    "device kernel image is invalid": "InvalidImage",
    "the operation cannot be performed in the present state": "IllegalState",
}
_SENTENCE = r"((?:[^.`]|\.(?! )|`(?! |$)){3,300})"  # up to a full stop, or the end of a code span
# A demangled name comes after its attributes and its type, which on Windows end with the calling convention.
_BEFORE_NAME = (
    r"(?:__declspec\(\w+\) )?(?:[^()\"]{0,300}?\b__(?:cdecl|stdcall|thiscall|vectorcall) "
    r"|(?:(?:public:|protected:|private:|static|const|unsigned|void|bool|int|float|double|(?:vtable|typeinfo) for) )*)"
)
_SYMBOL = rf"[`'‘\"]?{_BEFORE_NAME}([\w:~@.$]{{2,200}})"

RULES = (
    # The GPU and its driver
    _rule("memory access fault", r"Memory access fault by GPU", "Memory access fault by GPU"),
    _rule("hw exception", r"HW Exception by GPU(?:.{0,80}reason ?: ?(GPU Hang|\w+))?", "HW Exception by GPU: {}"),
    _rule("ring ", r"\bring ([a-z]{2,12})[\w.]{0,16} timeout", "amdgpu: ring {} timeout"),
    _rule("page fault", r"\[(gfx|mm)hub[0-9]?\] (?:no-retry |retry )?page fault", "amdgpu: {}hub page fault"),
    _rule("mes failed", r"MES failed to respon(?:d|se)(?: to msg=([A-Z_]+))?", "amdgpu: MES failed to respond {}"),
    _rule("gpu reset", r"GPU reset(?: begin|\([0-9]+\) (?:succeeded|failed))", "amdgpu: GPU reset"),
    _rule(
        "bug: ",
        r"\bBUG: (kernel NULL pointer dereference|soft lockup|unable to handle [a-z ]+?(?= at| for))",
        "BUG: {}",
    ),
    _rule(
        "/dev/kfd",
        r"Unable to open /dev/kfd read-write: (No such \w+|[A-Z][a-z]+ (?:not )?[a-z]+)",
        "Unable to open /dev/kfd: {}",
    ),
    _rule("rock module", r"ROCk module is NOT loaded", "ROCk module is NOT loaded"),
    _rule("driver not init", r"Driver not initialized", "Driver not initialized"),
    _rule("bad return status", r"Bad return status for module build", "DKMS: bad return status for module build"),
    # The compiler, and assertions
    _rule(
        "cannot select", r"Cannot select: (?:intrinsic %|.{0,80}? = )([\w.:]+)", "LLVM ERROR: Cannot select: {}", CAUSE
    ),
    _rule("error", r"(?:LLVM ERROR|error in backend): " + _SENTENCE, "LLVM ERROR: {}", CAUSE),
    _rule("assertion", r"Assertion [`'‘\"]?(.{1,300}?)['’`\"]? failed", "Assertion failed: {}", CAUSE),
    _rule("assertion failed", r"Assertion failed: (.{1,300}?)(?:, file |, function |$)", "Assertion failed: {}", CAUSE),
    _rule("internal assert", r"INTERNAL ASSERT FAILED at (\S+?):[0-9]", "INTERNAL ASSERT FAILED at {}", CAUSE),
    _rule("check failed", r"Check failed: " + _SENTENCE, "Check failed: {}", CAUSE),
    _rule("sanitizer", r"ERROR: (\w+Sanitizer: [\w-]+)", "{}", CAUSE),
    # Runtimes and libraries
    _rule(
        "tensilelibrary",
        r"Cannot read .{0,300}?TensileLibrary(?:.{0,120}?arch ?: (gfx\w+))?",
        "rocBLAS: cannot read TensileLibrary {}",
        CAUSE,
    ),
    _rule("hsa_status_error", r"\b(HSA_STATUS_ERROR\w*)", "{}"),
    *(
        rule
        for text, name in _HIP_STATUSES.items()
        for rule in (
            _rule(text.lower(), f"(?i){text}", f"HIP error: {text}"),
            _rule(f"hiperror{name.lower()}", rf"\bhipError{name}\b", f"HIP error: {text}"),
        )
    ),
    _rule("out of memory", r"(?:HIP|CUDA|ROCm|hip\w+)(?: error:)? out of memory", "HIP error: out of memory"),
    _rule("hiperroroutofmemory", r"hipErrorOutOfMemory", "HIP error: out of memory"),
    _rule("hiperror", r"\b(hipError[A-Z]\w+)", "HIP error: {}"),
    _rule("no hip gpus", r"No HIP GPUs are available", "No HIP GPUs are available"),
    _rule(
        "miopen", r"MIOpen(?:\(\w+\))?:? Error:? (?:\[\w+\] )?(?:\S+:[0-9]+: )?" + _SENTENCE, "MIOpen error: {}", CAUSE
    ),
    _rule("miopenstatus", r"\b(miopenStatus(?!Success)[A-Z]\w+)", "{}", CONSEQUENCE),
    _rule(
        "_status_",
        r"\b((?:HIP|CU|AMDSMI|RSMI)[A-Z]{0,10}_STATUS_(?!SUCCESS)[A-Z_]+"
        r"|(?:roc|hip)[a-z]+_status_(?!success|t\b|to_)[a-z_]+)",
        "{}",
    ),
    _rule("_error_", r"\b(HIPRTC_ERROR_[A-Z_]+)", "{}"),
    _rule("nccl", r"\b(nccl(?:UnhandledCuda|System|Internal|Remote)Error)", "{}"),
    _rule(" error", r"\b(?:HIP|ROCm|CUDA) error: " + _SENTENCE, "HIP error: {}"),
    _rule("rocblas error", r"rocBLAS error(?: from hip error code)?: " + _SENTENCE, "rocBLAS error: {}"),
    # The loader and the linker
    _rule(
        "cannot open shared",
        r"([\w+.-]{1,80}): cannot open shared object file",
        "{}: cannot open shared object file",
        CAUSE,
    ),
    _rule("version ", r"version [`'‘]([A-Z]+_[\w.]+)['’] not found", "version {} not found", CAUSE),
    _rule(
        "undefined",
        r"undefined (?:reference to|(?:hidden |protected )?symbol:) " + _SYMBOL,
        "undefined symbol: {}",
        CAUSE,
    ),
    _rule("unresolved external", r"unresolved external symbol " + _SYMBOL, "undefined symbol: {}", CAUSE),
    _rule(" -l", r"(?:cannot find|unable to find library) (-l[\w+.-]+)", "linker: cannot find {}", CAUSE),
    # Packages
    _rule(
        "depends: ",
        r"Depends: ([\w.+-]+).{0,200}? but .{0,100}?(?:installable|installed)",
        "apt: unmet dependency {}",
        CAUSE,
    ),
    _rule("unable to locate", r"Unable to locate package ([\w.+-]+)", "apt: unable to locate package {}", CAUSE),
    _rule("trying to overwrite", r"trying to overwrite '([^']+)'", "dpkg: trying to overwrite {}", CAUSE),
    _rule("key", r"\b(NO_PUBKEY|EXPKEYSIG|KEYEXPIRED)\b", "apt: {}", CAUSE),
    _rule("", r"(File has unexpected size|Hash Sum mismatch|does not have a Release file)", "apt: {}", CAUSE),
    _rule(
        "has no installation", r"Package '([\w.+-]+)' has no installation candidate", "apt: no candidate for {}", CAUSE
    ),
    _rule("no ", r"(?:No match for argument:|No provider of) '?([\w.+-]+)", "no such package: {}", CAUSE),
    _rule("because ", r"(?:─▶|cause:) Because (.{10,300}?)(?:, we can conclude.*)?$", "uv: because {}", CAUSE),
    _rule("nothing provides", r"nothing provides '?([\w.+/-]+)", "nothing provides {}", CAUSE),
    _rule(
        "",
        r"(?:No matching distribution found for|version that satisfies the requirement) ([\w.-]+)",
        "pip: no matching distribution for {}",
        CAUSE,
    ),
    _rule(
        "supported wheel", r"is not a supported wheel on this platform", "pip: not a supported wheel on this platform"
    ),
    _rule("dpkg", r"dpkg: error processing|Sub-process \S*dpkg returned an error", "dpkg failed"),
    _rule("e: ", r"^E: " + _SENTENCE, "apt: {}", CONSEQUENCE),
    # Builds
    _rule("cmake error", r"CMake Error(?: (?:at|in) .{1,300}?(?:\(\w+\)|\.txt))?: " + _SENTENCE, "CMake Error: {}"),
    _rule("", r"ninja: build stopped|\bg?make(?:\[[0-9]+\])?: \*\*\* \[|[0-9] errors? generated", "build stopped"),
    _rule("", r"ld returned [0-9]+ exit|(?:linker|frontend|amdgcn-link) command failed", "build stopped"),
    _rule(
        "error: ", r"error: (?:['‘](\S+)['’] file not found|(\S+\.h\w*): No such file)", "header not found: {}{}", CAUSE
    ),
    _rule(
        "error",
        r"(?:[0-9]:|\) ?:|(?:clang|lld|ld|gcc|\+\+|hipcc|cc1plus|ninja|flang)(?:-[0-9]+|\.exe)?:) "
        r"(?:fatal )?error(?: [A-Z]+[0-9]+)?: (.{3,300}?)(?: \[-W.*|; did you mean.*)?$",
        "error: {}",
    ),
    _rule("no rule to make", r"No rule to make target (\S+)", "make: no rule to make target {}"),
    # Exceptions and tests
    _rule(" are not close!", r"(AssertionError: [\w-]+ are not close)!", "{}"),
    _rule("", r"\b((?:[A-Z]\w{0,60})?(?:Error|Exception|Expired))(?<!\bError): " + _SENTENCE, "{}: {}"),
    _rule("error", r"^(?:E |\[\w+\]: )?(?:\w+\.)*+([A-Z]\w{1,60}Error):?$", "{}", CONSEQUENCE),
    _rule("terminate called", r"terminate called after throwing an instance of '([^']+)'", "terminate called: {}"),
    _rule("[ failed ]", r"\[ FAILED \] (?:\w+/)?(\w+)(?:/[0-9]+)?\.(\w+)", "test failed: {}.{}", CONSEQUENCE),
    _rule("failed", r"FAILED (?:\[[0-9.]+s\] )?\S+?\.py::([\w:]+)", "test failed: {}", CONSEQUENCE),
    _rule("failed", r"\.py::([\w:]+)\S* FAILED", "test failed: {}", CONSEQUENCE),
    _rule(
        " - ",
        r"\b[0-9]+ - ([\w.:-]+) \((?:Failed|Timeout|SEGFAULT|Subprocess aborted)\)",
        "test failed: {}",
        CONSEQUENCE,
    ),
    _rule(": test", r"^(?:ERROR|FAIL): (test\w+) \(", "test failed: {}", CONSEQUENCE),
    _rule("command not found", r"([\w.+-]{2,60}): command not found", "{}: command not found", CONSEQUENCE),
    # How a process ends
    _rule(
        "",
        r"Segmentation fault|SIGSEGV|segfault at |(?i:exception:? (?:code:? )?(?:0xc0000005|access violation))"
        r"|(?i:(?:code|status):? \(?(?:0xc0000005|3221225477|-1073741819)\b)",  # as Windows gives it to a parent
        "Segmentation fault",
    ),
    _rule("", r"Aborted \(core dumped\)|SIGABRT|^Aborted$|Python error: Aborted", "Aborted"),
    _rule("", r"(Illegal instruction|Bus error|Floating point exception)(?: \(core|$)", "{}", CONSEQUENCE),
    _rule("amdgpu", r"(?:\*ERROR\*|amdgpu: (?=.{0,80}[Ff]ail)) ?" + _SENTENCE, "amdgpu: {}", CONSEQUENCE),
    _rule(
        "error", r"(?:^|\] ?|`)(?:ERROR|[Ee]rror|[Ff]atal error)[:!] (?=.{12})" + _SENTENCE, "error: {}", CONSEQUENCE
    ),
    _rule("what():", r"\bwhat\(\): " + _SENTENCE, "exception: {}"),
    _rule("fatal: ", r"^fatal: " + _SENTENCE, "fatal: {}", CONSEQUENCE),
)

# These say only that something failed. They come last, and never stand in for a more telling signature.
WRAPPER = re.compile(
    r"(?:Segmentation fault|Aborted|build stopped|dpkg failed|amdgpu: GPU reset|\w+Error)$|terminate called"
    r"|(?:CalledProcessError|ChildFailedError|ProcessExitedException|ProcessRaisedException|EngineDeadError|DKMS):"
    r"|apt: Unable to correct problems|RuntimeError: (?:Engine core init|Error (?:compiling|building)|PassManager::run)"
    r"|error: (?:Process completed with exit|subprocess-exited|metadata-generation|Failed building wheel"
    r"|failed to solve|buildx failed|unable to execute command: (?:Abort|Segm))|CMake Error: -- Configuring"
)
# These have many causes, so sharing one does not make two issues duplicates.
GENERIC = re.compile(
    r"Memory access fault|HW Exception|amdgpu: (?:ring|\w+hub page|MES failed)|ROCk module|Driver not init|No HIP GPUs"
    r"|HSA_STATUS_ERROR(?:_OUT_OF_RESOURCES|_EXCEPTION|_MEMORY_\w+|_INVALID_ISA)?$|miopenStatus|nccl\w+Error|BUG: "
    r"|HIP error: (?:invalid (?:device|argument)|no |out of memory"
    r"|an illegal|unspecified|shared object|hipError(?:Unk|InvalidV))"
    r"|\w+_(?:STATUS_INTERNAL_ERROR|status_internal_error)|HIPRTC_ERROR_COMPILATION|Illegal instruction|Bus error"
    r"|AssertionError: (?:Tensor-likes|Scalars|False is not)|TimeoutExpired|Unable to open /dev/kfd"
    r"|RuntimeError: Engine process failed|error: (?:Cannot create report|too many errors)"
    r"|amdgpu: (?:probe of|Process information|Failed to (?:evict|suspend|restore) process)"
    r"|(?:error|exception): (?:clGet(?:Platform|Device)IDs|std::exception$)|\w+Error: Traceback"
    r"|.{0,80}The specified (?:module|procedure) could not be found|\w+_STATUS_INVALID_VALUE$"
)
# The errors of software that has no code for a chip, or that refuses it.
NO_CODE = (
    "HIP error: invalid device function",
    "HIP error: no kernel image",
    "HIP error: device kernel image is invalid",
    "rocBLAS: cannot read TensileLibrary",
    "HSA_STATUS_ERROR_INVALID_ISA",
)
