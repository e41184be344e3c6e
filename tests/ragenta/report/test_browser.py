"""The report as a reader uses it, in headless Chromium."""

import re
import shutil
import time
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from ragenta.report import listing, write_report
from ragenta.schemas.records import Answer, Claim, FollowUp, Part, ShownPassage
from tests.ragenta.report.runs import (
    answered,
    contracts,
    filing,
    judged,
    railway,
    save_run,
    shown,
    sweep,
)

pytestmark = pytest.mark.service

NARROW = {"width": 360, "height": 700}
# Playwright turns the browser's background requests off. This leaves it no name to look up.
OFFLINE = ["--disable-quic", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", *OFFLINE])


@pytest.fixture
def visit(browser):
    """Opens a report. Any console message, dialog or further request fails the test."""
    problems, pages = [], []

    def open_report(path, place="", **options):
        address = Path(path).as_uri()
        page = browser.new_page(**options)
        page.set_default_timeout(15_000)
        pages.append(page)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, problems.append)
        page.on("request", lambda sent: sent.url.startswith(address) or problems.append(sent))
        page.goto(f"{address}#{place}")
        return page

    yield open_report
    for page in pages:
        page.close()
    assert not problems


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return write_report([save_run(tmp_path_factory.mktemp("runs") / "railway", *railway())])


@pytest.fixture(scope="module")
def typed_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typed").resolve()
    (folder / "docs/reports").mkdir(parents=True)
    (folder / "docs/reports/q1 #2.pdf").touch()
    (folder / "secret.txt").touch()
    return write_report([save_run(folder / "filing", *filing(), corpus=str(folder / "docs"))])


def address(page):
    return dict(parse_qsl(urlsplit(page.url).fragment))


def listed(page):
    return page.locator("#rows a").evaluate_all("rows => rows.map(row => row.dataset.id)")


def test_filter_open_choose_a_sentence_and_see_its_evidence(visit, report):
    page = visit(report)
    page.get_by_role("link", name="Questions").click()
    page.get_by_role("button", name="Had a follow-up").click()
    assert listed(page) == ["both"]
    page.locator("#rows a").click()
    expect(page.locator("#evidence mark")).to_have_text("The bridge has eleven arches.")

    page.get_by_role("button", name="Petrel is the oldest.").click()
    expect(page.locator("#evidence mark")).to_have_text("The oldest is called Petrel.")
    expect(page.locator("#evidence")).to_contain_text("Support 0.93")
    expect(page.locator("#evidence figcaption")).to_contain_text("[2]Engines")

    question = page.locator("#question")
    expect(question.locator(".strip").first.locator("circle")).to_have_count(3)
    expect(question.locator(".strip").first).to_contain_text("threshold 0.50")
    for text in ("A draft from fares.", "In part", "Added: Petrel [2]."):
        expect(question.get_by_text(text)).to_be_visible()
    question.get_by_text("Final prompt").click()
    expect(question.get_by_text("Answer from the passages: How many")).to_be_visible()


def test_filters_search_and_order(visit, report):
    page = visit(report, "view=questions")
    expected = {
        "Wrong": ["miswritten", "filtered", "missed"],
        "Abstained": ["missed"],
        "Failed": ["4", "5"],
        "Weakly supported": ["miswritten"],
    }
    for name, ids in expected.items():
        page.get_by_role("button", name=f"{name} {len(ids)}").click()
        assert listed(page) == ids
    page.get_by_role("button", name="All").click()
    page.get_by_label("Order").select_option("support")
    assert listed(page)[:3] == ["miswritten", "both", "filtered"]
    page.get_by_label("Search").fill("zurich CAFE")
    assert listed(page) == ["missed"]
    expect(page.locator("#question .notice")).to_contain_text("Not retrieved")
    expect(page.locator("#question .notice")).to_contain_text("Gold documents: café")
    page.get_by_label("Search").fill("(.*")
    expect(page.locator("#found")).to_have_text("No question matches.")


def test_the_overview_leads_to_the_questions_behind_it(visit, report):
    page = visit(report)
    expect(page.locator(".tiles")).to_contain_text("3 answered")
    expect(page.locator(".metrics tr", has_text="Accuracy").first).to_contain_text("0.250")
    page.get_by_role("link", name="Filtered out").click()
    expect(page.locator("#question h2")).to_have_text("What is the fare?")
    assert listed(page) == ["filtered"]
    page.go_back()
    failure = page.get_by_role("row", name="The prompt has")
    expect(failure.locator("td")).to_have_text("2")
    failure.get_by_role("link").click()
    expect(page.locator("#question .notice")).to_contain_text("9,001 tokens")


def test_by_keyboard_alone(visit, report):
    page = visit(report)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#question h2")).to_contain_text("How many arches")
    page.keyboard.press("j")
    expect(page.locator("#question h2")).to_have_text("What does a ticket cost?")
    page.keyboard.press("ArrowUp")
    expect(page.locator("#question h2")).to_contain_text("How many arches")
    for key in ("Enter", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#evidence mark")).to_have_text("The oldest is called Petrel.")
    page.keyboard.press("Escape")
    expect(page.locator("#rows a").first).to_be_focused()
    page.keyboard.type("/fare")
    assert listed(page) == ["filtered"]


def test_the_address_names_the_open_question_however_it_was_reached(visit, report):
    page = visit(report, "view=questions")
    page.keyboard.type("/fare")
    assert address(page).get("id") == "filtered"
    page.keyboard.press("Enter")
    expect(page.locator("#question")).to_be_focused()
    page.keyboard.press("Escape")
    assert address(page).get("id") == "filtered"
    page.get_by_label("Search").fill("what")
    page.get_by_role("button", name="Wrong").click()
    assert address(page).get("id") == "miswritten"
    page.get_by_label("Order").select_option("tokens")
    page.locator("#rows a").last.click()
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#questions")).to_be_hidden()
    page.get_by_role("link", name="Questions").click()
    assert address(page).get("id") == "filtered"

    page.reload()
    expect(page.locator("#question h2")).to_have_text("What is the fare?")
    expect(page.get_by_label("Search")).to_have_value("what")
    expect(page.get_by_label("Order")).to_have_value("tokens")
    expect(page.locator("#filters [aria-pressed=true]")).to_contain_text("Wrong")
    assert listed(page) == ["miswritten", "filtered"]


def test_a_linked_question_is_in_the_list_and_in_view_however_far_down(visit, tmp_path):
    answers = [answered(at, f"Bridge {at}?", [Claim(text="Yes.")], []) for at in range(400)]
    page = visit(write_report([save_run(tmp_path / "run", answers)]), "view=questions&id=250")
    expect(page.locator("#rows [aria-current]")).to_contain_text("Bridge 250?")
    expect(page.locator("#rows [aria-current]")).to_be_in_viewport(ratio=1)
    expect(page.locator("#question h2")).to_be_in_viewport()
    for name in ("Show earlier", "Show more", "Show earlier"):
        page.get_by_role("button", name=name).click()
    assert listed(page) == [*map(str, range(400))]


def test_the_causes_add_up_to_the_wrong_answers(visit, tmp_path):
    answers, judgments = railway()
    answers[4].input = {"answers": ["because"]}
    page = visit(write_report([save_run(tmp_path / "run", answers, judgments)]))
    card = page.locator(".card", has_text="Where wrong answers were lost")
    expect(card).to_contain_text("4 of the 5 questions")
    assert sum(map(int, card.locator("td.number").all_inner_texts())) == 4
    card.get_by_role("link", name="Failed").click()
    expect(page.locator("#question h2")).to_have_text("Why?")


def test_a_wrong_option_shows_the_gold_and_the_dropped_passage_that_held_it(visit, typed_report):
    page = visit(typed_report, "view=questions&id=option")
    expect(page.locator("#question .notice")).to_contain_text("Gold answer: B. 18 pounds")
    expect(page.locator("#question .notice")).to_contain_text("Filtered out")
    expect(page.locator(".value")).to_have_text("A. Nothing")
    fares = page.locator(".candidates > tbody", has_text="Fares")
    expect(fares).to_contain_text("by threshold")
    fares.get_by_role("button", name="Fares").click()
    expect(fares.get_by_text("A return ticket costs 18 pounds.")).to_be_visible()


def test_search_takes_a_plain_apostrophe_and_enter_opens_the_match(visit, typed_report):
    page = visit(typed_report, "view=questions", viewport=NARROW)
    page.keyboard.type("/what's")
    assert listed(page) == ["code"]
    page.keyboard.press("Enter")
    expect(page.locator("#question h2")).to_be_in_viewport()
    assert address(page)["id"] == "code"


def test_a_cell_is_shown_under_its_header_and_code_as_code(visit, typed_report):
    page = visit(typed_report, "view=questions&id=sum", viewport=NARROW)
    evidence = page.locator("#evidence")
    expect(evidence.locator("mark")).to_have_text(["Total assets", "66,027", "64,166"])
    header, cell = (evidence.get_by_text(text).bounding_box() for text in ("2022", "66,027"))
    assert header["x"] <= cell["x"] <= header["x"] + header["width"]
    assert 0 < cell["y"] - header["y"] < 60
    expect(evidence.locator("figcaption")).to_contain_text("Results > Assets")
    source = evidence.get_by_role("link", name="reports/q1 #2.pdf, page 4")
    expect(source).to_have_attribute("href", re.compile(r"^file:.*/q1%20%232\.pdf#page=4$"))
    evidence.get_by_role("button", name="Show all 7 rows").click()
    rows = evidence.locator("tbody tr")
    expect(rows.nth(2).locator("td")).to_have_text(["Receivables | net", "2,312", "2,241"])
    expect(rows.nth(4)).to_contain_text("<b class=planted>Other</b>")
    expect(rows.nth(5).locator("td")).to_have_text(["Property", "", "24,646"])
    assert evidence.locator(".prose").inner_text().startswith("Balance sheet\nIn millions")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.keyboard.press("j")
    expect(evidence.locator("pre mark")).to_have_text("print(items[0])")
    assert evidence.locator("pre").inner_text() == "if a < b:\n    print(items[0])"
    assert page.locator(".answer pre").inner_text() == "if a < b:\n    print(items[0])"
    expect(evidence.get_by_role("link")).to_have_count(0)
    page.keyboard.press("j")
    expect(page.locator("#question h2")).to_contain_text("audited")
    assert evidence.locator("mark").inner_text() == "unaudited.\nThey are"


def test_values_confidence_and_reasons(visit, typed_report):
    page = visit(typed_report)
    expect(page.locator(".coverage tbody tr").last).to_have_text(re.compile(r"0.250\s+1.000"))
    page.get_by_role("link", name="Questions").click()
    question = page.locator("#question")
    expect(question.locator(".value")).to_have_text("1,861,000,000 USD")
    for text in ("Confidence 0.91", "66,027 − 64,166 = 1,861", "They doubled.", "At verify"):
        expect(question.get_by_text(text)).to_be_visible()
    page.get_by_label("Order").select_option(label="Least sure first")
    assert listed(page)[:3] == ["audit", "code", "sum"]
    expect(question.locator(".value")).to_have_text("No")
    page.get_by_role("button", name="Abstained").click()
    expect(question.locator(".notice")).to_contain_text("Not stated.")
    expect(question.locator("section", has_text="Nearest passages")).to_contain_text("66,027")


def test_a_narrow_screen_shows_the_list_or_the_question(visit, report, tmp_path):
    def overflows():
        return page.evaluate("document.documentElement.scrollWidth > innerWidth")

    page = visit(report, viewport=NARROW)
    assert not overflows()
    page.get_by_role("link", name="Questions").click()
    expect(page.locator("#question")).to_be_hidden()
    page.locator("#rows a").first.click()
    expect(page.locator("#evidence mark")).to_be_in_viewport()
    expect(page.locator("#rows")).to_be_hidden()
    assert not overflows()
    page.get_by_role("link", name="All questions").click()
    expect(page.locator("#rows a").first).to_be_focused()

    page = visit(write_report([sweep(tmp_path)]), viewport=NARROW)
    assert not overflows()


def test_follows_the_readers_colour_scheme(visit, report):
    def brightness(scheme):
        page = visit(report, color_scheme=scheme)
        style = page.evaluate("(({color, backgroundColor}) => [color, backgroundColor])"
                              "(getComputedStyle(document.body))")  # fmt: skip
        return [int(colour.removeprefix("rgb(").split(",")[0]) for colour in style]

    text, ground = brightness("light")
    assert text < 60 and ground > 200
    text, ground = brightness("dark")
    assert text > 200 and ground < 60


def test_users_text_is_never_markup(visit, tmp_path):
    text = "</script><!--<script><img src=x onerror=alert(1)><b class=planted>\"'&amp; {{ 7*7 }}"
    answer = answered(
        text,
        text,
        [Claim(text=text, citations=[1], support=0.9, evidence=text)],
        [ShownPassage(passage=f"😀 {text} end", doc_IDs=[text], title=text)],
        parts=[Part(question=text, coverage="not")],
        follow_ups=[FollowUp(question=text, round=1, answer=text)],
        input={"answers": [text], text: text},
    )
    failed = Answer(id=text, question=text, status="failed", error=text)
    runs = [
        save_run(tmp_path / "<b class=planted>", [answer], judged(text, [text]), model=text),
        save_run(tmp_path / "second", [failed]),
    ]
    page = visit(write_report(runs))
    expect(page.locator(".changes h3")).to_have_text(text)
    page.locator(".changes a").first.click()
    for place in ("#question h2", "#evidence mark", "#rows .asked"):
        expect(page.locator(place)).to_have_text(text)
    assert page.locator("img, .planted").count() == 0


def test_several_runs(visit, tmp_path):
    page = visit(write_report([sweep(tmp_path)]))
    accuracy = page.locator(".side-by-side tr", has_text="Accuracy").first.locator("td")
    expect(accuracy).to_contain_text(["0.167", "+0.083 within noise", "+0.667 better"])
    dots = page.get_by_role("img", name="Accuracy by n").locator("circle")
    first, second, third = (dot.bounding_box() for dot in dots.all())
    assert first["x"] < second["x"] < third["x"] and first["y"] > second["y"] > third["y"]

    expect(page.locator(".changes > li")).to_have_count(8)
    versions = page.locator(".changes > li").first.locator(".prose")
    expect(versions).to_have_text(["It has 9 arches.", "It has 11 arches."])
    page.locator(".changes").get_by_role("link", name="n=1").first.click()
    expect(page.locator(".answer")).to_contain_text("11 arches")
    page.get_by_role("combobox", name="Run").select_option(label="n=0")
    expect(page.locator(".answer")).to_contain_text("9 arches")


def test_a_comparison_names_its_winner_and_takes_any_baseline(visit, tmp_path):
    page = visit(write_report([sweep(tmp_path)]), viewport=NARROW)
    expect(page.locator("#winner")).to_contain_text("n=1 wins (Accuracy 0.833), beyond noise")
    page.get_by_label("Baseline").select_option(label="n=1")
    page.reload()
    accuracy = page.locator(".side-by-side:visible tr", has_text="Accuracy").first
    expect(accuracy.locator("td")).to_contain_text(["−0.667 worse", "−0.583 worse", "0.833"])
    accuracy.locator("td").last.scroll_into_view_if_needed()
    expect(accuracy.locator("td").first).not_to_be_in_viewport(ratio=1)
    expect(accuracy.locator("th")).to_be_in_viewport(ratio=0.95)


def test_says_what_it_left_out_and_keeps_the_totals(visit, tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "DETAIL_BYTES", 2200)
    page = visit(write_report([save_run(tmp_path / "run", *railway())]), "view=questions&id=both")
    expect(page.locator(".left-out")).to_contain_text("The totals count all 6 questions.")
    expect(page.locator("#question")).to_contain_text("Details left out.")
    expect(page.locator("#question")).to_contain_text("Petrel is the oldest.")
    page.locator("#rows a").nth(1).click()
    expect(page.locator("#evidence mark")).to_have_text("Children ride free.")


def test_ten_thousand_questions_open_quickly(visit, tmp_path):
    claim = Claim(text="Eleven.", citations=[1], support=0.9, evidence="eleven arches")
    numbers = range(10_000)
    answers = [answered(at, f"Is bridge b{at} long?", [claim], shown("bridge")) for at in numbers]
    judgments = [each for at in numbers for each in judged(at, ["bridge"], ["fares"])]
    path = write_report([save_run(tmp_path / "large", answers, judgments)])

    started = time.monotonic()
    page = visit(path, "view=questions")
    page.get_by_label("Search").fill("b9999")
    expect(page.locator("#question h2")).to_have_text("Is bridge b9999 long?")
    expect(page.locator("#evidence mark")).to_have_text("eleven arches")
    assert time.monotonic() - started < 10
    assert page.locator(".left-out").count() == 0


@pytest.fixture(scope="module")
def grid_report(tmp_path_factory):
    run = save_run(tmp_path_factory.mktemp("grid") / "run", [*contracts(60)], each="document")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(listing, "DETAIL_BYTES", 60_000)
        return write_report([run])


def grid_rows(page):
    return [
        name.removeprefix("contract-")
        for name in page.locator("tbody th:visible").all_inner_texts()
    ]


def test_the_grid_sorts_filters_and_opens_a_cell_on_a_phone(visit, grid_report):
    page = visit(grid_report, viewport=NARROW, has_touch=True)
    assert len(grid_rows(page)) == 50
    assert page.evaluate("document.documentElement.scrollWidth") <= NARROW["width"]
    notice = page.get_by_role("button", name="How much notice")
    notice.tap()
    assert grid_rows(page)[:2] == ["59.pdf", "58.pdf"]
    notice.tap()
    assert grid_rows(page)[:2] == ["0.pdf", "3.pdf"]
    page.get_by_label("Filter renews").select_option("=No")
    page.get_by_label("Filter start").select_option("unsure")
    page.reload()
    assert grid_rows(page) == ["3.pdf", "17.pdf", "31.pdf", "45.pdf", "59.pdf"]

    page.locator("[data-id='notice@contract-3.pdf']").tap()
    expect(page.locator("#cell mark")).to_have_text("=Contract 3 settles notice.")
    expect(page.locator("#cell mark")).to_be_in_viewport()
    page.get_by_role("button", name="Close").tap()
    # This cell's details did not fit.
    page.locator("[data-id='=law@contract-59.pdf']").tap()
    expect(page.locator("#cell")).to_contain_text("Details left out")
    expect(page.locator("#cell")).to_contain_text("page 2: “=Contract 59 settles =law.”")
    expect(page.locator("#cell h2")).to_have_text("=Which <b>law</b> applies?")


def test_the_grid_by_keyboard(visit, grid_report):
    page = visit(grid_report)
    focused = page.locator(":focus")

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    page.get_by_label("Search the grid").focus()
    press("Tab", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    expect(page.locator("#cell")).to_contain_text("Failed. It is damaged.")
    press("Escape")
    expect(focused).to_have_attribute("data-id", "notice@contract-2.pdf")
    press(*["PageDown"] * 7)
    expect(focused).to_have_attribute("data-id", "notice@contract-59.pdf")
    expect(focused).to_be_in_viewport()
    press(*["PageUp"] * 7, "Enter")
    assert grid_rows(page)[0] == "59.pdf"
    press("ArrowDown", "f")
    assert grid_rows(page) == ["2.pdf"]

    page.get_by_role("link", name="Questions").click()
    expect(page.locator("#questions #evidence mark")).to_have_text("=Contract 0 settles renews.")
