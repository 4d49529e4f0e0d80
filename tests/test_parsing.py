"""Chunks and symbols, from small inline sources."""

import json
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from codelode.daemon.parsing.chunking import MAX_CHUNK_CHARS
from codelode.daemon.parsing.file import parse_file
from codelode.daemon.parsing.languages import LANGUAGES, language_named, language_of
from codelode.daemon.parsing.records import ParsedFile


def parse(path: str, source: str) -> ParsedFile:
    """Also checks that the chunks are the file's own lines, in order, and leave out only blank ones."""
    text = dedent(source).lstrip("\n")
    parsed, lines, end = parse_file(path, text, language_of(path, {})), text.split("\n"), 0
    for chunk in parsed.chunks:
        assert end < chunk.start_line <= chunk.end_line
        assert chunk.text == "\n".join(lines[chunk.start_line - 1 : chunk.end_line])
        assert path.endswith(".ipynb") or not "".join(lines[end : chunk.start_line - 1]).strip()
        end = chunk.end_line
    assert path.endswith(".ipynb") or not "".join(lines[end:]).strip()
    return parsed


def chunks(path: str, source: str) -> list[str]:
    return [f"{c.start_line}-{c.end_line} {c.kind} {c.name} {c.flags}".strip() for c in parse(path, source).chunks]


def symbols(path: str, source: str) -> list[str]:
    return [f"{symbol.line} {symbol.kind} {symbol.name}" for symbol in parse(path, source).symbols]


SOURCES = {
    "a.py": (
        """
        class Cart:
            @abc.abstractmethod
            async def total(self):
                pass

            # Internal.
            def _sum(self):
                pass
        """,
        ["1-4 method Cart.total exported async abstract", "6-8 method Cart._sum"],
    ),
    "a.js": (
        """
        /** Loads. */

        const load = async () => {
        };
        function helper() {
        }
        export { load };
        """,
        ["1-4 function load exported async", "5-6 function helper", "7-7 lines"],
    ),
    "a.ts": (
        """
        export class Cart {
          @logged
          async total() {
          }
          private sum() {
          }
        }
        """,
        ["1-4 method Cart.total exported async", "5-7 method Cart.sum"],
    ),
    "a.tsx": ("export const View = () => (\n  <p>hi</p>\n);", ["1-3 function View exported"]),
    "a.go": (
        """
        type Cart struct {
        }
        // Total sums.
        func (c *Cart) Total() {
        }
        func (c Cart) größe() {
        }
        """,
        ["1-2 struct Cart exported", "3-5 method Cart.Total exported", "6-7 method Cart.größe"],
    ),
    "a.rb": (
        """
        module Shop
          class Billing::Cart
            def total
            end

            private

            def sum
            end
          end
        end
        """,
        ["1-4 method Shop.Billing.Cart.total exported", "6-11 method Shop.Billing.Cart.sum"],
    ),
    "A.java": (
        """
        public class Cart {
          /** Sums. */
          @Override
          public int total() {
          }
          @Named("public x")
          int sum() {
          }
        }
        """,
        ["1-5 method Cart.total exported", "6-9 method Cart.sum"],
    ),
    "a.c": (
        """
        typedef struct cart {
          int n;
        } cart;
        /* Copies. */
        static char **
        copy(void) {
        #if A
          if (a) {
        #else
          if (b) {
        #endif
          }
        }
        SHOP_API int total(void) {
        }
        """,
        ["1-3 struct cart exported", "4-13 function copy", "14-15 function total exported"],
    ),
    "a.cc": (
        """
        class SHOP_API Cart {
          void Sum() SHOP_LOCKS_EXCLUDED(mu) {
          }
         public:
          ~Cart() {
          }
        };
        // Finds.
        template <class T>
        SHOP_MUST_USE
        T& Shelf<T>::find() {
        }
        TEST(Cart, Sums) {
        }
        static bool operator<(A a, A b) {
        }
        """,
        [
            "1-3 method Cart.Sum",
            "4-7 method Cart.~Cart exported",
            "8-12 method Shelf.find exported",
            "13-14 method Cart.Sums exported",
            "15-16 function operator<",
        ],
    ),
    "a.cs": (
        """
        namespace Shop;
        public class Cart {
          /// Sums.
          [Pure]
          public async Task Total() {
          }
        }
        """,
        ["1-7 method Cart.Total exported async"],
    ),
    "a.rs": (
        """
        impl<T> Cart<T> {
            /// Sums.
            #[inline]
            pub async fn total(&self) {
            }
            pub(crate) fn sum() {
            }
        }
        cfg_unix! {
            pub fn open() {
            }
        }
        """,
        ["1-5 method Cart.total exported async", "6-8 method Cart.sum", "9-9 lines", "10-12 function open exported"],
    ),
    "a.php": (
        """
        <?php
        class Cart {
          #[Pure]
          function total() {
          }
          private function sum() {
          }
        }
        """,
        ["1-5 method Cart.total exported", "6-8 method Cart.sum"],
    ),
    "a.swift": (
        """
        public extension Shop.Cart {
          func total() async -> Int {
          }
          private init() {
          }
        }
        """,
        ["1-3 method Shop.Cart.total exported async", "4-6 method Shop.Cart.init"],
    ),
    "a.kt": (
        """
        class Cart {
          /** Sums. */
          suspend fun total() {
          }
          internal fun sum() {
          }
        }
        """,
        ["1-4 method Cart.total exported async", "5-7 method Cart.sum"],
    ),
    "a.scala": (
        """
        object Cart:
          def total =
            1
          /** Sums. */
          private[shop] def sum =
            2
        """,
        ["1-3 method Cart.total exported", "4-6 method Cart.sum"],
    ),
    "a.ex": (
        """
        defmodule Shop.Cart do
          @doc "Sums."
          @spec total(list) :: integer
          def total([]), do: 0

          def total(items) when is_list(items), do: 1

          defp sum do
          end
        end
        """,
        ["1-6 function Shop.Cart.total exported", "8-10 function Shop.Cart.sum"],
    ),
    "a.hs": (
        """
        module Cart (total) where
        -- | Sums.
        total :: [Int] -> Int
        total [] = 0
        total xs = go xs
          where go _ = 1

        -- | Hidden.
        rate :: Int
        rate = 1
        instance Show Cart where
          show _ =
            "cart"
        """,
        ["1-1 lines", "2-6 function total exported", "8-10 function rate", "11-13 method Cart.show exported"],
    ),
    "a.lua": (
        """
        --- Sums.
        M.total = function()
        end
        function Cart:add()
        end
        local function sum()
        end
        """,
        ["1-3 function M.total exported", "4-5 method Cart.add exported", "6-7 function sum"],
    ),
    "a.zig": (
        """
        pub const Cart = struct {
            /// Sums.
            pub fn total() void {
            }
        };
        test "empty cart" {
        }
        """,
        ["1-5 method Cart.total exported", "6-7 function empty cart"],
    ),
    "a.sh": (
        "# Sums.\ncart::total() {\n  :\n}\nfunction _sum {\n  :\n}",
        ["1-4 function cart.total exported", "5-7 function _sum"],
    ),
    "a.vue": (
        """
        <template>
          <p>{{ total() }}</p>
        </template>
        <script setup lang="ts">
        function total(): number {
        }
        </script>
        <style>p {}</style>
        """,
        ["1-3 lines", "4-7 function total", "8-8 lines"],
    ),
    "a.svelte": (
        "<script>\nexport function total() {\n}\n</script>\n<p/>",
        ["1-4 function total exported", "5-5 lines"],
    ),
    "a.astro": ("---\nfunction total() {\n}\n---\n<p/>", ["1-4 function total", "5-5 lines"]),
}


@pytest.mark.parametrize("path", SOURCES)
def test_a_function_is_a_chunk_with_its_scope_comment_and_flags(path: str) -> None:
    source, expected = SOURCES[path]
    assert chunks(path, source) == expected


@pytest.mark.parametrize("path", SOURCES)
def test_a_file_cut_off_anywhere_is_still_covered(path: str) -> None:
    source = dedent(SOURCES[path][0])
    for end in range(0, len(source), 3):
        parse(path, source[:end])


@pytest.mark.parametrize(
    ("path", "source", "expected"),
    [
        (
            "a.c",
            "#define MAX 1\nint *find(void);\nint (*hook)(void) = 0;",
            ["1 macro MAX", "2 declaration find", "3 variable hook"],
        ),
        ("a.h", "namespace shop {\nusing Id = int;\nenum class Size { S };\n}", ["2 type Id", "3 enum Size"]),
        (
            "a.rs",
            "trait Sum {\n  fn sum();\n}\nconst N: u8 = 1;",
            ["1 trait Sum", "2 declaration Sum.sum", "4 constant N"],
        ),
        (
            "a.kt",
            "interface Sum {\n  fun sum()\n}\nenum class Size { S }",
            ["1 interface Sum", "2 declaration Sum.sum", "4 enum Size"],
        ),
        (
            "a.zig",
            'const std = @import("std");\nconst max = 1;\nfn f() void {\n  const x = max;\n}',
            ["2 constant max", "3 function f"],
        ),
        ("a.json", '{\n"a.b": {\n"c": {\n"d": 1\n}\n}\n}', ["2 key a.b", "3 key a.b.c"]),
        ("a.yml", "a:\n  b:\n    c:\n      d: 1\ne:\n- f: 1", ["1 key a", "2 key a.b", "3 key a.b.c", "5 key e"]),
        ("a.kt", "class A<T>\n@Api internal constructor(val a: T) {\n  fun f() = 1\n}", ["1 class A", "3 method A.f"]),
        ("a.hs", "#if A\nf = 1\n#else\ng = 2\n#endif", ["2 function f", "4 function g"]),
        ("a.toml", "[tool.ruff]\nfix = true", ["1 key tool.ruff", "2 key tool.ruff.fix"]),
    ],
)
def test_symbols_have_their_kinds(path: str, source: str, expected: list[str]) -> None:
    assert symbols(path, source) == expected


def test_a_qualified_name_is_folded_by_its_last_part() -> None:
    assert [s.folded for s in parse("a.ex", "defmodule Shop.LineItem do\nend").symbols] == ["lineitem"]


def test_a_licence_is_not_a_doc_comment() -> None:
    assert chunks("a.js", "/** Copyright us. */\n\nfunction f() {\n}") == ["1-1 lines", "3-4 function f"]


def test_flags_are_read_by_byte_after_wide_characters() -> None:
    assert chunks("a.go", "func (日本語 *T) Run() {\n}") == ["1-2 method T.Run exported"]


def test_a_long_function_is_cut_between_statements_and_keeps_its_name() -> None:
    parsed = parse("a.py", "def run():\n" + "    call(first_argument,\n         second_argument)\n" * 80)
    assert len(parsed.chunks) > 2
    for chunk in parsed.chunks:
        assert (chunk.name, chunk.end_line % 2) == ("run", 1)
        assert len("".join(chunk.text.split())) <= MAX_CHUNK_CHARS


def test_markdown_sections_are_named_by_their_last_headings_without_markup() -> None:
    source = """
        # <img src="x.png"> [Shop](https://example.com)
        ## **Usage** {#usage}
        ```sh
        # not a heading
        ```
        ### `Vec<t>` and snake_case
        #### Deep ##
        Other
        -----
        """
    assert symbols("a.md", source) == [
        "1 section Shop",
        "2 section Shop > Usage",
        "6 section Shop > Usage > Vec<t> and snake_case",
        "7 section Usage > Vec<t> and snake_case > Deep",
    ]
    assert chunks("a.md", "Shop\n====\n\n## Use\ntext\n\n## Help\ntext") == [
        "1-5 section Shop > Use",
        "7-8 section Shop > Help",
    ]


def test_rst_ranks_headings_by_first_appearance() -> None:
    source = "====\nShop\n====\n\n.. _use:\n\n``Use``\n=======\ntext\n\n.. _help:\n\nHelp\n====\ntext"
    assert chunks("a.rst", source) == ["1-9 section Shop > Use", "11-15 section Shop > Help"]


def test_small_keys_share_a_chunk_and_a_large_one_has_its_own() -> None:
    source = "a: 1\nb:\n  c: " + "x" * 60 + "\n# Steps.\njobs:\n" + "  - run the whole test suite\n" * 12
    assert chunks("a.yml", source) == ["1-3 lines", "4-17 key jobs"]


def test_erb_is_cut_by_block_and_element() -> None:
    body = "  <p>Some words about <%= item.name %> and its price.</p>\n" * 6
    source = f'<% items.each do |item| %>\n{body}<% end %>\n<div id="cart">\n{body}</div>'
    assert chunks("a.html.erb", source) == ["1-8 element items.each do |item|", "9-16 element cart"]
    assert symbols("a.html.erb", source) == ["9 element cart"]


NOTEBOOK = {
    "cells": [
        {"cell_type": "markdown", "source": ["# Prices\n", "text"]},
        {"cell_type": "code", "outputs": [{"text": ["zebra"]}], "source": ["def total():\n", "\treturn 1"]},
        {"cell_type": "code", "source": "%time\ntotal()", "outputs": [{"data": {"source": "zebra"}}]},
    ],
    "metadata": {"kernelspec": {"language": "python"}},
}


def test_a_notebook_is_cut_by_cell_at_its_lines_on_disk() -> None:
    source = json.dumps(NOTEBOOK, indent=1)
    assert chunks("a.ipynb", source) == [
        "6-7 section cell 1 > Prices",
        "20-21 function cell 2.total exported",
        "26-26 cell cell 3",
    ]
    assert symbols("a.ipynb", source) == ["6 section cell 1 > Prices", "20 function cell 2.total"]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("use_syntax", [True, False])
def test_notebook_outputs_give_no_terms(indent: int | None, use_syntax: bool) -> None:
    parsed = parse_file("a.ipynb", json.dumps(NOTEBOOK, indent=indent), LANGUAGES["notebook"], use_syntax)
    words = " ".join([parsed.card, *(chunk.body_terms for chunk in parsed.chunks)]).split()
    assert "return" in words
    assert "zebra" not in words


def test_any_installed_grammar_can_be_named(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "tree_sitter_snake.py").write_text("from tree_sitter_python import language")
    (tmp_path / "tree_sitter_hollow.py").write_text("")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    text = "call(first_argument,\nsecond_argument,\nthird)\n" * 80
    parsed = parse_file("a.snk", text, language_of("a.snk", {".snk": "snake"}))
    assert (parsed.language, parsed.symbols) == ("snake", [])
    assert {chunk.end_line % 3 for chunk in parsed.chunks} == {0}
    assert parse_file("a.x", text, language_of("a.x", {".x": "hollow"})).chunks
    assert language_named("absent") is None


@pytest.mark.parametrize("extension", ["py", "ts", "cc", "json", "yml", "md", "erb", "ipynb"])
def test_deep_nesting_and_long_lines_are_still_covered(extension: str) -> None:
    parse(f"a.{extension}", "[" * 50_000 + "]" * 50_000)
    parse(f"a.{extension}", "# " + "word " * 12_000 + '\nx = "' + "y" * 60_000 + '"')


@pytest.mark.parametrize("levels", [119, 600])
def test_deeply_indented_yaml_is_still_covered(levels: int) -> None:
    parse("a.yml", "".join(" " * level + "key:\n" for level in range(levels)))
    parse("a.yml", "- " * levels + "item")
