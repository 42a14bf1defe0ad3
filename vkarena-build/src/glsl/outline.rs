//! Reads from the text of a shader the few things that SPIR-V does not keep.

use crate::reflect::Hints;

/// The keywords of `GL_EXT_spirv_intrinsics`, after `spirv_`.
const INTRINSICS: [&str; 8] = [
    "instruction",
    "type",
    "storage_class",
    "decorate",
    "decorate_id",
    "decorate_string",
    "execution_mode",
    "execution_mode_id",
];

/// Words, and each other character that is not a space.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        rest = rest.trim_ascii_start();
        let word = rest.bytes().take_while(|&b| b.is_ascii_alphanumeric() || b == b'_').count();
        let token;
        (token, rest) = rest.split_at(word.max(rest.chars().next()?.len_utf8()));
        Some(token)
    })
}

/// From preprocessed text.
pub(super) fn hints(text: &str) -> Hints {
    let mut hints = Hints { unbound: Some(0), ..Hints::default() };
    let (mut braces, mut brackets) = (0, 0);
    let (mut in_push, mut in_bool) = (false, false);
    let code = text.lines().filter(|line| !line.trim_ascii_start().starts_with('#'));
    for (place, token) in code.flat_map(tokens).enumerate() {
        // Look for the keywords and not the `#extension`, since `#extension all : warn` enables it
        // too.
        hints.intrinsics |= token.strip_prefix("spirv_").is_some_and(|it| INTRINSICS.contains(&it));
        match token.as_bytes() {
            b"{" => braces += 1,
            b"}" => (braces, in_push) = (braces - 1, false),
            b"(" | b"[" => brackets += 1,
            b")" | b"]" => brackets -= 1,
            b";" => in_bool = false,
            b"bool" => in_bool = in_push && brackets == 0,
            _ if braces == 0 && brackets > 0 => {
                in_push |= token.eq_ignore_ascii_case("push_constant");
            }
            _ if braces == 0 => _ = hints.order.entry(token.into()).or_insert(place),
            _ if in_bool && brackets == 0 => _ = hints.bools.insert(token.into()),
            _ => {}
        }
    }
    hints
}

/// The lines of the `///` comment above `main`.
pub(crate) fn doc_comment(text: &str) -> Vec<String> {
    let mut comment = Vec::new();
    for line in text.lines().map(str::trim) {
        match line.strip_prefix("///") {
            Some(line) if !line.starts_with('/') => comment.push(line.trim().to_owned()),
            _ if tokens(line).take(2).eq(["void", "main"]) => return comment,
            _ => comment.clear(),
        }
    }
    Vec::new()
}
