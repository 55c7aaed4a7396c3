"""The models that can be fetched by name."""

from dataclasses import dataclass

WEIGHTS = "model.safetensors"
_SNAPSHOT = ("config.json", "tokenizer.json", "tokenizer_config.json", WEIGHTS)


@dataclass(frozen=True)
class KnownModel:
    """A model on the Hugging Face hub. Its files are one GGUF file, or a snapshot that is converted once."""

    name: str
    repository: str
    files: tuple[str, ...]
    download_bytes: float


PREFERRED = KnownModel("Qwen3-4B", "Qwen/Qwen3-4B-GGUF", ("Qwen3-4B-Q4_K_M.gguf",), 2.5e9)
SECOND_CHOICE = KnownModel("SmolLM2-1.7B-Instruct", "HuggingFaceTB/SmolLM2-1.7B-Instruct", _SNAPSHOT, 3.4e9)
TINY = KnownModel("SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct", _SNAPSHOT, 2.7e8)
MODELS = (PREFERRED, SECOND_CHOICE, TINY)


def find(name: str) -> KnownModel | None:
    """Takes a model's name or repository, in any case, with or without "-Instruct"."""
    for model in MODELS:
        spellings = (model.name, model.repository, model.name.removesuffix("-Instruct"))
        if name.lower() in (spelling.lower() for spelling in spellings):
            return model
    return None
