"""Reads users' YAML: configs, sweep files and `key=value` arguments.

ruamel.yaml parses, and this module turns its nodes into plain data. That bounds the size of a
document, types scalars as the command line does, and keeps each key's line for error messages.
"""

from __future__ import annotations

import io
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, NoReturn

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.representer import SafeRepresenter

from .errors import InputError, brief
from .files import PathLike, read_text

MAX_BYTES = 256 * 2**10
MAX_DEPTH = 20
MAX_VALUES = 20_000  # with aliases expanded

KeyPath = tuple[str | int, ...]  # keys and list indices, from the top of a document
_NUMBER = re.compile(r"[-+]?([0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)([eE][-+]?[0-9]{1,2})?")
_BOOLEANS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(
    ("false", "no", "off"), False
)
_NULLS = ("", "~", "null")
_TEXT, _MERGE = "tag:yaml.org,2002:str", "tag:yaml.org,2002:merge"
_PLAIN_TAGS = re.compile(
    r"tag:yaml.org,2002:(map|seq|str|int|float|bool|null|timestamp|merge|value|yaml)"
)


@dataclass
class Document:
    """Parsed YAML: its `data`, the name of its `source`, and the line of each key."""

    source: str
    data: Any = None
    lines: dict[KeyPath, int] = field(default_factory=dict)

    def place(self, path: KeyPath) -> str:
        """`source, line N` for a message: the line of `path`, or of the nearest key above it."""
        known = (self.lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self.lines)
        line = next(known, None)
        return self.source if line is None else f"{self.source}, line {line}"


def read_yaml(path: PathLike, *, typed: bool = True) -> Document:
    return parse_yaml(read_text(path, limit=MAX_BYTES), str(path), typed=typed)


def parse_yaml(text: str, source: str, *, typed: bool = True) -> Document:
    """Parse into strings, numbers, booleans, None, lists and dicts. No tag builds an object.

    `source` names the text in messages. An unquoted value is read as on the command line: `yes` is
    true, and a date or 0x10 is text. Unless `typed`, all but null stay text, so that a schema can
    tell the folder 007 from a 7.
    """
    # Text pasted from a web page or a word processor brings these along.
    text = text.replace("\N{NO-BREAK SPACE}", " ").replace("\N{ZERO WIDTH NO-BREAK SPACE}", "")
    # The parser takes no tabs even after a value, where they cannot be mistaken for indentation.
    text = re.sub(r"(?m)(?<=\S)[ \t]+|^[ \t]+(?=#|$)", lambda gap: gap[0].replace("\t", " "), text)
    parser = YAML(typ="safe", pure=True)
    parser.max_depth = MAX_DEPTH + 1
    try:
        roots = [root for root in parser.compose_all(text) if root.value != ""]
    except MaxDepthExceededError:
        raise InputError(f"{source}: {_limits_message()}") from None
    except Exception as error:  # a bad escape or version is no YAMLError
        raise _syntax_error(error, text, source) from None
    reader = _Reader(Document(source), typed)
    if len(roots) > 1:
        reader.refuse(roots[1], "a second YAML document begins. Remove the --- line above it.")
    reader.document.data = reader.convert(roots[0], (), 0) if roots else None
    return reader.document


def to_yaml(data: Mapping[str, object]) -> str:
    """Text that `parse_yaml` reads back as `data`."""
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.Representer, writer.default_flow_style = _Representer, False
    writer.representer.sort_base_mapping_type_on_output = False
    writer.dump(data, text)
    return text.getvalue()


def as_number(value: object) -> object:
    """`value` as a number if it is text that spells one, such as 3e-4, 1e6 or 1_000_000."""
    if not isinstance(value, str) or len(value) > 50 or not _NUMBER.fullmatch(value.strip()):
        return value
    number = Decimal(value.strip().replace("_", ""))
    return int(number) if number == number.to_integral_value() else float(number)


def as_typed(value: object) -> object:
    """`value` with text that spells a number or a boolean turned into one, in lists too."""
    if isinstance(value, list):
        return [as_typed(item) for item in value]
    return (
        _BOOLEANS.get(value.strip().lower(), as_number(value)) if isinstance(value, str) else value
    )


def parse_assignment(text: str, example: str) -> tuple[str, object]:
    """Split `key=value` from the command line. The value is YAML."""
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{brief(text)} is not of the form key=value. Write it as in {example}.")
    if re.fullmatch(r"\s*[0-9]\s*(,\s*[0-9]\s*){2,}", value):  # a purse, without its brackets
        value = f"[{value}]"
    return key.strip(), parse_yaml(value, f"The value of {key.strip()}").data


def _plain_scalar(text: str) -> object:
    return None if text.lower() in _NULLS else as_typed(text)


class _Representer(SafeRepresenter):
    """Quotes a string that would be read back as a number, a boolean or null."""


_Representer.add_representer(
    str, lambda to, s: to.represent_scalar(_TEXT, s, None if _plain_scalar(s) == s else "'")
)


@dataclass
class _Reader:
    """Turns the parser's nodes into plain data, and counts the values as aliases expand."""

    document: Document
    typed: bool
    values: int = 0

    def convert(self, node: Node, path: KeyPath, depth: int) -> Any:
        self.values += 1
        if depth > MAX_DEPTH or self.values > MAX_VALUES:
            self.refuse(node, _limits_message())
        if not _PLAIN_TAGS.fullmatch(str(node.tag)):
            self.refuse(node, f"the tag {brief(node.tag)} is not read. Give a plain value.")
        if isinstance(node, SequenceNode):
            return [self.convert(item, (*path, k), depth + 1) for k, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, path, depth)
        self._require_decoded(node)
        value = node.value if getattr(node, "style", None) else _plain_scalar(node.value)
        return value if self.typed or value is None else node.value

    def _mapping(self, node: MappingNode, path: KeyPath, depth: int) -> dict[str, object]:
        data: dict[str, object] = {}
        lines: dict[str, int] = {}
        # Merges come first, so that a block's own keys win.
        for key, value in sorted(node.value, key=lambda pair: pair[0].tag != _MERGE):
            if not isinstance(name := key.value, str):
                self.refuse(key, "a key here is a YAML list or block. Write `key: value`.")
            self._require_decoded(key)
            if name in lines:
                cause = f"the key {brief(name)} is repeated from line {lines[name]}"
                self.refuse(key, f"{cause}. Keep one of the two.")
            lines[name] = key.start_mark.line + 1
            if key.tag == _MERGE:
                for block in reversed(value.value) if isinstance(value, SequenceNode) else [value]:
                    if not isinstance(block, MappingNode):
                        self.refuse(key, "<< takes a block of keys. Write it as in `<<: *name`.")
                    data |= self.convert(block, path, depth + 1)
            else:
                data[name] = self.convert(value, (*path, name), depth + 1)
                self.document.lines[(*path, name)] = lines[name]
        return data

    def _require_decoded(self, scalar: Node) -> None:
        if "\N{REPLACEMENT CHARACTER}" in scalar.value:  # see `read_text`
            self.refuse(scalar, "a letter here is not in UTF-8 or UTF-16. Save the file as UTF-8.")

    def refuse(self, node: Node, cause: str) -> NoReturn:
        raise InputError(f"{self.document.source}, line {node.start_mark.line + 1}: {cause}")


def _limits_message() -> str:
    return (
        f"this is past the limit of {MAX_DEPTH} levels of nesting or {MAX_VALUES:,} values, with "
        "aliases expanded. Simplify the file."
    )


def _syntax_error(error: Any, text: str, source: str) -> InputError:
    if (mark := getattr(error, "problem_mark", None)) is None:
        return InputError(f"{source} is not a text file in YAML. Is it the right file?")
    line = [*text.split("\n"), ""][mark.line]
    if "\t" in line:
        cause = (
            f"{brief(line.partition(':')[0].strip())} is indented with a tab. Use spaces instead."
        )
    else:
        cause = (
            f"this is not valid YAML ({error.problem}) near {brief(line.strip())}. "
            "Write `key: value`, and check the indentation and brackets."
        )
    return InputError(f"{source}, line {mark.line + 1}: {cause}")
