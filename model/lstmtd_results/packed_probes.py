"""A probe as the Python client fetches it: a line of JSON without the trials, then a .npy file."""

import io
from typing import TYPE_CHECKING

from lstmtd_results.schemas import ProbeData

if TYPE_CHECKING:
    from lstmtd_model.arrays import Array

MEDIA_TYPE = "application/x-lstmtd-probe"


def with_signals(probe: ProbeData, signals: "Array") -> ProbeData:
    """The whole answer, with arrays where its schema says lists.

    `signals` is [trial, network, step], with a field for each signal.
    """
    trials = {
        name: {signal: values[signal] for signal in values.dtype.names}
        for name, values in zip(probe.stimuli, signals, strict=True)
    }
    return probe.model_copy(update={"trials": trials})


def unpack(body: bytes) -> ProbeData:
    import numpy as np

    file = io.BytesIO(body)
    probe = ProbeData.model_validate_json(file.readline())
    return with_signals(probe, np.load(file, allow_pickle=False))
