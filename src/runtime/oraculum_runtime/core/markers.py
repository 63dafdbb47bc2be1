"""The words that inputs carry. They are plain letters, so that no escaping or filter changes them."""

import re

# "Our words". The harmless run has this one, and the control and the probe have the marker.
HARMLESS = "orqword"
MARKER = "orqmark"
# In a scenario each value has a word of its own, which tells where text at the sink came from.
TAGGED_WORD = re.compile(f"{HARMLESS}[a-z]{{3}}")
# For a slot that takes only numbers. It is unlike any that the code would write itself.
NUMBER = "7391"
PROBE_HOST = MARKER + ".invalid"
# A public host of the outsider's, which sends its clients on to PROBE_HOST.
REDIRECTING_HOST = MARKER + "-redirect.invalid"
# The name and the address of our ordinary account.
OWN_LOGINS = ("visitor", "visitor@mail.invalid")
# Whoever signs up first, and so often becomes the administrator.
FOUNDER = "founder"
MARKERS = re.compile(MARKER, re.IGNORECASE)
_WORDS = re.compile(f"{HARMLESS}|{MARKER}", re.IGNORECASE)
_OURS = re.compile(f"{HARMLESS}|{MARKER}|{OWN_LOGINS[0]}|{FOUNDER}")

# Stands for the scratch folder in stored inputs, since that differs from run to run.
SCRATCH = "/$SCRATCH"


def find_word(text: str) -> int:
    """The index of the first HARMLESS or MARKER, or -1."""
    found = _WORDS.search(text)
    return found.start() if found else -1


def has_word(text: str) -> bool:
    return _WORDS.search(text) is not None


def count_ours(text: str) -> int:
    """How often it holds one of our words, or the name of one of our accounts."""
    return len(_OURS.findall(text))


def has_marker(text: str) -> bool:
    return MARKER in text.lower()


def is_marker(text: str) -> bool:
    return text.lower() == MARKER


def is_probe_host(host: str) -> bool:
    return f".{host.lower().rstrip('.')}".endswith(f".{PROBE_HOST}")
