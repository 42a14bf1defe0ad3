//! Reads shader files, however an editor or git saved them.

use std::path::Path;

use super::outline::tokens;
use crate::error::{Error, Result, bail};

/// The text of a file, with `\n` for every line end.
///
/// Shipped kernels store a hash of this text, so it must be the same in every release.
pub(crate) fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|error| Error::io("read", path, error))?;
    Ok(normalize(&decode(&bytes)))
}

/// UTF-16 if it has that byte-order mark, else UTF-8, with Latin-1 for bytes that are not.
fn decode(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        _ => bytes.utf8_chunks().fold(String::new(), |mut text, chunk| {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
            text
        }),
    }
}

/// Drops a byte-order mark and a DOS end-of-file mark, and makes line ends and no-break spaces
/// plain.
pub(super) fn normalize(text: &str) -> String {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ")
}

/// Works around the compiler's problems with normalized text.
pub(crate) fn prepare(text: &str) -> Result<String> {
    if let Some((before, _)) = text.split_once('\0') {
        let line = before.split('\n').count();
        bail!("line {line} holds a NUL character; save the shader as UTF-8 text");
    }
    // The preprocessor would echo a pragma's non-ASCII characters as broken UTF-8.
    let plain = |line: &str| match tokens(line).take(2).eq(["#", "pragma"]) {
        true => line.replace(|c: char| !c.is_ascii(), "_"),
        false => line.to_owned(),
    };
    // glslang refuses an `#include` on a last line that has no line end.
    Ok(text.lines().map(|line| plain(line) + "\n").collect())
}
