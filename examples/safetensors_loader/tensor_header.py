"""The header of a safetensors file: its length in 8 bytes, then JSON that places each tensor."""

import json
import math
import os
from dataclasses import dataclass
from typing import Any

MAX_HEADER_BYTES = 100_000_000
MAX_DIMENSIONS = 64

# The format's name: PyTorch's name, and the bytes of an element.
TYPES = {
    "BOOL": ("bool", 1),
    "U8": ("uint8", 1),
    "I8": ("int8", 1),
    "F8_E4M3": ("float8_e4m3fn", 1),
    "F8_E5M2": ("float8_e5m2", 1),
    "F8_E8M0": ("float8_e8m0fnu", 1),
    "U16": ("uint16", 2),
    "I16": ("int16", 2),
    "F16": ("float16", 2),
    "BF16": ("bfloat16", 2),
    "U32": ("uint32", 4),
    "I32": ("int32", 4),
    "F32": ("float32", 4),
    "U64": ("uint64", 8),
    "I64": ("int64", 8),
    "F64": ("float64", 8),
    "C64": ("complex64", 8),
}


class FormatError(ValueError):
    """The file is not a valid safetensors file."""


@dataclass(frozen=True)
class Entry:
    name: str
    dtype: str  # PyTorch's name
    shape: tuple[int, ...]
    offset: int  # in the file
    size: int


def require(condition: object, message: str) -> None:
    if not condition:
        raise FormatError(message)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    require(len(fields) == len(pairs), "a key appears twice")
    return fields


def is_counts(value: object) -> bool:
    return isinstance(value, list) and all(type(each) is int and each >= 0 for each in value)


def parse_entry(name: str, fields: Any, data_start: int) -> Entry:
    label = f"tensor {name!r:.80}"
    require(isinstance(fields, dict), f"{label} is not an object")
    kind, shape, offsets = (fields.get(key) for key in ("dtype", "shape", "data_offsets"))
    require(isinstance(kind, str) and kind in TYPES, f"{label} has the unknown type {kind!r:.40}")
    require(is_counts(shape) and len(shape) <= MAX_DIMENSIONS, f"{label} has a bad shape")
    require(math.prod(filter(None, shape)) < 1 << 63, f"{label} has too large a shape")
    require(is_counts(offsets) and len(offsets) == 2, f"{label} has bad offsets")
    dtype, element_bytes = TYPES[kind]
    size, given = math.prod(shape) * element_bytes, offsets[1] - offsets[0]
    require(size == given, f"{label} needs {size} bytes, and its offsets give {given}")
    return Entry(name, dtype, tuple(shape), data_start + offsets[0], size)


def read_entries(descriptor: int) -> list[Entry]:
    """In the order of the file, which they cover without a gap or an overlap."""
    file_size = os.fstat(descriptor).st_size
    require(file_size >= 8, "the file is too short for a header")
    length = int.from_bytes(os.pread(descriptor, 8, 0), "little")
    require(length <= MAX_HEADER_BYTES, f"the header has over {MAX_HEADER_BYTES:,} bytes")
    end = 8 + length
    require(end <= file_size, "the file ends inside its header")
    try:
        header = json.loads(
            os.pread(descriptor, length, 8).decode(), object_pairs_hook=without_repeats
        )
    except (ValueError, RecursionError) as error:
        raise FormatError(f"the header is not valid JSON: {error}") from error
    require(isinstance(header, dict), "the header is not an object")
    notes = header.pop("__metadata__", None)
    is_text = isinstance(notes, dict) and all(isinstance(each, str) for each in notes.values())
    require(notes is None or is_text, "the metadata is not a table of strings")

    entries = [parse_entry(name, fields, end) for name, fields in header.items()]
    entries.sort(key=lambda entry: (entry.offset, entry.size))
    for entry in entries:
        require(entry.offset == end, f"tensor {entry.name!r:.80} overlaps another, or leaves a gap")
        end += entry.size
    require(end == file_size, f"the tensors end at byte {end}, and the file at {file_size}")
    return entries
