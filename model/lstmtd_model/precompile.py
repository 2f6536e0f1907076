"""Fills the caches of compiled code, by using it."""

from lstmtd_model.cohort import Cohort
from lstmtd_model.probe_spec import ProbeSpec
from lstmtd_model.probes import Probe
from lstmtd_model.spec import Spec
from lstmtd_model.sweep import expand
from lstmtd_model.training import train


def precompile() -> None:
    """The paper's shapes, with probes at each width of pack."""
    shapes = {"model.memory_blocks": [1, 2, 5], "model.lambda_lstm": [0, 0.5]}
    spec = {"task": {"paradigm": "delay"}, "training": {"blocks": 1}, "sweep": shapes}
    for _, condition in expand(Spec.model_validate(spec))[1]:
        for networks in 4, 8, 16:
            (advance,) = train([Cohort(condition, range(networks))])
            for probe in ProbeSpec(), ProbeSpec(signals=["dopamine"]):
                Probe.of(probe, condition).run(advance.checkpoint["weights"])
