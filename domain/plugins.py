"""Load every module of a package, so that adding a module is all it takes to extend Cutcard."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any


def plugins_in(package: str, attribute: str) -> dict[str, Any]:
    """Return that attribute of each module in the package, keyed by the attribute's `name`."""
    modules = iter_modules(import_module(package).__path__, f"{package}.")
    found = (getattr(import_module(module.name), attribute) for module in modules)
    return {plugin.name: plugin for plugin in found}
