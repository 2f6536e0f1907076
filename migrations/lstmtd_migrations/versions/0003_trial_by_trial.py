"""Training is kept trial by trial."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    place = "condition", "first_network", "blocks_before"
    op.create_table(
        "trial_chunks",
        sa.Column("experiment_id", sa.Text, nullable=False),
        *(sa.Column(name, sa.Integer, nullable=False, autoincrement=False) for name in place),
        sa.Column("responses", sa.LargeBinary, nullable=False),
        sa.Column("courses", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("experiment_id", *place, name="pk_trial_chunks"),
        sa.ForeignKeyConstraint(
            ["experiment_id"],
            ["experiments.id"],
            name="fk_trial_chunks_experiment_id",
            ondelete="CASCADE",
        ),
    )
