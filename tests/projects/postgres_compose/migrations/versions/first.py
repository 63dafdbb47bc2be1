from alembic import op

revision = "first"
down_revision = None


def upgrade():
    op.execute("CREATE TABLE shelves (name text PRIMARY KEY, tags text[] NOT NULL DEFAULT '{}')")
