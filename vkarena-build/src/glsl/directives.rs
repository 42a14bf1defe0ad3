//! Finds and edits the directives of a shader without running the preprocessor.

use std::ops::Range;

use super::outline::tokens;

/// One `#include`, whether or not an `#if` leaves it out.
pub(super) struct IncludeDirective<'a> {
    pub name: &'a str,
    /// Whether the name is in quotes, and not in angle brackets.
    pub quoted: bool,
    /// The bytes of the name, with its quotes or brackets.
    pub span: Range<usize>,
}

pub(super) fn includes(text: &str) -> Vec<IncludeDirective<'_>> {
    let code = blank_comments(text);
    let parse = |(start, line): (usize, &str)| {
        let rest = directive(line, "include")?;
        let quoted = rest.starts_with('"');
        let end = rest.strip_prefix(['"', '<'])?.find(if quoted { '"' } else { '>' })?;
        let open = start + line.len() - rest.len();
        let name = text.get(open + 1..open + 1 + end)?;
        Some(IncludeDirective { name, quoted, span: open..open + end + 2 })
    };
    lines(&code).filter_map(parse).collect()
}

/// Turns `#pragma once`, which glslang ignores, into an include guard with the macro `guard`.
/// Line numbers stay as they are.
pub(super) fn expand_pragma_once(text: &str, guard: &str) -> String {
    let code = blank_comments(text);
    let (mut body, mut copied) = (String::new(), 0);
    for (start, line) in lines(&code) {
        let Some(rest) = directive(line, "pragma").filter(|rest| tokens(rest).eq(["once"])) else {
            continue;
        };
        let hash = start + line.len() - line.trim_ascii_start().len();
        let end = start + line.len() - rest.len() + "once".len();
        let continued = "\\\n".repeat(text[hash..end].matches('\n').count());
        body += &format!("{}#define {guard} {continued}", &text[copied..hash]);
        copied = end;
    }
    match copied {
        0 => text.into(),
        _ => format!("#ifndef {guard}\n#line 1\n{body}{}\n\n#endif\n", &text[copied..]),
    }
}

/// Adds an `#extension` after `#version`. Line numbers stay as they are.
pub(crate) fn require_extension(text: &str, extension: &str) -> String {
    let code = blank_comments(text);
    let version = lines(&code).find(|(_, line)| directive(line, "version").is_some());
    let Some((start, line)) = version else { return text.into() };
    let (before, after) = text.split_at(start + line.len());
    let next_line = before.matches('\n').count() + 2;
    format!("{before}\n#extension {extension} : require\n#line {next_line}{after}")
}

/// Each line, and the byte at which it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split('\n')
        .scan(0, |next, line| Some((std::mem::replace(next, *next + line.len() + 1), line)))
}

/// What follows `#keyword` on this line.
fn directive<'a>(line: &'a str, keyword: &str) -> Option<&'a str> {
    let rest = line.trim_ascii_start().strip_prefix('#')?.trim_ascii_start();
    (tokens(rest).next()? == keyword).then(|| rest[keyword.len()..].trim_ascii_start())
}

/// Replaces each byte of a comment or of a line continuation with a space.
fn blank_comments(text: &str) -> String {
    let (mut code, mut rest) = (String::new(), text);
    while let Some(next) = rest.chars().next() {
        let (len, blank) = if rest.starts_with("//") {
            let mut ends = rest.match_indices('\n').map(|(at, _)| at);
            (ends.find(|&at| !rest[..at].ends_with('\\')).unwrap_or(rest.len()), true)
        } else if let Some(comment) = rest.strip_prefix("/*") {
            (comment.find("*/").map_or(rest.len(), |at| at + 4), true)
        } else if rest.starts_with("\\\n") {
            (2, true)
        } else if next == '"' || (next == '<' && code.trim_ascii_end().ends_with("include")) {
            // The name of a file may hold `//`.
            let close = if next == '"' { '"' } else { '>' };
            let end = rest[1..].find([close, '\n']).filter(|&at| rest[1 + at..].starts_with(close));
            (end.map_or(1, |at| at + 2), false)
        } else {
            (next.len_utf8(), false)
        };
        match blank {
            true => code.extend(std::iter::repeat_n(' ', len)),
            false => code.push_str(&rest[..len]),
        }
        rest = &rest[len..];
    }
    code
}
