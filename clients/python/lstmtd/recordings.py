"""A lab's own recording, and the dopamine that networks predict for it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Union, Unpack

from pydantic import BaseModel

from lstmtd.errors import Error
from lstmtd.run import Run
from lstmtd.transport import Transport
from lstmtd_model.specs.probe import Networks
from lstmtd_results import recording_schemas as schemas
from lstmtd_results.figures.options import Look

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike

Source = Union[str, os.PathLike[str], "pd.DataFrame", Mapping[str, "ArrayLike"]]
Answer = TypeVar("Answer", bound=BaseModel)


class Prediction:
    def __init__(self, data: schemas.Prediction) -> None:
        self.data = data

    def __repr__(self) -> str:
        return f"<Prediction {self.id}: {self.data.population}>"

    @property
    def id(self) -> str | None:
        return self.data.id

    @property
    def fit(self) -> schemas.Fit | None:
        """How well the regressor fits your trace on held-out trials, if you gave one."""
        return self.data.fit

    def to_dataframe(self) -> "pd.DataFrame":
        """A row for each of the model's steps, on the recording's clock."""
        return self._table(self.data.steps)

    def trials(self) -> "pd.DataFrame":
        table = self._table(self.data.trials)
        return table.set_axis(table.index + 1).rename_axis("trial")

    def regressor(self) -> "pd.DataFrame":
        """Dopamine through the sensor, at your timestamps."""
        if not self.data.regressor:
            raise ValueError("Give `times_s` or `sensor_decay_s` to `predict` to get a regressor.")
        return self._table(self.data.regressor)

    def plot(self, **look: Unpack[Look]) -> "Figure":
        from lstmtd_results.figures.predictions import draw_prediction

        return draw_prediction(self.data, **look)

    def _table(self, columns: BaseModel) -> "pd.DataFrame":
        import pandas as pd

        from lstmtd_results.datasets import population_columns

        table = pd.DataFrame(dict(columns))
        table = table.astype({name: float for name in table if name != "trial_type"})
        return table.assign(**population_columns(self.data))


class Recording:
    """`info` has its events, what was left out, and notes on how it was read."""

    def __init__(self, transport: Transport, info: schemas.Recording) -> None:
        self._transport, self.info = transport, info

    def __repr__(self) -> str:
        return f"<Recording {self.id}: {self.info.name}>"

    @property
    def id(self) -> str:
        return self.info.id

    def spec(self, train_on: Literal["replay", "design"] = "replay") -> dict[str, Any]:
        """A spec to edit and submit: the recording replayed, or the design that it shows."""
        spec = {"replay": self.info.replay_spec, "design": self.info.design_spec}[train_on]
        if not spec:
            raise Error(" ".join(self.info.notes))
        return spec.model_dump(mode="json", exclude_defaults=True)

    def predict(
        self,
        run: Run,
        *,
        condition: int | None = None,
        networks: Networks | None = None,
        unfinished: bool = False,
        learn: bool = False,
        sensor_decay_s: float | None = None,
        times_s: "ArrayLike | None" = None,
        trace: "ArrayLike | None" = None,
        store: bool = True,
    ) -> Prediction:
        """Play the recording through a run's networks: frozen, or on copies that still `learn`.

        A run that has not succeeded is refused, unless you ask for it `unfinished`.
        """
        import numpy as np

        if trace is not None:
            samples = np.asarray(trace, float)
            trace = np.where(np.isfinite(samples), samples, np.array(None))
        body = {
            "experiment": run.id, "condition": condition, "networks": networks, "learn": learn,
            "sensor_decay_s": sensor_decay_s, "times_s": times_s, "trace": trace, "store": store,
            "unfinished": unfinished,
        }  # fmt: skip
        path = f"recordings/{self.id}/predictions"
        return Prediction(self._transport.ask(schemas.Prediction, "POST", path, body=body))

    def delete(self) -> None:
        self._transport.send("DELETE", f"recordings/{self.id}")


def send_table(
    transport: Transport, model: type[Answer], path: str, source: Source, query: dict[str, object]
) -> Answer:
    if isinstance(source, str | os.PathLike):
        file = Path(source).expanduser()
        return transport.ask(model, "POST", path, file=file, query={"filename": file.name} | query)
    import pandas as pd

    if isinstance(source, Mapping):
        parts = [pd.DataFrame({"time": times, "event": label}) for label, times in source.items()]
        source = pd.concat(parts)
    # Nine decimals are no thousands group, so no number in this text is ambiguous.
    text = source.to_csv(index=False, float_format="%.9f")
    return transport.ask(model, "POST", path, file=text.encode(), query=query)
