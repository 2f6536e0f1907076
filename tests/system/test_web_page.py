"""The page in Chromium, behind nginx. Set SCREENSHOTS to a folder to keep pictures."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from rigs import KEY, ROOT, train, until

pytestmark = pytest.mark.system
HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-quic"]
        )


@pytest.fixture
def page(browser, proxied):
    faults = []
    with browser.new_context(viewport={"width": 1200, "height": 860}) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        inside = (proxied.public, "blob:", "data:")
        page.on("request", lambda r: r.url.startswith(inside) or faults.append(r.url))
        page.goto(f"{proxied.public}/")
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        page.get_by_text("not known to this server").wait_for()
        page.get_by_label("API key").fill(KEY)
        page.keyboard.press("Enter")
        page.get_by_role("heading", name="New experiment").wait_for()
        yield page
    assert faults == []


def look(page, name):
    """At desktop width in light, and at phone width in dark, where nothing may overflow."""
    for variant, width, scheme in ("phone", 375, "dark"), ("desktop", 1200, "light"):
        page.set_viewport_size({"width": width, "height": 860})
        page.emulate_media(color_scheme=scheme)
        until(lambda: page.evaluate("document.documentElement.scrollWidth <= innerWidth"), 5)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{name}-{variant}.png", full_page=True)


def test_from_a_new_experiment_to_a_live_probe_by_keyboard(page, proxied):
    page.get_by_label("Interval").fill("1.25")
    page.get_by_text("use 1.2 or 1.3").wait_for()
    page.get_by_label("Interval").fill("1")
    page.get_by_text("39,600,000 network-steps").wait_for()
    page.get_by_alt_text("timeline").wait_for()
    look(page, "new")
    page.get_by_label("Name").press("Enter")
    page.get_by_text("succeeded").wait_for()
    page.get_by_text("29 of 30 networks (those that learned)").wait_for()

    def picture():
        return page.locator("canvas").first.evaluate("canvas => canvas.toDataURL()")

    before = picture()
    for _ in range(5):
        page.get_by_label("Reward at").press("ArrowRight")
        page.get_by_label("Cue lasts").press("ArrowRight")
    page.get_by_text("Reward at 1.5 s").wait_for()
    page.get_by_text("Cue lasts 1.6 s").wait_for()
    until(lambda: picture() != before)
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").press("Enter")
    live = pd.read_csv(download.value.path()).query("trial == 'live'")
    assert set(live.time_s[live.us > 0]) == {1.5}
    page.get_by_role("button", name="Methods").click()
    page.get_by_text("We simulated").wait_for()
    look(page, "experiment")
    run = proxied.lab.experiment(page.url.rpartition("/")[2])
    run.save_bundle(bundle := proxied.rig.folder / "a.zip")
    assert b"probes/0" not in bundle.read_bytes()


def test_a_users_own_model_is_offered_and_drawn(page):
    page.get_by_role("combobox", name="Model").select_option(label="Leaky cascade")
    page.get_by_text("36,000,000 network-steps").wait_for()
    page.get_by_label("Name").press("Enter")
    page.get_by_text("succeeded").wait_for()
    page.get_by_role("img", name="Value, V").wait_for()
    assert "Reward prediction" not in page.inner_text("main")
    look(page, "own-model")


def test_curves_grow_while_training_runs(page, proxied):
    run = proxied.lab.submit({"task": {"paradigm": "delay"}, "training": {"blocks": 200_000}})
    page.goto(f"{proxied.public}/#/experiments/{run.id}")
    canvas, seen = page.get_by_role("img", name="Dopamine at the cue").locator("canvas"), set()
    until(lambda: seen.add(canvas.evaluate("canvas => canvas.toDataURL()")) or len(seen) > 3)
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Resume").wait_for()
    assert run.refresh().status == "cancelled"


def test_browsing_filters_shows_heat_maps_and_keeps_text_as_text(page, proxied):
    sweep = {"model.alpha_lstm": [0, 0.01, 0.1], "model.beta": [0, 0.3, 1]}
    spec = {"task": {"paradigm": "delay"}, "training": {"blocks": 40}, "sweep": sweep}
    train(proxied.lab, spec | {"name": HOSTILE, "tags": {"subject": HOSTILE}})
    page.get_by_role("link", name="Experiments").click()
    page.get_by_label("Tag").fill("subject:nobody")
    page.get_by_text("No experiment matches").wait_for()
    page.get_by_label("Tag").fill(f"subject:{HOSTILE}")
    page.get_by_role("link", name=HOSTILE).wait_for()
    look(page, "list")
    page.get_by_role("link", name=HOSTILE).click()
    page.get_by_alt_text("Heat map").wait_for()
    assert page.get_by_role("heading", level=1).inner_text() == HOSTILE
    assert page.locator("img[src=x]").count() == 0
    look(page, "sweep")


def test_a_recording_is_uploaded_and_predicted(page):
    page.get_by_role("link", name="Recording").click()
    page.get_by_label("File").set_input_files(ROOT / "examples/recording/events.csv")
    page.get_by_label("Role of tone").select_option("cue")
    page.get_by_label("Role of water").select_option("reward")
    page.get_by_role("button", name="Train and predict").click()
    page.get_by_alt_text("Predicted dopamine").wait_for()
    assert "Left out: lick (38)" in page.inner_text("main")
    look(page, "recording")

    page.get_by_label("Model").select_option("anccr")
    page.get_by_role("button", name="Train and predict").click()
    page.get_by_role("link", name="30 networks trained").click()
    page.get_by_text("ANCCR (k = 0.01").wait_for()
    look(page, "anccr")


def test_the_api_page_runs_an_example_offline(page, proxied):
    page.get_by_role("link", name="API").click()
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill(KEY)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").last.click()
    page.get_by_text("Estimate Experiment").click()
    with page.expect_response(f"{proxied.public}/v1/estimates") as answer:
        page.get_by_role("button", name="Execute").click()
    assert answer.value.json()["networks"] == 30
