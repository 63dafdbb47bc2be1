import os


def touch(name):
    os.system("touch " + name)  # cwe-78: no_caller "test code"
