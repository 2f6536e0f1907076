"""A GPU, which must show that it gives the CPU's bits before it is trusted with any work."""

from functools import cache
from importlib.util import find_spec

from lstmtd_model.kernel.trainers import Trainer
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.studies.sweep import expand
from lstmtd_model.training.cohort import Cohort
from lstmtd_model.training.population import train

_PROOF = {
    "task": {"paradigm": "delay", "iti_s": [0.5, 1]},
    "model": {"memory_blocks": 1},
    "training": {"blocks": 2, "block_s": 10},
    "record": {"networks": 0},
}


class UnusableCard(Exception):
    pass


@cache
def proven_card() -> Trainer:
    from numba import cuda

    if not cuda.is_available():
        raise UnusableCard(
            "no card was found" if find_spec("numba_cuda") else "the 'cuda' extra is not installed"
        )
    from lstmtd_model.kernel.gpu import Gpu

    (point,) = expand(Spec.model_validate(_PROOF))[1]
    card, cohorts = Gpu(), [Cohort(point.condition, range(4))]
    (ours,), (theirs,) = train(cohorts), train(cohorts, card=card)
    for name in "checkpoint", "curves":
        if getattr(ours, name).tobytes() != getattr(theirs, name).tobytes():
            raise UnusableCard(f"its {name} differed from the CPU's in the start-up check")
    return card
