from importlib.metadata import version

VERSION = version("text-kit")
