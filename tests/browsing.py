"""What the tests of the web page share. Set SCREENSHOTS to a folder to keep pictures."""

import os
from pathlib import Path

from rigs import until

HOSTILE = "<img src=x onerror=alert(1)>"


def sign_in(page, url, key):
    page.goto(f"{url}/")
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="New experiment").wait_for()


def look(page, name):
    """At phone width in dark, and at desktop width in light. Nothing may overflow."""
    until(lambda: not page.get_by_text("Loading…").locator("visible=true").count(), 60)
    for variant, width, scheme in ("phone", 375, "dark"), ("desktop", 1200, "light"):
        page.set_viewport_size({"width": width, "height": 860})
        page.emulate_media(color_scheme=scheme)
        until(lambda: page.evaluate("document.documentElement.scrollWidth <= innerWidth"), 5)
        if folder := os.environ.get("SCREENSHOTS"):
            page.wait_for_timeout(200)
            page.screenshot(path=Path(folder) / f"{name}-{variant}.png", full_page=True)
    assert page.locator("img[src=x]").count() == 0


def label(scope, text):
    return scope.get_by_label(text, exact=True)


def choose(scope, text, option):
    label(scope, text).select_option(label=option)


def press(scope, text):
    scope.get_by_role("button", name=text, exact=True).click()


def follow(scope, text):
    scope.get_by_role("link", name=text, exact=True).click()


def see(scope, text):
    scope.get_by_text(text).locator("visible=true").first.wait_for()


def saved(page, action):
    with page.expect_download() as download:
        action()
    return download.value.suggested_filename, download.value.path()


def id_in(page):
    return page.evaluate("location.hash").partition("?")[0].rpartition("/")[2]
