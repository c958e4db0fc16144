"""A real llama.cpp server with a real model, which is far too weak for the job."""

import json
from contextlib import contextmanager

import gguf
import numpy as np
import requests
from huggingface_hub import hf_hub_download

from support.testbed import TESTBED, Daemons, free_port, program, wait_for

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
KEY = "a-key-for-llama"


@contextmanager
def llama_server(folder, context_tokens):
    """Gives its URL."""
    server, model, port = program("llama-server"), TESTBED / "small-model.gguf", free_port()
    if not model.exists():
        _convert(partial := model.with_suffix(f".{port}"))
        partial.rename(model)

    def is_up():
        assert process.poll() is None, (folder / "llama.log").read_text()
        try:
            return requests.get(f"http://127.0.0.1:{port}/health", timeout=5).ok
        except requests.ConnectionError:
            return False

    with Daemons(folder) as daemons:
        options = ["--host", "127.0.0.1", "--port", port, "--api-key", KEY, "-c", context_tokens, "-t", 1, "-np", 1]
        without_f16 = ["-fa", "off", "-ctk", "f32", "-ctv", "f32"]  # this build has no instructions for it
        process = daemons.start("llama", server, "-m", model, *options, *without_f16)
        wait_for(is_up, "llama-server")
        yield f"http://127.0.0.1:{port}/v1"


def _fetched(name):
    with open(hf_hub_download(NAME, name), encoding="utf-8") as file:
        return json.load(file)


def _convert(path):
    """Its makers publish this model as safetensors, and llama.cpp's own converter needs transformers."""
    config, tokenizer = _fetched("config.json"), _fetched("tokenizer.json")
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    out = gguf.GGUFWriter(path, "llama")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_head_count(heads["q_proj"])
    out.add_head_count_kv(heads["k_proj"])
    out.add_rope_freq_base(config["rope_theta"])
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary, special = tokenizer["model"]["vocab"], {each["content"] for each in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types([gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens])
    out.add_token_merges(tokenizer["model"]["merges"])
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)
    out.add_chat_template(_fetched("tokenizer_config.json")["chat_template"])

    names, small = (
        gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"]),
        gguf.GGMLQuantizationType.Q8_0,
    )
    for name, weights in _tensors(hf_hub_download(NAME, "model.safetensors")):
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the halves that rotate together
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        name = names.get_name(name, try_suffixes=[".weight"])
        if weights.ndim == 2:
            out.add_tensor(name, gguf.quantize(weights, small), raw_dtype=small)
        else:
            out.add_tensor(name, weights)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def _tensors(path):
    """They are bfloat16, which numpy lacks: the upper half of a float32."""
    data = np.memmap(path, np.uint8, "r")
    start = 8 + int(data[:8].view("<u8")[0])
    for name, entry in json.loads(bytes(data[8:start])).items():
        if name != "__metadata__":
            halves = data[start:][slice(*entry["data_offsets"])].view("<u2")
            yield name, (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])
