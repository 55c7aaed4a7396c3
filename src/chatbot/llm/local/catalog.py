"""The models that can be fetched by name."""

from dataclasses import dataclass

_DESCRIPTION = ("config.json", "tokenizer.json", "tokenizer_config.json")


@dataclass(frozen=True)
class KnownModel:
    """A model on the Hugging Face hub. Its files are one GGUF file, or a snapshot that is converted once.

    `quantization` is the GGML type that a snapshot's weights are converted to.
    """

    name: str
    repository: str
    files: tuple[str, ...]
    download_bytes: float
    quantization: str | None = None


def _snapshot(shards: int) -> tuple[str, ...]:
    numbered = [f"model-{number:05}-of-{shards:05}.safetensors" for number in range(1, shards + 1)]
    return (*_DESCRIPTION, *(numbered if shards > 1 else ["model.safetensors"]))


PREFERRED = KnownModel("Qwen3-4B", "Qwen/Qwen3-4B-GGUF", ("Qwen3-4B-Q4_K_M.gguf",), 2.5e9)
SECOND_CHOICE = KnownModel("SmolLM3-3B", "HuggingFaceTB/SmolLM3-3B", _snapshot(2), 6.2e9, "Q4_0")
MODELS = (
    PREFERRED,
    SECOND_CHOICE,
    KnownModel("Granite-3.3-2B-Instruct", "ibm-granite/granite-3.3-2b-instruct", _snapshot(2), 5.1e9, "Q4_0"),
    # At four bits, models this small get far more scripts wrong.
    KnownModel("SmolLM2-1.7B-Instruct", "HuggingFaceTB/SmolLM2-1.7B-Instruct", _snapshot(1), 3.4e9, "Q8_0"),
    KnownModel("SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct", _snapshot(1), 2.7e8, "Q8_0"),
)


def find(name: str) -> KnownModel | None:
    """Takes a model's name or repository, in any case, with or without "-Instruct"."""
    for model in MODELS:
        spellings = (model.name, model.repository, model.name.removesuffix("-Instruct"))
        if name.lower() in (spelling.lower() for spelling in spellings):
            return model
    return None
