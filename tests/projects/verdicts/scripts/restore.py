import os


def restore(name):
    os.system("tar xf " + name)  # cwe-78: no_caller "a script of the operator's"
