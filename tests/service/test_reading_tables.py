import io
import zipfile
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lstmtd_model.measures.regression import resample
from lstmtd_model.measures.stepping import Stepped
from lstmtd_model.specs.events import Events
from lstmtd_model.validation import InputError
from lstmtd_results.recording_schemas import Layout, Mapping
from lstmtd_service.recordings import reading
from lstmtd_service.settings import Settings

CUES = [3.5, 12.25, 20.75, 31.0]
EXPECTED = Events(
    cues={"tone": [(on, on + 2.5) for on in CUES]}, rewards=[5.5, 14.25, 33.0], paradigm=None
)
LONG = """onset_s,offset_s,event
3.5,6.0,tone
5.5,5.53,water
5.9,6.0,lick
12.25,14.75,tone
14.25,14.28,water
20.75,23.25,tone
31.0,33.5,tone
33.0,33.03,water
"""
WIDE = pd.DataFrame(
    {
        "trial": range(1, 5),
        "tone_on": CUES,
        "tone_off": np.add(CUES, 2.5),
        "water_time": [5.5, 14.25, None, 33],
    }
)


def read(data, filename="a.csv", settings=None, **options):
    data = data.encode() if isinstance(data, str) else data
    mapping = Mapping(**{"filename": filename, "cue": ["tone"], "reward": ["water"], **options})
    return reading.read(data, mapping, "owner", settings or Settings())


def spreadsheet(table, **options):
    table.to_excel(file := io.BytesIO(), index=False, **options)
    return file.getvalue()


HEADER, *ROWS = LONG.splitlines()
FRAME = pd.read_csv(io.StringIO(LONG))
BIDS = pd.DataFrame(
    {
        "onset": FRAME.onset_s,
        "duration": (FRAME.offset_s - FRAME.onset_s).round(3),
        "trial_type": FRAME.event,
    }
)
EDGES = [f"{1000 * (t + d):.0f},tone_{e}" for t in CUES for d, e in ((0, "on"), (2.5, "off"))]
SAVED = {
    "clean": (LONG, {}),
    "semicolons and decimal commas": (LONG.replace(",", ";").replace(".", ","), {}),
    "tabs": (LONG.replace(",", "\t"), {"filename": "a.TSV"}),
    "a BOM and CRLF": (LONG.replace("\n", "\r\n").encode("utf-8-sig"), {}),
    "UTF-16": (LONG.encode("utf-16"), {}),
    "title rows": (f"Mouse 12, left; 1.5 mW\nSubject,12\nRig,B,\n\n{LONG}", {}),
    "empty rows": (LONG.replace("\n", "\n,,\n\n"), {}),
    "capitals and spaces": (LONG.upper().replace(",", " , ").replace("TONE", "Tone", 1), {}),
    "a stray full stop": (LONG.replace("tone", "tone.", 1), {}),
    "rows for both edges": (
        FRAME.rename(columns={"onset_s": "On", "offset_s": "Off"})
        .melt("event", None, "state", "time_s")
        .to_csv(index=False),
        {},
    ),
    "n/a": (LONG.replace("14.75", "n/a").replace("5.53", "NA"), {}),
    "Inf as the last offset": (LONG.replace("33.5", "Inf"), {}),
    "unsorted": ("\n".join([HEADER, *ROWS[::-1]]), {}),
    "a header with brackets": (LONG.replace("onset_s,offset_s", "Onset (s),Offset [sec]"), {}),
    "xlsx": (spreadsheet(FRAME, startrow=2), {"filename": "a.xlsx"}),
    "BIDS": (BIDS.to_csv(sep="\t", index=False), {"filename": "sub-01_events.tsv"}),
    "a row a trial": (WIDE.to_csv(index=False), {"unit": "s"}),
    "a row a trial, in xlsx": (spreadsheet(WIDE), {"filename": "a.xlsx", "unit": "s"}),
    "offsets as events, in ms": (
        "\n".join(["time_ms,event", *EDGES, "5500,water", "14250,water", "33000,water"]).replace(
            "tone_on", "tone"
        ),
        {"cue_offset": ["tone_off"]},
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it_reads_as_a_clean_one(name):
    data, options = SAVED[name]
    assert read(data, **options).events == EXPECTED


def test_an_nwb_trials_table(tmp_path):
    import pynwb

    file = pynwb.NWBFile("session", "id", datetime(2020, 1, 1, tzinfo=UTC))
    for name in "tone_on", "tone_off", "water_time":
        file.add_trial_column(name, name)
    for row in WIDE.drop(columns="trial").to_dict("records"):
        file.add_trial(start_time=row["tone_on"] - 1, stop_time=row["tone_on"] + 4, **row)
    with pynwb.NWBHDF5IO(tmp_path / "a.nwb", "w") as writer:
        writer.write(file)
    assert read((tmp_path / "a.nwb").read_bytes(), "a.nwb").events == EXPECTED


def test_what_is_left_out_is_listed_and_a_late_clock_changes_only_the_times():
    plain = read(LONG)
    late = read(
        FRAME.assign(onset_s=FRAME.onset_s + 50_000, offset_s=FRAME.offset_s + 50_000).to_csv(
            index=False
        )
    )
    assert (plain.left_out, plain.step_s) == ({"lick": 1}, 0.2)
    assert (late.replay_spec, late.events.rewards[0]) == (plain.replay_spec, 50_005.5)
    (kind,) = plain.design_spec.task.trial_types
    assert (kind.rewards[0].at_s, kind.rewards[0].probability) == (2, 0.75)


def test_inspection_hints_at_a_unit_that_it_does_not_assume():
    text = b"time,event\n1000,cue\n3000,reward\n9000,cue\n11000,reward\n"
    found = reading.inspect(text, Layout(), Settings())
    assert (found.unit, found.likely_unit) == (None, "ms")
    assert dict(found.labels[1]) == {"name": "reward", "count": 2, "has_offsets": False} | {
        "median_period": 8000, "follows": "cue", "median_lag": 2000,
    }  # fmt: skip


NO_OUTCOMES = "onset\tduration\ttrial_type\n3.5\t6.5\t1\n23.5\t6.5\t2\n43.5\t6.5\t1\n"


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (LONG.replace("_s", ""), {}, "unit: the file does not say whether 'onset' is in s or ms"),
        (LONG, {"unit": "ms"}, "unit: is ms, but 'onset_s' is in s"),
        (
            FRAME.drop(columns="offset_s").to_csv(index=False),
            {},
            "paradigm: the table does not say when",
        ),
        (LONG.replace("12.25", "12.2x"), {}, "row 5: '12.2x' in 'onset_s' is no number"),
        ("Title\n\n" + LONG.replace("12.25", ""), {}, "row 7: 'tone' has no time"),
        (LONG.replace("14.75", "1.0"), {}, "row 5: 'tone' ends before it begins"),
        (LONG + ROWS[0], {}, "row 10: a second 'tone'"),
        (LONG.replace("3.5,6.0", "3,5,6,0"), {}, "row 2: has more cells than the header"),
        ('time_ms,event\n"3,500",tone\n"5,500",water', {}, "decimal or a thousands separator"),
        (
            WIDE.assign(water_time=[2, 2.1, None, 2.2]).to_csv(index=False),
            {"unit": "s"},
            "row 2: .* before",
        ),
        (
            WIDE.to_csv(index=False).replace("12.25", ""),
            {"unit": "s"},
            "row 3: 'tone_on' has no time",
        ),
        (
            FRAME.assign(session=[1, 1, 1, 2, 2, 1, 2, 2]).to_csv(index=False),
            {},
            "several recordings",
        ),
        (LONG, {"cue": ["toen"]}, "did you mean 'tone'"),
        (NO_OUTCOMES, {"filename": "a_events.tsv", "cue": ["1"]}, "no outcomes"),
        (NO_OUTCOMES, {"filename": "a_events.tsv", "cue": ["1"], "reward": ["2"]}, "no outcomes"),
        ("", {}, "has no table"),
        (LONG, {"filename": "a.xlsx"}, "cannot be read as .xlsx"),
        (LONG, {"filename": "a.nwb"}, "cannot be read as .nwb"),
        (LONG + "1e9,1e9,water", {}, "over 5,000,000 steps"),
        (LONG, {"settings": Settings(max_rows=5)}, "LSTMTD_MAX_ROWS"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_what_is_wrong_or_ambiguous_is_named(data, options, message):
    with pytest.raises(InputError, match=message):
        read(data, **options)


def test_a_spreadsheet_that_unpacks_too_far_is_refused():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2_000_000))
    with pytest.raises(InputError, match="LSTMTD_MAX_UNPACKED_BYTES"):
        read(file.getvalue(), "a.xlsx", Settings(max_unpacked_bytes=1_000_000))


@given(st.sampled_from([4.998, 4.95, 0.33, 1.0]), st.sampled_from([0, 50_000]), st.integers(0, 99))
def test_an_hour_keeps_every_reward_its_interval_and_its_time(interval, start, seed):
    onsets = (start + np.cumsum(np.random.default_rng(seed).uniform(6, 9, 480))).round(3)
    rewards = (onsets + interval).round(3)
    events = Events(cues={"cue": [(on, None) for on in onsets]}, rewards=rewards, paradigm="delay")
    stepped = Stepped.of(events, 0.1)
    (cs, us), times = stepped.stimuli(), stepped.times()
    starts, paid = np.flatnonzero(np.diff(cs[:, 0].astype(int)) > 0) + 1, np.flatnonzero(us)
    assert len(set(paid - starts)) == 1
    np.testing.assert_allclose([times[starts], times[paid]], [onsets, rewards], rtol=0, atol=1e-6)
    assert abs((starts - starts[0]) * 0.1 - (onsets - onsets[0])).max() <= 0.05 + 1e-6


def test_rewards_that_crowd_one_step_or_have_no_cue_are_all_kept():
    events = Events(
        cues={"cue": [(10, 11), (20, 21)]}, rewards=[1, 11, 11.03, 18, 21], paradigm=None
    )
    stepped = Stepped.of(events, 0.1)
    assert stepped.stimuli()[1].sum() == 5
    assert [len(item.trial.spans) for item in stepped.trials] == [0, 1, 0, 1]


@pytest.mark.parametrize("rate", [20.4992, 1.3])
@pytest.mark.parametrize("decay_s", [None, 0.7])
def test_resampling_loses_no_burst(rate, decay_s):
    steps, times = np.arange(600) / 10, np.arange(1, 55, 1 / rate)
    dopamine = np.isin(np.arange(600), [101, 253]) * 1.0
    regressor = resample(steps, dopamine, times, decay_s)
    assert regressor.sum() / rate == pytest.approx(0.2)
    if decay_s and rate > 2:
        after = (times > 10.3) & (times < 15)
        exact = (1 - np.exp(-0.1 / 0.7)) * np.exp((10.2 - times[after]) / 0.7)
        np.testing.assert_allclose(regressor[after], exact, rtol=1e-3)


def test_each_cue_keeps_its_own_interval():
    short, long = np.arange(20) * 30.0, np.arange(10) * 30.0 + 10
    cues = {
        name: [(on, None) for on in onsets] for name, onsets in (("short", short), ("long", long))
    }
    events = Events(cues=cues, rewards=sorted([*(short + 1), *(long[1:] + 4)]), paradigm="delay")
    stepped = Stepped.of(events, 0.1)
    assert {item.trial.spans for item in stepped.trials} == {((0, 0, 11),), ((1, 0, 41),)}
    omitted = stepped.trials[1].trial
    assert (omitted.rewards, stepped.reward_due(omitted)) == ((), 40)


def test_a_workbook_with_several_tables_asks_which():
    with pd.ExcelWriter(file := io.BytesIO()) as writer:
        WIDE.to_excel(writer, sheet_name="trials", index=False)
        FRAME.to_excel(writer, sheet_name="events", index=False)
    with pytest.raises(InputError, match="sheet: say which to read: 'trials', 'events'"):
        read(file.getvalue(), "a.xlsx")
    assert read(file.getvalue(), "a.xlsx", sheet="events").events == EXPECTED


def test_trial_types_tell_cues_apart_once_their_onset_is_named():
    table = WIDE.assign(trial_type=["plus", "plus", "minus", "plus"])
    assert "'trial_type'" in read(table.to_csv(index=False), unit="s").notes[0]
    options = {"unit": "s", "cue": ["plus", "minus"]}
    for text in (
        table.to_csv(index=False),
        table.assign(start_time=WIDE.tone_on - 1).to_csv(index=False),
    ):
        with pytest.raises(InputError, match="time_column"):
            read(text, **options)
        assert read(text, time_column="tone_on", **options).events.cues["minus"] == [(20.75, 23.25)]
