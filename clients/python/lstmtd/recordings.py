"""A lab's own recording, and the dopamine that networks predict for it."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from lstmtd import uploads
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

_NOT_REAL = ("trial_type", "reward_label", "rewards")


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
        from lstmtd_results.datasets import step_columns

        return self._table(step_columns(self.data))

    def trials(self) -> "pd.DataFrame":
        from lstmtd_results.datasets import in_own_unit

        known = {name: values for name, values in self.data.trials if values is not None}
        table = self._table(in_own_unit(known, self.data.unit))
        return table.set_axis(table.index + 1).rename_axis("trial")

    def regressor(
        self, times_s: "ArrayLike | None" = None, sensor_decay_s: float | None = None
    ) -> "pd.DataFrame":
        """Dopamine through the sensor, at your timestamps: those given here, or to `predict`."""
        import numpy as np

        from lstmtd_model.measures.regression import resample
        from lstmtd_results.datasets import in_own_unit

        if times_s is not None:
            steps, times = self.data.steps, np.asarray(times_s, float)
            dopamine, decay_s = (
                np.array(steps.dopamine, float),
                sensor_decay_s or self.data.sensor_decay_s,
            )
            columns = {
                "time_s": times,
                "dopamine": resample(np.array(steps.time_s), dopamine, times, decay_s),
            }
        elif self.data.regressor:
            columns = dict(self.data.regressor)
        else:
            raise ValueError("Give `times_s` here or to `predict`, to get a regressor.")
        return self._table(in_own_unit(columns, self.data.unit))

    def plot(self, **look: Unpack[Look]) -> "Figure":
        from lstmtd_results.figures.predictions import draw_prediction

        return draw_prediction(self.data, **look)

    def _table(self, columns: dict[str, Any]) -> "pd.DataFrame":
        import pandas as pd

        from lstmtd_results.datasets import population_columns

        table = pd.DataFrame(columns)
        table = table.astype({name: float for name in table if name not in _NOT_REAL})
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
            raise Error(" ".join(self.info.notes) or "No reward follows a cue in this recording.")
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

    def add_trace(self, source: uploads.TraceSource, **layout: object) -> schemas.RecordedTrace:
        """Store a signal to compare models on: a file, a DataFrame, or `(times_s, values)`."""
        file = source if isinstance(source, str | os.PathLike) else layout.get("filename", "trace")
        name = Path(str(file)).stem
        return uploads.send_trace(
            self._transport, self.id, uploads.read_trace(source, self.info, layout), name
        )

    def traces(self) -> list[schemas.RecordedTrace]:
        return list(self._transport.pages(schemas.RecordedTrace, f"recordings/{self.id}/traces"))

    def delete(self) -> None:
        self._transport.send("DELETE", f"recordings/{self.id}")
