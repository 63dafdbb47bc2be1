import os

from notes.models import Note


def announce(text):
    os.system(f"echo {Note.objects.count()} {text}")  # cwe-78: no_caller "no request ran it"
