import os


class Printing:
    def do_print(self, text):
        os.system("echo " + text)  # cwe-78: not_reproduced "input arrived"
