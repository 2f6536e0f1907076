"""Made-up animals, whose dopamine is a known model's."""

import numpy as np
import pandas as pd

from lstmtd_model.comparing.days import Schedule
from lstmtd_model.comparing.learners import Learner
from lstmtd_model.specs.events import Events

LAG_S, RISE_S, DECAY_S, GAIN = 0.23, 0.1, 0.6, 2.0  # none of them is among the candidates


def day_of_events(random, trials, gap_s=5.0, rewarded=True, interval_s=1.0, digits=3):
    """A tone that pays on three trials in four, a light whose delay varies, and free rewards."""
    onsets = (10 + np.cumsum(2 * interval_s + 2 + random.exponential(gap_s, trials))).round(digits)
    kind = random.choice(3, trials, p=[0.5, 0.4, 0.1])
    lags = interval_s * np.where(kind == 1, random.choice([0.6, 1, 1.4], trials), 1)
    paid = rewarded & ((kind != 0) | (random.random(trials) < 0.75))
    cues = {
        name: [(on, round(on + 0.5 * interval_s, 3)) for on in onsets[kind == k]]
        for k, name in enumerate(["tone", "light"])
    }
    return Events(cues=cues, rewards=(onsets + lags)[paid].round(3), paradigm=None)


def through_sensor(events_s, sizes, times_s):
    fine = 0.005
    wave = np.exp(-np.arange(0, 6, fine) / DECAY_S) - np.exp(-np.arange(0, 6, fine) / RISE_S)
    places = ((np.asarray(events_s).clip(min=0) + LAG_S) / fine).round().astype(int)
    train = np.bincount(places, sizes)
    size = 1 << (len(train) + len(wave)).bit_length()
    signal = np.fft.irfft(np.fft.rfft(train, size) * np.fft.rfft(wave / wave.max(), size))
    return GAIN * np.interp(times_s, np.arange(size) * fine, signal)


def traces(days, truth, random, noise=0.3, rate_hz=20.3, earlier_trials=0, **parameters):
    """For each day, times and values. `truth` is a kind of model, "pulses" or "noise"."""
    schedule = Schedule.of(lambda: days, 0.1, 1.0)
    stimuli = [schedule.day(day, 0, np.empty(0), np.empty(0)).stimuli for day in days]
    if truth not in ("pulses", "noise"):
        fixed = {name: [value] for name, value in parameters.items()}
        learner = Learner.naive(truth, schedule.design, fixed, 99, "vector").only([0])
        learner = learner.rehearse(stimuli[0], earlier_trials)
    for events, own in zip(days, stimuli, strict=True):
        times_s = np.arange(0, own.times_s[-1], 1 / rate_hz)
        if truth == "noise":
            signal = 0
        elif truth == "pulses":
            sizes = [0.7] * len(events.onsets) + [0.4] * len(events.rewards)
            signal = through_sensor(events.onsets + events.rewards, sizes, times_s)
        else:
            learner, steps_s, dopamine = learner.live(own)
            signal = through_sensor(steps_s, dopamine[:, 0], times_s)
        drift = np.convolve(random.normal(size=len(times_s)), np.ones(40) / 40, "same")
        yield (
            times_s,
            signal + random.normal() + noise * (random.normal(size=len(times_s)) + 2 * drift),
        )


def as_table(events):
    rows = [(on, off, cue) for cue, spans in events.cues.items() for on, off in spans]
    rows += [(time, None, "water") for time in events.rewards]
    return pd.DataFrame(rows, columns=["onset_s", "offset_s", "event"]).sort_values("onset_s")


def manifest(truth, animals=3, days=3, trials=60, seed=0, **options):
    """Its rows. The last of several days is extinction."""
    rows, design = [], {k: options.pop(k) for k in ("gap_s", "interval_s") if k in options}
    for animal in range(animals):
        random = np.random.default_rng([seed, animal])
        own = [
            day_of_events(random, trials, rewarded=not k or k < days - 1, **design)
            for k in range(days)
        ]
        for day, (events, trace) in enumerate(
            zip(own, traces(own, truth, random, **options), strict=True), 1
        ):
            rows.append(
                {"animal": f"m{animal}", "day": day, "events": as_table(events), "trace": trace}
            )
    return rows
