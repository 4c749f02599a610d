"""Prints src/tokenizer/unicode_tables.h. Needs the `tokenizers` package and libutf8proc.

`tokenizers` takes its categories, decompositions and case mappings from three different versions
of Unicode. Equal ids need its very tables, so this script asks it about every code point.
"""

import ctypes
import ctypes.util
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import tokenizers
from tokenizers import normalizers, pre_tokenizers

CHARACTERS = [chr(c) for c in range(0x110000) if not 0xD800 <= c <= 0xDFFF]


class Property(ctypes.Structure):
    """The start of utf8proc_property_t."""

    _fields_ = (("category", ctypes.c_int16), ("combining_class", ctypes.c_int16))


utf8proc = ctypes.CDLL(ctypes.util.find_library("utf8proc"))
utf8proc.utf8proc_get_property.restype = ctypes.POINTER(Property)
utf8proc.utf8proc_NFD.restype = ctypes.c_char_p
utf8proc.utf8proc_unicode_version.restype = ctypes.c_char_p


def bert_step(**enabled: bool) -> Any:
    steps = dict.fromkeys(
        ["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], False
    )
    return normalizers.BertNormalizer(**steps | enabled).normalize_str


clean = bert_step(clean_text=True)
strip_accents = bert_step(strip_accents=True)
lowercase = bert_step(lowercase=True)
decompose = normalizers.NFD().normalize_str
split = pre_tokenizers.BertPreTokenizer().pre_tokenize_str


def is_unknown_to_nfd(character: str) -> bool:
    if utf8proc.utf8proc_get_property(ord(character)).contents.combining_class != 0:
        # A mark of any class moves when it stands between those of the highest and the lowest.
        probe = f"\u0345{character}\u0334"
        return bool(decompose(probe) == probe)
    decomposed = utf8proc.utf8proc_NFD(character.encode()).decode()
    return character != "\0" and decomposed != decompose(character)


def ranges(predicate: Callable[[str], object]) -> list[list[int]]:
    found: list[list[int]] = []
    for code_point in map(ord, filter(predicate, CHARACTERS)):
        if found and found[-1][1] == code_point - 1:
            found[-1][1] = code_point
        else:
            found.append([code_point, code_point])
    return found


def table(comment: str, element: str, name: str, pairs: Sequence[Sequence[int]]) -> str:
    items = " ".join(f"{{0x{a:X},~0x{b:X}}}," for a, b in pairs)
    body = textwrap.indent(textwrap.fill(items, 96), "    ").replace("~", " ")
    return (
        f"/// {comment}\nconstexpr std::array<{element}, {len(pairs)}> {name}{{{{\n{body}\n}}}};\n"
    )


lowered = ((ord(c), lowercase(c)) for c in CHARACTERS)
newer_lowercase = [
    (c, ord(lower))
    for c, lower in lowered
    if len(lower) == 1 and ord(lower) != utf8proc.utf8proc_tolower(c)
]
tables = [
    table("What cleaning deletes.", "Range", "kControls", ranges(lambda c: clean(c) == "")),
    table(
        "What is a word by itself.",
        "Range",
        "kPunctuation",
        ranges(lambda c: len(split(f"a{c}a")) == 3),
    ),
    table(
        "What stripping accents deletes.",
        "Range",
        "kAccents",
        ranges(lambda c: strip_accents(c) == ""),
    ),
    table(
        "What utf8proc decomposes or reorders, and `tokenizers` does not.",
        "Range",
        "kUnknownToNfd",
        ranges(is_unknown_to_nfd),
    ),
    table("Lower case that utf8proc does not know.", "Mapping", "kNewerLowercase", newer_lowercase),
]
unicode_version = utf8proc.utf8proc_unicode_version().decode()
version = tokenizers.__version__
print(f"""\
// Written by io/tools/write_unicode_tables.py from tokenizers {version}, and utf8proc for
// Unicode {unicode_version}.
#pragma once

#include <array>

namespace tapegrad::io::unicode {{

struct Range {{
  char32_t first;
  char32_t last;
}};

struct Mapping {{
  char32_t from;
  char32_t to;
}};

// clang-format off
{chr(10).join(tables)}// clang-format on

}}  // namespace tapegrad::io::unicode""")
