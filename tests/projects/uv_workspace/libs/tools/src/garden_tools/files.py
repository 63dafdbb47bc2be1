import subprocess


def count_lines(name):
    return subprocess.getoutput("wc -l " + name)  # py/command-line-injection: confirmed
