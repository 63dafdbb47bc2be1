"""The job's private PostgreSQL and Redis: how the target reaches them, and how their content is saved and restored."""
