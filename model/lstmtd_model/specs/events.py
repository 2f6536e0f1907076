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
