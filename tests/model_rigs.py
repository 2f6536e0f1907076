"""Shorthand for tests that use the model without the service."""

import numpy as np

from lstmtd_model.measures.probes import ProbePlan
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.specs.probe import ProbeSpec
from lstmtd_model.studies.sweep import expand
from lstmtd_model.tasks.schedule import Purpose, Schedule, network_keys
from lstmtd_model.training import checkpoint
from lstmtd_model.training.cohort import Cohort
from lstmtd_model.training.population import train
from lstmtd_model.validation import parse


def condition(paradigm=None, **spec):
    if paradigm:
        spec["task"] = {"paradigm": paradigm, **spec.get("task", {})}
    return expand(parse(Spec, spec))[1][0].condition


def trained(condition, networks=4, origin=None, **options):
    (advance,) = train([Cohort(condition, range(networks), origin=origin)], **options)
    return advance


def probed(condition, records, trials, **options):
    """[trial, network, step from onset], for each signal."""
    probe = ProbePlan.of(parse(ProbeSpec, {"trials": trials, **options}), condition)
    return probe.run(checkpoint.kept_weights(records, condition))[..., -probe.steps.start :]


def drawn(condition, networks=4, block=1, purpose=Purpose.TRAINING):
    """A block's cs [step, cue, network], and its us, ideal and trial ends [step, network]."""
    steps, cues = condition.block_steps, condition.shape.cues
    flags = np.zeros((steps, cues + 1, networks), np.uint8)
    amounts = np.zeros((steps, 2, networks))
    which = np.arange(networks)
    keys = network_keys(np.full(networks, condition.spec.seed), which)
    blocks = np.full(networks, block)
    schedule = Schedule([condition.design] * networks)
    schedule.stimuli(which, keys, blocks, purpose, steps)(0, slice(None), flags, amounts)
    return flags[:, :-1], amounts[:, 0], amounts[:, 1], flags[:, -1]


def trial_type(name, cues, reward=None, off_s=1.1, weight=1, **options):
    rewards = [] if reward is None else [{"at_s": reward, **options}]
    spans = [{"cue": cue, "off_s": off_s} for cue in cues]
    return {"name": name, "weight": weight, "cues": spans, "rewards": rewards}


def design(*types, cues="A", **task):
    return {"cues": list(cues), "trial_types": list(types), **task}
