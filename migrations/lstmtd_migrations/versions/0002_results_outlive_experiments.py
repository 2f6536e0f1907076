"""Results outlive their experiment and their model's code, and later phases know their descent."""

import json

import sqlalchemy as sa
from alembic import op

from lstmtd_model.kinds import released
from lstmtd_model.specs.model import Model
from lstmtd_model.tasks.clock import Clock

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("experiments", sa.Column("phase", sa.Integer, nullable=False, server_default="1"))
    op.add_column(
        "experiments", sa.Column("inherited", sa.JSON, nullable=False, server_default="{}")
    )
    op.create_index(
        "ix_experiments_hidden",
        "experiments",
        ["id"],
        sqlite_where=sa.text("hidden = 1"),
        postgresql_where=sa.text("hidden"),
    )
    _free_results("probes", ["experiment_id"])
    _free_results("predictions", ["experiment_id", "recording_id"])
    _name_link_targets()
    _describe_shapes()

    # A lesser key with this name owned all that the server's own key had made.
    lesser = "SELECT id FROM api_keys WHERE owner = 'admin' AND scope != 'admin'"
    op.execute(f"UPDATE links SET owner = 'admin (key)' WHERE key_id IN ({lesser})")
    op.execute(f"UPDATE api_keys SET owner = 'admin (key)' WHERE id IN ({lesser})")


def _free_results(table: str, references: list[str]) -> None:
    # SQLite reads a column that follows a blob only by reading the blob.
    sqlite = op.get_bind().dialect.name == "sqlite"
    before = "description" if sqlite else None
    with op.batch_alter_table(table, recreate="always" if sqlite else "never") as batch:
        for column in references:
            batch.drop_constraint(f"fk_{table}_{column}", type_="foreignkey")
        hidden = sa.Column("hidden", sa.Boolean, nullable=False, server_default=sa.false())
        created_at = sa.Column("created_at", sa.Double, nullable=False, server_default="0")
        for added in hidden, created_at:
            batch.add_column(added, insert_before=before)
    op.execute(
        f"UPDATE {table} SET created_at = (SELECT coalesce(finished_at, created_at) "
        f"FROM experiments WHERE experiments.id = {table}.experiment_id)"
    )
    op.create_index(f"ix_{table}_hidden", table, ["hidden", "created_at", "id"])


def _name_link_targets() -> None:
    op.add_column("links", sa.Column("target_id", sa.Text))
    op.create_index("ix_links_target_id", "links", ["target_id"])
    connection = op.get_bind()
    for link_id, path in connection.execute(sa.text("SELECT id, path FROM links")).all():
        target = path.partition("?")[0].split("/")[3].partition("-")[0]
        connection.execute(
            sa.text("UPDATE links SET target_id = :target WHERE id = :id"),
            {"target": target, "id": link_id},
        )


def _describe_shapes() -> None:
    op.add_column("conditions", sa.Column("shape", sa.Text, nullable=False, server_default=""))
    connection = op.get_bind()
    own = "SELECT number, spec FROM conditions WHERE experiment_id = :id"
    update = "UPDATE conditions SET shape = :shape WHERE experiment_id = :id AND number = :number"
    for key in connection.execute(sa.text("SELECT id FROM experiments")).scalars().all():
        rows = []
        for number, text in connection.execute(sa.text(own), {"id": key}).all():
            spec = json.loads(text)
            cues, clock = len(spec["task"].get("cues", ["cs"])), Clock(spec["step_s"])
            shape = released.shape_of(Model(**spec["model"]), cues, clock, spec["precision"])
            rows.append({"id": key, "number": number, "shape": shape.text})
        if rows:
            connection.execute(sa.text(update), rows)
