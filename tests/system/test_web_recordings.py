"""Recordings, comparisons and the scorecard in Chromium, behind nginx."""

import httpx
import pandas as pd
import pytest

from browsing import HOSTILE, choose, follow, id_in, label, look, press, saved, see
from rigs import ROOT, until

pytestmark = pytest.mark.system
EXAMPLE = ROOT / "examples/recording"


def only(page, legend, *titles):
    page.get_by_role("group", name=legend).wait_for()
    for box in page.get_by_role("group", name=legend).locator("label").all():
        box.locator("input").set_checked(box.inner_text().strip() in titles)


def store(page, files):
    follow(page, "Recordings")
    label(page, "File of events").set_input_files(files)
    see(page, "Check each label's role")
    press(page, "Store the recording")


def test_a_refused_file_is_corrected_and_its_prediction_is_there_to_come_back_to(page, tmp_path):
    text = (EXAMPLE / "events.csv").read_text().replace("tone", f"tone {HOSTILE}")
    (path := tmp_path / "m1.csv").write_text(text.replace("0.03,water", "0.03,water,1", 1))
    follow(page, "Recordings")
    label(page, "File of events").set_input_files(path)
    see(page.get_by_role("alert"), "more cells than the header")
    path.write_text(text.replace("_s", ""))
    store(page, path)
    see(page.locator(".field", has=label(page, "Unit")), "say which")
    look(page, "reading")
    choose(page, "Unit", "s")
    press(page, "Store the recording")
    see(page, "Left out: lick (38)")
    only(page, "Models to predict with", "CSC", "ANCCR")
    press(page, "Train and predict")
    until(lambda: page.get_by_text("Prediction by").count() == 2)
    page.reload()
    follow(page, "Recordings")
    follow(page, "m1.csv")
    until(lambda: page.get_by_text("Prediction by").count() == 2)
    name, trials = saved(page, lambda: press(page, "Save each trial's responses"))
    assert (name.endswith("_trials.csv"), pd.read_csv(trials).rewards.sum()) == (True, 38)
    look(page, "recording")

    wide = pd.read_csv(EXAMPLE / "photometry.csv").assign(control=0.5)
    wide.to_csv(trace := tmp_path / "signal.csv", index=False)
    label(page, "File of a trace").set_input_files(trace)
    see(page, "must name the signal")
    label(page, "Column").fill("dff")
    press(page, "Read signal.csv again")
    only(page, "Models to compare", "CSC")
    look(page, "trace")
    press(page, "Compare")
    see(page.frame_locator("iframe"), "This is one animal")


def test_a_cancelled_training_is_shown_as_such(page, proxied, tmp_path):
    for name, rows in pd.read_csv(EXAMPLE / "events.csv").groupby("event"):
        rows[["onset_s", "duration_s"]].to_csv(tmp_path / f"{name}.csv", index=False)
    store(page, sorted(tmp_path.glob("*.csv")))
    see(page, "40 onsets of the cue “tone” and 38 outcomes")
    page.get_by_text("More settings", exact=True).click()
    press(page, "Edit the spec first")
    label(page, "Or blocks of training").fill("100000")
    press(page, "Train")
    press(page, "Cancel")
    see(page, "cancelled at")
    follow(page, "Recordings")
    follow(page, "events.zip")
    see(page, "cancelled at")
    see(page, "There is no prediction")


def test_a_manifest_is_compared_and_its_report_shared(page, proxied):
    follow(page, "Comparisons")
    label(page, "The folder that holds them").set_input_files(ROOT / "examples/comparison")
    page.get_by_label("The manifest, among").select_option(label="comparison/mice.csv")
    page.get_by_role("row", name="cy 1, 2, 3").wait_for()
    label(page, "Cue").fill("tone")
    label(page, "Reward").fill("water")
    only(page, "Models to compare", "CSC", "Presence")
    look(page, "manifest")
    press(page, "Compare")
    see(page.frame_locator("iframe"), "CSC fits best")
    name, fits = saved(page, lambda: press(page, "Save the fits"))
    assert (name, len(pd.read_csv(fits))) == ("mice_comparison_fits.csv", 12)
    press(page, "Share the report")
    url = page.get_by_label("Anyone with this link").input_value()
    assert "CSC fits best" in httpx.get(url, trust_env=False, timeout=60).text
    look(page, "comparison")
    first = proxied.lab.comparison(id_in(page)).info.spec.sessions[0]
    press(page, "Delete")

    choose(page, "Take the days from", "stored recordings")
    label(page, "Animal").fill("ana")
    option = label(page, "Recording").locator("option", has_text="ana-1.csv")
    label(page, "Recording").select_option(option.get_attribute("value"))
    until(lambda: label(page, "Trace").input_value() == "1")
    press(page, "Compare")
    page.locator("iframe").wait_for()
    assert proxied.lab.comparison(id_in(page)).info.spec.sessions == [first]
    assert httpx.get(url, trust_env=False).status_code == 404


def test_the_scorecard_is_made_and_read(page, proxied):
    follow(page, "Scorecard")
    only(page, "Models to score", "CSC")
    label(page, "Findings, from 1 to 20").fill("1, 44")
    press(page, "Score")
    see(page, "less than or equal to 20")
    look(page, "scorecards")
    label(page, "Findings, from 1 to 20").fill("1, 2")
    press(page, "Score")
    report = page.frame_locator("iframe")
    report.get_by_title("A dip at an omitted reward: pass").click()
    until(lambda: report.locator(":target").count())
    numbers = proxied.http.get(f"scorecards/{id_in(page)}/numbers").json()
    assert numbers["verdicts"] == {"csc": {"1": "pass", "2": "pass"}}
    look(page, "scorecard")

    follow(page, "Scorecard")
    press(page, "Reproduce")
    until(lambda: list(proxied.lab.experiments("running")))
    press(page, "Cancel")
    until(lambda: not [*proxied.lab.experiments("running"), *proxied.lab.experiments("queued")])
