"""Building, training and reading experiments in Chromium, behind nginx."""

import json

import httpx
import pandas as pd
import pytest

from browsing import HOSTILE, choose, follow, id_in, label, look, press, saved, see
from rigs import KEY, ROOT, train, until

pytestmark = pytest.mark.system
DELAY = {"task": {"paradigm": "delay"}}


def text_of(page):
    return json.loads(label(page, "Spec, as JSON").input_value())


def test_the_form_and_the_text_are_one_spec_that_is_trained_once(page, proxied):
    page.get_by_text("The same spec, as text").click()
    label(page, "Spec, as JSON").fill(json.dumps(DELAY | {"seed": 7, "networks": 1}))
    label(page, "Name").fill("typed later")
    label(page, "Interval, cue to reward (s)").fill("1.25")
    see(page.locator(".field", has=label(page, "Interval, cue to reward (s)")), "use 1.2 or 1.3")
    press(page, "Train")
    page.wait_for_timeout(1500)
    see(page.get_by_role("alert"), "use 1.2 or 1.3")
    label(page, "Interval, cue to reward (s)").fill("3")
    choose(page, "Model", "CSC")
    page.get_by_text("Parameters of CSC").click()
    label(page, "gamma").fill("0,9")
    see(page, "1 network. That takes under a second")
    mine = text_of(page)
    look(page, "new")

    choose(page, "Start from an example", "Capacity (capacity)")
    until(lambda: label(page, "Networks").input_value() == "")
    press(page, "Undo")
    follow(page, "Experiments")
    page.go_back()
    page.reload()
    assert text_of(page) == mine
    page.get_by_role("button", name="Train", exact=True).dblclick()
    see(page, "succeeded")
    ((run,),) = [list(proxied.lab.experiments(name="TYPED LATER"))]
    spec = run.spec
    assert (spec.seed, spec.task.interval_s, spec.model.kind, spec.model.gamma) == (
        7,
        3,
        "csc",
        0.9,
    )


def test_text_that_is_no_spec_breaks_nothing(page):
    page.get_by_text("The same spec, as text").click()
    for text, words in (
        ('{"task": ', "valid JSON"),
        ('{"task": {"paradigm": "delay"}, "then": 5}', "Then: "),
    ):
        label(page, "Spec, as JSON").fill(text)
        see(page, words)
        see(page, "The form will be back")
    label(page, "Spec, as JSON").fill(json.dumps(DELAY))
    label(page, "Networks").wait_for()


def test_every_example_and_a_file_of_ones_own_open(page, tmp_path):
    shipped = [path for path in (ROOT / "examples").rglob("*") if path.suffix in (".toml", ".yaml")]
    examples = label(page, "Start from an example")
    until(lambda: examples.locator("option").count() == 1 + len(shipped))
    for name in examples.locator("option").all_inner_texts()[1:]:
        with page.expect_response("**/estimates?") as estimate:
            examples.select_option(label=name)
        assert (name, estimate.value.status) == (name, 200)
        assert "The form will be back" not in page.inner_text("main")
    choose(page, "Start from an example", "Blocking, phase 1 (gallery-blocking)")
    see(page, "networks, counting each phase anew")
    look(page, "new-chain")

    (path := tmp_path / "mine.toml").write_text("task.paradigm = trace")
    page.get_by_label("Or open a spec").set_input_files(path)
    see(page.get_by_role("alert"), "line 1")
    path.write_text("task.paradigm = 'trace'\nnetworks = 3")
    page.get_by_label("Or open a spec").set_input_files(path)
    see(page, "3 networks. That")


def test_a_design_built_in_the_form_is_probed_as_it_was_trained(page, proxied):
    choose(page, "Model", "CSC")
    choose(page, "Task", "My own trial types")
    label(page, "Cues").fill("tone, light")
    see(page, "30 networks")
    before = page.get_by_alt_text("timeline").get_attribute("src")
    first = page.get_by_role("group", name="Trial type 1")
    press(first, "Add a cue")
    light = first.get_by_role("group", name="Cue 2")
    label(light, "Starts (s)").fill("0.5")
    label(light, "Ends (s)").fill("0.8")
    press(first, "Add a reward")
    label(first.get_by_role("group", name="Reward 2"), "Size (below 0: aversive)").fill("3")
    press(page, "Add a trial type")
    until(lambda: page.get_by_alt_text("timeline").get_attribute("src") != before)
    look(page, "new-design")
    label(page, "Name").fill("serial")
    label(page, "Name").press("Enter")
    see(page, "succeeded")

    def played():
        name, path = saved(page, lambda: page.get_by_role("button", name="Download").press("Enter"))
        table = pd.read_csv(path)
        table = table[(table.trial == table.trial.iloc[-1]) & (table.network == table.network[0])]
        paid = table[table.us != 0]
        return (
            name,
            table.time_s[table.cs_light > 0].tolist(),
            dict(zip(paid.time_s, paid.us, strict=True)),
        )

    assert played() == ("serial_probe-rewarded.csv", [0.5, 0.6, 0.7], {1: 1, 2: 3})
    page.get_by_label("light starts at").press("ArrowRight")
    page.get_by_label("Reward 2 at").press("ArrowLeft")
    see(page, "rewarded, changed")
    assert played()[1:] == ([0.6, 0.7, 0.8], {1: 1, 1.9: 3})
    page.locator(".u-over").first.hover()
    until(lambda: "–" not in page.locator(".u-legend .u-value").first.inner_text())
    look(page, "probe")

    label(page, "Size of reward 2").fill("many")
    see(page.get_by_role("alert"), "must be a number")
    assert page.locator("canvas").count() == 0  # no old plot stays under the new settings
    choose(page, "Trial", "type 2 (trained)")
    assert played()[1:] == ([k / 10 for k in range(10)], {})
    assert list(proxied.lab.probes(experiment=id_in(page))) == []


def test_a_chain_with_a_sweep_is_one_study(page, proxied):
    label(page, "Name").fill("two speeds")
    label(page, "Or blocks of training").fill("200")
    page.get_by_text("Sweep: vary a field").click()
    choose(page, "Vary a field", "model.alpha_lstm")
    label(page, "Values of model.alpha_lstm").fill("0.01, 0")
    choose(page, "Vary a field", "model.beta")
    label(page, "Values of model.beta").fill("1, 0")
    press(page, "Add a later phase")
    later = page.locator("section", has=page.get_by_role("heading", name="Phase 2"))
    label(later, "Probability of reward").fill("0")
    label(later, "Or blocks of training").fill("20")
    press(page, "Train")
    until(lambda: page.get_by_role("cell", name="succeeded").count() == 4)
    see(page, "Earlier phases come first")
    see(page.locator(".u-legend"), "alpha_lstm = 0, beta = 1")
    look(page, "study")

    follow(page, "Phase 1: two speeds")
    see(page, "★ best")
    best = proxied.lab.experiment(id_in(page)).ranking().iloc[0]
    named = f"alpha_lstm = {best['model.alpha_lstm']:g}, beta = {best['model.beta']:g}"
    assert page.get_by_role("cell", name="★ best").inner_text().startswith(named)
    page.get_by_alt_text("Heat map of success").wait_for()
    look(page, "sweep")
    follow(page, "alpha_lstm = 0, beta = 1")
    follow(page, "Learning")
    see(page, "Learning of alpha_lstm = 0, beta = 1")
    see(page, "“Met criterion” counts")
    look(page, "learning")
    follow(page, "Phase 2")
    see(page, "Learning of alpha_lstm = 0, beta = 1")
    follow(page, "Spec and files")
    see(page, "Its networks started from those of two speeds")
    see(page, "We simulated")
    look(page, "about")
    parent = id_in(page)
    page.get_by_role("button", name="Train further").click()
    see(page, "30 networks. That")
    assert text_of(page)["start_from"] == {"experiment": parent, "condition": 0}
    follow(page, "Experiments")
    see(page.get_by_role("row", name="two speeds"), "a study of 2 phases")


def test_a_copy_has_every_phase_and_no_default_of_the_old_model(page, proxied):
    first = {"task": {"paradigm": "delay", "interval_s": 3}, "networks": 2}
    first |= {"model": {"kind": "csc", "lambda_td": 0.5}, "training": {"trials": 20}}
    later = {"task": first["task"] | {"reward_probability": 0}, "training": {"trials": 10}}
    _, (last,) = proxied.lab.submit_chain(first | {"name": "study", "then": [later]})
    page.goto(f"{proxied.public}/#/experiments/{last.wait().id}")
    press(page, "Start a copy")
    see(page, "4 networks, counting each phase anew")
    copy = text_of(page)
    assert (copy["model"], copy["training"]) == (first["model"], first["training"])
    assert [phase.keys() for phase in copy["then"]] == [{"task", "training"}]

    press(page, "Add a later phase")
    assert text_of(page)["then"][1]["training"] == {"trials": 10}
    page.get_by_role("button", name="Remove phase 3").press("Enter")
    page.wait_for_function("() => document.activeElement.closest('form')")


def test_a_search_shows_its_answer_and_conditions_share_a_probe(page, proxied):
    small = DELAY | {"networks": 4, "training": {"blocks": 30}}
    run = train(proxied.lab, small | {"search": {"max_interval_s": 1.2}})
    page.goto(f"{proxied.public}/#/experiments/{run.id}")
    see(page.get_by_role("region", name="Capacities"), "at least 1.2 s")
    assert not page.locator(".best").count()
    look(page, "search")

    run = train(proxied.lab, small | {"sweep": {"model.kind": ["lstm", "csc"]}})
    page.goto(f"{proxied.public}/#/experiments/{run.id}?tab=probe")
    choose(page, "Trial", "late")
    choose(page, "Condition", "CSC")
    see(page, "Live probe of CSC")
    assert label(page, "Trial").locator("option:checked").inner_text() == "late"


def test_a_copy_follows_its_changes_and_files_are_whole(page, proxied):
    run = train(
        proxied.lab, DELAY | {"name": "many/traces", "networks": 60, "record": {"networks": 60}}
    )
    page.goto(f"{proxied.public}/#/experiments/{run.id}?tab=spec")
    signals = page.get_by_role("group", name="training signals")
    choose(signals, "Format", "JSON")
    name, path = saved(page, lambda: press(signals, "Download"))
    assert (name, len(json.loads(path.read_text())["items"])) == (
        "many-traces_training-signals.json",
        120,
    )
    _, bundle = saved(page, lambda: press(page, "Save the whole experiment (zip)"))
    press(page, "Start a copy")
    label(page, "Interval, cue to reward (s)").fill("2")
    choose(page, "Model", "Leaky cascade")
    see(page, "60 networks. That")
    press(page, "Train")
    page.get_by_role("figure", name="Value, V").wait_for()
    assert proxied.lab.experiment(id_in(page)).spec.task.cs_duration_s == 2.1

    follow(page, "Experiments")
    page.get_by_text("Import an experiment").click()
    page.get_by_label("Its bundle").set_input_files(bundle)
    page.get_by_role("heading", name="many/traces", exact=True).wait_for()
    press(page, "Delete")
    page.get_by_role("heading", name="Experiments").wait_for()


def test_a_long_sweep_is_listed_to_its_end(page, proxied):
    sweep = {"model.gamma": [0.9995, 1.0], "seed": list(range(260))}
    run = train(proxied.lab, DELAY | {"networks": 1, "training": {"blocks": 1}, "sweep": sweep})
    page.goto(f"{proxied.public}/#/experiments/{run.id}")
    press(page, "Last")
    see(page, "501 to 520 of 520")
    follow(page, "gamma = 1, seed = 259")
    see(page, "Live probe of gamma = 1, seed = 259")
    ticks = [text.get_text() for text in run.plot_heat_map().axes[0].get_yticklabels()]
    assert ticks == ["0.9995", "1"]


def test_the_list_refreshes_and_keeps_its_filters_and_its_place(page, proxied):
    spec = DELAY | {"networks": 1, "training": {"blocks": 1}, "tags": {"subject": HOSTILE}}
    for number in range(60):
        proxied.lab.submit(spec | {"name": f"Éclair {number} {HOSTILE}"})
    follow(page, "Experiments")
    label(page, "Tag").fill("subject")
    see(page, "must be a key and a value")
    label(page, "Tag").fill(f"subject:{HOSTILE}")
    label(page, "Name").fill("éCLAIR")
    press(page, "Show more")
    link = page.get_by_role("link", name=f"Éclair 2 {HOSTILE}")
    link.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    link.click()
    page.get_by_role("heading", name=f"Éclair 2 {HOSTILE}").wait_for()
    page.go_back()
    until(lambda: page.evaluate("scrollY") == top > 0)
    assert label(page, "Name").input_value() == "éCLAIR"
    proxied.lab.submit(spec | {"name": "éclair, late"})
    see(page, "éclair, late")
    label(page, "Name").fill("éclair 5")
    until(lambda: page.get_by_role("row").count() == 12)
    look(page, "list")


def test_a_figure_is_shared_and_the_link_revoked(page, proxied):
    run = train(proxied.lab, DELAY)
    page.goto(f"{proxied.public}/#/experiments/{run.id}")
    see(page, "29 of 30 networks (those that learned)")
    page.get_by_label("Reward at").press("ArrowRight")
    look(page, "experiment")
    press(page, "Share the figure")
    url = page.get_by_label("Anyone with this link").input_value()
    assert httpx.get(url, trust_env=False).content.startswith(b"\x89PNG")
    follow(page, "Links")
    look(page, "links")
    page.get_by_role("button", name="Revoke").click()
    see(page, "There is none")
    assert httpx.get(url, trust_env=False).status_code == 404


def test_a_read_only_key_reads_and_probes_and_is_told_so(open_page, proxied):
    key = proxied.rig.output("keys", "create", "guest", "--scope", "read").split()
    page = open_page(proxied.public, next(word for word in key if word.startswith("lstmtd_")))
    see(page, "Your key may only read")
    assert page.get_by_role("button", name="Train", exact=True).is_disabled()
    page.goto(f"{proxied.public}/#/experiments/{train(proxied.lab, DELAY).id}")
    see(page, "29 of 30 networks")
    assert saved(page, lambda: press(page, "Download"))[1].stat().st_size
    assert all(page.get_by_role("button", name=name).is_disabled() for name in ("Delete", "Share"))
    page.get_by_role("button", name="Forget key").click()
    label(page, "API key").fill("wrong")
    press(page, "Continue")
    see(page, "not known to this server")


def test_it_follows_a_training_through_a_crashed_worker_and_a_restart(open_page, rig):
    server = rig.serve()
    run = server.lab.submit(DELAY | {"training": {"blocks": 200_000}})
    page = open_page(server.url)
    page.goto(f"{server.url}/#/experiments/{run.id}?tab=learning")

    def grows():
        canvas, seen = (
            page.get_by_role("figure", name="Dopamine at the cue").locator("canvas"),
            set(),
        )
        until(lambda: seen.add(canvas.evaluate("canvas => canvas.toDataURL()")) or len(seen) > 2)

    grows()
    for worker in server.workers():
        worker.kill()
    grows()
    server.kill()
    see(page, "The server does not answer")
    press(page, "Cancel")
    page.get_by_role("button", name="Dismiss").wait_for()
    again = rig.serve(server.port)
    grows()
    assert page.get_by_role("alert").count() == 1  # the failed Cancel stays until it is read
    press(page, "Cancel")
    see(page, "cancelled at")
    assert again.lab.experiment(run.id).status == "cancelled"


def test_the_api_page_runs_an_example_offline(page, proxied):
    follow(page, "API")
    page.get_by_role("button", name="Authorize").first.click()
    page.locator(".modal-ux input").fill(KEY)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").last.click()
    page.get_by_text("Estimate Experiment").click()
    with page.expect_response(f"{proxied.public}/v1/estimates") as answer:
        page.get_by_role("button", name="Execute").click()
    assert answer.value.json()["networks"] == 30
