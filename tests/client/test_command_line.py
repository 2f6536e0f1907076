import json
import signal

import pandas as pd
import pytest

import lstmtd
from lstmtd import scorecard, specs
from lstmtd.results import fetch_results
from rigs import ROOT, fingerprint, train, until

TOML = 'name = "Ünï"\n[task]\nparadigm = "delay"\n[model]\nalpha_lstm = 1e-2\n'
TOML += '[tags]\nday = "2024-05-01"\n'
YAML = "name: Ünï\ntask:\n  paradigm: delay\nmodel: {alpha_lstm: 1e-2}\ntags: {day: 2024-05-01}\n"
SPEC = {"name": "Ünï", "task": {"paradigm": "delay"}, "model": {"alpha_lstm": 0.01}}
SPEC |= {"tags": {"day": "2024-05-01"}}


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.toml", TOML.encode()),
        ("a.TOML", TOML.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.yaml", YAML.encode()),
        ("a.yml", YAML.encode("utf-16")),
        ("a.json", json.dumps(SPEC, ensure_ascii=False).encode("utf-8-sig")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_format_gives_the_same_spec(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    assert specs.load(tmp_path / name) == specs.load(SPEC)


BOMB = "a: &a [1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.toml", None, "No such file"),
        ("a.toml", b"[task\n", "line 1"),
        ("a.toml", TOML.encode("cp1252"), "save it as UTF-8"),
        ("a.yaml", b"task: {paradigm: delay}\nprobe: {trials: [lat]}", "did you mean 'late'"),
        ("a.yaml", b"task: {paradigm: delay}\nthen: [{task: {}}]", "then[0].task: needs"),
        ("a.txt", b"", ".json, .toml or .yaml"),
        ("a.yaml", b"", "a spec is a table"),
        ("a.yaml", b"seed: 1\nseed: 2\n", "line 2: found duplicate key"),
        ("a.yaml", BOMB.encode(), "over 1,000,000 values"),
        ("a.yaml", b"task: {paradigm: delay, intervall_s: 2}", "did you mean 'interval_s'"),
        ("a.yaml", b"task: {paradigm: delay, interval_s: .nan}", "finite"),
        ("a.yaml", b"task: {paradigm: delay, interval_s: 0.25}", "use 0.2 or 0.3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_spec_gets_one_line(rig, plain_server, name, data, cause):
    if data is not None:
        (rig.folder / name).write_bytes(data)
    done = rig.run("run", name, url=plain_server.url)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert cause in done.stderr
    assert not (rig.folder / "results").exists()


def test_the_readme_example(rig):
    done = rig.run("run", ROOT / "examples/experiment1.toml")
    assert "100%" in done.stderr
    folder = rig.folder / "results/experiment1"
    summary = pd.read_csv(folder / "summary.csv").set_index("task.paradigm")
    assert summary.index.tolist() == ["trace", "delay", "extended"]
    for paradigm, learned in summary.learned.items():
        assert learned > 20
        assert f"{paradigm} {learned} of 30" in " ".join(done.stdout.split())
    assert pd.read_csv(folder / "networks.csv").blocks.unique().tolist() == [5000, 500]
    data = pd.read_csv(folder / "probes.csv")
    assert set(data.signal) == {"dopamine", "prediction", "ramp"}
    assert set(data.trial) == {"normal", "omission", "early", "late"}
    assert (folder / "probes.png").read_bytes().startswith(b"\x89PNG")


def test_the_commands_on_stored_experiments(rig):
    server = rig.serve()
    spec = {"name": "[red]x", "task": {"paradigm": "delay"}, "sweep": {"model.beta": [0, 1]}}
    (rig.folder / "a.json").write_text(json.dumps(spec))
    (rig.folder / "b.yaml").write_text("task: {paradigm: delay}\ntraining: {blocks: 100000}")
    (rig.folder / "probe.yaml").write_text("trials: [{name: '=1+1', us_at_s: []}]")
    assert json.loads(rig.output("estimate", "a.json"))["networks"] == 60
    first = rig.output("submit", "a.json").strip()
    assert "[red]x: succeeded" in rig.output("show", first, "--wait")
    assert rig.output("rank", first, "--heat-map", "map.png").splitlines()[1].startswith("1 ")
    rig.output("probe", first, "--file", "probe.yaml", "--condition", 1, "--out", "probed")
    assert set(pd.read_csv(rig.folder / "probed/probe.csv").trial) == {"'=1+1"}
    rig.output("download", f"experiments/{first}/curves?each=false", "curves.csv")
    assert len(pd.read_csv(rig.folder / "curves.csv")) == 1000
    assert "model.beta: 0, 1" in rig.output("methods", first)
    assert "No experiment" in rig.output("list", "--tag", "subject:nobody")
    rig.output("export", first, "a.zip")
    rig.output("delete", rig.output("import", "a.zip").strip())
    child = rig.output("submit", "b.yaml", "--start-from", first, "--condition", 1).strip()
    assert server.lab.experiment(child).spec.start_from.condition == 1
    assert rig.output("cancel", child) == f"{child} cancelled\n"
    assert "cancelled" not in rig.output("resume", child)
    rig.output("delete", child)
    assert [line.split()[0] for line in rig.output("list").splitlines()] == ["id", first]
    assert "Cannot listen" in rig.run("serve", "--port", server.port).stderr


@pytest.mark.system
def test_ctrl_c_cancels_and_the_same_command_goes_on(rig):
    lab = rig.serve().lab
    spec = {"task": {"paradigm": "delay"}, "networks": 4, "training": {"blocks": 40_000}}
    (rig.folder / "a.json").write_text(json.dumps(spec))
    bystander = lab.submit(spec)
    command = rig.start("run", rig.folder / "a.json", "--out", rig.folder / "out")
    run = lab.experiment(command.says(r"Experiment (\w+)")[1])
    until(lambda: run.refresh().info.progress)
    command.process.send_signal(signal.SIGINT)
    assert (command.process.wait(60), run.refresh().status) == (130, "cancelled")
    assert run.id in rig.output("run", "a.json")
    assert fingerprint(lab, run) == fingerprint(lab, bystander.wait(progress=False))


@pytest.mark.parametrize("stopped", [0, 1], ids=["the first", "the second"])
def test_ctrl_c_in_one_of_two_runs_of_a_spec_leaves_the_other_training(rig, plain_server, stopped):
    spec = {"task": {"paradigm": "delay"}, "networks": 1, "training": {"blocks": 10**6}}
    (rig.folder / "a.json").write_text(json.dumps(spec | {"seed": stopped}))
    commands = []
    for name in "ab":
        out = rig.folder / name
        commands.append(rig.start("run", rig.folder / "a.json", "--out", out, url=plain_server.url))
        run = plain_server.lab.experiment(commands[-1].says(r"Experiment (\w+)")[1])
    commands[stopped].process.send_signal(signal.SIGINT)
    assert commands.pop(stopped).process.wait(60) == 130
    steps = run.refresh().info.network_steps
    until(lambda: run.refresh().info.network_steps > steps)
    commands[0].process.send_signal(signal.SIGINT)
    assert (commands[0].process.wait(60), run.refresh().status) == (130, "cancelled")
    run.delete()


GALLERY = sorted(ROOT.glob("examples/gallery/*"))


@pytest.mark.system
@pytest.mark.parametrize("path", GALLERY, ids=lambda path: path.stem)
def test_each_gallery_example_runs_all_its_models(rig, plain_server, path):
    """Briefly, since the scorecard's tests train in earnest."""
    spec = lstmtd.specs.read_file(path)
    for phase in spec, *spec.get("then", ()):
        phase |= {"networks": 2, "training": {"trials": 30}}
    (rig.folder / "brief.json").write_text(json.dumps(spec))
    rig.output("timeline", path)
    rig.output("run", "brief.json", "--out", "out", url=plain_server.url)
    assert set(pd.read_csv(rig.folder / "out/probes.csv").model) == set(spec["sweep"]["model.kind"])
    assert path.name in (ROOT / "docs/gallery.md").read_text()


def test_every_design_of_the_scorecard_is_a_spec(plain_lab):
    for path in {item.design for item in scorecard.load()}:
        assert plain_lab.estimate(path).network_steps


def test_a_timeline_shows_each_trial_type_and_reward_time():
    (ax,) = lstmtd.timeline({"task": {"paradigm": "trace", "interval_s": 2}}).axes
    assert [bar.get_x() for bar in ax.patches] == [2]
    assert ax.collections[0].get_paths()[0].get_extents().intervalx.tolist() == [0, 0.2]


def test_results_of_a_search_and_of_a_large_sweep(plain_lab, tmp_path):
    quick = {"task": {"paradigm": "delay"}, "networks": 4, "training": {"blocks": 30}}
    sweep = {"sweep": {"model.beta": [0, 0.5, 1], "seed": list(range(6))}}
    for extra, name in ({"search": {"max_interval_s": 1.3}}, "capacity"), (sweep, "ranking"):
        figures = fetch_results([[train(plain_lab, quick | extra)]], specs.load(quick).probe).write(
            tmp_path
        )
        assert figures == [tmp_path / f"{name}.png"]
        assert len(pd.read_csv(tmp_path / f"{name}.csv")) == (1 if name == "capacity" else 18)


@pytest.mark.parametrize(
    ("extra", "populations"),
    [
        ({"training": {"blocks": 0}}, 1),
        ({"model": {"kind": "presence", "alpha_td": 100}}, 1),
        (
            {
                "sweep": {"seed": [1, 2]},
                "then": [{"task": {"paradigm": "delay"}, "sweep": {"seed": [1, 2]}}],
            },
            4,
        ),
    ],
    ids=["untrained", "diverged", "swept twice"],
)
def test_every_population_is_written_however_odd(plain_lab, tmp_path, extra, populations):
    spec = {"task": {"paradigm": "delay"}, "networks": 2} | extra
    chain = [[run.wait(progress=False) for run in phase] for phase in plain_lab.submit_chain(spec)]
    fetch_results(chain, specs.load(spec).probe).write(tmp_path)
    assert pd.read_csv(tmp_path / "probes.csv").condition.nunique(dropna=False) == populations
    summary = pd.read_csv(tmp_path / "summary.csv")
    every = {*zip(summary.phase, summary.experiment, summary.condition, strict=True)}
    last = {place for place in every if place[0] == len(chain)}
    trained = every if chain[0][0].info.network_steps else set()
    for name, places in ("probes", last), ("curves", trained):
        table = pd.read_csv(tmp_path / f"{name}.csv")
        assert {*zip(table.phase, table.experiment, table.condition_index, strict=True)} == places


def test_a_command_that_trains_nothing_starts_no_worker_and_loads_no_compiler(rig):
    note = "import os, sys; open(os.environ['STARTS'], 'a').write(' '.join(sys.orig_argv) + '\\n')"
    settings = rig.patched(f"{note}\nsys.modules['numba'] = None")
    rig.output("list", STARTS=rig.folder / "starts", **settings)
    starts = (rig.folder / "starts").read_text()
    assert "lstmtd_service" in starts
    assert "multiprocessing" not in starts
