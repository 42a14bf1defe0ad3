"""Checks that no layer of the library uses a higher one, and that only `engine` drives the stream
and the memory pool.

usage: check_layers.py

It then plants breaks of each rule in a copy of the source, and fails if it does not find them all.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# From low to high. Layers of equal rank are independent of each other.
RANKS = {
    "types": 0,
    "vulkan": 1,
    "profiler": 2,
    "memory": 3,
    "stream": 4,
    "engine": 5,
    "api": 6,
    "interop": 7,
    "ops": 7,
    "runtime": 7,
}

# The engine's lock guards these layers. The layers above it may use only the items in `OPEN`,
# which are plain data, and the engine may re-export no others.
CLOSED = {"memory", "stream"}
OPEN = [
    ("memory", "BlockId"),
    ("memory", "FreeRanges"),
    ("memory", "LedgerEntry"),
    ("stream", "command"),
]

ROOTS = {"crate", "$crate", "vkarena"}
COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | \b[bc]?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])'""",
    re.VERBOSE | re.DOTALL,
)
TOKEN = re.compile(r"\$?\w+|::|\S")

Name = tuple[str, ...]
Sources = dict[str, str]


class Tokens:
    """A file's tokens and their lines, without its comments and literals."""

    def __init__(self, source: str) -> None:
        code = COMMENT_OR_LITERAL.sub(lambda it: " " + "\n" * it[0].count("\n"), source)
        rows = enumerate(code.splitlines(), 1)
        found = [(text, line) for line, row in rows for text in TOKEN.findall(row)]
        self.texts: list[str] = [text for text, _ in found]
        self.lines = [line for _, line in found]

    def __getitem__(self, at: int) -> str:
        return self.texts[at] if 0 <= at < len(self.texts) else ""

    def tree(self, at: int, prefix: Name = ()) -> tuple[list[tuple[Name, str]], int]:
        """Parses a path or a `use` tree. Returns each path with the name it binds, and the end."""
        while self[at] != "{":
            prefix += (self[at],)
            if self[at + 1] == "as":
                return [(prefix, self[at + 2])], at + 3
            if self[at + 1] != "::":
                return [(prefix, prefix[-1])], at + 1
            at += 2
        paths = []
        at += 1
        while self[at] not in ("}", ""):
            inner, at = self.tree(at, prefix)
            paths += inner
            at += self[at] == ","
        return paths, at + 1

    def is_exported(self, at: int) -> bool:
        """Whether the path at `at` follows `pub use` or `pub(crate) use`."""
        before = "".join(self.texts[max(at - 5, 0) : at])
        return before.endswith(("pubuse", "pub(crate)use"))


def paths(file: str, source: str) -> Iterator[tuple[int, Name, bool]]:
    """Each path into this crate: its line, its absolute name, and whether it is re-exported."""
    tokens = Tokens(source)
    module = tuple(part for part in file.removesuffix(".rs").split("/") if part != "mod")
    # For each open brace, the inline module that it starts, if any.
    braces: list[Name] = []
    for at, text in enumerate(tokens.texts):
        if text == "{":
            braces.append((tokens[at - 1],) if tokens[at - 2] == "mod" else ())
        elif text == "}":
            braces.pop()
        elif text in ROOTS | {"super"} and tokens[at + 1] == "::" and tokens[at - 1] != "::":
            for path, _ in tokens.tree(at)[0]:
                name = () if text in ROOTS else sum(braces, module)
                for part in path[text in ROOTS :]:
                    name = name[:-1] if part == "super" else name + (part,) * (part != "self")
                yield tokens.lines[at], name, tokens.is_exported(at)


def root_names(library: str) -> dict[str, Name]:
    """Where each name that `lib.rs` re-exports at the root is defined."""
    tokens = Tokens("\n".join(re.findall(r"^pub use [^;]*;", library, re.MULTILINE)))
    starts = [at + 1 for at, text in enumerate(tokens.texts) if text == "use"]
    return {alias: path for at in starts for path, alias in tokens.tree(at)[0]}


def problem(layer: str, name: Name, is_exported: bool) -> str | None:
    """Why `layer` must not use `name`, if it must not."""
    if name in ((), ("*",)):
        return "imports all of the crate's root"
    # These two modules hold the library's types for generated code and for tests.
    target = "api" if name[0] in ("__private", "testing") else name[0]
    if target == layer or target not in RANKS:
        return None
    if RANKS[target] >= RANKS[layer]:
        return f"uses `{'::'.join(name)}`, but `{target}` is not below `{layer}`"
    is_outside = RANKS[layer] > RANKS["engine"] or (layer == "engine" and is_exported)
    if target in CLOSED and is_outside and name[:2] not in OPEN:
        verb = "exports" if is_exported else "uses"
        return f"{verb} `{'::'.join(name)}`, which only `engine` may use"
    return None


def problems(sources: Sources, files: list[str]) -> Iterator[str]:
    at_root = root_names(sources["lib.rs"])
    for file in files:
        layer = file.split("/")[0].removesuffix(".rs")
        if layer not in RANKS:
            yield f"src/{file}: is in no layer; add its folder to RANKS"
            continue
        for line, name, is_exported in paths(file, sources[file]):
            defined = at_root.get(name[0], name[:1]) + name[1:] if name else name
            if why := problem(layer, defined, is_exported):
                yield f"src/{file}:{line}: {why}"


# Each is a file, and code that must be refused at its end.
PLANTED = [
    ("types/mod.rs", "use crate::vulkan::Device;"),
    ("vulkan/mod.rs", "use crate::{types::lock, profiler::{self as it}};"),
    ("profiler/mod.rs", "fn f() { super::memory::f(); }"),
    ("memory/mod.rs", "mod tests { use super::super::stream::Stream; }"),
    ("stream/mod.rs", "macro_rules! m { () => { $crate::engine::f() } }"),
    ("engine/mod.rs", "use crate::Context;"),
    ("engine/mod.rs", "use crate::*;"),
    ("engine/mod.rs", "pub use crate::memory::Pool;"),
    ("api/mod.rs", "fn f() { vkarena::ops::sum(); }"),
    ("api/mod.rs", "use crate::stream::{command, Stream};"),
    ("interop/mod.rs", "use crate::memory::*;"),
    ("ops/mod.rs", "use crate::interop::Uses;"),
]


def main() -> None:
    folder = Path(__file__).parent.parent / "src"
    sources = {
        file.relative_to(folder).as_posix(): file.read_text(encoding="utf-8")
        for file in sorted(folder.rglob("*.rs"))
    }
    if found := list(problems(sources, [file for file in sources if file != "lib.rs"])):
        sys.exit("\n".join([*found, "docs/architecture.md describes the layers."]))
    for file, code in PLANTED:
        if len(list(problems({**sources, file: sources[file] + code}, [file]))) != 1:
            sys.exit(f"The check misses this break in src/{file}: {code}")
    print(f"{len(sources)} files keep to their layers; {len(PLANTED)} planted breaks were found.")


if __name__ == "__main__":
    main()
