//! Rewrites compiler errors that refer to the built-in includes or to the compiler's internals.

use super::Source;
use super::includes::BUILT_IN;
use super::outline::tokens;

const NO_BODY: &str = "Linking compute stage: No function definition (body) found:";

/// Rewrites `message` in terms of what the shader's author wrote. The result names the shader's
/// file.
pub(super) fn explain(source: &Source<'_>, message: &str) -> String {
    let message = missing_functions(source, message).unwrap_or_else(|| message.into());
    let message = in_built_in_include(source, &message).unwrap_or(message);
    // The validator and the optimizer name no file.
    if message.contains(source.name) { message } else { format!("{}: {message}", source.name) }
}

/// glslang gives the mangled name of a function that is declared and not defined, on the next line.
fn missing_functions(source: &Source<'_>, message: &str) -> Option<String> {
    let mut lines = Vec::new();
    for rest in message.split(NO_BODY).skip(1) {
        let mangled = rest.trim_start().lines().next()?.split(' ').next_back()?;
        let (name, parameters) = mangled.split_once('(')?;
        let parameters: Vec<_> = parameters.split_terminator(';').map(demangle).collect();
        let function = format!("{name}({})", parameters.join(", "));
        let line = format!("{}: error: define `{function}`, with just these types", source.name);
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// The GLSL name of a scalar, vector or struct. `f1` is `float`, and `vu162` is `u16vec2`.
fn demangle(mangled: &str) -> String {
    if let Some(name) = mangled.strip_prefix("struct-").and_then(|it| it.split('-').next()) {
        return name.into();
    }
    let body = mangled.strip_prefix('v').unwrap_or(mangled);
    let (code, lanes) = body.split_at_checked(body.len().saturating_sub(1)).unwrap_or_default();
    let (letter, bits) = code.split_at_checked(1).unwrap_or_default();
    let scalar = match letter {
        "f" => "float",
        "d" => "double",
        "i" => "int",
        "u" => "uint",
        "b" => "bool",
        _ => return mangled.into(),
    };
    match (lanes, bits) {
        ("1", "") => scalar.into(),
        ("1", "8" | "16" | "64") => format!("{scalar}{bits}_t"),
        ("2" | "3" | "4", "") if letter == "f" => format!("vec{lanes}"),
        ("2" | "3" | "4", "" | "8" | "16" | "64") => format!("{code}vec{lanes}"),
        _ => mangled.into(),
    }
}

/// An error in a built-in include comes from the `VKA_` macros that the shader gave it. This keeps
/// the first error, since the others follow from it, and points to the macros used at its line.
fn in_built_in_include(source: &Source<'_>, message: &str) -> Option<String> {
    let first = message.lines().next()?;
    let (include, rest) = first.strip_prefix('<')?.split_once(">:")?;
    let (line, error) = rest.split_once(": error: ")?;
    if let Some(advice) = error.strip_prefix("'#error' : ") {
        return Some(format!("{}: error: {advice}", source.name));
    }
    let (_, text) = BUILT_IN.iter().find(|(name, _)| *name == include)?;
    // A missing semicolon is noticed one line later.
    let near = text.lines().take(line.parse().ok()?).collect::<Vec<_>>();
    let near: Vec<_> = near.iter().rev().take(2).flat_map(|line| tokens(line)).collect();

    let defines = source.text.lines().zip(1..).filter_map(|(text, number)| {
        let ["#", "define", name] = tokens(text).take(3).collect::<Vec<_>>()[..] else {
            return None;
        };
        name.starts_with("VKA_").then_some((name, text.trim(), number))
    });
    let defines: Vec<_> = defines.collect();
    let is_used = |name: &str| near.contains(&name);
    let any_used = defines.iter().any(|(name, ..)| is_used(name));
    let notes = defines.iter().filter(|(name, ..)| !any_used || is_used(name));
    let notes: String = notes
        .map(|(_, text, number)| format!("\n{}:{number}: check `{text}`", source.name))
        .collect();
    let name = source.name;
    let head = format!("{name}: error: its VKA_ macros do not fit the built-in include");
    (!notes.is_empty()).then(|| format!("{head}{notes}\nThe compiler says: {first}"))
}
