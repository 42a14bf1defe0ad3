"""Reads rustdoc's JSON (format 57), and writes its types and generics as Rust."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Where the release re-exports the crates that appear in its API.
REEXPORTED = {
    "ash": "vkarena::interop::ash",
    "bytemuck": "vkarena::bytemuck",
    "half": "vkarena::half",
}


class Unnameable(Exception):
    """A user cannot write this item's name, so no program depends on it."""


def tagged(value: Json | str) -> tuple[str, Any]:
    """The variant and the contents of a serialized enum."""
    return (value, None) if isinstance(value, str) else next(iter(value.items()))


def angled(parts: list[str]) -> str:
    return f"<{', '.join(parts)}>" if parts else ""


class Crate:
    """One crate's items. `public` maps where items are defined to where users find them."""

    def __init__(self, file: Path, public: dict[tuple[str, ...], str]) -> None:
        self.json: Json = json.loads(file.read_text())
        self.public = public
        root = self.item(self.json["root"])
        self.exports = list(self.walk(root, root["name"]))
        for path, item in self.exports:
            if item is not None and (known := self.json["paths"].get(str(item["id"]))):
                public.setdefault(tuple(known["path"]), path)

    def item(self, number: int) -> Json:
        item: Json = self.json["index"][str(number)]
        return item

    def walk(self, module: Json, path: str) -> Iterator[tuple[str, Json | None]]:
        """Every public path, with its item unless that is hidden or another crate's."""
        for item in map(self.item, module["inner"]["module"]["items"]):
            name, target = item["name"], item
            if use := item["inner"].get("use"):
                name, target = use["name"], self.json["index"].get(str(use["id"]))
                if use["is_glob"]:
                    yield from self.walk(target, path)
                    continue
            yield f"{path}::{name}", target
            if target is not None and "module" in target["inner"]:
                yield from self.walk(target, f"{path}::{name}")

    def name(self, number: int) -> str:
        """The public path of an item that a signature mentions."""
        path: list[str] = self.json["paths"].get(str(number), {"path": ["?"]})["path"]
        if tuple(path) in self.public:
            return self.public[tuple(path)]
        if path[0] in ("core", "alloc", "std"):
            return "::".join(["std", *path[1 : 3 if path[1] == "os" else 2], path[-1]])
        if path[0] in REEXPORTED:
            return "::".join([REEXPORTED[path[0]], *(["vk"] if "vk" in path else []), path[-1]])
        raise Unnameable("::".join(path))


class Writer:
    """Writes types as Rust. `Self` becomes `this`, and an elided lifetime becomes `elided`."""

    def __init__(self, crate: Crate, this: str = "Self", elided: str = "'_") -> None:
        self.crate, self.this, self.elided = crate, this, elided

    def lifetime(self, name: str | None) -> str:
        return self.elided if name is None or name == "'_" else name

    def type(self, value: Json) -> str:
        match tagged(value):
            case "generic", "Self":
                return self.this
            case "generic" | "primitive", str(name):
                return name
            case "resolved_path", path:
                return self.path(path)
            case "tuple", parts:
                return f"({''.join(self.type(part) + ', ' for part in parts).rstrip()})"
            case "slice", element:
                return f"[{self.type(element)}]"
            case "array", array:
                return f"[{self.type(array['type'])}; {array['len']}]"
            case "borrowed_ref", ref:
                lifetime = (self.lifetime(ref["lifetime"]) + " ").replace("'_ ", "")
                return f"&{lifetime}{'mut ' * ref['is_mutable']}{self.type(ref['type'])}"
            case "raw_pointer", raw:
                return f"*{'mut' if raw['is_mutable'] else 'const'} {self.type(raw['type'])}"
            case "impl_trait", bounds:
                return f"impl {self.bounds(bounds)}"
            case "dyn_trait", dyn:
                parts = [self.path(it["trait"]) for it in dyn["traits"]]
                return f"(dyn {' + '.join(filter(None, [*parts, dyn['lifetime']]))})"
            case "qualified_path", path:
                trait = self.path(path["trait"])
                return f"<{self.type(path['self_type'])} as {trait}>::{path['name']}"
        raise NotImplementedError(value)

    def path(self, path: Json, more: list[str] | None = None) -> str:
        """`more` are further generic arguments, such as `Output = u32`."""
        name = self.crate.name(path["id"])
        kind, arguments = tagged(path["args"] or "none")
        if kind == "parenthesized":
            inner = Writer(self.crate, self.this)
            output = f" -> {inner.type(arguments['output'])}" if arguments["output"] else ""
            return f"{name}({', '.join(map(inner.type, arguments['inputs']))}){output}"
        parts = []
        if kind == "angle_bracketed":
            parts = [self.argument(argument) for argument in arguments["args"]]
            for it in arguments["constraints"]:
                parts.append(f"{it['name']} = {self.type(it['binding']['equality']['type'])}")
        return name + angled(parts + (more or []))

    def argument(self, argument: Json) -> str:
        kind, value = tagged(argument)
        if kind == "const":
            return str(value["expr"])
        return self.lifetime(value) if kind == "lifetime" else self.type(value)

    def bounds(self, bounds: list[Json]) -> str:
        parts = []
        for kind, bound in map(tagged, bounds):
            if kind == "outlives":
                parts.append(self.lifetime(bound))
            elif kind == "trait_bound":
                binder = angled([it["name"] for it in bound["generic_params"]])
                maybe = "?" * (bound["modifier"] == "maybe")
                parts.append(f"{binder and f'for{binder} '}{maybe}{self.path(bound['trait'])}")
        return " + ".join(parts)


class Generics:
    """The generic parameters and `where` clauses of some nested items."""

    def __init__(self, writer: Writer, *lists: Json) -> None:
        self.lifetimes: list[str] = []
        self.others: list[str] = []
        self.names: list[str] = []
        self.clauses: list[str] = []
        for generics in lists:
            for parameter in generics["params"]:
                self.add(writer, parameter)
            for kind, clause in map(tagged, generics["where_predicates"]):
                if kind == "bound_predicate":
                    bounds = writer.bounds(clause["bounds"])
                    self.clauses.append(f"{writer.type(clause['type'])}: {bounds}")
                else:
                    self.clauses.append(f"{clause['lifetime']}: {' + '.join(clause['outlives'])}")

    def add(self, writer: Writer, parameter: Json) -> None:
        name, (kind, details) = parameter["name"], tagged(parameter["kind"])
        if kind == "lifetime":
            self.lifetimes.append(f"{name}: {' + '.join(details['outlives'])}".rstrip(": "))
        elif kind == "const":
            self.others.append(f"const {name}: {writer.type(details['type'])}")
            self.names.append(name)
        elif not details["is_synthetic"]:
            self.others.append(f"{name}: {writer.bounds(details['bounds'])}".rstrip(": "))
            self.names.append(name)

    def declared(self, *lifetimes: str) -> str:
        return angled([*lifetimes, *self.lifetimes, *self.others])

    def passed(self) -> str:
        return f"::{angled(self.names)}" if self.names else ""

    def where(self, *more: str) -> str:
        clauses = ", ".join([*self.clauses, *more])
        return f" where {clauses}" if clauses else ""
