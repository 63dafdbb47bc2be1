from club import app, hooks, members, pages, stores  # noqa: F401
