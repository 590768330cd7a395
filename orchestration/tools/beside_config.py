"""Importing the operator's modules. One beside the config wins, even under a name that Homeroom uses, like `storage`.

Homeroom's own modules keep their names, so the operator's are loaded inside a private package.
"""

import builtins
import hashlib
import importlib
import sys
from functools import partial
from importlib.machinery import FileFinder, ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

_HOMEROOMS = ("bot", "orchestration", "storage")


def import_module(name: str, folder: Path) -> ModuleType:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # Last, so that a file there cannot stand in for one of Homeroom's.
    return importlib.import_module(f"{_package(folder)}.{name}" if _is_in(folder, name) else name)


def _is_in(folder: Path, name: str) -> bool:
    path = folder.joinpath(*name.split("."))
    return path.with_suffix(".py").is_file() or (path / "__init__.py").is_file()


def _package(folder: Path) -> str:
    name = f"_beside_config_{hashlib.sha256(bytes(folder)).hexdigest()[:12]}"
    if name not in sys.modules:
        sys.modules[name] = module_from_spec(ModuleSpec(name, None, is_package=True))
        sys.modules[name].__path__ = [str(folder)]
        sys.meta_path.insert(0, _Finder(name, folder))
    return name


class _Finder:
    """Has those modules find each other before Homeroom's own, though not before a library."""

    def __init__(self, package: str, folder: Path) -> None:
        self._package, self._folder = package, folder

    def find_spec(self, name: str, path: Any, _: object = None) -> ModuleSpec | None:
        if not name.startswith(f"{self._package}."):
            return None
        loader: Any = partial(_Loader, importer=self._import)
        return FileFinder(next(iter(path)), (loader, [".py"])).find_spec(name)

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        wanted = [name, *(f"{name}.{inner}" for inner in fromlist or ())]
        if (
            level
            or not any(_is_in(self._folder, each) for each in wanted)
            or self._is_a_library(name.partition(".")[0])
        ):
            return __import__(name, globals, locals, fromlist, level)
        return __import__(name, {"__package__": self._package}, locals, fromlist, 1)

    def _is_a_library(self, name: str) -> bool:
        elsewhere = [entry for entry in sys.path if Path(entry).absolute() != self._folder]
        return name not in _HOMEROOMS and bool(name in sys.stdlib_module_names or PathFinder.find_spec(name, elsewhere))


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, importer: Any) -> None:
        super().__init__(name, path)
        self._builtins = vars(builtins) | {"__import__": importer}

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        super().exec_module(module)
