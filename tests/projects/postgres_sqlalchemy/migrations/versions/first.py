import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

revision, down_revision = "first", None


def upgrade():
    op.execute("CREATE EXTENSION citext")
    op.execute("CREATE DOMAIN host_name AS citext CHECK (VALUE ~ '^[a-z0-9.]+$')")
    op.create_table(
        "probes",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("host", sa.Text),
        sa.Column("note", sa.Text),
        sa.Column("ports", ARRAY(sa.Integer)),
        sa.Column("facts", JSONB),
    )
    op.execute("ALTER TABLE probes ALTER host TYPE host_name")
