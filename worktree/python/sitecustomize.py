"""Made by git fanout. Leads a Python of the user's own to the worktree wherever it would import their checkout."""
import os
import sys


def _redirect():
    here = os.path.dirname(__file__)
    with open(os.path.join(here, "places"), "rb") as file:
        worktree, *checkouts = [os.fsdecode(line) for line in file.read().split(b"\0")]

    def inside(path, folder):
        return (path + "/").startswith(folder + "/")

    def move(path):
        # The interpreter may itself lie in the checkout, and is no part of the project.
        if not isinstance(path, str) or "site-packages" in path or any(inside(path, own) for own in (worktree, sys.prefix, sys.base_prefix)):
            return path
        return next((worktree + path[len(checkout):] for checkout in checkouts if inside(path, checkout)), path)

    sys.path[:] = map(move, sys.path)
    # Some editable installs keep their paths in a finder.
    for name, module in list(sys.modules.items()):
        if "editable" in name:
            finder = getattr(module, "RedirectingFinder", None)
            for table in getattr(module, "MAPPING", {}), getattr(module, "NAMESPACES", {}), getattr(finder, "_redirections", {}):
                table.update({key: list(map(move, paths)) if isinstance(paths, list) else move(paths) for key, paths in table.items()})

    # An install may point this environment at the worktree, so git fanout is told to look at it afterwards.
    for site in sys.path:
        if site.endswith("-packages") and not site.startswith(worktree):
            try:
                os.symlink(site, os.path.join(here, "used-" + site.replace("/", "%")[-200:]))
            except OSError:
                pass

    # Any other module of this name still runs.
    from importlib import machinery, util
    spec = machinery.PathFinder.find_spec("sitecustomize", [path for path in sys.path if path != here])
    if spec and spec.loader:
        spec.loader.exec_module(util.module_from_spec(spec))


if sys.version_info >= (3, 5):
    _redirect()
