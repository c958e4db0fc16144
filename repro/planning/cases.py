"""Which of the suite's operations could show an issue's fault."""

import re

from rocm_triage.data.types.environment import value_of
from rocm_triage.data.types.issues import Issue
from rocm_triage.data.types.triage import Triage

# Whatever is reported, these show whether the stack works at all: the runtime, a compiled kernel and a library.
ALWAYS = ("probe", "copy", "vector-add", "gemm")

_BY_WORDS = {
    r"miopen|hipdnn|conv(?:[123]d|olution|_)|\bconv\b|\bvae\b|resnet|yolo": ("conv", "batch-norm"),
    r"batch_?norm": ("batch-norm",),
    r"sdpa|scaled_dot_product|aotriton|attention|flash.?attn": ("sdpa", "flash-attention"),
    r"paged.?att|kv.?cache": ("paged-attention",),
    r"\bmla\b|deepseek": ("mla-decode",),
    r"\bmoe\b|fused_?moe|mixtral": ("fused-moe",),
    r"aiter": ("aiter-moe", "aiter-mla"),
    r"\bfp8|float8|scaled_mm": ("fp8-gemm",),
    r"triton|inductor|torch\.compile": ("triton-gemm", "softmax"),
    r"gemm|matmul|matrix mul|blas": ("gemm", "triton-gemm"),  # the same product by two paths
    r"softmax": ("softmax",),
    r"rms_?norm|layer_?norm": ("rmsnorm",),
    r"\brope\b|rotary": ("rope",),
    r"[rn]ccl|all_?reduce|all-reduce|distributed|multi.?gpu|tensor.?parallel|\bp2p\b": ("all-reduce",),
    r"fft": ("fft",),
    r"(?:roc|hip)rand|\brandn?\b|dropout|multinomial": ("rng",),
    r"(?:roc|hip)solver|linalg|magma|cholesky": ("solve",),
    r"rocprim|hipcub|thrust|\b(?:arg)?sort\b|topk|cumsum": ("sort", "reduce"),
    r"backward|autograd|\btraining\b|fine.?tun": ("backward",),
    r"out of memory|outofmemory|hipmalloc|\b[gv]tt\b|\bvram\b": ("large-alloc",),
}
_BY_SYMPTOM = {
    "crash": ("conv", "sdpa", "backward"),
    "hang": ("large-alloc", "conv", "sdpa", "backward"),
    "wrong-result": ("conv", "sdpa", "reduce", "softmax", "backward"),
    "out-of-memory": ("large-alloc",),
}
_SERVING = ("paged-attention", "flash-attention", "rmsnorm", "rope")
_BY_FRAMEWORK = {"vllm": _SERVING, "sglang": _SERVING, "comfyui": ("conv", "sdpa"), "triton": ("triton-gemm",)}


def choose_cases(issue: Issue, triage: Triage) -> tuple[str, ...]:
    environment = triage.environment
    # Not the whole post: a pasted package list names every library.
    clues = [
        issue.title,
        *(signature.line for signature in triage.signatures),
        *(component.value for component in environment.components),
        triage.reproducer.code if triage.reproducer else "",
    ]
    text = "\n".join(clues).lower()
    named = [op for words, ops in _BY_WORDS.items() if re.search(words, text) for op in ops]
    usual = _BY_FRAMEWORK.get(value_of(environment.framework) or "", ())
    return tuple(dict.fromkeys([*ALWAYS, *named, *usual, *_BY_SYMPTOM.get(triage.symptom.label, ())]))
