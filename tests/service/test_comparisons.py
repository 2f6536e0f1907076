import io
import shlex

import numpy as np
import pandas as pd
import pytest

import animals
import lstmtd
from rigs import ROOT, until

LABELS = {"cue": ["tone", "light"], "reward": "water", "progress": False}
MODELS = ["csc", "presence"]


@pytest.fixture(scope="module")
def rows():
    return animals.manifest("csc")


@pytest.fixture(scope="module")
def compared(lab, rows):
    # Neither the order of the rows, nor a day without a trace, may disturb the learning.
    shuffled = [row | {"day": f"day {4 * row['day']}"} for row in reversed(rows)]
    shuffled[1]["trace"] = None
    name = "<b>three</b> mice"
    return lab.compare(shuffled, models=MODELS, name=name, **LABELS).wait(progress=False)


def write_files(rows, folder):
    lines = ["Animal;Day;Events;Trace;Sex;Trace shift (s)"]
    for row in rows:
        stem = f"{row['animal']}-{row['day']}"
        row["events"].to_csv(folder / f"{stem}.csv", index=False)
        trace = pd.DataFrame(dict(zip(["time_s", "dff"], row["trace"], strict=True)))
        trace.assign(control=0.0).to_csv(folder / f"{stem}-trace.csv", index=False)
        lines.append(f"{row['animal']};{row['day']};{stem}.csv;{stem}-trace.csv;f;0,0")
    (folder / "mice.csv").write_text("\n".join(lines), encoding="utf-8-sig")


def test_the_model_wins_for_every_animal_beside_both_nulls(compared):
    outcome, fits = compared.outcome, compared.fits().set_index(["model", "animal"])
    assert (outcome.verdict, outcome.best, outcome.over) == ("winner", ["csc"], "animals")
    assert set(fits.index.get_level_values("model")) == {"pulses", "kernel", *MODELS}
    assert fits.loc["csc", ["alpha_td", "earlier_trials"]].to_numpy().tolist() == [[0.05, 0]] * 3
    assert fits.loc["csc", "trials"].to_dict() == {"m2": 116, "m1": 174, "m0": 174}
    best = compared.ranking().iloc[0]
    scores = fits.loc["csc", "r_squared"]
    assert (best.model, best.r_squared) == ("csc", pytest.approx(scores.mean()))
    assert best.r_squared_high - best.r_squared == pytest.approx(4.3027 * scores.sem(), rel=1e-3)
    assert sum("day 12: there is no reward" in note for note in outcome.notes) == 3


def test_its_tables_and_its_report(compared, http, rows):
    trials = compared.trials().query("animal == 'm1' and day == 'day 8' and at == 'cue'")
    events = rows[4]["events"].query("event != 'water'")
    assert trials.onset_s.tolist() == events.onset_s.tolist()
    assert trials.trial_type.str.partition(",")[0].tolist() == events.event.tolist()
    omitted = compared.courses().query("trial_type == 'tone, unrewarded' and 1.3 < time_s < 1.7")
    assert omitted.measured.mean() == pytest.approx(omitted.csc.mean(), rel=0.15)
    assert omitted.measured.mean() < omitted.pulses.mean() - 0.2
    table = pd.read_csv(io.BytesIO(http.get(f"comparisons/{compared.id}/tables/fits").content))
    assert table.r_squared.tolist() == pytest.approx(compared.fits().r_squared.tolist())
    page = http.get(f"comparisons/{compared.id}/report")
    assert (page.text.count("data:image/png"), page.text.count("<b>three")) == (4, 0)
    assert "sandbox" in page.headers["content-security-policy"]
    assert "3 animals, with 8 recorded days and 464 trials" in page.text
    assert compared.plot().axes[0].get_yticklabels()[0].get_text() == "CSC"


def test_a_model_that_cannot_take_the_outcomes_keeps_its_row(plain_lab, rows):
    events = rows[0]["events"].copy()
    events.loc[events.index[events.event == "water"][::5], "event"] = "shock"
    row = rows[0] | {"events": events}
    found = plain_lab.compare([row], models=["lstm", "csc"], aversive="shock", naive=True, **LABELS)
    fits = found.wait(progress=False).fits().set_index("model")
    assert "cannot take a size of -1" in fits.note["lstm"]
    assert fits.r_squared.isna().to_dict() == {"pulses": 0, "kernel": 0, "csc": 0, "lstm": 1}
    assert found.ranking().model.iloc[-1] == "lstm"


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda rows: [*rows, rows[0]], {}, "row 4 of the manifest: m0 has the day 1 twice"),
        (lambda rows: [r | {"trace": None} for r in rows], {}, "has 0 trials with a trace"),
        (lambda rows: [rows[0] | {"events": "no.csv"}], {}, "there is no file no.csv"),
        (list, {"reward": "waters"}, r"did you mean 'water'\? \(the events in row 1"),
        (list, {"reward": "juice"}, "animal m0: has no reward on any day"),
        (list, {"models": ["cs"]}, "models: unknown kind 'cs'"),
        (list, {"models": ["csc"], "parameters": {"gama": [0.9]}}, "did you mean 'gamma'"),
        (list, {"parameters": {"gamma": [0.9, 2]}}, "less than or equal to 1"),
        (list, {"parameters": {"memory_blocks": [1, 2]}}, "changes the size"),
        (list, {"trace_colum": "a"}, "did you mean 'trace_column'"),
    ],
)
def test_what_is_wrong_is_named_before_any_work(plain_lab, rows, change, options, message):
    before = len(list(plain_lab.comparisons()))
    with pytest.raises(lstmtd.InvalidInput, match=message):
        plain_lab.compare(change(rows[:3]), **LABELS | options)
    assert len(list(plain_lab.comparisons())) == before


@pytest.mark.system
def test_it_survives_a_cancel_a_killed_worker_and_a_killed_server(either_rig, rows):
    first = either_rig.serve()
    options = LABELS | {"models": ["csc", "microstimulus"]}
    expected = first.lab.compare(rows, name="calm", **options).wait(progress=False).fits()
    comparison = first.lab.compare(rows, **options)
    until(lambda: comparison.refresh().info.progress)
    assert comparison.cancel().status == "cancelled"
    assert first.lab.compare(rows, **options).id == comparison.id
    for worker in first.workers():
        worker.kill()
    until(lambda: comparison.refresh().info.progress > 0.3)
    first.kill()
    again = either_rig.serve().lab.comparison(comparison.id).wait(progress=False)
    pd.testing.assert_frame_equal(again.fits(), expected)
    again.delete()


@pytest.mark.system
def test_the_commands(rig, rows):
    rig.serve()
    write_files(rows[:1], rig.folder)
    labels = shlex.split("--cue tone --cue light --reward water --model csc")
    refused = rig.run("compare", "mice.csv", *labels).stderr
    assert "--trace-column: must name the signal" in refused
    assert "row 2 of the manifest" in refused
    labels += ["--trace-column", "dff"]
    assert "CSC fits best" in rig.run("compare", "mice.csv", *labels).stdout
    assert rig.run("predict", "m0-1.csv", "--trace", "m0-1-trace.csv", *labels).returncode == 0
    compared, predicted = (
        pd.read_csv(rig.folder / f"results/{k}/fits.csv") for k in ("mice", "m0-1")
    )
    pd.testing.assert_frame_equal(compared.drop(columns="animal"), predicted.drop(columns="animal"))
    steps = pd.read_csv(rig.folder / "results/m0-1/prediction.csv")
    onsets = steps.time_s[np.diff(steps.cs_light, prepend=0) > 0]
    assert onsets.tolist() == rows[0]["events"].query("event == 'light'").onset_s.tolist()

    options = ["--trace", "m0-1-trace.csv", "--design", "--out", "given", *labels]
    assert rig.run("predict", "m0-1.csv", *options).returncode == 0
    given = pd.read_csv(rig.folder / "given/fits.csv").set_index("model")
    assert 0 < given.r_squared["csc"] < compared.set_index("model").r_squared["csc"]


def test_inspect_prints_a_command_that_runs(rig):
    rig.serve()
    folder = rig.folder / "my events"
    folder.mkdir()
    for name, table in pd.read_csv(ROOT / "examples/recording/events.csv").groupby("event"):
        (1000 * table.onset_s).round().rename("timestamps").to_csv(
            folder / f"{name}.csv", index=False
        )
    command = shlex.split(rig.run("inspect", "my events").stdout.splitlines()[-1])
    assert rig.run(*command[1:], "--model", "csc").returncode == 0
    trials = pd.read_csv(rig.folder / "results/my events/trials.csv")
    assert (len(trials), trials.rewards.sum(), set(trials.reward_label.dropna())) == (
        40,
        38,
        {"water"},
    )
    assert trials.onset_ms.tolist() == pd.read_csv(folder / "tone.csv").timestamps.tolist()
