"""Converts a SmolLM or Granite snapshot (bfloat16 safetensors) to GGUF, the format that llama.cpp reads."""

import ctypes
import functools
import json
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from chatbot.common.system import usable_cores

_Type = gguf.GGMLQuantizationType
_MOST_WAITING = 8  # Tensors that have arrived and are not yet converted, each of which takes memory.
_ROWS_AT_ONCE = 512
# SmolLM3's own template opens with today's date, so that no cached prompt would last past midnight.
_SMOLLM3_TEMPLATE = (
    "{% for message in messages %}{{ '<|im_start|>' + message.role + '\\n' }}"
    "{% if message.role == 'assistant' %}{{ '<think>\\n\\n</think>\\n' }}{% endif %}"
    "{{ message.content + '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n<think>\\n\\n</think>\\n' }}{% endif %}"
)


@dataclass(frozen=True)
class _Family:
    """How a model family is converted: llama.cpp's names for it, and a chat `template` to replace its own."""

    architecture: gguf.MODEL_ARCH
    pre_tokenizer: str
    template: str | None = None


_FAMILIES = {
    "llama": _Family(gguf.MODEL_ARCH.LLAMA, "smollm"),
    "smollm3": _Family(gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe", _SMOLLM3_TEMPLATE),
    "granite": _Family(gguf.MODEL_ARCH.GRANITE, "refact"),
}


def convert(snapshot: Path, shards: Iterable[Iterator[bytes]], target: Path, quantization: str) -> None:
    """Converts each tensor as its bytes arrive. `snapshot` has the model's JSON files, and `shards` its weights."""
    config, tokenizer, chat = (
        json.loads((snapshot / f"{name}.json").read_bytes()) for name in ("config", "tokenizer", "tokenizer_config")
    )
    family = _FAMILIES[config["model_type"]]
    writer = gguf.GGUFWriter(target, config["model_type"])
    _describe_network(writer, config)
    _describe_tokenizer(writer, config, tokenizer, family)
    writer.add_chat_template(family.template or chat["chat_template"])

    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    waiting: deque[tuple[str, _Type, Future[NDArray[Any]]]] = deque()

    def add_finished(most_left: int) -> None:
        while len(waiting) > most_left:
            name, kind, converted = waiting.popleft()
            writer.add_tensor(name, converted.result(), raw_dtype=kind)

    with ThreadPoolExecutor(min(usable_cores(), 4)) as pool:
        for name, weights in (tensor for shard in shards for tensor in _tensors(shard)):
            if count := heads.get(name.split(".")[-2]):
                # llama.cpp interleaves the two rotary halves of each head.
                weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
            gguf_name = names.get_name(name, try_suffixes=(".weight",)) or name
            kind = _Type.F32 if weights.ndim == 1 else _type_for(gguf_name, gguf.GGMLQuantizationType[quantization])
            waiting.append((gguf_name, kind, pool.submit(_quantize, weights, kind)))
            add_finished(_MOST_WAITING)
        add_finished(0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _type_for(tensor: str, usual: _Type) -> _Type:
    """A tensor's quantization. Embeddings and attention values are small and suffer most from 4 bits, so they get 8."""
    is_sensitive = tensor.startswith("token_embd") or ".attn_v." in tensor
    return _Type.Q8_0 if is_sensitive else usual


def _quantize(bfloat16: NDArray[np.uint16], kind: _Type) -> NDArray[Any]:
    """Quantizes a few rows at a time, so that they stay in the processor's cache."""
    parts = []
    for rows in np.array_split(bfloat16, len(bfloat16) // _ROWS_AT_ONCE or 1):
        # bfloat16 is the top half of a float32.
        values = np.left_shift(rows, 16, dtype=np.uint32, order="C").view(np.float32)
        if kind == _Type.F32 or (quantize := _ggml_quantize()) is None:
            parts.append(gguf.quants.quantize(values, kind))
        else:
            part = np.empty(gguf.quant_shape_to_byte_shape(values.shape, kind), np.uint8)
            parts.append(part)
            quantize(kind, values.ctypes.data, part.ctypes.data, 0, *values.shape, None)
    return np.concatenate(parts)


@functools.cache
def _ggml_quantize() -> Any:
    """llama.cpp's own quantizer, if the wheel exports it. Unlike gguf's, it leaves Python free to download."""
    from xllamacpp import xllamacpp

    if function := getattr(ctypes.CDLL(xllamacpp.__file__), "ggml_quantize_chunk", None):
        function.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_int64] * 3, ctypes.c_void_p]
    return function


def _tensors(shard: Iterator[bytes]) -> Iterator[tuple[str, NDArray[np.uint16]]]:
    """The tensors of a safetensors file, which lie end to end after its index."""
    buffer = bytearray()

    def take(length: int) -> bytearray:
        nonlocal buffer
        while len(buffer) < length:
            buffer += next(shard)
        taken, buffer = buffer, buffer[length:]
        del taken[length:]
        return taken

    try:
        index = json.loads(take(int.from_bytes(take(8), "little")))
        index.pop("__metadata__", None)
        for name, entry in sorted(index.items(), key=lambda item: item[1]["data_offsets"]):
            begin, end = entry["data_offsets"]
            yield name, np.frombuffer(take(end - begin), np.uint16).reshape(entry["shape"])
    except (ValueError, KeyError):
        deque(shard, maxlen=0)  # Its checksum, at its end, tells whether it was damaged on the way.
        raise
    deque(shard, maxlen=0)


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])
    if config["model_type"] == "granite":
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], family: _Family
) -> None:
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = added["content"], kind
    rows = [tokens.get(number, (f"[PAD{number}]", gguf.TokenType.UNUSED)) for number in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list([text for text, _ in rows])
    writer.add_token_types([kind for _, kind in rows])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
