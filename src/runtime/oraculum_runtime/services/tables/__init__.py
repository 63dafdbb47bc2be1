"""Looks into the application's databases and writes to them, in the same way for SQLite and PostgreSQL."""
