"""Fills the caches of compiled code, by using it."""

from itertools import chain

from lstmtd_model.kinds.lstm import LSTM
from lstmtd_model.kinds.registry import BUILT_IN
from lstmtd_model.measures.probes import ProbePlan
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.specs.probe import ProbeSpec
from lstmtd_model.studies.sweep import expand
from lstmtd_model.training.cohort import Cohort
from lstmtd_model.training.population import train


def precompile() -> None:
    """The paper's shapes and the other kinds' usual ones, with probes at each width of pack."""
    shapes = {"model.memory_blocks": [1, 2, 5], "model.lambda_lstm": [0, 0.5]}
    kinds = {"model.kind": [kind.name for kind in BUILT_IN if kind is not LSTM]}
    spec = {"task": {"paradigm": "delay"}, "training": {"blocks": 1}}
    sweeps = (expand(Spec.model_validate(spec | {"sweep": sweep}))[1] for sweep in (shapes, kinds))
    for _, condition in chain.from_iterable(sweeps):
        for networks in 4, 8, 16:
            (advance,) = train([Cohort(condition, range(networks))])
            train([Cohort(condition, range(networks), pool_curves=True)])
            for probe in ProbeSpec(), ProbeSpec(signals=["dopamine"]):
                ProbePlan.of(probe, condition).run(advance.checkpoint["weights"])
