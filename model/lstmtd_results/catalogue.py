"""The kinds of model, as `GET /v1/models` lists them."""

from lstmtd_model.kernel.describing import describe
from lstmtd_model.kernel.kind import Kind, fields_of
from lstmtd_model.kinds.resolving import version
from lstmtd_results.schemas import ModelEntry, Parameter


def entry(kind: type[Kind]) -> ModelEntry:
    schemas = kind.Parameters.model_json_schema().get("properties", {})
    parameters = [
        Parameter(
            name=name,
            description=schema.get("description", ""),
            default=schema.get("default"),
            json_schema={
                k: v for k, v in schema.items() if k not in ("title", "description", "default")
            },
        )
        for name, schema in schemas.items()
    ]
    return ModelEntry(
        **dict(describe(kind)),
        parameters=parameters,
        weights={
            name: [axis for axis in axes if axis is not None]
            for name, axes in fields_of(kind.Weights).items()
        },
        has_criterion="prediction" in kind.signals,
        takes_lesions=kind.has("lesion"),
        lacks=list(kind.lacks),
        training_trials=kind.training_trials,
        version=version(kind),
    )
