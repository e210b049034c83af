"""The installed program's entry. The wheel also holds this file as `toban_launcher`.

Toban's packages have plain names, such as `domain`. With `PYTHONPATH=.`, a project's own package of
that name would be imported in their place, and run outside the sandbox. So this file imports only
what Python has loaded already, and first takes everything that is not installed off the path.
"""

import os
import sys


def main() -> int:
    given = os.environ.pop("PYTHONPATH", None)
    # An empty entry is the current folder.
    added = [os.path.abspath(entry) for entry in given.split(os.pathsep)] if given else []  # noqa: PTH100
    rest = sys.path if sys.flags.safe_path else sys.path[1:]
    sys.path[:] = [entry for entry in rest if entry not in added]
    # Python lists a folder once, so an installed one may have gone with those.
    import site

    for folder in site.getsitepackages():
        site.addsitedir(folder)
    from starter.cli import main as run

    return run()
