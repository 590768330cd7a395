"""Reading a YAML file that a person wrote, with errors that name the file, the line, the key and the fix."""

from collections.abc import Mapping
from copy import deepcopy
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, DuplicateKeyError, RoundTripConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from orchestration.base.definitions import UNKNOWN_KEY, KeyPath
from orchestration.base.errors import Refusal

MOST_BYTES = 256 * 1024
MOST_VALUES = 20_000
MOST_DEPTH = 20
MOST_ERRORS = 5

M = TypeVar("M", bound=BaseModel)

_EXPECTED = {
    "dict_type": "Give names with settings here, each as `name:` on its own indented line.",
    "list_type": "Give a list here, each item starting with `- `.",
    "tuple_type": "Give a list here, as in [one, two].",
    "string_type": "Give text here. Put it in quotes if it holds a colon or brackets.",
}


class _Unusable(ConstructorError):
    def __init__(self, node: Node, problem: str) -> None:
        super().__init__(problem=problem, problem_mark=node.start_mark)


class _Constructor(RoundTripConstructor):
    """Gives its line to whatever cannot be built, such as the date 2027-13-45."""

    def construct_object(self, node: Node, deep: bool = False) -> Any:
        for key, _ in node.value if isinstance(node, MappingNode) else ():
            if not isinstance(key, ScalarNode):
                raise _Unusable(
                    key, "a key is one word, not a list or {…}. Put text that starts with a bracket in quotes."
                )
        try:
            return super().construct_object(node, deep=True)
        except MarkedYAMLError:
            raise
        except Exception as error:
            raise _Unusable(node, "this value cannot be read. Take out any !tag, and put it in quotes.") from error


class ConfigFile:
    def __init__(self, path: Path, content: bytes | None = None) -> None:
        """With `content`, the path is only its name."""
        self._path = path
        self._lines: dict[KeyPath, int] = {}
        self._blank_keys: list[KeyPath] = []
        try:
            if content is None:
                with path.open("rb") as file:
                    content = file.read(MOST_BYTES + 1)
            if len(content) > MOST_BYTES:
                raise Refusal(f"{path} is larger than the limit of {MOST_BYTES // 1024} KB. Shorten it.")
            yaml = YAML()
            yaml.max_depth, yaml.Constructor = MOST_DEPTH, _Constructor
            self.data = self._plain(yaml.load(content), ()) or {}
        except OSError as error:
            raise Refusal(f"{path} cannot be read: {error.strerror}. Check HOMEROOM_CONFIG.") from error
        except ReaderError as error:
            raise Refusal(f"{path}, {_unreadable(error, content or b'')}") from error
        except MarkedYAMLError as error:
            raise Refusal(f"{path}, line {error.problem_mark.line + 1}: {_syntax_problem(error)}") from error
        except (YAMLError, AssertionError, KeyError) as error:  # How the parser meets a version that it does not know.
            line = (content or b"").partition(b"%YAML")[0].count(b"\n") + 1
            raise Refusal(
                f"{path}, line {line}: this is not YAML 1.2. Take out any line that starts with %."
            ) from error

    def validate(self, shape: type[M]) -> M:
        try:
            valid = shape.model_validate(self.data)
        except ValidationError as invalid:
            problems = (self.describe(error["loc"], explain_error(error)) for error in invalid.errors()[:MOST_ERRORS])
            raise Refusal("\n".join(problems)) from None
        if self._blank_keys:
            self._check_blank_keys(shape)
        return valid

    def _check_blank_keys(self, shape: type[BaseModel]) -> None:
        """A key with no value must still be a known one. In braces, YAML makes one of the text after a comma."""
        filled = deepcopy(self.data)
        for *above, name in self._blank_keys:
            reduce(getitem, above, filled).setdefault(name, "")
        try:
            shape.model_validate(filled)
        except ValidationError as invalid:
            for error in invalid.errors():
                if UNKNOWN_KEY in error["msg"]:
                    fix = "If it is the rest of a text that holds a comma, put that text in quotes."
                    raise Refusal(self.describe(error["loc"], f"{explain_error(error)} {fix}")) from None

    def describe(self, key: KeyPath, problem: str) -> str:
        found: KeyPath = ()
        for part in key:  # Pydantic adds steps of its own, such as which of two types it tried.
            found = (*found, part) if (*found, part) in self._lines else found
        missing = key[-1:] if key and key[:-1] == found and key[-1] not in ("bool", "[key]") else ()
        key, line = (*found, *missing), self._lines.get(found, 1)
        dotted = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
        return f"{self._path}, line {line}: {dotted + ': ' if dotted else ''}{problem}"

    def _plain(self, node: Any, key: KeyPath) -> Any:
        """The node as plain values, noting each key's line. Aliases can make a small file huge, or endless."""
        if len(self._lines) > MOST_VALUES or len(key) > MOST_DEPTH:
            problem = f"It holds over {MOST_VALUES:,} values or {MOST_DEPTH} levels. Simplify it."
            raise Refusal(self.describe(key[:1], problem))
        if not isinstance(node, dict | list):
            return node
        places = getattr(getattr(node, "lc", None), "data", None) or {}
        children = {}
        for name, child in node.items() if isinstance(node, dict) else enumerate(node):
            at = (*key, str(name) if isinstance(node, dict) else name)
            self._lines[at] = places[name][0] + 1 if name in places else self._lines.get(key, 1)
            # A key with nothing after it, as when its lines are commented out, is as good as absent.
            if child is not None or isinstance(node, list):
                children[at[-1]] = self._plain(child, at)
            else:
                self._blank_keys.append(at)
        return children if isinstance(node, dict) else list(children.values())


def _unreadable(error: ReaderError, content: bytes) -> str:
    if error.encoding == "unicode":  # Its position is then in characters.
        line = content.decode(errors="replace").count("\n", 0, error.position) + 1
        return f"line {line}: it holds an invisible control character. Type the line again."
    line = content.count(b"\n", 0, error.position) + 1
    return f"line {line}: this is not UTF-8 text. Save it as UTF-8."


def _syntax_problem(error: MarkedYAMLError) -> str:
    problem = str(error.problem)
    if isinstance(error, _Unusable):
        return problem
    if isinstance(error, DuplicateKeyError):
        return f"{problem.split(' with value')[0]}. Keep one of the two."
    if "depth" in problem:
        return f"nested deeper than the limit of {MOST_DEPTH} levels. Simplify it."
    if "escape" in problem:
        return f"{problem}. Put a Windows path in single quotes, or write it with forward slashes."
    if "mapping values" in problem:
        return 'a colon is out of place. Put text that holds one in quotes, as in ":owl:", and check the spaces above.'
    return f"{problem}. Use plain spaces, not tabs, and put text that starts with a symbol in quotes."


def explain_error(error: Mapping[str, Any]) -> str:
    if error["loc"][-1:] == ("api_key",):
        return "Keys do not belong in this file. Put it in .env, and give that variable's name as `api_key_env`."
    if error["type"] == "missing":
        return "This key is required. Add it."
    if error["type"] == "too_long":
        sizes = error["ctx"]
        return f"There are {sizes['actual_length']} here; the limit is {sizes['max_length']}. Remove some."
    # The value is never repeated: it may be a key that was pasted in the wrong place.
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "The value should")
    return _EXPECTED.get(error["type"], message if message.endswith((".", "?")) else f"{message}.")
