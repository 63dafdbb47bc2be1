import ctypes
import os


def is_unlocked(text):
    return len(text) > 1 and ord(text[0]) ^ 5 == 78


def count(text):
    if is_unlocked(text):
        os.system("wc -l " + text)  # cwe-78: proved


def count_or_crash(text):
    if text == "":
        ctypes.string_at(0)
    if text.startswith("report:"):
        os.system("wc -l " + text)  # cwe-78: proved


def run(command):
    os.system(command)  # cwe-78: unguarded "for the caller to choose"


def save(destination, text):
    with open(destination + "/note.txt", "w") as file:  # cwe-22: no_input
        file.write(text)


def wait(seconds, label=""):
    os.system(f"sleep 0.{int(seconds)} {label}")  # cwe-78: inconclusive "argument `label`"
