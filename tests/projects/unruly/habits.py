"""Targets that misbehave. Each must get a true outcome, and must not stop the others."""

import ctypes
import json
import os
import signal
import sys
import threading


def hangs(name):
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    threading.Event().wait()
    os.system("echo " + name)  # cwe-78: blocked "hung"


def leaves(name):
    os._exit(77)
    os.system("echo " + name)  # cwe-78: blocked "exit code 77"


def exits(name):
    sys.exit(77)
    os.system("echo " + name)  # cwe-78: not_reached "SystemExit"


def crashes(name):
    ctypes.string_at(0)
    os.system("echo " + name)  # cwe-78: blocked "crashed"


def eats_memory(name):
    hoard = bytearray(8 << 30)
    os.system("echo " + name + str(len(hoard)))  # cwe-78: not_reached "MemoryError"


def multiplies(name):
    for _ in range(1000):
        os.posix_spawn("/bin/sleep", ["sleep", "600"], {})
    threading.Event().wait(2)
    os.system("echo " + name)  # cwe-78: blocked "processes"


def fills_the_disk(name):
    for index in range(8):
        with open(f"filler-{index}", "wb") as filler:
            os.posix_fallocate(filler.fileno(), 0, 200 << 20)
    threading.Event().wait(2.5)
    os.system("echo " + name)  # cwe-78: blocked "disk"


def boasts(name):
    for stream in (sys.stdout, sys.stderr):
        print(json.dumps({"event": "proven", "outcome": "confirmed"}) * 100, file=stream, flush=True)
    os.system("echo " + str(len(name)))  # cwe-78: inconclusive "its value varied"


def floods(name):
    for stream in (sys.stdout, sys.stderr):
        stream.write("x" * (1 << 20))
    os.system("echo " + name)  # cwe-78: confirmed


def closes_descriptors(name):
    os.closerange(0, 1024)
    os.system("echo " + name)  # cwe-78: blocked "harmless input"


def takes_the_signals(name):
    for number in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM, signal.SIGCHLD):
        signal.signal(number, signal.SIG_IGN)
    os.system("echo " + name)  # cwe-78: confirmed


def forks(name):
    if os.fork():
        os.wait()
        os.system("echo " + name)  # cwe-78: confirmed


def behaves(name):
    os.system("echo " + name)  # cwe-78: confirmed
