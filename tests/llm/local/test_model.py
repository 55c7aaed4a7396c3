import gguf
import numpy as np
import pytest

from chatbot.common.config import load_settings
from chatbot.llm.choose import open_model
from chatbot.llm.local.model import without_loop


def test_a_reply_that_repeats_itself_is_cut_and_others_are_not():
    line = "counts[word] = counts[word] + 1\n"
    assert without_loop("start\n" + line * 5) == "start\n" + line
    for text in ("start\n" + line * 3, "[" + "0, " * 200, "".join(f"print(value_{n})\n" for n in range(50))):
        assert without_loop(text) == text


@pytest.mark.parametrize(("rows", "is_small"), [(3_000, True), (14_000, False)])
def test_whether_a_model_is_small_goes_by_its_size(no_model_set, rows, is_small):
    writer = gguf.GGUFWriter("own.gguf", "llama")
    writer.add_token_list(["a", "b"])
    writer.add_token_types([1, 1])
    writer.add_tensor_info("weights", (rows, 1_000_000), np.dtype("float16"), rows * 2_000_000)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    writer.close()
    model = open_model(load_settings({"model": "local:own.gguf"}), print, None, bool).profile
    assert (model.is_small, model.room > 10_000) == (is_small, not is_small)
