from chatbot.llm.local.model import without_loop


def test_a_reply_that_repeats_itself_is_cut_and_others_are_not():
    line = "counts[word] = counts[word] + 1\n"
    assert without_loop("start\n" + line * 5) == "start\n" + line
    for text in ("start\n" + line * 3, "[" + "0, " * 200, "".join(f"print(value_{n})\n" for n in range(50))):
        assert without_loop(text) == text
