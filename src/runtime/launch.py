"""Starts one of the runtime's programs: `launch.py server|judge|setup_script|project_tests PACKAGE_FOLDER...`."""

import importlib
import site
import sys


def main() -> None:
    role, *folders = sys.argv[1:]
    del sys.argv[1:]
    for folder in folders:
        site.addsitedir(folder)
    if sys.flags.no_site:
        site.setquit()
    importlib.import_module(f"oraculum_runtime.process.{role}").main()


if __name__ == "__main__":
    main()
