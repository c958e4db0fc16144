"""The faults that real kernels have, as edits to the suite's source."""

TILES, ONLINE = "triton_ops/tiles.py", "triton_ops/online_softmax.py"
HALF = ".to(tl.float16).to(tl.float32)"

# (the cases that must fail, file, old, new)
WRONG_MASK = [
    ("sdpa/fp16/*", "ops/sdpa.py", "is_causal=causal", "attn_mask=(q[0, 0, :, :1] * k[0, 0, :, 0] * 0 == 0).tril(1)"),
    (
        "conv/fp16/non-*",
        "ops/conv.py",
        "(image, weight, stride=stride, padding=weight.shape[-1] // 2)",
        "(functional.pad(image, [1] * 4, 'replicate'), weight)",
    ),
    ("backward/fp16/attention*", "ops/backward.py", "is_causal=True", "is_causal=False"),
    (
        "sort/fp16/37x*",
        "ops/sort.py",
        "return values, order,",
        "return values, x.shape[1] - 1 - x.flip(1).argsort(stable=True),",
    ),
    (
        "large-alloc/*/copies*",
        "ops/large_alloc.py",
        "buffer[offset : offset + WINDOW].copy_",
        "buffer[offset % 2**32 :][:WINDOW].copy_",
    ),
    ("triton-gemm/fp16/* fp8-gemm/fp8-ocp/*", TILES, "depth < K - start", "depth < K - start - 1"),
    (
        "fused-moe/fp16/*",
        "triton_ops/fused_moe.py",
        'tl.where(columns < EXPERTS, scores, float("-inf"))',
        'tl.where(columns < EXPERTS - 1, scores, float("-inf"))',
    ),
    ("fp8-quant/fp16/ocp*", "triton_ops/fp8_quant.py", "columns < width, other=0.0", "columns < width - 1, other=0.0"),
    ("softmax/fp16/*", "triton_ops/softmax.py", 'other=float("-inf")', "other=0.0"),
    ("rmsnorm/fp16/*", "triton_ops/rmsnorm.py", "columns < width, other=0.0", "columns <= width, other=0.0"),
    ("rope/fp16/*", "triton_ops/rope.py", "(pair < PAIRS)\n", "(pair < PAIRS - 1)\n"),
    (
        "flash-attention/fp16/*",
        "triton_ops/flash_attention.py",
        "columns[None, :] <= rows[:, None]",
        "columns[None, :] <= rows[:, None] + 1",
    ),
    (
        "paged-attention/fp16/*",
        "triton_ops/paged_attention.py",
        "tl.where(inside[None, :],",
        "tl.where(tokens[None, :] <= end,",
    ),
    ("mla-decode/fp16/*", "triton_ops/mla_decode.py", "tl.where(inside[None, :],", "tl.where(tokens[None, :] <= end,"),
]

DROPPED_TAIL = [
    ("copy/*/device*", "ops/copies.py", "data.clone()", "data * (torch.arange(len(data)) < len(data) // 64 * 64)"),
    ("gemm/bf16/strided*", "ops/gemm.py", "return a @ b if", "return a[:, :1024] @ b[:1024] if"),
    ("conv/bf16/pointwise*", "ops/conv.py", "conv2d(image, weight,", "conv2d(image[:, :64], weight[:, :64],"),
    (
        "batch-norm/fp16/*",
        "ops/batch_norm.py",
        "    return output, mean,",
        "    return output, x[..., :28].float().mean((0, 2, 3)),",
    ),
    ("sdpa/bf16/flash*", "ops/sdpa.py", "attention(q, k, v,", "attention(q, k[:, :, :192], v[:, :, :192],"),
    ("reduce/bf16/axes*", "ops/reduce.py", "x.sum(1), x.sum(0)", "x[:, :4096].sum(1), x.sum(0)"),
    ("sort/fp32/37x*", "ops/sort.py", "x.topk(TOP)", "x[:, :128].topk(TOP)"),
    ("fft/fp32/real*", "ops/fft.py", "rfft(x)", "rfft(x[:, :-1], n=1024)"),
    (
        "rng/fp32/*",
        "ops/rng.py",
        "generator=generator).cpu()",
        "generator=generator).index_fill(0, torch.arange(4096), 0).cpu()",
    ),
    (
        "solve/fp32/*",
        "ops/solve.py",
        "solve(matrix, sides)",
        "solve(matrix, sides * (torch.arange(131) < 128)[:, None])",
    ),
    (
        "backward/bf16/mlp*",
        "ops/backward.py",
        "_gradients(model, upstream, arguments)\n",
        "_gradients(model, upstream * (torch.arange(131) < 128)[:, None], arguments)\n",
    ),
    ("vector-add/fp16/triton*", "triton_ops/vector_add.py", "triton.cdiv(len(x), BLOCK)", "len(x) // BLOCK"),
    (
        "triton-gemm/fp16/* fp8-gemm/fp8-ocp/* fused-moe/fp16/*",
        TILES,
        "range(0, K, BLOCK_K)",
        "range(0, K // BLOCK_K * BLOCK_K, BLOCK_K)",
    ),
    *(
        (
            f"{op.replace('_', '-')}/fp16/*",
            f"triton_ops/{op}.py",
            "range(0, width, BLOCK)",
            "range(0, width - BLOCK, BLOCK)",
        )
        for op in ("fp8_quant", "softmax", "rmsnorm")
    ),
    ("rope/fp16/*", "triton_ops/rope.py", "triton.cdiv(heads, HEADS_PER_PROGRAM)", "heads // HEADS_PER_PROGRAM"),
    (
        "flash-attention/fp16/*",
        "triton_ops/flash_attention.py",
        "range(0, end, BLOCK_N)",
        "range(0, end // BLOCK_N * BLOCK_N, BLOCK_N)",
    ),
    (
        "paged-attention/fp16/* mla-decode/fp16/*",
        ONLINE,
        "begin + share, length)",
        "begin + share, tl.maximum(length // BLOCK_N * BLOCK_N, 1))",
    ),
]

LOW_PRECISION = [
    ("vector-add/fp32/torch*", "ops/vector_add.py", "return x + y", "return (x.half() + y).float()"),
    (
        "gemm/fp16/strided* gemm/bf16/strided*",
        "ops/gemm.py",
        "return a @ b if",
        "return sum(p @ q for p, q in zip(a.split(64, 1), b.split(64))) if",
    ),
    ("conv/fp32/*", "ops/conv.py", "conv2d(image, weight,", "conv2d(image.half().float(), weight,"),
    ("batch-norm/fp32/*", "ops/batch_norm.py", "batch_norm(x,", "batch_norm(x.half().float(),"),
    ("sdpa/fp32/flash*", "ops/sdpa.py", "attention(q, k, v,", "attention(q.half().float(), k, v,"),
    ("reduce/fp16/axes*", "ops/reduce.py", "x.sum(1), x.sum(0)", "x.sum(1), sum(x)"),
    ("fft/fp32/real*", "ops/fft.py", "rfft(x)", "rfft(x.half().float())"),
    ("solve/fp64/*", "ops/solve.py", "solve(matrix, sides)", "solve(matrix.float(), sides.float()).double()"),
    (
        "backward/fp32/*",
        "ops/backward.py",
        "_gradients(model, upstream, arguments)\n",
        "_gradients(model, upstream.half().float(), arguments)\n",
    ),
    (
        "triton-gemm/fp16/* fp8-gemm/fp8-ocp/* fused-moe/fp32/*",
        TILES,
        "max_num_imprecise_acc=0)",
        "max_num_imprecise_acc=0)\n        total = (total / 1024)" + HALF + " * 1024",
    ),
    ("fp8-quant/fp32/ocp*", "triton_ops/fp8_quant.py", "tl.abs(values))", f"tl.abs(values){HALF})"),
    (
        "softmax/fp32/*",
        "triton_ops/softmax.py",
        "        peak = new_peak",
        f"        peak, total = new_peak, total{HALF}",
    ),
    (
        "rmsnorm/fp16/*",
        "triton_ops/rmsnorm.py",
        "squares += values * values",
        f"squares = (squares + values * values){HALF}",
    ),
    ("rope/fp32/*", "triton_ops/rope.py", "(real * cosine - ", f"((real * cosine){HALF} - "),
    (
        "flash-attention/fp32/* paged-attention/fp32/* mla-decode/fp32/*",
        ONLINE,
        "tl.sum(weights, 1), weighted",
        f"tl.sum(weights, 1), weighted{HALF}",
    ),
]
