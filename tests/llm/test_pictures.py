"""What a model is shown of pictures."""

from pathlib import Path

import pytest
from PIL import Image

from chatbot import Chatbot, UsageError
from tests.support.model_server import error, fenced, in_turn, plan, task

CHART = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.title({!r})\nresult = 2"


@pytest.fixture
def receipt():
    """A photograph that the camera stored on its side."""
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "Camera maker"
    Image.new("RGB", (4000, 3000), "red").save("receipt.jpg", exif=exif)
    return "receipt.jpg"


@pytest.mark.parametrize(
    ("tasks", "kind"),
    [
        ([], "answer"),
        ([task("a", "read_file", "receipt.jpg")], "answer"),
        ([task("a", "think", "Read it")], "think"),
        ([task("a", "read_file", "receipt.jpg"), task("b", "think", "Read it", "a")], "think"),
        ([task("a", "think", "Read it", for_each="*.jpg")], "think"),
        ([task("a", text="Add it up")], "code"),
    ],
)
def test_whatever_the_plan_the_picture_is_seen_upright_small_and_without_metadata(bot, model, receipt, tasks, kind):
    model.on("plan", plan(*tasks))
    model.on("think", "A receipt")
    model.on("code", fenced("result = 1"))
    run = bot.ask("What is it?", [receipt])
    (picture,) = model.calls(kind)[0].pictures
    assert picture.width < picture.height < 1600 and not picture.getexif() and run.status == "succeeded"
    assert "A picture of 4000 × 3000 pixels" in model.calls("plan")[0].text
    assert "saw receipt.jpg as a picture" in run.answer


def test_a_scanned_page_is_seen(bot, model):
    Image.new("RGB", (600, 800), "blue").save("scan.pdf")
    model.on("plan", plan(task("a", "think", "Read it")))
    model.on("think", "Blue")
    bot.ask("What is it?", ["scan.pdf"])
    (asked,) = model.calls("think")
    assert "scan.pdf, page 1" in asked.text and asked.pictures[0].convert("RGB").getpixel((99, 99))[2] > 240


def test_a_model_that_turns_out_to_be_blind_is_sent_no_second_picture(bot, model, receipt):
    model.on("plan", plan(task("a", "think", "Read it")))
    model.on(
        "think", lambda asked: error(400, "unknown variant `image_url`, expected `text`") if asked.pictures else ""
    )
    for _ in range(2):
        assert "receipt.jpg is a picture, and scripted cannot see" in bot.ask("What is it?", [receipt]).answer
    assert sum(bool(asked.pictures) for asked in model.asked) == 1


def test_a_model_that_sees_corrects_its_chart_once_and_only_the_last_is_saved(model):
    model.on("code", fenced(CHART.format("First")))
    model.on("code", fenced(CHART.format("Second")), when="The title is cut off")
    model.on("pictures", "The title is cut off.")
    (done,) = Chatbot(model_images="on").run({"tasks": [task("a", text="Plot it")]}).tasks
    assert "Second" in done.final_code and [len(asked.pictures) for asked in model.calls("pictures")] == [1]
    assert [path.name for path in Path("outputs").glob("*/*")] == ["figure-1.png"]


@pytest.mark.parametrize(("images", "verdict", "looks"), [("on", "OK", 1), ("on", error(500), 1), (None, "Bad", 0)])
def test_a_chart_stands_unless_a_fault_is_seen(model, images, verdict, looks):
    model.on("code", in_turn(fenced(CHART.format("First")), "no second script"))
    model.on("pictures", verdict)
    (done,) = Chatbot(model_images=images).run({"tasks": [task("a", text="Plot it")]}).tasks
    assert (done.result, done.retry_count, len(model.calls("pictures"))) == (2, 0, looks)


def test_a_damaged_or_huge_picture_is_refused(bot, receipt):
    Path("cut.jpg").write_bytes(Path(receipt).read_bytes()[:2000])
    Image.new("1", (9100, 9100)).save("huge.png")
    for name, cause in (("cut.jpg", "is damaged"), ("huge.png", "pixels, which is the limit")):
        with pytest.raises(UsageError, match=cause):
            bot.ask("What is it?", [name])
