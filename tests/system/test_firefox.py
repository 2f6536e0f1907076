"""One pass through the page in Firefox, which Playwright cannot drive as Debian builds it."""

import shutil

import pytest

from rigs import KEY, ROOT, free_port, until

pytestmark = pytest.mark.system


@pytest.fixture
def firefox(tmp_path):
    from marionette_driver.marionette import Marionette

    log = str(tmp_path / "firefox.log")
    browser = Marionette(
        bin=shutil.which("firefox-esr"), port=free_port(), headless=True, gecko_log=log
    )
    browser.start_session()
    browser.timeout.implicit = 90
    yield browser
    browser.cleanup()


def test_training_probing_predicting_and_comparing(firefox, proxied):
    def find(path):
        return firefox.find_element("xpath", path)

    def control(label, inner=""):
        return find(f"//*[@id=//label[starts-with(normalize-space(), '{label}')]/@for]{inner}")

    def click(text):
        find(f"(//button|//a|//label)[normalize-space()='{text}']").click()

    firefox.navigate(f"{proxied.public}/")
    control("API key").send_keys(KEY)
    click("Continue")
    control("Task", "/option[.='My own trial types']").click()
    control("Model", "/option[.='CSC']").click()
    find("//img[contains(@alt, 'timeline')]")
    click("Train")
    find("//*[.='succeeded']")
    control("Reward at").send_keys("\ue014")  # the right arrow
    find("//*[@class='u-label' and .='rewarded, changed']")
    click("Learning")
    find("//img[contains(@alt, 'Heat map')]")

    click("Recordings")
    control("File of events").send_keys(str(ROOT / "examples/recording/events.csv"))
    until(lambda: control("Role of tone").get_property("value") == "1")
    click("Store the recording")
    click("Train and predict")
    find("//img[contains(@alt, 'Value LSTM predicts')]")
    control("File of a trace").send_keys(str(ROOT / "examples/recording/photometry.csv"))
    click("There was no training before the first day")
    click("Compare")
    firefox.switch_to_frame(find("//iframe"))
    assert "This is one animal" in find("//p[@class='summary']").text
