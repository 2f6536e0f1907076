"""Recorded signals are stored, and so are long jobs such as comparisons.

Experiments can be found by name and by parent.
"""

import json

import sqlalchemy as sa
from alembic import op
from sqlalchemy.schema import SchemaItem

revision = "0004"
down_revision = "0003"


def _owned(table: str) -> list[SchemaItem]:
    return [
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("owner", sa.Text, nullable=False),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("request_hash", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
        sa.UniqueConstraint("owner", "idempotency_key", name=f"uq_{table}_owner"),
    ]


def _index_experiments() -> None:
    for name in "folded_name", "parent_id":
        op.add_column("experiments", sa.Column(name, sa.Text))
    op.create_index("ix_experiments_parent_id", "experiments", ["parent_id"])
    table = sa.table("experiments", *map(sa.column, ("id", "spec", "folded_name", "parent_id")))
    connection = op.get_bind()
    for key in connection.execute(sa.select(table.c.id)).scalars().all():
        own = table.c.id == key
        spec = json.loads(connection.execute(sa.select(table.c.spec).where(own)).scalar_one())
        name, parent = spec.get("name"), spec.get("start_from")
        parent = parent["experiment"] if isinstance(parent, dict) else parent
        connection.execute(
            table.update().where(own).values(folded_name=name and name.casefold(), parent_id=parent)
        )


def upgrade() -> None:
    _index_experiments()
    op.create_table(
        "recorded_traces",
        *_owned("recorded_traces"),
        sa.Column("recording_id", sa.Text, nullable=False),
        sa.Column("document", sa.Text, nullable=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        sa.ForeignKeyConstraint(
            ["recording_id"],
            ["recordings.id"],
            name="fk_recorded_traces_recording_id",
            ondelete="CASCADE",
        ),
    )
    op.create_index("ix_recorded_traces_recording_id", "recorded_traces", ["recording_id"])
    op.create_table(
        "jobs",
        *_owned("jobs"),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("kind", "spec", "status")),
        sa.Column("name", sa.Text),
        sa.Column("models", sa.JSON, nullable=False),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("error", sa.Text),
    )
    op.create_index("ix_jobs_kind", "jobs", ["kind", "created_at", "id"])
    op.create_index("ix_jobs_status", "jobs", ["status"])
    op.create_table(
        "job_parts",
        *(sa.Column(name, sa.Text, nullable=False) for name in ("job_id", "name", "content")),
        sa.PrimaryKeyConstraint("job_id", "name", name="pk_job_parts"),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="fk_job_parts_job_id", ondelete="CASCADE"
        ),
    )
