"""The files that labs' programs write. Each holds the same session."""

import io
import zipfile
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from lstmtd import uploads
from lstmtd_model.validation import InputError
from lstmtd_results.event_tables.signals import read_signal
from lstmtd_results.limits import NoLimits
from lstmtd_results.recording_schemas import Layout, Mapping, TraceLayout
from lstmtd_service.recordings import reading
from lstmtd_service.settings import Settings

ONSETS = (20 + np.cumsum(np.random.default_rng(0).uniform(8, 12, 12))).round(1)
PAID = np.arange(12) % 4 != 1
DUE = (ONSETS + 2).round(1)
SPANS = list(zip(ONSETS, (ONSETS + 1.5).round(1), strict=True))
LOG = sorted(
    [(on, "tone") for on, _ in SPANS]
    + [(off, "tone_off") for _, off in SPANS]
    + [(t, "water") for t in DUE[PAID]]
)
TRIALS = pd.DataFrame({"tone_on_s": ONSETS, "tone_off_s": ONSETS + 1.5, "water_time_s": DUE})
GIVEN = TRIALS.assign(water_time_s=np.where(PAID, DUE, np.nan))
CODES = {"tone": 2, "tone_off": 3, "water": 11}
CLOCK = np.arange(16_000) / 100


def read(data, filename="a.csv", **options):
    data = data.to_csv(index=False) if isinstance(data, pd.DataFrame) else data
    data = data.encode() if isinstance(data, str) else data
    mapping = Mapping(**{"filename": filename, "cue": ["tone"], "reward": ["water"], **options})
    return reading.read(data, mapping, "owner", Settings())


def assert_is_the_session(recording):
    (spans,) = recording.events.cues.values()
    np.testing.assert_allclose(spans, SPANS, atol=1e-6)
    np.testing.assert_allclose(recording.events.rewards, DUE[PAID], atol=1e-6)


def medpc(subject="R1", shift=0, **arrays):
    lines = ["Start Date: 05/21/25", "End Date: 05/21/25", f"Subject: {subject}", "Box: 1"]
    lines += ["Start Time: 13:09:56", "End Time: 13:12:41", "MSN: ours", "B:       7.000"]
    arrays = arrays or {"D": [100 * (t + shift) for t, _ in LOG], "E": [CODES[k] for _, k in LOG]}
    for name, values in arrays.items():
        values = [*values, 0, 0]
        rows = (values[k : k + 5] for k in range(0, len(values), 5))
        lines += [
            f"{name}:",
            *(f"{5 * k:6}:" + "".join(f"{v:13.3f}" for v in row) for k, row in enumerate(rows)),
        ]
    return "\r\n".join(["", "", *lines, ""])


def line(starts, lasts_s):
    return (((CLOCK[:, None] - starts + 1e-6) // lasts_s) == 0).any(axis=1)


def zipped(**files):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(f"day/{name}.csv", text)
    return file.getvalue()


def rows(pattern, log=LOG):
    return "".join(
        pattern.format(t=t, ms=round(1000 * t), name=k, code=CODES[k]) + "\n" for t, k in log
    )


LEVELS = pd.DataFrame(
    {"time_s": CLOCK, "tone": line(ONSETS, 1.5) * 1, "water_ttl": line(DUE[PAID], 0.05) * 1}
)
NOISE = np.random.default_rng(0).normal(0, 0.02, (len(CLOCK), 2))
BY_CODE = {"cue": ["2"], "cue_offset": ["3"], "reward": ["11"]}
ENDED = {"cue_offset": ["tone_off"]}
BORIS = [
    (t, k[:5].rstrip("_"), {"tone": "START", "tone_off": "STOP"}.get(k, "POINT")) for t, k in LOG
]
FILES = {
    "Med-PC, paired": (medpc(), "!2025-05-21_13h09m.Subject R1", BY_CODE | {"tick_s": 0.01}),
    "Med-PC, several sessions": (
        medpc("R2", 1) + medpc("R1", 2) + medpc("R1"),
        "box",
        BY_CODE | {"tick_s": 0.01, "where": ["subject=r1", "session=2"]},
    ),
    "Med-PC, by a manifest's animal": (
        medpc("R2", 1) + medpc("R1"),
        "box",
        BY_CODE | {"tick_s": 0.01, "animal": "R1", "day": "7"},
    ),
    "Med-PC, time.code": (
        medpc(C=[*(round(500 * t) + CODES[k] / 1000 for t, k in LOG), -987.987, 5]),
        "box",
        BY_CODE | {"tick_s": 0.002},
    ),
    "Med-PC, code + time": (
        medpc(C=[10_000 * CODES[k] + t for t, k in LOG]),
        "box",
        {"cue": ["20000"], "cue_offset": ["30000"], "reward": ["110000"], "unit": "s"},
    ),
    "Med-PC, an array an event": (
        medpc(C=ONSETS, G=DUE[PAID]),
        "box",
        {"cue": ["C"], "reward": ["G"], "unit": "s", "cue_duration_s": 1.5},
    ),
    "pyControl": (
        "time\ttype\tsubtype\tcontent\n0.000\tinfo\tsubject_id\tm1\n"
        '0.000\tvariable\trun_start\t{"a": 1}\n' + rows("{t:.3f}\tstate\t\t{name}"),
        "m1.tsv",
        {},
    ),
    "pyControl before 2": (
        'I Subject ID : m1\n\nS {"tone": 2, "tone_off": 3}\n\nE {"water": 11}\n\nP 0 hello, there\n'
        + rows("D {ms} {code}"),
        "m1.txt",
        {},
    ),
    "BORIS, tabular": (
        "Observation id,Time offset (s),Media duration (s),Subject,Behavior,Behavior type,Time\n"
        + "".join(f"one,0,200,rat,{name},{mark},{t}\n" for t, name, mark in BORIS),
        "a.csv",
        {},
    ),
    "BORIS, with a column called milliseconds": (
        "Time,milliseconds,Behavior,Status\n"
        + "".join(f"{t},{1000 * t:.0f},{name},{mark}\n" for t, name, mark in BORIS),
        "a.csv",
        {},
    ),
    "BORIS, aggregated": (
        "Subject,Behavior,Behavior type,Start (s),Stop (s),Duration (s)\n"
        + "".join(f"rat,tone,STATE,{on},{off},1.5\n" for on, off in SPANS)
        + "".join(f"rat,water,POINT,{t},{t},NA\n" for t in DUE[PAID]),
        "a.csv",
        {},
    ),
    "BIDS, with a value and files": (
        "onset\tduration\ttrial_type\tvalue\tstim_file\tresponse_time\n"
        + "".join(f"{t}\t1.5\ttone\t{k % 2}\t{k % 3}.wav\t0.4\n" for k, t in enumerate(ONSETS))
        + "".join(f"{t}\t0\twater\t{k % 2}\tn/a\tn/a\n" for k, t in enumerate(DUE[PAID])),
        "sub-01_events.tsv",
        {},
    ),
    "no header": (rows("{name},{t}"), "a.csv", ENDED | {"unit": "s"}),
    "no header, codes and spaces": (rows("{ms}  {code}"), "a.txt", BY_CODE | {"unit": "ms"}),
    "frames": (
        "frame_time,event\n" + rows("{ms},{name}"),
        "a.csv",
        ENDED | {"tick_s": 0.001, "time_column": "frame_time"},
    ),
    "a file an event": (
        zipped(
            tone="timestamps\n" + "\n".join(map(str, ONSETS)), water="\n".join(map(str, DUE[PAID]))
        ),
        "day.zip",
        {"unit": "s", "cue_duration_s": 1.5},
    ),
    "a file an event, and an empty one": (
        zipped(tone="\n".join(map(str, ONSETS)), water="\n".join(map(str, DUE[PAID])), shock=""),
        "day.zip",
        {"unit": "s", "cue_duration_s": 1.5},
    ),
    "TTL levels": (LEVELS, "a.csv", {}),
    "TTL volts beside a signal": (
        LEVELS.assign(tone=5 * LEVELS.tone + NOISE[:, 0], dff=NOISE[:, 1]),
        "a.csv",
        {},
    ),
    "TTL, active low": (
        LEVELS.assign(tone=1 - LEVELS.tone, water_ttl=1 - LEVELS.water_ttl),
        "a.csv",
        {"active": "low"},
    ),
    "a flag": (TRIALS.assign(rewarded=PAID * 1), "a.csv", {}),
    "a flag of omissions": (TRIALS.assign(is_omission=~PAID), "a.csv", {}),
    "a flag that is named": (
        TRIALS.assign(outcome=np.where(PAID, "reward", "omission")),
        "a.csv",
        {"outcome_column": "outcome"},
    ),
    "a size of 0": (TRIALS.assign(reward_ul=5 * PAID), "a.csv", {}),
    "columns that merely sound alike": (
        GIVEN.assign(
            run_speed=np.arange(12) % 3, animal_response=np.arange(12) % 2, pupil_size=np.arange(12)
        ),
        "a.csv",
        {},
    ),
    "one day of two": (
        "day,time_s,event\n" + rows("1,{t},{name}", LOG[3:]) + rows("2,{t},{name}"),
        "a.csv",
        ENDED | {"where": ["day=2"]},
    ),
    **{
        encoding: (
            ("time_s,event,note\n" + rows("{t},{name},5 µl").replace("tone,", "tonalité,")).encode(
                encoding
            ),
            "a.csv",
            ENDED | {"cue": ["tonalité"]},
        )
        for encoding in ("cp1252", "utf-8", "utf-16")
    },
}


@pytest.mark.parametrize("name", FILES)
def test_each_layout_gives_the_same_session(name):
    data, filename, options = FILES[name]
    assert_is_the_session(read(data, filename, **options))


@pytest.mark.parametrize(
    ("name", "format", "suggested"),
    [
        (
            "Med-PC, several sessions",
            "Med-PC",
            {"where": ["subject=R2", "session=1"], "tick_s": 0.01},
        ),
        ("pyControl before 2", "pyControl", {"cue": ["tone"], "reward": ["water"]}),
        ("BORIS, with a column called milliseconds", "BORIS", {"cue": ["tone"], "unit": None}),
        ("TTL levels", "TTL levels", {"reward": ["water_ttl"]}),
        (
            "no header",
            "a row for each event, with no header",
            {"cue_offset": ["tone_off"], "unit": "s"},
        ),
        ("a flag that is named", "a row for each trial", {"outcome_column": "outcome"}),
        ("one day of two", "a row for each event", {"where": ["day=1"]}),
    ],
)
def test_inspection_knows_the_format_and_suggests_the_options(name, format, suggested):
    data, filename, _ = FILES[name]
    data = data.to_csv(index=False) if isinstance(data, pd.DataFrame) else data
    found = reading.inspect(data.encode(), Layout(filename=filename), Settings())
    assert (found.format, {k: found.suggested.get(k) for k in suggested}) == (format, suggested)
    assert found.unit != "ms" or format == "pyControl"


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (TRIALS.assign(outcome=PAID * 1), {}, "outcome_column: the column 'outcome' might say"),
        (TRIALS.assign(volume=np.arange(12)), {}, "size_column: the column 'volume' might say"),
        (TRIALS.assign(kind=np.where(PAID, "normal", "omission")), {}, "the column 'kind' might"),
        (TRIALS.assign(reward_ul=np.where(PAID, 2, np.nan)), {}, "row 3: 'water' has no size"),
        (TRIALS.assign(a=np.arange(12)), {"outcome_column": "a"}, "row 4: '2' in 'a' is neither"),
        (FILES["one day of two"][0], ENDED, "where: .* as in day=1; .* `ignore_column`"),
        (FILES["one day of two"][0], ENDED | {"where": ["day=3"]}, "no row has '3'"),
        (medpc(), BY_CODE, "tick_s: .* probably 0.01"),
        (medpc("R1") + medpc("R2"), BY_CODE, "where: the file has 2 sessions"),
        (medpc(), BY_CODE | {"times_array": "Z"}, "times_array: there is no such array"),
        (FILES["TTL, active low"][0], {}, "active: the line 'tone' is mostly high"),
        (b"\x00\x01\x02\xff" * 50, {}, "is not text"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_doubt_is_asked_about_and_names_its_option(data, options, message):
    with pytest.raises(InputError, match=message):
        read(data, **options)


def test_a_guess_can_be_overridden():
    assert (
        len(read(TRIALS.assign(rewarded=PAID * 1), ignore_column=["rewarded"]).events.rewards) == 12
    )
    assert len(
        read(
            medpc(),
            packing="none",
            cue=["D"],
            reward=["x"],
            unit="s",
            partial=True,
            paradigm="delay",
        ).events.onsets
    ) == len(LOG)
    both = read("time_s,event\n" + rows("{t},{name}"), reward=["tone_off"], **ENDED).events
    assert both.rewards == [off for _, off in both.cues["tone"]]


def test_sizes_and_the_times_of_omissions_reach_the_specs():
    sizes = np.array([2, 0, 8, 2] * 3)
    recording = read(TRIALS.assign(reward_ul=sizes))
    assert (recording.events.sizes, recording.events.omissions) == ([2, 8, 2] * 3, [*DUE[~PAID]])
    for spec in recording.replay_spec, recording.design_spec:
        rewards = {(r.size, r.probability) for t in spec.task.trial_types for r in t.rewards}
        assert rewards == {(0.25, 1), (1, 1), (1, 0)}
    pellets = [(t + 2 + 0.4 * k, "water") for t in ONSETS[::2] for k in range(4)]
    log = sorted(
        [*pellets, *((t + 2, "water") for t in ONSETS[1::2]), *((t, "tone") for t in ONSETS)]
    )
    design = read("time_s,event\n" + rows("{t:.1f},{name}", log), paradigm="delay").design_spec
    assert [(len(t.rewards), t.weight) for t in design.task.trial_types] == [(4, 6), (1, 6)]


@pytest.fixture(scope="module")
def nwb(tmp_path_factory):
    import pynwb
    from pynwb.event import EventsTable

    file = pynwb.NWBFile("session", "id", datetime(2020, 1, 1, tzinfo=UTC))
    file.add_trial_column("tone_on", "-")
    file.add_trial_column("drops", "-", index=True)
    events = EventsTable(name="sounds", description="-")
    for on, paid in zip(ONSETS, PAID, strict=True):
        file.add_trial(start_time=on - 1, stop_time=on + 4, tone_on=on, drops=[on + 2] * int(paid))
        events.add_event(timestamp=on, duration=1.5)
    file.add_acquisition(events)
    valve = pynwb.TimeSeries(name="valve", data=np.ones(9), unit="-", timestamps=DUE[PAID])
    file.add_acquisition(pynwb.behavior.BehavioralEvents(valve))
    edges = {"data": np.tile([1, -1], 12), "timestamps": np.ravel(SPANS)}
    file.add_stimulus(pynwb.misc.IntervalSeries(name="speaker", **edges))
    file.add_acquisition(
        pynwb.TimeSeries(name="line", data=LEVELS.tone.to_numpy(), unit="V", rate=100.0)
    )
    scale = {"conversion": 2.0, "starting_time": 3.0, "rate": 100.0}
    file.add_acquisition(pynwb.TimeSeries(name="dff", data=NOISE, unit="-", **scale))
    path = tmp_path_factory.mktemp("nwb") / "a.nwb"
    with pynwb.NWBHDF5IO(path, "w") as writer:
        writer.write(file)
    return path


@pytest.mark.parametrize(
    "options",
    [
        {"cue": ["tone"], "reward": ["drops"], "cue_duration_s": 1.5},
        {"cue": ["sounds"], "reward": ["valve"]},
        {"cue": ["speaker"], "reward": ["drops"]},
        {"cue": ["line"], "reward": ["valve"]},
    ],
)
@pytest.mark.parametrize("large", [False, True])
def test_nwb_events_in_each_of_their_forms(nwb, options, large, monkeypatch):
    monkeypatch.setattr(uploads, "_LARGE_BYTES", 0 if large else 10**9)
    data, query = uploads._events_as_file(nwb, options)
    assert (len(data) < 10_000) == large
    assert_is_the_session(read(data, **query))


def signal(data, filename="t.csv", **layout):
    data = data.to_csv(index=False) if isinstance(data, pd.DataFrame) else data
    file = io.BytesIO(data.encode() if isinstance(data, str) else data)
    return read_signal(file, TraceLayout(filename=filename, **layout), read(GIVEN), NoLimits())


def test_an_nwb_series(nwb):
    with pytest.raises(InputError, match=r"column: must name .* dff\[0\], dff\[1\], line"):
        signal(nwb.read_bytes(), "a.nwb")
    times_s, values, _ = signal(nwb.read_bytes(), "a.nwb", column="dff[1]")
    np.testing.assert_allclose([times_s, values], [CLOCK + 3, 2 * NOISE[:, 1]])


LAGS = np.arange(-10, 40) / 10
WINDOWS = pd.DataFrame(np.sin(ONSETS[:, None] + LAGS), columns=LAGS)
WHOLE = pd.DataFrame({"time_s": CLOCK, "dff": np.sin(CLOCK)})


@pytest.mark.parametrize(
    ("data", "layout"),
    [
        (WHOLE, {}),
        (WHOLE.to_csv(index=False, sep=";", decimal=","), {}),
        ("Mouse 3\r\n\r\n" + WHOLE[::-1].to_csv(index=False, lineterminator="\r\n"), {}),
        (
            WHOLE.assign(control=1 - WHOLE.dff, time_s=CLOCK + 150),
            {"column": "DFF", "shift_s": -150},
        ),
        (WHOLE.rename(columns={"time_s": "timestamps"}).assign(sampling_rate=pd.Series([100])), {}),
        (WHOLE.to_csv(index=False, header=False), {"unit": "s"}),
        (WHOLE[["dff"]][200:], {"rate_hz": 100, "start_s": 2}),
        (WINDOWS, {"unit": "s"}),
        (WINDOWS.rename(columns="{:g} s".format).rename_axis("trial").reset_index(), {}),
        (
            WINDOWS.set_axis([f"dff.{k}" for k in range(50)], axis=1).assign(id=7),
            {"rate_hz": 10, "start_s": -1},
        ),
        (WINDOWS.T.add_prefix("trial ").rename_axis("time_s").reset_index(), {}),
        (WINDOWS[PAID].set_axis(LAGS - 2, axis=1), {"unit": "s", "align": ["water"]}),
    ],
    ids=range(12),
)
def test_each_layout_gives_the_same_signal(data, layout):
    times_s, values, _ = signal(data, **layout)
    assert len(values) >= 450
    np.testing.assert_allclose(values, np.sin(times_s), atol=1e-9)


def test_a_quick_signal_is_binned_and_a_wrong_one_is_named():
    times_s, values, _ = signal(WHOLE).binned()
    assert len(values) == len(CLOCK) / 5
    np.testing.assert_allclose(values, np.sin(times_s), atol=2e-4)
    with pytest.raises(InputError, match="align: the table has 9 trials, but the recording has 12"):
        signal(WINDOWS[PAID], unit="s")
    with pytest.raises(InputError, match=r"row 9002: '90\.x' in 'time_s' is no number"):
        signal(WHOLE.to_csv(index=False).replace("\n90.0,", "\n90.x,"))
