"""Train and probe the LSTM + TD model of conditioning and dopamine.

with lstmtd.local() as lab:
    run = lab.submit({"task": {"paradigm": "trace"}}).wait()
    run.probe(["normal", "omission"]).plot()
"""

from lstmtd.comparisons import Comparison
from lstmtd.drawing import overlay, timeline
from lstmtd.errors import (
    ApiError,
    Conflict,
    Error,
    ExperimentFailed,
    InvalidInput,
    NotAllowed,
    NotFound,
    Unreachable,
)
from lstmtd.lab import Lab, connect, local
from lstmtd.probe import Probe
from lstmtd.recordings import Prediction, Recording
from lstmtd.run import Run
from lstmtd_model.specs.experiment import Spec
from lstmtd_model.versions import RELEASE as __version__

__all__ = [
    "ApiError",
    "Comparison",
    "Conflict",
    "Error",
    "ExperimentFailed",
    "InvalidInput",
    "Lab",
    "NotAllowed",
    "NotFound",
    "Prediction",
    "Probe",
    "Recording",
    "Run",
    "Spec",
    "Unreachable",
    "__version__",
    "connect",
    "local",
    "overlay",
    "timeline",
]
