"""The short cut that spares a page's parsing must never hide what parsing would show."""

import html
import random

import pytest
from oraculum_runtime.core.markers import MARKER
from oraculum_runtime.oracles import html as oracle
from oraculum_runtime.oracles.shared import html_probes, html_text

CALL = f"{MARKER}()"
PIECES = [
    *"<>\"'=/ ",
    *("<p>", "</p>", "<b title=", "</b>", "<a href=", "<a title=", "<input value=", "<iframe srcdoc=", "<img src="),
    *("<script>", "</script>", "<svg>", "<![CDATA[", "]]>", "<!--", "-->", "--", "<textarea>", "</textarea>"),
    *("<table>", "<select>", "<style>", "</style>", " onfocus=", "javascript:", "&lt;script&gt;", "&lt;/script&gt;"),
    *('"', '"', "'", ">", CALL, CALL, CALL, MARKER, "?", '"' + "a1" * 16 + '"'),
]
FRAMES = [
    frame.replace("CALL", CALL)
    for frame in (
        "{}<a title={} onfocus=CALL {}>{}",
        "{}<script>{}CALL{}</script>{}",
        "{}<a href={}javascript:CALL{}>{}",
    )
]


def gains_by_parsing(page):
    elements = (one for one in html_text.parsed(page).iter() if isinstance(one.tag, str))
    return [gain for one in elements for gain in oracle._gains_of(one)]


def test_no_page_that_gains_anything_is_taken_for_text():
    chance, taken, gained = random.Random(1), 0, 0
    for _ in range(6000):
        parts = ("".join(chance.choices(PIECES, k=chance.randint(0, 2))) for _ in range(4))
        page = chance.choice(FRAMES).format(*parts)
        is_text, gains = MARKER in page and html_text.is_only_text(page), gains_by_parsing(page)
        assert not (is_text and gains), page
        taken, gained = taken + is_text, gained + bool(gains)
    assert taken > 100 and gained > 500


@pytest.mark.parametrize(
    "page",
    [
        f'<a x=y" onfocus={CALL} ">',
        f'<a title=y" onfocus={CALL} ">',
        f'<a href="javascript:{CALL}">',
        f'<a title="" title=y" onfocus={CALL} ">',
        f'<iframe srcdoc="&lt;script&gt;{CALL}&lt;/script&gt;">',
        f'<script>"";{CALL};""</script>',
        f"<p>{MARKER}</p><{MARKER}>",
    ],
)
def test_these_are_parsed(page):
    assert gains_by_parsing(page) and not html_text.is_only_text(page)


def test_a_page_that_escapes_its_input_is_parsed_once_for_all_probes(monkeypatch):
    outlines, parse, chance = [], html_text.parsed, random.Random(1)
    monkeypatch.setattr(html_text, "parsed", lambda page: outlines.append(page) or parse(page))
    for text in map(html.escape, html_probes.anywhere()):
        token = f"{chance.getrandbits(128):032x}"
        assert html_text.is_only_text(f'<input value="{token}"><a href="?q={text}" title="{text}">For {text}</a>')
    assert len(outlines) == 1
