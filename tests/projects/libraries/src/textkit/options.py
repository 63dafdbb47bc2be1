import html
import os


def render(text, with_links=False):
    if with_links:
        return f'<a href="/">{text}</a>'  # cwe-79: confirmed "the caller passes `with_links=true`"
    return html.escape(text)


def show(text, escape=True):
    return f"<p>{html.escape(text) if escape else text}</p>"  # cwe-79: not_reproduced


def convert(name, **options):
    if options.get("preview"):
        os.system("echo " + name)  # cwe-78: confirmed "preview"


def select(cursor, filters):
    tests = " AND ".join(f"{column} = ?" for column, _ in filters.items())
    cursor.execute(f"SELECT 1 FROM sqlite_master WHERE {tests}", list(filters.values()))  # cwe-89: confirmed
