"""The LSTM + TD model of conditioning and dopamine (Rivest, Kalaska & Bengio 2014)."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lstmtd_model.simulation import simulate

__all__ = ["simulate"]


def __getattr__(name: str) -> Any:
    # The client needs the specs alone, and should not wait for NumPy and LLVM.
    if name == "simulate":
        from lstmtd_model.simulation import simulate

        return simulate
    raise AttributeError(name)
