#!/bin/sh
set -e
alembic upgrade head
python -m shop.first_rows
