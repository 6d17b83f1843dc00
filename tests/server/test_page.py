import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")

MARKUP = '<img src="x" onerror="document.title = 1">'
GERMAN = "Das ist ein sehr schönes Haus, und wir wohnen gern darin."


@pytest.fixture(scope="module")
def page(server):
    expect.set_options(timeout=60_000)
    only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[only_loopback]).new_page()
        errors, urls = [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda message: errors.append(message.text))
        page.on("request", lambda request: urls.append(request.url))
        page.goto(server.url)
        expect(page.locator("#target")).to_have_value("de")
        yield page
    assert not errors
    assert all(url.removeprefix("blob:").startswith(server.url) for url in urls)


def test_typing_pointing_and_choosing(page, server):
    answer = server.translate("I have a dog.", alternatives=3).json
    page.fill("#text", f"I have a dog. {GERMAN}")
    expect(page.locator("#translation")).to_have_text(f"{answer['translatedText']} {GERMAN}")
    expect(page.locator(".flagged")).to_have_text(GERMAN)
    page.get_by_text("Hund.", exact=True).hover()
    expect(page.locator("#origin")).to_have_text("I have a dog.")
    expect(page.locator("#origin mark").last).to_have_text("dog.")

    page.keyboard.press("Escape")
    page.mouse.move(0, 0)
    page.keyboard.press("ArrowRight")
    expect(page.locator("#origin mark").first).to_have_text("I")
    expect(page.locator("#choices button")).to_have_text(answer["alternatives"])
    for key in ("Tab", "Tab", "Enter", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("#translation")).to_have_text(f"{answer['alternatives'][0]} {GERMAN}")
    expect(page.locator("#warning")).to_have_text("It was in the target language already.")


def test_text_stays_text(page):
    page.fill("#text", f"Hello {MARKUP}")
    expect(page.locator("#translation")).to_contain_text(MARKUP)
    page.locator("#translation span span").first.click()
    expect(page.locator("#origin")).to_contain_text(MARKUP)
    assert (page.locator("img").count(), page.title()) == (0, "Translate")


def test_a_dropped_file_comes_back(page, server):
    dropped = page.evaluate_handle(
        "() => { const all = new DataTransfer(); all.items.add(new File(['Good morning.'], '<i>a.txt')); return all }"
    )
    page.dispatch_event("#text", "drop", {"dataTransfer": dropped})
    with page.expect_download() as download:
        page.get_by_text("Download <i>a.de.txt").click()
    assert download.value.path().read_text() == server.translate("Good morning.").json["translatedText"]


def test_the_pair_is_chosen_and_a_phone_is_wide_enough(page):
    page.set_viewport_size({"width": 360, "height": 640})
    page.select_option("#source", "fr")
    expect(page.locator("#target option")).to_have_text(["Portuguese (Brazil)"])
    expect(page.locator("#translation")).to_have_attribute("lang", "pt-BR")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
