//! The file that holds one shipped kernel. `docs/shipping.md` describes it.
//!
//! Version 1 must open in every later release: change nothing here that alters how it is read.

use std::collections::{BTreeSet, HashMap};
use std::hash::Hasher;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::sources::{IncludeHash, Origin, Sources};
use crate::glsl::Compiled;

/// The first line is this text followed by the version.
pub(super) const MAGIC: &str = "vkarena kernel ";
const VERSION: u32 = 1;
const LINE_LENGTH: usize = 100;
/// Far more than the largest modules need. It limits what a damaged file can make us allocate.
const MAX_BODY_BYTES: usize = 128 << 20;
/// The words of a SPIR-V module before its first instruction.
const HEADER_WORDS: usize = 5;

/// What a file holds.
pub(crate) struct Stored {
    /// The version of the compiler that made it.
    pub compiler: String,
    pub sources: Sources,
    pub compiled: Compiled,
}

/// Why a file could not be decoded.
pub(super) enum Unreadable {
    Damaged,
    /// It has this version, which is later than ours.
    Newer(u32),
}

/// 64-bit FNV-1a. It notices changes, and is no defence against forgery.
pub(super) fn hash(text: &str) -> u64 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(text.as_bytes());
    hasher.finish()
}

pub(super) fn encode(Stored { compiler, sources, compiled }: &Stored) -> String {
    let mut lines = vec![
        format!("{MAGIC}{VERSION}"),
        format!("compiler {compiler}"),
        format!("shader {:016x}", sources.shader),
        format!("defines {:016x}", sources.defines),
    ];
    for IncludeHash { origin, hash, name } in &sources.includes {
        lines.push(format!("include {} {hash:016x} {name}", origin.keyword()));
    }
    let mut body = Vec::new();
    put_number(&mut body, compiled.preprocessed.len() as u32);
    body.extend(compiled.preprocessed.bytes());
    put_module(&mut body, &compiled.declared);
    put_module(&mut body, &compiled.optimized);
    let text = BASE64.encode(miniz_oxide::deflate::compress_to_vec_zlib(&body, 9));
    lines.push("data".into());
    let data = text.as_bytes().chunks(LINE_LENGTH);
    lines.extend(data.map(|line| String::from_utf8_lossy(line).into()));
    let lines: Vec<_> = lines.iter().map(|line| line.trim()).collect();
    let text = lines.join("\n");
    format!("{text}\nchecksum {:016x}\n", hash(&text))
}

/// `text` has `\n` for its line ends.
pub(super) fn decode(text: &str) -> Result<Stored, Unreadable> {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    match lines.first().and_then(|line| line.strip_prefix(MAGIC)?.parse().ok()) {
        Some(1) => decode_version_1(&lines).ok_or(Unreadable::Damaged),
        Some(version @ 2..) => Err(Unreadable::Newer(version)),
        _ => Err(Unreadable::Damaged),
    }
}

fn decode_version_1(lines: &[&str]) -> Option<Stored> {
    let hex = |digits| u64::from_str_radix(digits, 16).ok();
    let (checksum, lines) = lines.split_last()?;
    if hex(checksum.strip_prefix("checksum ")?)? != hash(&lines.join("\n")) {
        return None;
    }
    let (header, data) = lines.split_at(lines.iter().position(|line| *line == "data")?);
    let values = |key| header.iter().filter_map(move |it| it.strip_prefix(key)?.strip_prefix(' '));
    let mut includes = BTreeSet::new();
    for line in values("include") {
        let (origin, rest) = line.split_once(' ')?;
        let (hash, name) = rest.split_once(' ')?;
        let origin = Origin::ALL.into_iter().find(|it| it.keyword() == origin)?;
        includes.insert(IncludeHash { origin, hash: hex(hash)?, name: name.into() });
    }
    let (shader, defines) = (hex(values("shader").next()?)?, hex(values("defines").next()?)?);

    let packed = BASE64.decode(data[1..].concat()).ok()?;
    let body = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&packed, MAX_BODY_BYTES);
    let mut rest = &body.ok()?[..];
    let text_bytes = take_number(&mut rest)? as usize;
    let preprocessed = str::from_utf8(rest.split_off(..text_bytes)?).ok()?.into();
    let (declared, optimized) = (take_module(&mut rest)?, take_module(&mut rest)?);
    Some(Stored {
        compiler: values("compiler").next().unwrap_or_default().into(),
        sources: Sources { shader, defines, includes },
        compiled: Compiled { preprocessed, declared, optimized, warnings: String::new() },
    })
}

/// Writes each operand as its difference from the same operand of the last instruction that had
/// the same opcode and length. Those differences repeat, so they compress far better than ids do.
fn put_module(out: &mut Vec<u8>, words: &[u32]) {
    put_number(out, words.len() as u32);
    let (header, mut rest) = words.split_at(HEADER_WORDS);
    header.iter().for_each(|&word| put_number(out, word));
    let mut last = HashMap::new();
    while let Some(&first) = rest.first() {
        let operands;
        (operands, rest) = rest[1..].split_at((first >> 16) as usize - 1);
        put_number(out, first & 0xffff);
        put_number(out, operands.len() as u32);
        let earlier = last.insert(first, operands);
        for (at, operand) in operands.iter().enumerate() {
            let difference = operand.wrapping_sub(earlier.map_or(0, |it: &[u32]| it[at])) as i32;
            put_number(out, (difference << 1 ^ difference >> 31) as u32);
        }
    }
}

fn take_module(rest: &mut &[u8]) -> Option<Vec<u32>> {
    let len = take_number(rest)? as usize;
    let mut words = (0..HEADER_WORDS).map(|_| take_number(rest)).collect::<Option<Vec<_>>>()?;
    // Where the operands of the last instruction with each first word start.
    let mut last = HashMap::new();
    while words.len() < len {
        let opcode = u16::try_from(take_number(rest)?).ok()?;
        let length = u16::try_from(take_number(rest)?).ok()?.checked_add(1)?;
        let first = u32::from(length) << 16 | u32::from(opcode);
        words.push(first);
        let earlier = last.insert(first, words.len());
        for at in 0..usize::from(length) - 1 {
            let zigzag = take_number(rest)?;
            let difference = zigzag >> 1 ^ (zigzag & 1).wrapping_neg();
            words.push(earlier.map_or(0, |start| words[start + at]).wrapping_add(difference));
        }
    }
    (words.len() == len).then_some(words)
}

/// Unsigned LEB128.
fn put_number(out: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn take_number(rest: &mut &[u8]) -> Option<u32> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let &byte = rest.split_off_first()?;
        number |= u32::from(byte & 0x7f).checked_shl(shift)?;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}
