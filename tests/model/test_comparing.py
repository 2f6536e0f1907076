"""Recovery: from traces that a known model made, the comparison must find that model."""

import re

import numpy as np
import pytest

import animals
from lstmtd_model import simulate
from lstmtd_model.comparing import verdict
from lstmtd_model.comparing.animal import Animal, Loader
from lstmtd_model.comparing.days import FOLDS, Schedule
from lstmtd_model.comparing.learners import Learner
from lstmtd_model.specs.comparison import ComparisonSpec, Session

KINDS = ["lstm", "value_lstm", "csc", "microstimulus", "presence", "belief", "anccr"]
CHEAP = ["csc", "presence", "belief"]
ANY = [Session(animal="a", day="1", recording="r")]


def animal(truth, seed=0, days=3, trials=60, change=None, spec=None, digits=3, **options):
    random = np.random.default_rng(seed)
    own = [
        animals.day_of_events(random, trials, rewarded=k < 2, digits=digits) for k in range(days)
    ]
    traces = list(animals.traces(own, truth, random, **options))
    traces = [change(k, *trace) for k, trace in enumerate(traces)] if change else traces
    loaders = [
        Loader(str(k + 1), lambda events=events: events, lambda trace=trace: trace)
        for k, (events, trace) in enumerate(zip(own, traces, strict=True))
    ]
    spec = ComparisonSpec(sessions=ANY, **{"naive": True} if spec is None else spec)
    made = Animal(f"m{seed}", loaders, Schedule.of(lambda: own, 0.1, 1), spec, here)
    made.check_traces()
    return made


def here(kind, function, *arguments):
    return function(*arguments)


def choose(made, kind):
    return made.choose(Learner.naive(kind, made.schedule.design, {}, 0, "vector"))


def scored(made, kinds=CHEAP):
    return made.score({kind: choose(made, kind) for kind in kinds}, {})


def judge(results, kinds=CHEAP):
    return verdict.judge(results, {kind: kind for kind in kinds})


def fit_of(result, model):
    return next(fit for fit in result.fits if fit.model == model)


@pytest.mark.parametrize("truth", KINDS)
def test_each_model_comes_back_with_its_parameters_and_its_sensor(truth):
    made = animal(truth, trials=100)
    usual = Learner.naive(truth, made.schedule.design, {}, 0, "vector").settings
    made = animal(truth, trials=100, **usual[-1])  # which are far from the defaults
    result = scored(made, KINDS)
    found, fit = judge([result], KINDS), fit_of(result, truth)
    assert (found.verdict, found.best) == ("winner", [truth])
    # The value LSTM's rate of learning matters less than its first weights, which are unknown.
    known = ["gamma"] if truth == "value_lstm" else usual[-1]
    assert [fit.parameters[name] for name in known] == [usual[-1][name] for name in known]
    assert fit.gain == pytest.approx(animals.GAIN, rel=0.1)
    assert fit.lag_s == pytest.approx(animals.LAG_S, abs=0.05)
    assert fit.rise_s == pytest.approx(animals.RISE_S, abs=0.075)
    assert fit.decay_s == pytest.approx(animals.DECAY_S, abs=0.11)


@pytest.mark.parametrize("rate_hz", [5, 10, 15])
def test_events_that_fall_on_the_samples_favour_no_sensor(rate_hz):
    fit = fit_of(scored(animal("csc", digits=0, rate_hz=rate_hz, noise=0.1), ["csc"]), "csc")
    assert (fit.parameters["alpha_td"], fit.r_squared > 0.8) == (0.05, True)
    assert fit.decay_s == pytest.approx(animals.DECAY_S, abs=0.11)


@pytest.mark.parametrize("earlier", [0, 30, 100])  # after that, CSC changes no more
def test_the_amount_of_earlier_training_comes_back(earlier):
    result = scored(animal("csc", spec={}, earlier_trials=earlier), ["csc"])
    fit = fit_of(result, "csc")
    assert (fit.earlier_trials, fit.parameters) == (earlier, {"gamma": 0.97, "alpha_td": 0.05})


@pytest.mark.parametrize(("truth", "expected"), [("pulses", "null"), ("noise", "no response")])
@pytest.mark.parametrize("noise", [0.03, 0.5])
def test_no_model_wins_on_pulses_and_nothing_on_noise(truth, expected, noise):
    results = [scored(animal(truth, seed, noise=noise, spec={})) for seed in range(3)]
    for some in results, results[:1], results[1:2]:
        assert (judge(some).verdict, judge(some).best) == (expected, [])


def test_two_names_for_one_model_cannot_be_told_apart():
    made = [animal("csc", seed) for seed in range(3)]
    results = [one.score(dict.fromkeys("ab", choose(one, "csc")), {}) for one in made]
    assert judge(results, "ab")[:2] == ("tie", ["a", "b"])
    assert verdict.similarity(results)["a"]["b"] == pytest.approx(1)


def test_a_fold_plays_no_part_in_what_is_chosen_for_it():
    made = animal("csc", days=1)
    (day,) = made.days()

    def spoil(_, times_s, values):
        own = day.folds[day.trial_at(times_s)] == 0
        return times_s, np.where(own, 50 * np.roll(values, 7), values)

    spoiled = animal("csc", days=1, change=spoil, spec={"naive": True, "trust_traces": True})
    before, after = (choose(one, "csc") for one in (made, spoiled))

    def choice(chosen, fold):
        candidate, sensor = chosen.choices[fold]
        return chosen.model.settings[candidate], sensor

    assert choice(before, 0) == choice(after, 0)
    assert all(choice(before, fold) != choice(after, fold) for fold in range(1, FOLDS + 1))


@pytest.mark.parametrize(
    ("change", "problem", "words"),
    [
        (lambda _, t, y: (t, -y), "inverted", "falls after rewards"),
        (lambda _, t, y: (t + 150, y), "misaligned", "about 150.[2-4] s after"),
        (lambda _, t, y: (t - 4, y), "misaligned", "about 3.[6-8] s before"),
        (lambda _, t, y: (t + 1.7e9, y), "misaligned", "about 1700000000.[2-4] s after"),
    ],
)
def test_a_doubtful_trace_is_named_and_not_ranked(change, problem, words):
    bad, good = scored(animal("csc", days=1, change=change)), scored(animal("csc", 1, days=1))
    assert re.search(words, bad.notes[0])
    assert (judge([bad]).verdict, judge([bad]).ranking) == (problem, [])
    assert judge([bad, good]).ranking == judge([good]).ranking
    assert f"Not ranked: m0 ({problem})" in judge([bad, good]).summary


def test_one_doubtful_day_is_left_unscored_and_a_gain_is_never_negative():
    result = scored(animal("csc", change=lambda k, t, y: (t + 150 * (k == 1), y)))
    assert set(result.responses.trials.day) == {"1", "3"}
    assert (result.responses.problem, fit_of(result, "csc").parameters["alpha_td"]) == (None, 0.05)
    trusting = {"naive": True, "trust_traces": True}
    upside_down = scored(animal("pulses", change=lambda _, t, y: (t, -y), spec=trusting), ["csc"])
    assert fit_of(upside_down, "csc").gain >= 0
    assert fit_of(upside_down, "csc").r_squared < 0.1 * fit_of(upside_down, "pulses").r_squared


def test_weights_are_carried_through_the_days_as_in_one_long_session():
    made = animal("noise")
    days = [day.stimuli for day in made.days()]
    learner, lived = Learner.naive("presence", made.schedule.design, {}, 0, "vector").only([0]), []
    for day in days:
        learner, _, dopamine = learner.live(day)
        lived.append(dopamine[:, 0])
    cs, us = (np.concatenate(parts) for parts in zip(*((d.cs, d.us) for d in days), strict=True))
    whole = simulate({"critic": [0, 0]}, {"kind": "presence"}, cs, us)
    np.testing.assert_allclose(np.concatenate(lived), whole.signals["dopamine"], atol=0.02)
    assert lived[2][days[2].starts[0]] > 0.1 > lived[0][days[0].starts[0]]


def test_a_model_that_cannot_learn_keeps_its_row_and_one_that_diverges_has_no_choice():
    made = animal("csc", days=1)

    def with_rate(rate):
        return Learner.naive("csc", made.schedule.design, {"alpha_td": [rate]}, 0, "vector")

    result = made.score({"csc": made.choose(with_rate(0))}, {})
    assert (fit_of(result, "csc").learned, fit_of(result, "csc").r_squared > 0) == (False, True)
    assert made.choose(with_rate(100)) is None


def test_dips_in_extinction_are_on_time_and_cannot_vouch_for_an_inverted_animal():
    made = animal("csc", noise=0.02, gamma=0.7)  # whose dips far outweigh its cues' responses
    assert made.notes == ["m0, day 3: there is no reward, as in extinction."]
    assert animal("csc", change=lambda _, t, y: (t, -y)).problem == "inverted"


def test_two_animals_that_differ_are_too_few_to_tell():
    results = [scored(animal("csc", seed, noise=noise)) for seed, noise in enumerate([0.1, 0.6])]
    assert judge(results).verdict == "undecided"
