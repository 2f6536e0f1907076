"""The schema. A change here needs a migration."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy.schema import SchemaItem

_Type = type[sa.types.TypeEngine[Any]]

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def _required(name: str, kind: _Type, default: object = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, default=default)


def _key(name: str, kind: _Type = sa.Integer) -> sa.Column[Any]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def _experiment() -> sa.Column[Any]:
    owner = sa.ForeignKey("experiments.id", ondelete="CASCADE")
    return sa.Column("experiment_id", sa.Text, owner, primary_key=True, nullable=False)


def _reference(name: str, table: str) -> sa.Column[Any]:
    owner = sa.ForeignKey(f"{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Text, owner, nullable=False, index=True)


def _idempotency_columns() -> list[SchemaItem]:
    return [
        _required("owner", sa.Text),
        sa.Column("idempotency_key", sa.Text),
        _required("request_hash", sa.Text),
        sa.UniqueConstraint("owner", "idempotency_key"),
    ]


# Times are seconds since 1970, UTC.
experiments = sa.Table(
    "experiments",
    metadata,
    _key("id", sa.Text),
    *_idempotency_columns(),
    _required("spec", sa.Text),
    _required("engine_version", sa.Integer),
    _required("status", sa.Text),
    _required("pool_curves", sa.Boolean),
    _required("progress", sa.Double, 0),
    _required("blocks_total", sa.BigInteger, 0),
    _required("blocks_settled", sa.BigInteger, 0),  # trained, or spared by an early stop
    _required("network_steps", sa.BigInteger, 0),
    _required("notes", sa.JSON, []),
    sa.Column("error", sa.Text),
    sa.Column("waits_for", sa.Text, index=True),  # a parent whose weights are not copied yet
    _required("hidden", sa.Boolean, False),  # see removal.py
    _required("created_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Column("phase", sa.Integer, nullable=False, server_default="1"),
    sa.Column("inherited", sa.JSON, nullable=False, server_default="{}"),  # earlier phases' values
    sa.Column("folded_name", sa.Text),  # to search by; databases fold letters differently
    sa.Column("parent_id", sa.Text, index=True),
    sa.Index(
        "ix_experiments_hidden",
        "id",
        sqlite_where=sa.text("hidden = 1"),
        postgresql_where=sa.text("hidden"),
    ),
    sa.Index(None, "created_at", "id"),
    sa.Index(None, "status", "created_at"),
)

conditions = sa.Table(
    "conditions",
    metadata,
    _experiment(),
    _key("number"),
    _required("swept", sa.JSON),
    _required("networks", sa.Integer),
    _required("finished", sa.Integer, 0),
    sa.Column("reached_criterion", sa.Integer),
    sa.Column("learned", sa.Integer),
    _required("diverged", sa.Integer, 0),
    sa.Column("median_blocks_to_criterion", sa.Double),
    _required("criterion_blocks", sa.JSON, []),  # [block, how many networks] pairs
    _required("spec", sa.Text),
    sa.Column("pooled_curves", sa.LargeBinary),
    sa.Column("shape", sa.Text, nullable=False, server_default=""),  # with the model's fingerprint
)

# A row holds up to 16 consecutive networks of a condition, which advance together.
cohorts = sa.Table(
    "cohorts",
    metadata,
    _experiment(),
    _key("condition"),
    _key("first_network"),
    _required("networks", sa.Integer),
    _required("kernel", sa.Text),  # cohorts that agree in this can share a unit
    _required("live", sa.Integer),
    _required("blocks", sa.Integer, 0),
    _required("attempts", sa.Integer, 0),
    sa.Column("origin", sa.LargeBinary),
    sa.Column("checkpoint", sa.LargeBinary),
    sa.Index(
        "ix_cohorts_pending",
        *("experiment_id", "kernel", "condition", "first_network"),
        sqlite_where=sa.text("live > 0"),
        postgresql_where=sa.text("live > 0"),
    ),
)

curve_chunks = sa.Table(
    "curve_chunks",
    metadata,
    _experiment(),
    _key("condition"),
    _key("first_network"),
    _key("blocks_before"),
    _required("data", sa.LargeBinary),
)

trial_chunks = sa.Table(
    "trial_chunks",
    metadata,
    _experiment(),
    _key("condition"),
    _key("first_network"),
    _key("blocks_before"),
    _required("responses", sa.LargeBinary),
    _required("courses", sa.LargeBinary),
)

traces = sa.Table(
    "traces",
    metadata,
    _experiment(),
    _key("condition"),
    _key("network"),
    _key("block"),
    _key("part", sa.Text),
    _required("first_step", sa.Integer),
    _required("data", sa.LargeBinary),
)

tags = sa.Table(
    "tags",
    metadata,
    _experiment(),
    _key("tag", sa.Text),
    sa.Index(None, "tag"),  # as key:value
)

recordings = sa.Table(
    "recordings",
    metadata,
    _key("id", sa.Text),
    *_idempotency_columns(),
    _required("name", sa.Text),
    _required("created_at", sa.Double),
    _required("document", sa.Text),
    sa.Index(None, "created_at", "id"),
)

recorded_traces = sa.Table(
    "recorded_traces",
    metadata,
    _key("id", sa.Text),
    *_idempotency_columns(),
    _required("created_at", sa.Double),
    _reference("recording_id", "recordings"),
    _required("document", sa.Text),
    _required("data", sa.LargeBinary),
)

# Long work that is not training, such as a comparison.
jobs = sa.Table(
    "jobs",
    metadata,
    _key("id", sa.Text),
    *_idempotency_columns(),
    _required("created_at", sa.Double),
    _required("kind", sa.Text),
    _required("spec", sa.Text),
    _required("status", sa.Text, "queued"),
    sa.Column("name", sa.Text),
    _required("models", sa.JSON),  # the versions of its kinds
    _required("progress", sa.Double, 0),
    sa.Column("error", sa.Text),
    sa.Index(None, "kind", "created_at", "id"),
    sa.Index(None, "status"),
)

job_parts = sa.Table(
    "job_parts",
    metadata,
    sa.Column("job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    _key("name", sa.Text),
    _required("content", sa.Text),
)


def _answers(name: str, *more: SchemaItem) -> sa.Table:
    # They outlive what they were made from, which may be another owner's.
    return sa.Table(
        name,
        metadata,
        _key("id", sa.Text),
        _required("experiment_id", sa.Text),
        *more,
        *_idempotency_columns(),
        _required("hidden", sa.Boolean, False),
        _required("created_at", sa.Double),
        _required("description", sa.JSON),
        _required("data", sa.LargeBinary),
        sa.Index(None, "experiment_id"),
        sa.Index(None, "hidden", "created_at", "id"),
    )


probes = _answers("probes")
predictions = _answers(
    "predictions", sa.Column("recording_id", sa.Text, nullable=False, index=True)
)

links = sa.Table(
    "links",
    metadata,
    _key("id", sa.Text),
    *_idempotency_columns(),
    _required("key_id", sa.Text),
    _required("path", sa.Text),
    _required("secret", sa.Text),
    _required("created_at", sa.Double),
    _required("expires_at", sa.Double),
    sa.Column("target_id", sa.Text, index=True),  # an experiment, probe or prediction
    sa.Index(None, "expires_at"),
)

webhooks = sa.Table(
    "webhooks",
    metadata,
    _key("id", sa.Text),
    *_idempotency_columns(),
    _required("url", sa.Text),
    _required("secret", sa.Text),
    sa.Column("last_error", sa.Text),
)

deliveries = sa.Table(
    "deliveries",
    metadata,
    _key("id", sa.Text),
    _reference("webhook_id", "webhooks"),
    _required("body", sa.Text),
    _required("attempts", sa.Integer, 0),
    _required("due_at", sa.Double),
    sa.Index(None, "due_at"),
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    _key("id", sa.Text),
    sa.Column("hash", sa.Text, nullable=False, unique=True),
    _required("owner", sa.Text),
    _required("scope", sa.Text),
    _required("created_at", sa.Double),
    sa.Column("expires_at", sa.Double),
    sa.Column("revoked_at", sa.Double),
)

leases = sa.Table(
    "leases",
    metadata,
    _key("name", sa.Text),
    _required("holder", sa.Text),
    _required("expires_at", sa.Double),
)
