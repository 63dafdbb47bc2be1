import os

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB
from sqlalchemy.orm import DeclarativeBase

engine = sa.create_engine(os.environ["DATABASE_URL"])


class Base(DeclarativeBase):
    pass


class Probe(Base):
    __tablename__ = "probes"
    id = sa.Column(sa.Integer, primary_key=True)
    host = sa.Column(sa.Text)
    note = sa.Column(sa.Text)
    ports = sa.Column(ARRAY(sa.Integer))
    facts = sa.Column(JSONB)
