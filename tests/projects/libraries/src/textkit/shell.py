import shlex

from textkit.verbs import Printing


class Shell(Printing):
    def perform(self, text):
        verb = "print"
        getattr(self, f"do_{verb}")(shlex.quote(text))
