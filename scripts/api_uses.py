"""Prints Rust code that uses all of some crates' public API. `scripts/snapshot-api` runs this.

usage: api_uses.py RELEASE RUSTDOC_JSON...

Each line compiles only while one item is as it was, or has changed in a way that keeps programs
working. A crate must come after those that it uses.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from rustdoc_json import Crate, Generics, Json, Unnameable, Writer, angled, tagged

# Stable Rust cannot name these traits, and a program cannot rely on `Drop`.
IGNORED_TRAITS = {"Drop", "Freeze", "StructuralPartialEq", "TrivialClone", "UnsafeUnpin"}
NO_GENERICS: Json = {"params": [], "where_predicates": []}


def call(
    crate: Crate, target: str, function: Json, this: str = "", outer: Json = NO_GENERICS
) -> str:
    """A function of the same signature that calls `target`. A method has `this` and `outer`."""
    writer, inputs = Writer(crate, this), function["sig"]["inputs"]
    types = [writer.type(kind) for _, kind in inputs]
    lifetimes = ["'any"] * ("'any" in this)
    output = writer
    borrow = inputs[0][1].get("borrowed_ref") if inputs and inputs[0][0] == "self" else None
    if borrow:
        # A method's result borrows from `self` unless it says otherwise.
        lifetimes += ["'this"] * (borrow["lifetime"] is None)
        output = Writer(crate, this, borrow["lifetime"] or "'this")
        types[0] = f"&{output.elided} {'mut ' * borrow['is_mutable']}{this}"
    generics = Generics(writer, outer, function["generics"])
    names = [f"a{index}" for index in range(len(inputs))]
    body = f"{target}{Generics(writer, function['generics']).passed()}({', '.join(names)})"
    if function["header"]["is_unsafe"]:
        body = f"unsafe {{ {body} }}"
    result = function["sig"]["output"]
    parameters = ", ".join(f"{name}: {kind}" for name, kind in zip(names, types, strict=True))
    return (
        f"{'const ' * function['header']['is_const']}fn f{generics.declared(*lifetimes)}"
        f"({parameters}){f' -> {output.type(result)}' if result else ''}{generics.where()}"
        f" {{ {body} }}"
    )


def members(crate: Crate, impl: Json) -> Iterator[str]:
    """Uses the methods and constants of an inherent impl."""
    this = Writer(crate, elided="'any").type(impl["for"])
    for item in map(crate.item, impl["items"]):
        kind, inner = tagged(item["inner"])
        target = f"<{this}>::{item['name']}"
        if kind == "function":
            yield call(crate, target, inner, this, impl["generics"])
        else:
            yield f"const C: {Writer(crate, this).type(inner['type'])} = {target};"


def trait_impls(crate: Crate, impls: list[Json], own_bounds: list[str]) -> Iterator[str]:
    """Requires trait impls, automatic ones too. Those with the same conditions share a line."""
    groups: dict[tuple[str, ...], tuple[Generics, list[str]]] = {}
    for impl in impls:
        name = impl["trait"]["path"].split("::")[-1]
        if impl["is_negative"] or impl["blanket_impl"] or name in IGNORED_TRAITS:
            continue
        try:
            this = Writer(crate, elided="'static").type(impl["for"])
            writer = Writer(crate, this, "'static")
            items = [it for it in map(crate.item, impl["items"]) if "assoc_type" in it["inner"]]
            types = [
                f"{it['name']} = {writer.type(it['inner']['assoc_type']['type'])}" for it in items
            ]
            trait, generics = writer.path(impl["trait"], types), Generics(writer, impl["generics"])
        except Unnameable:
            continue
        if impl["is_synthetic"]:
            # rustdoc leaves the type's own bounds out of these.
            generics.clauses += own_bounds
        key = (this, generics.declared(), generics.where())
        groups.setdefault(key, (generics, []))[1].append(trait)
    for (this, declared, where), (generics, traits) in groups.items():
        # The unused argument gives the bounds that the type implies, such as `T: 'a`.
        argument = f"(it: &{this})"
        required = generics.where(f"{this}: {' + '.join(sorted(traits))}")
        yield (
            f"fn g{declared}{argument}{required} {{}} "
            f"fn f{declared}{argument}{where} {{ g{generics.passed()}(it) }}"
        )


def fields(crate: Crate, path: str, item: Json, this: str, generics: Generics) -> Iterator[str]:
    """Reads the public fields of a struct or a variant, and builds it if a user could."""
    shape, details = tagged(tagged(item["inner"])[1]["kind"])
    numbers = details["fields"] if isinstance(details, dict) else details or []
    is_open = "non_exhaustive" in item["attrs"] or None in numbers
    is_open |= isinstance(details, dict) and details["has_stripped_fields"]
    found = [crate.item(number) for number in numbers if number is not None]
    types = [Writer(crate, this).type(it["inner"]["struct_field"]) for it in found]
    names = [f"a{index}" for index in range(len(found))]
    labels = [it["name"] if it["name"].isdigit() else f"r#{it['name']}" for it in found]
    listed = [f"{label}: {name}" for label, name in zip(labels, names, strict=True)]
    head, where = f"fn f{generics.declared()}", generics.where()
    if not is_open:
        arguments = ", ".join(f"{name}: {kind}" for name, kind in zip(names, types, strict=True))
        value = f"{path}({', '.join(names)})" if shape == "tuple" else path
        value += f" {{ {', '.join(listed)} }}" if isinstance(details, dict) else ""
        yield f"{head}({arguments}) -> {this}{where} {{ {value} }}"
    elif found or "variant" in item["inner"]:
        checks = "".join(
            f" let _: &{kind} = {name};" for name, kind in zip(names, types, strict=True)
        )
        pattern = f"{path} {{ {', '.join([*listed, '..'])} }}"
        yield f"{head}(it: &{this}){where} {{ if let {pattern} = it {{{checks} }} }}"


def data_type(crate: Crate, path: str, item: Json) -> Iterator[str]:
    kind, inner = tagged(item["inner"])
    generics = Generics(Writer(crate), inner["generics"])
    this = path + angled([parameter["name"] for parameter in inner["generics"]["params"]])
    if kind == "struct":
        yield from fields(crate, path, item, this, generics)
    else:
        variants = [crate.item(number) for number in inner["variants"]]
        for variant in variants:
            yield from fields(crate, f"{path}::{variant['name']}", variant, this, generics)
        if "non_exhaustive" not in item["attrs"] and not inner["has_stripped_variants"]:
            arms = " | ".join(f"{path}::{variant['name']} {{ .. }}" for variant in variants)
            yield f"fn f{generics.declared()}(it: {this}) {{ match it {{ {arms} => {{}} }} }}"
    impls = [crate.item(number)["inner"]["impl"] for number in inner["impls"]]
    for impl in impls:
        if impl["trait"] is None:
            yield from members(crate, impl)
    bounds = [it for it in generics.others if ":" in it and "?" not in it and "const " not in it]
    yield from trait_impls(crate, [impl for impl in impls if impl["trait"]], bounds)


def trait(crate: Crate, path: str, inner: Json) -> Iterator[str]:
    """Users can implement none of the traits, so this uses each only as a bound."""
    for bound in inner["bounds"]:
        try:
            parent = Writer(crate).bounds([bound])
        except Unnameable:
            continue
        yield f"fn g<T: {parent}>() {{}} fn f<T: {path}>() {{ g::<T>() }}"
    for item in map(crate.item, inner["items"]):
        yield f"fn f<T: {path}>(_: &T::{item['name']}) {{}}"
    impls = [crate.item(number)["inner"]["impl"] for number in inner["implementations"]]
    yield from trait_impls(crate, impls, [])


def uses(crate: Crate, path: str, item: Json | None) -> Iterator[str]:
    yield f"use {path};"
    match tagged(item["inner"] if item else "other"):
        case "function", function:
            yield call(crate, path, function)
        case "constant", constant:
            value = constant["const"]["value"]
            yield f"const C: {Writer(crate).type(constant['type'])} = {path};"
            if value is not None:
                yield f"assert!({path} == {value});"
        case "struct" | "enum", _ if item:
            yield from data_type(crate, path, item)
        case "trait", inner:
            yield from trait(crate, path, inner)


def main() -> None:
    release, *files = sys.argv[1:]
    print(f"// Generated by `scripts/snapshot-api {release}`. Do not edit it.")
    public: dict[tuple[str, ...], str] = {}
    for file in files:
        crate = Crate(Path(file), public)
        for path, item in sorted(crate.exports, key=lambda export: export[0]):
            print()
            try:
                for line in uses(crate, path, item):
                    print(f"const _: () = {{ {line} }};".replace("std::marker::", ""))
            except Unnameable as name:
                print(f"// The rest needs {name}, which is private, so `lib.rs` uses it by hand.")


if __name__ == "__main__":
    main()
