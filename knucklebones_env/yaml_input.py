"""YAML as people write it, read within limits, with the line of every key kept for messages."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.constructor import DuplicateKeyError, RoundTripConstructor
from ruamel.yaml.representer import SafeRepresenter

from .errors import InputError, brief
from .files import PathLike, read_text

MAX_BYTES = 256 * 2**10
MAX_DEPTH = 20
MAX_VALUES = 20_000  # with aliases expanded

KeyPath = tuple[str | int, ...]
_NUMBER = re.compile(r"[-+]?([0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)([eE][-+]?[0-9]{1,2})?")
_WORDS = dict.fromkeys(("true", "yes", "on"), True) | dict.fromkeys(("false", "no", "off"), False)
_NOTHING = ("", "~", "null")
_SCALARS = [
    f"tag:yaml.org,2002:{kind}"
    for kind in ("str", "int", "float", "bool", "null", "timestamp", "merge", "value", "yaml")
]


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
    text = re.sub(r"(?m)(?<=\S)[ \t]+|^[ \t]+(?=#|$)", lambda gap: gap[0].replace("\t", " "), text)
    reader = YAML()
    reader.Constructor = _Constructor
    try:
        _check_limits(text, source)
        roots = [root for root in reader.load_all(text) if root is not None]
    except InputError:
        raise
    except Exception as error:  # a bad escape, version or key is no YAMLError
        raise _syntax_error(error, text, source) from None
    document.data = _plain(roots[0], (), document) if roots else None
    return document


def to_yaml(data: dict[str, Any]) -> str:
    """Text that `parse_yaml` reads back as `data`."""
    writer, text = YAML(typ="safe", pure=True), io.StringIO()
    writer.Representer, writer.default_flow_style = _Representer, False
    writer.representer.sort_base_mapping_type_on_output = False
    writer.dump(data, text)
    return text.getvalue()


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


def _unquoted(text: str) -> Any:
    return None if text.lower() in _NOTHING else as_typed(text)


class _Constructor(RoundTripConstructor):
    """Reads a value as the command line does: `yes` is true, and a date or 0x10 stays text."""


class _Representer(SafeRepresenter):
    """Quotes the text that would be read as something else."""


for _tag in _SCALARS:
    _Constructor.add_constructor(_tag, lambda _, n: n.value if n.style else _unquoted(n.value))
_Representer.add_representer(
    str, lambda to, s: to.represent_scalar(_SCALARS[0], s, None if _unquoted(s) == s else "'")
)


def _check_limits(text: str, source: str) -> None:
    """Go through the parser's events, before anything is built or any alias is expanded."""
    values, inside = 0.0, dict[str, float]()  # the values so far, and those under each anchor
    opened: list[tuple[Any, float]] = []  # each open block, and the values before its first
    for event in YAML().parse(text):
        place = f"{source}, line {event.start_mark.line + 1}"
        if isinstance(event, events.CollectionEndEvent):
            start, before = opened.pop()
            inside[start.anchor] = values - before
        scalar, tag = isinstance(event, events.ScalarEvent), getattr(event, "tag", None)
        if tag and not (scalar and tag in _SCALARS):
            raise InputError(f"{place}: the tag {brief(tag)} is not read. Give a plain value.")
        blank = isinstance(event, events.ScalarEvent) and not (opened or event.value)
        if blank or not isinstance(event, events.NodeEvent):
            continue
        if values and not opened:
            raise InputError(
                f"{place}: a second YAML document begins here. "
                "Remove the --- line, or split the file."
            )
        paired = opened and isinstance(opened[-1][0], events.MappingStartEvent)
        values += 0.5 if paired else 1  # a key and its value count as one
        if isinstance(event, events.AliasEvent):
            values += inside.get(event.anchor, 0)
        elif not scalar:
            inside[event.anchor] = MAX_VALUES  # until it ends, so that it cannot hold itself
            opened.append((event, values))
        if len(opened) > MAX_DEPTH or values > MAX_VALUES:
            raise _too_large(place)


def _plain(value: Any, path: KeyPath, document: Document) -> Any:
    """`value` in dicts and lists of its own. The line of each key goes into `document`."""
    if len(path) > MAX_DEPTH:
        raise _too_large(document.place(path))
    if isinstance(value, list):
        return [_plain(item, (*path, k), document) for k, item in enumerate(value)]
    if not isinstance(value, CommentedMap):
        return value
    document.lines |= {(*path, str(key)): at[0] + 1 for key, at in (value.lc.data or {}).items()}
    return {str(key): _plain(item, (*path, str(key)), document) for key, item in value.items()}


def _too_large(place: str) -> InputError:
    return InputError(
        f"{place}: this is past the limit of {MAX_DEPTH} levels of nesting or "
        f"{MAX_VALUES:,} values, with aliases expanded. Simplify the file."
    )


def _syntax_error(error: Any, text: str, source: str) -> InputError:
    if (mark := getattr(error, "problem_mark", None)) is None:
        return InputError(f"{source} is not a text file in YAML. Is it the right file?")
    lines = [*text.split("\n"), ""]
    line, key = lines[mark.line], lines[mark.line][mark.column :].partition(":")[0]
    if isinstance(error, DuplicateKeyError):
        above = range(error.context_mark.line, mark.line + 1)
        first = next(n for n in above if lines[n][mark.column :].partition(":")[0] == key)
        cause = f"the key {brief(key)} is repeated from line {first + 1}. Keep one of the two."
    elif "\t" in line:
        cause = f"{brief(key.strip())} is indented with a tab. Use spaces instead."
    else:
        cause = (
            f"this is not valid YAML ({error.problem}) near {brief(line.strip())}. "
            "Write `key: value`, and check the indentation and brackets."
        )
    return InputError(f"{source}, line {mark.line + 1}: {cause}")
