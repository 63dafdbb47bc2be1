import os

import absent_from_every_index


def run(name):
    os.system(absent_from_every_index.prefix + name)  # cwe-78: blocked "absent_from_every_index"
