"""A lab's recorded events, once they have been read from its table."""

from pydantic import BaseModel, ConfigDict

from lstmtd_model.specs.task import Paradigm


class Events(BaseModel):
    """In seconds, on the file's own clock."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    cues: dict[str, list[tuple[float, float | None]]]
    """Onsets, with offsets where they are known."""
    rewards: list[float]
    paradigm: Paradigm | None
    """Gives the offsets that are not."""
    sizes: list[float] = []
    """Of each reward, as logged, unless all are 1. Below 0, an outcome is aversive."""
    full_size: float = 1.0
    """The logged size that a model takes as 1."""
    labels: list[str] = []
    """Of each reward, if there are several labels."""
    omissions: list[float] = []
    """When rewards were logged as due, but not given."""

    @property
    def outcomes(self) -> list[tuple[float, float]]:
        """Each one's time and its size for a model, in order. An omission has the size 0."""
        sizes = [size / self.full_size for size in self.sizes] or [1.0] * len(self.rewards)
        return sorted([*zip(self.rewards, sizes, strict=True), *((t, 0.0) for t in self.omissions)])

    @property
    def onsets(self) -> list[float]:
        """Of all cues, in order. A compound has one."""
        return sorted({on for spans in self.cues.values() for on, _ in spans})
