import pytest

from chatbot import Chatbot
from tests.support.http import html
from tests.support.model_server import task


@pytest.fixture
def answering(site, model):
    site.pages["/lake"] = html(
        "<title>The [lake](x)</title><p>Lake Verity is 212 metres deep.</p><a href='/more'>More</a>"
    )
    site.pages["/town"] = html("<title>Town</title><p>Its mayor is Ada Quill.</p>")
    tasks = [task(name, "scrape", f"{site.url}/{name}") for name in ("lake", "town", "gone")]

    def answer(reply, **settings):
        model.on("answer", reply.replace("SITE", site.url))
        run = Chatbot(**settings).run({"question": "Tell me of Lake Verity", "tasks": tasks})
        return run.answer.partition("\n\n**")[0].replace(site.url, "SITE"), [
            s.url.removeprefix(site.url) for s in run.sources
        ]

    return answer


@pytest.mark.parametrize(
    ("reply", "text", "sources"),
    [
        ("Ada Quill [2] rules; 212 m [1][2].", "Ada Quill [1] rules; 212 m [2] [1].", ["/town", "/lake"]),
        ("It is 212 m [1, 7].", "It is 212 m [1].", ["/lake"]),
        ("It is 212 m. Ada Quill rules. Enjoy!", "It is 212 m [1]. Ada Quill rules [2]. Enjoy!", ["/lake", "/town"]),
        ("See [the town](SITE/town) and [this](https://made.up/x).", "See the town [1] and this.", ["/town"]),
        ("It is 212 m [1], as SITE/gone says.", "It is 212 m [1], as (link removed: not read) says.", ["/lake"]),
        ("It is 212 m [1]; see SITE/more.", "It is 212 m [1]; see SITE/more (not read).", ["/lake"]),
        ("It is 212 m [1].\n\nSources:\n[1] Made up, https://made.up/x", "It is 212 m [1].", ["/lake"]),
        ("Deep [1].\nSources:\n" + "- [1] A - B: https://made.up/x\n" * 20 + "Bye.", "Deep [1].\nBye.", ["/lake"]),
        ("Fed by\nSources:\n- Rain [1]", "Fed by\nSources:\n- Rain [1]", ["/lake"]),
    ],
)
def test_only_what_was_retrieved_is_cited(answering, reply, text, sources):
    assert answering(reply) == (text, sources)


def test_a_small_models_own_numbers_are_not_trusted(answering):
    assert answering("The mayor is Ada Quill [1].", model="tiny-1b") == ("The mayor is Ada Quill [1].", ["/town"])


def test_the_sources_are_listed_as_text(answering, bot, site, model):
    answering("It is 212 m [1].")
    assert bot.show().answer.endswith(f"**Sources:**\n\n- [1] The \\[lake\\](x): {site.url}/lake")
    assert "[2] Town" in model.asked[0].text
