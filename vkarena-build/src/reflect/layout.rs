//! Turns the offsets and strides of a block into types whose plain Rust layout is the same.

use super::blocks as reflected;
use crate::error::{Error, Result, bail};
use crate::interface::{Contents, Member, Struct, Type};
use crate::names::check_distinct;

/// Keeps every size and offset, and the sum of two, within `u32`.
const MAX_BYTES: u64 = (1 << 31) - 64;

/// A block with no runtime array.
pub(super) fn fixed_block(block: &reflected::Struct) -> Result<Struct> {
    let mut fixed = tight_struct(block, &block.members)?;
    fixed.bytes = fixed.bytes.next_multiple_of(struct_alignment(block));
    Ok(fixed)
}

/// A `buffer` block.
pub(super) fn contents(block: &reflected::Struct) -> Result<Contents> {
    let Some((last, before)) = block.members.split_last() else { bail!("the block is empty") };
    let reflected::Type::Array { element, len: None, stride } = &last.ty else {
        return Ok(Contents::Block(fixed_block(block)?));
    };
    let element = strided(convert(element)?, *stride)?;
    let start = bytes(last.offset)?;
    if before.is_empty() && start == 0 {
        return Ok(Contents::Array(element));
    }
    let mut header = tight_struct(block, before)?;
    if header.bytes > start {
        bail!("its runtime array overlaps the members before it");
    }
    header.bytes = start;
    Ok(Contents::Headed { header, element })
}

/// A struct that ends with its last member.
fn tight_struct(of: &reflected::Struct, declared: &[reflected::Member]) -> Result<Struct> {
    let mut sorted: Vec<_> = declared.iter().collect();
    sorted.sort_by_key(|member| member.offset);
    let mut members = Vec::new();
    let mut end = 0;
    for (at, member) in sorted.iter().enumerate() {
        let offset = bytes(member.offset)?;
        let name = member.name.clone().unwrap_or_else(|| format!("offset_{offset}"));
        let mut ty = convert(&member.ty).map_err(|error| error.within(format!("`{name}`")))?;
        // Give a nested struct the size that it has in an array, so that both are one Rust type.
        if let (Type::Struct(inner), reflected::Type::Struct(nested)) = (&mut ty, &member.ty) {
            let alignment = struct_alignment(nested);
            let full = inner.bytes.next_multiple_of(alignment);
            let next = sorted.get(at + 1).and_then(|next| next.offset);
            if offset % alignment == 0 && next.is_none_or(|next| offset + full <= next) {
                inner.bytes = full;
            }
        }
        if offset < end {
            bail!("`{name}` overlaps the member before it");
        }
        end = within_limit(u64::from(offset) + u64::from(ty.bytes()))?;
        members.push(Member { name, offset, ty });
    }
    check_distinct(members.iter().map(|member| ("member", &*member.name)))?;
    Ok(Struct { name: of.name.clone().unwrap_or_else(|| "Block".into()), members, bytes: end })
}

fn convert(ty: &reflected::Type) -> Result<Type> {
    match *ty {
        reflected::Type::Scalar(scalar) => Ok(Type::Scalar(scalar)),
        reflected::Type::Vector(scalar, lanes) => array(Type::Scalar(scalar), lanes),
        reflected::Type::Matrix { scalar, lanes, count, stride } => {
            array(strided(array(Type::Scalar(scalar), lanes)?, stride)?, count)
        }
        reflected::Type::Array { ref element, len: Some(len), stride } => {
            array(strided(convert(element)?, stride)?, len)
        }
        reflected::Type::Array { len: None, .. } => bail!(
            "only the last member of a buffer block can have a specialized or open length; \
             write a number or a define"
        ),
        reflected::Type::Struct(ref it) => Ok(Type::Struct(tight_struct(it, &it.members)?)),
    }
}

fn array(element: Type, len: u32) -> Result<Type> {
    within_limit(u64::from(element.bytes()) * u64::from(len))?;
    Ok(Type::Array(Box::new(element), len))
}

/// Pads an element to its stride.
fn strided(element: Type, stride: Option<u32>) -> Result<Type> {
    let (size, stride) = (element.bytes(), bytes(stride)?);
    if stride == 0 || stride < size {
        bail!("an element of {size} bytes has a stride of {stride}");
    }
    Ok(match element {
        _ if size == stride => element,
        Type::Struct(inner) => Type::Struct(Struct { bytes: stride, ..inner }),
        Type::Array(ref part, 3)
            if let Type::Scalar(scalar) = **part
                && stride == 4 * scalar.bytes() =>
        {
            Type::Padded(scalar)
        }
        // std140 rounds every stride up to 16 bytes.
        _ => Type::Struct(Struct {
            name: format!("Padded_{}", element.to_string().replace("; ", "x")),
            members: vec![Member { name: "value".into(), offset: 0, ty: element }],
            bytes: stride,
        }),
    })
}

/// The struct's alignment under std430.
fn struct_alignment(of: &reflected::Struct) -> u32 {
    of.members.iter().map(|member| alignment(&member.ty)).max().unwrap_or(1)
}

fn alignment(ty: &reflected::Type) -> u32 {
    match *ty {
        reflected::Type::Scalar(scalar) => scalar.bytes(),
        reflected::Type::Vector(scalar, lanes) | reflected::Type::Matrix { scalar, lanes, .. } => {
            scalar.bytes() * lanes.clamp(1, 4).next_power_of_two()
        }
        reflected::Type::Array { ref element, .. } => alignment(element),
        reflected::Type::Struct(ref it) => struct_alignment(it),
    }
}

fn bytes(decoration: Option<u32>) -> Result<u32> {
    within_limit(decoration.ok_or_else(|| Error::new("an offset or a stride is missing"))?.into())
}

fn within_limit(bytes: u64) -> Result<u32> {
    if bytes > MAX_BYTES {
        bail!("{bytes} bytes is too large for a type of fixed size; use a runtime array");
    }
    Ok(bytes as u32)
}
