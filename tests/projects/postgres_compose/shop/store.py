import os

import sqlalchemy as sa

engine = sa.create_engine(os.environ.get("DATABASE_URL", "sqlite://"))
