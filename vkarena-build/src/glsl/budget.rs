//! Refuses text that is short but would take the compiler far too long.
//!
//! shaderc cannot be stopped once it has started, so the growth is estimated beforehand. This
//! catches the mistakes of a program that generates shaders. It is not a sandbox.

use std::collections::HashMap;

use super::includes::BUILT_IN;
use super::macros::check_expansion;
use super::outline::tokens;
use crate::error::{Result, bail};

const MAX_SOURCE_BYTES: usize = 1 << 20;
/// Also bounds how deep one expression makes the compiler recurse.
const MAX_TOKENS: usize = 100_000;
pub(super) const MAX_NESTING: usize = 128;
/// The most members or elements in one struct or constant, including nested ones.
const MAX_PARTS: u64 = 100_000;

/// Before preprocessing.
pub(super) fn check_source(text: &str) -> Result<()> {
    if text.len() > MAX_SOURCE_BYTES {
        bail!("the source has {} bytes; the most is {MAX_SOURCE_BYTES}", text.len());
    }
    let mut whole = String::new();
    for line in without_comments(text).lines() {
        let is_include = tokens(line).take(2).eq(["#", "include"]);
        let included = BUILT_IN.iter().find(|(name, _)| is_include && line.contains(name));
        whole += &included.map_or(line.into(), |(_, text)| without_comments(text));
        whole.push('\n');
        if whole.len() > 2 * MAX_SOURCE_BYTES {
            bail!("with its includes the source has over {} bytes", 2 * MAX_SOURCE_BYTES);
        }
    }
    check_nesting(tokens(&whole))?;
    check_expansion(&whole)
}

/// After preprocessing.
pub(super) fn check_expanded(text: &str) -> Result<()> {
    let all: Vec<_> = tokens(text).collect();
    if all.len() > MAX_TOKENS {
        bail!("the source has {} tokens; the most is {MAX_TOKENS}", all.len());
    }
    check_nesting(all.iter().copied())?;
    check_parts(&all)
}

fn without_comments(text: &str) -> String {
    let joined = text.replace("\\\n", "");
    let (mut out, mut rest) = (String::new(), &*joined);
    while let Some((before, after)) = rest.split_once('/') {
        out += before;
        (rest, out) = match after.split_at_checked(1) {
            Some(("/", comment)) => (comment.find('\n').map_or("", |end| &comment[end..]), out),
            Some(("*", comment)) => (comment.split_once("*/").map_or("", |it| it.1), out + " "),
            _ => (after, out + "/"),
        };
    }
    out + rest
}

fn check_nesting<'a>(tokens: impl Iterator<Item = &'a str>) -> Result<()> {
    let mut depth = 0usize;
    for token in tokens {
        match token {
            "(" | "[" | "{" if depth == MAX_NESTING => {
                bail!("its brackets nest deeper than {MAX_NESTING}")
            }
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(())
}

/// Structs of structs, and constant arrays of constant arrays, can double with each line.
fn check_parts(all: &[&str]) -> Result<()> {
    let mut parts = HashMap::<&str, u64>::new();
    let mut rest = all;
    while let Some(start) = rest.iter().position(|token| matches!(*token, "struct" | "const")) {
        let is_struct = rest[start] == "struct";
        let end = if is_struct { "}" } else { ";" };
        let declaration = rest[start + 1..].split(|token| *token == end).next().unwrap_or_default();
        rest = &rest[start + 1 + declaration.len()..];
        let of = |token: &&str| parts.get(token).copied().unwrap_or(0);
        let opens = declaration.iter().position(|token| matches!(*token, "=" | "{"));
        let (head, body) = declaration.split_at(opens.unwrap_or(0));
        let count: u64 = if is_struct {
            let names = |member: &[&str]| 1 + member.iter().filter(|it| **it == ",").count() as u64;
            let each = |member: &[&str]| member.iter().map(of).max().unwrap_or(0).max(1);
            body.split(|token| *token == ";").map(|member| names(member) * each(member)).sum()
        } else if head.iter().any(|token| *token == "[" || of(token) > 0) {
            // An indexed constant gives one element, not all.
            let whole = body.windows(2).filter(|pair| !matches!(pair[1], "[" | "." | "("));
            whole.map(|pair| of(&pair[0]).max((pair[0] == ",").into())).sum::<u64>() + 1
        } else {
            continue;
        };
        let before_size = head.split(|token| *token == "[").find(|words| {
            words.last().is_some_and(|last| *last != "]") && (is_struct || words.len() > 1)
        });
        let Some(&name) = before_size.and_then(<[_]>::last) else { continue };
        if count > MAX_PARTS {
            bail!("`{name}` is made of over {MAX_PARTS} parts");
        }
        parts.insert(name, count);
    }
    Ok(())
}
