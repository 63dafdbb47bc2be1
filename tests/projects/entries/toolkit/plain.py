import asyncio
import os
import pickle
import subprocess
import tarfile


def ping(host, count: int = 1):
    subprocess.run(f"ping -c {count} {host}", shell=True)  # cwe-78: confirmed "an outsider controls argument `host`"


def wait(seconds: int):
    subprocess.run(f"true {seconds}", shell=True)  # cwe-78: inconclusive "its value varied"


def _inner(name):
    os.system("echo " + name)  # cwe-78: not_reproduced


def outer(name):
    if name.isidentifier():
        _inner(name)


def _unused(name):
    os.system("echo " + name)  # cwe-78: no_caller "nothing outside the tests calls"


async def later(name):
    await asyncio.sleep(0)
    os.system("echo " + name)  # cwe-78: confirmed


def lazily(names: list[str]):
    for name in names:
        yield os.system("echo " + name)  # cwe-78: confirmed


def restore(blob):
    return pickle.loads(blob)  # cwe-502: confirmed


def find_user(cursor, name):
    cursor.execute(f"SELECT id FROM users WHERE name = '{name}'")  # cwe-89: confirmed "SQLite"


def page_path(name):
    return os.path.join("docs", name)  # cwe-22: confirmed "the returned path"


def flat_page_path(name):
    return os.path.join("docs", os.path.basename(name))  # cwe-22: not_reproduced


def read_within(base_dir, name):
    with open(os.path.join(base_dir, os.path.basename(name))) as page:  # cwe-22: not_reproduced
        return page.read()


def save_note(name, text):
    with open(os.path.join("docs", name), "w") as note:  # cwe-22: confirmed "the new file"
        note.write(text)


def install(bundle, destination):
    with tarfile.open(bundle) as archive:
        archive.extraction_filter = lambda member, _: member
        archive.extractall(destination)  # cwe-22: confirmed "supplies the content of the file"


def greeting(name):
    return f"<h1>Hello {name}</h1>"  # cwe-79: confirmed "served as HTML"


def head(language):
    return f"HTTP/1.1 200 OK\r\nContent-Language: {language}\r\n\r\n"  # cwe-113: confirmed


class Printer:
    def __init__(self, queue):
        self.queue = queue

    def submit(self, title):
        os.system(f"echo {title}")  # cwe-78: confirmed "Printer('orqword').submit("

    def flush(self):
        os.system(f"echo {self.queue}")  # cwe-78: confirmed "argument `self.queue`"

    @staticmethod
    def probe(address):
        os.system(f"echo {address}")  # cwe-78: confirmed


os.system("true")  # cwe-78: no_caller "when the module is imported"
