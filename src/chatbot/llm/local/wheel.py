"""Serves a model with the xllamacpp wheel. It reads the variables and the option that `llama-server` is given."""

import os
import signal
import sys

import xllamacpp

_WARNINGS_ONLY = 2


def main() -> None:
    given, parameters = os.environ, xllamacpp.CommonParams()
    parameters.model.path = given["LLAMA_ARG_MODEL"]
    parameters.hostnames = [given["LLAMA_ARG_HOST"]]
    parameters.port = int(given["LLAMA_ARG_PORT"])
    parameters.api_keys = [given["LLAMA_API_KEY"]]
    parameters.n_ctx = int(given["LLAMA_ARG_CTX_SIZE"])
    parameters.n_parallel = int(given["LLAMA_ARG_N_PARALLEL"])
    parameters.cache_ram_mib = int(given["LLAMA_ARG_CACHE_RAM"])
    parameters.cpuparams.n_threads = parameters.cpuparams_batch.n_threads = int(given["LLAMA_ARG_THREADS"])
    if given["LLAMA_ARG_FLASH_ATTN"] == "off":
        parameters.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    parameters.slot_save_path = sys.argv[sys.argv.index("--slot-save-path") + 1]
    parameters.ui = parameters.endpoint_slots = False
    parameters.enable_reasoning = 0
    parameters.verbosity = _WARNINGS_ONLY
    _server = xllamacpp.Server(parameters)  # It serves for as long as it is referred to.
    signal.pause()


if __name__ == "__main__":
    main()
