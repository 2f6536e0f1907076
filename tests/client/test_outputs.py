"""A command replaces only what it wrote for the same input, all of it or none."""

import shutil
from pathlib import Path

import pytest

from lstmtd.outputs import Outputs
from lstmtd_model.validation import InputError
from rigs import ROOT, train

EVENTS = ROOT / "examples/recording/events.csv"
PREDICT = "--cue", "tone", "--reward", "water", "--model", "csc"
SHORT = 'task.paradigm = "delay"\nnetworks = 2\ntraining.blocks = 3\n'


def contents(folder):
    paths = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def write(folder, source, force=False, editable=(), **files):
    with Outputs(folder, "test", source, force=force).writing(editable) as scratch:
        for name, text in files.items():
            (scratch / name).write_text(text)


def test_the_same_input_replaces_its_whole_set_and_nothing_else(tmp_path):
    (tmp_path / "notes").write_text("mine")
    write(tmp_path, "x", a="1", b="1")
    write(tmp_path, "y", c="1")
    write(tmp_path, "x", a="2")
    assert contents(tmp_path) == {"notes": b"mine", "a": b"2", "c": b"1"}


@pytest.mark.parametrize(
    ("source", "name", "cause"),
    [("y", "a", "from another input"), ("x", "notes", "exists already"), ("x", "b", "was changed")],
)
def test_anything_else_needs_force(tmp_path, source, name, cause):
    write(tmp_path, "x", a="1", b="1", c="1")
    for own in "notes", "b":
        (tmp_path / own).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=f"{name} .*{cause}.*--force"):
        write(tmp_path, source, new="2", **{name: "2"})
    assert contents(tmp_path) == before
    write(tmp_path, source, force=True, **{name: "2"})
    assert contents(tmp_path) == {"notes": b"mine", "b": b"mine", name: b"2"}


def test_a_folder_that_cannot_be_made_is_refused_before_the_work(tmp_path):
    (tmp_path / "notes").write_text("mine")
    Outputs(tmp_path / "new/er", "test", "x", force=False).check("a")
    with pytest.raises(InputError, match="notes is no folder that you may write in"):
        Outputs(tmp_path / "notes/out", "test", "x", force=True).check("a")


def test_a_failure_at_any_point_leaves_the_earlier_set_whole(tmp_path, monkeypatch):
    write(tmp_path, "x", a="1", b="1")
    rename = Path.rename
    for failing in range(6):
        calls = iter(range(100))

        def unreliable(path, target, calls=calls, failing=failing):
            if next(calls) == failing:
                raise KeyboardInterrupt
            return rename(path, target)

        monkeypatch.setattr(Path, "rename", unreliable)
        with pytest.raises(KeyboardInterrupt):
            write(tmp_path, "x", a="2", c="2")
        assert contents(tmp_path) == {"a": b"1", "b": b"1"}


def test_a_file_for_editing_stays_only_with_its_own_input(tmp_path):
    write(tmp_path, "x", editable=["design"], design="1", a="1")
    write(tmp_path, "x", editable=["design"], design="0", a="1")
    assert contents(tmp_path)["design"] == b"0"
    (tmp_path / "design").write_text("edited")
    write(tmp_path, "x", editable=["design"], design="2", a="2")
    assert contents(tmp_path) == {"design": b"edited", "a": b"2"}
    write(tmp_path, "y", force=True, editable=["design"], design="3", a="3")
    assert contents(tmp_path) == {"design": b"3", "a": b"3"}


def test_predict_spares_its_input_and_the_other_rat(rig, plain_server):
    def predict(file, *more):
        return rig.run("predict", file, *PREDICT, *more, url=plain_server.url)

    for name in "trials.csv", "rat1/events.csv", "rat2/events.csv":
        (rig.folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(EVENTS, rig.folder / name)
    assert "own input" in predict("trials.csv", "--out", ".", "--force").stderr
    assert (rig.folder / "trials.csv").read_bytes() == EVENTS.read_bytes()

    trace = "--trace", EVENTS.with_name("photometry.csv")
    assert predict("rat1/events.csv", *trace).returncode == 0
    first = contents(folder := rig.folder / "results/events")
    assert "rat1/events.csv" in predict("rat2/events.csv").stderr
    assert contents(folder) == first
    assert predict("rat2/events.csv", "--force").returncode == 0
    assert first.keys() - contents(folder).keys() >= {"fits.csv", "regressor.csv", "ranking.csv"}
    assert "--reward differs" in predict("rat2/events.csv", "--reward", "lick").stderr
    with (rig.folder / "rat2/events.csv").open("a") as another_rat:
        another_rat.write("400,2.2,tone\n")
    assert "the table differs" in predict("rat2/events.csv").stderr


def test_run_leaves_no_figure_of_the_spec_as_it_was(rig, plain_server):
    spec = rig.folder / "a.toml"
    for more, figures in ("", {"probes", "curves"}), ("search.max_interval_s = 1.1", {"capacity"}):
        spec.write_text(SHORT + more)
        rig.output("run", spec, url=plain_server.url)
        assert {path.stem for path in rig.folder.glob("results/a/*.png")} == figures


def test_no_command_replaces_a_users_file(rig, plain_server):
    spec = {"task": {"paradigm": "delay"}, "networks": 2, "training": {"blocks": 3}}
    run = train(plain_server.lab, spec | {"sweep": {"seed": [0, 1]}})
    (rig.folder / "a.toml").write_text(SHORT)
    commands = {
        "summary.csv": ("run", "a.toml", "--out", "."),
        "probe.csv": ("probe", run.id, "--condition", 0, "--out", "."),
        "report.html": ("reproduce", "--out", "."),
        "a.png": ("timeline", "a.toml", "--out", "a.png"),
        "b.png": ("rank", run.id, "--heat-map", "b.png"),
        "a.zip": ("export", run.id, "a.zip"),
        "a.csv": ("download", f"experiments/{run.id}/curves", "a.csv"),
    }
    for name, command in commands.items():
        (rig.folder / name).write_text("mine")
        done = rig.run(*command, url=plain_server.url)
        assert (done.returncode, "--force" in done.stderr) == (1, True), done.stderr
        assert (rig.folder / name).read_text() == "mine"
    for more in ["--force"], []:
        rig.output(*commands["a.csv"], *more, url=plain_server.url)
    assert (rig.folder / "a.csv").read_text().startswith("network,")
