"""YAML as people write it, read within limits, with the line of every key kept for messages."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import yaml

from .errors import InputError, brief
from .files import PathLike, read_text

MAX_BYTES = 256 * 2**10
MAX_DEPTH = 20
MAX_VALUES = 20_000  # with aliases expanded

KeyPath = tuple[str | int, ...]
_NUMBER = re.compile(r"[-+]?([0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)([eE][-+]?[0-9]{1,2})?")
_WORDS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_NOTHING = ("", "~", "null")
_KNOWN_TAGS = ("str", "int", "float", "bool", "null", "map", "seq")


@dataclass
class Document:
    """What a YAML text holds, and where each key stood."""

    source: str
    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def place(self, path: KeyPath) -> str:
        """The source, and the line of `path` or of the nearest key above it."""
        known = (self.lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self.lines)
        line = next(known, None)
        return self.source if line is None else f"{self.source}, line {line}"


def read_yaml(path: PathLike) -> Document:
    return parse_yaml(read_text(path, limit=MAX_BYTES), str(path))


def parse_yaml(text: str, source: str) -> Document:
    """Text, numbers, booleans, lists and mappings alone. No tag ever builds an object."""
    document = Document(source)
    # Text pasted from a web page or a word processor brings these along.
    text = text.replace("\N{NO-BREAK SPACE}", " ").replace("\N{ZERO WIDTH NO-BREAK SPACE}", "")
    # The parser takes no tabs even after a value, where they cannot be mistaken for indentation.
    text = re.sub(r"(?<=\S)[ \t]+|^[ \t]+(?=#|$)", _tabs_to_spaces, text, flags=re.MULTILINE)
    try:
        _check_depth(text, source)
        roots = [root for root in yaml.compose_all(text, yaml.BaseLoader) if root.value]
    except yaml.YAMLError as error:
        raise _syntax_error(error, text, source) from None
    if len(roots) > 1:
        raise InputError(
            f"{source}, line {roots[1].start_mark.line + 1}: a second YAML document begins here. "
            "Remove the --- line, or split the file."
        )
    if roots:
        document.data = _Builder(document).build(roots[0], ())
    return document


def as_number(value: Any) -> Any:
    """`value` as a number if it is text that spells one, such as 3e-4, 1e6 or 1_000_000."""
    if not isinstance(value, str) or len(value) > 50 or not _NUMBER.fullmatch(value.strip()):
        return value
    number = Decimal(value.strip().replace("_", ""))
    return int(number) if number == number.to_integral_value() else float(number)


def as_typed(value: Any) -> Any:
    """`value` with text that spells a number or a boolean turned into one, in lists too."""
    if isinstance(value, list):
        return [as_typed(item) for item in value]
    return _WORDS.get(value.strip().lower(), as_number(value)) if isinstance(value, str) else value


def parse_assignment(text: str, example: str) -> tuple[str, Any]:
    """Split `key=value` from the command line. The value is YAML."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{brief(text)} is not of the form key=value. Write it as in {example}.")
    if re.fullmatch(r"\s*[0-9]\s*(,\s*[0-9]\s*){2,}", value):  # a purse, without its brackets
        value = f"[{value}]"
    return key.strip(), parse_yaml(value, f"The value of {key.strip()}").data


def _tabs_to_spaces(match: re.Match[str]) -> str:
    return match[0].replace("\t", " ")


def _check_depth(text: str, source: str) -> None:
    depth = 0
    for count, event in enumerate(yaml.parse(text, yaml.BaseLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH or count > 4 * MAX_VALUES:
            raise _too_large(source, event.start_mark.line + 1 if event.start_mark else 1)


def _too_large(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: this is past the limit of {MAX_DEPTH} levels of nesting or "
        f"{MAX_VALUES:,} values, with aliases expanded. Simplify the file."
    )


def _syntax_error(error: yaml.YAMLError, text: str, source: str) -> InputError:
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        return InputError(f"{source} is not a text file in YAML. Is it the right file?")
    line = [*text.split("\n"), ""][mark.line]
    if "\t" in line:
        key = brief(line.partition(":")[0].strip())
        return InputError(
            f"{source}, line {mark.line + 1}: {key} is indented with a tab. Use spaces instead."
        )
    return InputError(
        f"{source}, line {mark.line + 1}: this is not valid YAML ({getattr(error, 'problem', '')}) "
        f"near {brief(line.strip())}. Write `key: value`, and check the indentation and brackets."
    )


class _Builder:
    def __init__(self, document: Document) -> None:
        self._document, self._values = document, 0

    def build(self, node: yaml.Node, path: KeyPath) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or len(path) > MAX_DEPTH:
            raise _too_large(self._document.source, node.start_mark.line + 1)
        if node.tag.removeprefix("tag:yaml.org,2002:") not in _KNOWN_TAGS:
            raise self._refuse(node, f"the tag {brief(node.tag)} is not read. Give a plain value.")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, 0)
        if isinstance(node, yaml.SequenceNode):
            return [self.build(item, (*path, k)) for k, item in enumerate(node.value)]
        if getattr(node, "style", None):  # quoted
            return node.value
        return None if node.value.lower() in _NOTHING else as_typed(node.value)

    def _mapping(self, node: yaml.Node, path: KeyPath, merges: int) -> dict[str, Any]:
        self._values += 1
        if self._values > MAX_VALUES or merges > MAX_DEPTH:
            raise _too_large(self._document.source, node.start_mark.line + 1)
        if not isinstance(node, yaml.MappingNode):
            raise self._refuse(node, "<< merges mappings alone. Point it at a block of keys.")
        built: dict[str, Any] = {}
        seen: dict[str, int] = {}
        # Merged keys go in first, so that the mapping's own replace them.
        for key, value in sorted(node.value, key=lambda pair: pair[0].value != "<<"):
            if not isinstance(key, yaml.ScalarNode):
                raise self._refuse(key, "a key must be a plain name.")
            if key.value == "<<":
                for merged in (
                    value.value[::-1] if isinstance(value, yaml.SequenceNode) else [value]
                ):
                    built |= self._mapping(merged, path, merges + 1)
                continue
            if key.value in seen:
                raise self._refuse(
                    key,
                    f"the key {brief(key.value)} is repeated from line {seen[key.value]}. "
                    "Keep one of the two.",
                )
            seen[key.value] = self._document.lines[*path, key.value] = key.start_mark.line + 1
            built[key.value] = self.build(value, (*path, key.value))
        return built

    def _refuse(self, node: yaml.Node, cause: str) -> InputError:
        return InputError(f"{self._document.source}, line {node.start_mark.line + 1}: {cause}")
