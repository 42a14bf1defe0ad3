//! Finds shader files, and reads them however an editor saved them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use shaderc::{IncludeCallbackResult, IncludeType, ResolvedInclude};

use super::outline::tokens;
use crate::error::{Error, Result, bail};

macro_rules! shipped {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../include/", $name)))),*]
    };
}

/// The files under `include/`, which every shader can include.
#[rustfmt::skip]
pub(super) const SHIPPED: &[(&str, &str)] = shipped![
    "vkarena.glsl",
    "vkarena/inputs.glsl",
    "vkarena/map.glsl",
    "vkarena/math.glsl",
    "vkarena/math/arithmetic.glsl",
    "vkarena/math/bits.glsl",
    "vkarena/math/complex.glsl",
    "vkarena/math/constants.glsl",
    "vkarena/math/exponential.glsl",
    "vkarena/math/trigonometric.glsl",
    "vkarena/philox.glsl",
    "vkarena/reduce.glsl",
    "vkarena/scan.glsl",
    "vkarena/terms.glsl",
    "vkarena/types.glsl",
];

const MAX_INCLUDE_DEPTH: usize = 64;

pub(crate) fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|error| Error::io("read", path, error))?;
    tidy(&decode(&bytes)).map_err(|error| error.within(path.display()))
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

/// Drops a byte-order mark, and makes line ends and the spaces of pasted text plain.
pub(super) fn tidy(text: &str) -> Result<String> {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\u{1a}');
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    if let Some((before, _)) = text.split_once('\0') {
        let line = before.split('\n').count();
        bail!("line {line} holds a NUL character; save the shader as UTF-8 text");
    }
    // The preprocessor would echo such a character as broken UTF-8. A pragma has no use for one.
    let plain = |line: &str| match tokens(line).take(2).eq(["#", "pragma"]) {
        true => line.replace(|c: char| !c.is_ascii(), "_"),
        false => line.into(),
    };
    Ok(text.split_inclusive('\n').map(plain).collect())
}

/// Resolves an `#include`: beside the including file if it is quoted, then among the shipped
/// files, then along `paths`.
pub(super) fn include(
    name: &str,
    kind: IncludeType,
    from: &str,
    depth: usize,
    paths: Option<&[PathBuf]>,
    opened: &mut BTreeSet<PathBuf>,
) -> IncludeCallbackResult {
    if depth > MAX_INCLUDE_DEPTH {
        return Err(format!("includes nest deeper than {MAX_INCLUDE_DEPTH}; add an include guard"));
    }
    let shipped = SHIPPED.iter().find(|(file, _)| *file == name).map(|(file, text)| {
        ResolvedInclude { resolved_name: format!("<{file}>"), content: (*text).into() }
    });
    let Some(paths) = paths else {
        return shipped
            .ok_or("a kernel compiled at run time can include only shipped files".into());
    };
    // shaderc asks again with the other kind if a quoted name is not found.
    let candidates: Vec<_> = match (kind, shipped) {
        (IncludeType::Relative, _) if from.starts_with('<') => Vec::new(),
        (IncludeType::Relative, _) => vec![Path::new(from).with_file_name("").join(name)],
        (IncludeType::Standard, Some(shipped)) => return Ok(shipped),
        (IncludeType::Standard, None) => paths.iter().map(|path| path.join(name)).collect(),
    };
    let Some(path) = candidates.into_iter().find(|path| path.is_file()) else {
        let paths: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
        return Err(format!("{name} is not in the include paths ({})", paths.join(", ")));
    };
    opened.insert(path.clone());
    let content = read(&path).map_err(|error| error.to_string())?;
    Ok(ResolvedInclude { resolved_name: path.to_string_lossy().into(), content })
}
