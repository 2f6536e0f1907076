"""Models of conditioning and dopamine, and what it takes to write your own (docs/own-model.md)."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lstmtd_model.checking import check_model
    from lstmtd_model.kernel.blame import ModelError
    from lstmtd_model.kernel.functions import join, sigmoid
    from lstmtd_model.kernel.kind import Kind, Parameters, Signal
    from lstmtd_model.kernel.tensor import Tensor
    from lstmtd_model.kinds.lstm import LSTM
    from lstmtd_model.kinds.registry import load_models
    from lstmtd_model.simulation import simulate

__all__ = [
    "LSTM",
    "Kind",
    "ModelError",
    "Parameters",
    "Signal",
    "Tensor",
    "check_model",
    "join",
    "load_models",
    "sigmoid",
    "simulate",
]
_HOMES = {
    "checking": ["check_model"],
    "kernel.functions": ["join", "sigmoid"],
    "kernel.blame": ["ModelError"],
    "kernel.kind": ["Kind", "Parameters", "Signal"],
    "kernel.tensor": ["Tensor"],
    "kinds.lstm": ["LSTM"],
    "kinds.registry": ["load_models"],
    "simulation": ["simulate"],
}


def __getattr__(name: str) -> object:
    # The client needs the specs alone, and should not wait for NumPy and LLVM.
    for module, names in _HOMES.items():
        if name in names:
            try:
                return getattr(import_module(f"{__name__}.{module}"), name)
            except ModuleNotFoundError as error:
                error.add_note(f"{name} needs the full install: run `pip install .` in a clone.")
                raise
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
