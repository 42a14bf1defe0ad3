//! Prints an array as NumPy's `print` does, and reads from the device only what it prints.

use std::fmt;
use std::ops::Deref;

use vkarena::{Result, Slice};

use super::Array;
use crate::types::{DType, Element, Number};

// NumPy's default print options.
const THRESHOLD: usize = 1000;
const EDGE_ITEMS: usize = 3;
const LINE_WIDTH: usize = 75;
const PRECISION: usize = 8;

/// A precision, as in `{:.3}`, limits the digits after the point. If the array cannot be read,
/// such as a temporary of a recording, this prints its type and shape, and the reason.
impl<T: Element, S: Deref<Target = Slice<T>>> fmt::Display for Array<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("[]");
        }
        let is_cut = self.len() > THRESHOLD;
        let mut shown = Vec::new();
        if let Err(error) = read(self, self.shape(), is_cut, &mut shown) {
            return write!(f, "{self:?} (cannot be read: {error})");
        }
        let numbers: Vec<_> = shown.into_iter().map(T::into_kernel_bits).collect();
        let mut words = words(T::DTYPE, &numbers, f.precision().unwrap_or(PRECISION)).into_iter();
        if self.shape().is_empty() {
            // NumPy prints a lone float as Python does.
            let word = words.next().unwrap_or_default();
            return write!(f, "{word}{}", if word.ends_with('.') { "0" } else { "" });
        }
        write_axis(f, self.shape(), 0, is_cut, &mut words)
    }
}

/// The positions that are printed along an axis, with `None` for the ellipsis.
fn positions(len: usize, is_cut: bool) -> Vec<Option<usize>> {
    if !is_cut || len <= 2 * EDGE_ITEMS {
        return (0..len).map(Some).collect();
    }
    (0..EDGE_ITEMS).map(Some).chain([None]).chain((len - EDGE_ITEMS..len).map(Some)).collect()
}

fn read<T: Element>(
    data: &Slice<T>,
    shape: &[usize],
    is_cut: bool,
    out: &mut Vec<T>,
) -> Result<()> {
    if !is_cut || shape.iter().all(|&len| len <= 2 * EDGE_ITEMS) {
        out.extend(data.to_vec()?);
        return Ok(());
    }
    let stride = data.len() / shape[0];
    positions(shape[0], is_cut).into_iter().flatten().try_for_each(|position| {
        read(&*data.view(position * stride..(position + 1) * stride)?, &shape[1..], is_cut, out)
    })
}

fn write_axis(
    f: &mut fmt::Formatter<'_>,
    shape: &[usize],
    axis: usize,
    is_cut: bool,
    words: &mut impl Iterator<Item = String>,
) -> fmt::Result {
    let (indent, inner_axes) = (" ".repeat(axis + 1), shape.len() - 1 - axis);
    let mut column = indent.len();
    f.write_str("[")?;
    for (i, position) in positions(shape[axis], is_cut).into_iter().enumerate() {
        if inner_axes > 0 {
            if i > 0 {
                write!(f, "{}{indent}", "\n".repeat(inner_axes))?;
            }
            match position {
                Some(_) => write_axis(f, shape, axis + 1, is_cut, words)?,
                None => f.write_str("...")?,
            }
            continue;
        }
        let word = position.and_then(|_| words.next()).unwrap_or_else(|| "...".into());
        if i > 0 && column + 1 + word.len() > LINE_WIDTH - shape.len() {
            write!(f, "\n{indent}")?;
            column = indent.len();
        } else if i > 0 {
            f.write_str(" ")?;
            column += 1;
        }
        f.write_str(&word)?;
        column += word.len();
    }
    f.write_str("]")
}

/// The text of each number, all of one width.
fn words(dtype: DType, numbers: &[Number], precision: usize) -> Vec<String> {
    let part = |part: usize| {
        let float = |number: &Number| match dtype.scalar() {
            DType::F64 => f64::from_bits(number[part]),
            _ => f32::from_bits(number[part] as u32).into(),
        };
        floats(dtype.scalar(), &numbers.iter().map(float).collect::<Vec<_>>(), precision, part == 1)
    };
    if dtype.is_complex() {
        let join = |(re, im): (String, String)| {
            let digits = im.trim_end();
            format!("{re}{digits}j{}", &im[digits.len()..])
        };
        return part(0).into_iter().zip(part(1)).map(join).collect();
    }
    if dtype.is_float() {
        return part(0);
    }
    let integer = |&[bits, _]: &Number| match dtype.is_signed() {
        true => (bits as i64).to_string(),
        false => bits.to_string(),
    };
    aligned(numbers.iter().map(integer).collect())
}

fn aligned(words: Vec<String>) -> Vec<String> {
    let width = words.iter().map(String::len).max().unwrap_or(0);
    words.iter().map(|word| format!("{word:>width$}")).collect()
}

/// Floats with their points aligned, and all with an exponent if their sizes call for one.
fn floats(dtype: DType, values: &[f64], precision: usize, with_plus: bool) -> Vec<String> {
    let sizes = || values.iter().filter(|it| it.is_finite() && **it != 0.0).map(|it| it.abs());
    let (least, most) = (sizes().fold(f64::INFINITY, f64::min), sizes().fold(0.0, f64::max));
    let scientific = most >= 1e8 || least < 1e-4 || most / least > 1e3;

    let digits =
        |&value: &f64| value.is_finite().then(|| Digits::new(dtype, value, precision, scientific));
    let all: Vec<_> = values.iter().map(digits).collect();
    let widest = |width: fn(&Digits) -> usize| all.iter().flatten().map(width).max().unwrap_or(0);
    let places = widest(|it| it.fraction.len());
    let exponent_width = 1 + widest(|it| it.exponent.unsigned_abs().to_string().len()).max(2);
    let word = |(value, digits): (&f64, &Option<Digits>)| {
        let plus = if with_plus { "+" } else { "" };
        let sign = if value.is_sign_negative() && !value.is_nan() { "-" } else { plus };
        match digits {
            None => format!("{sign}{}", if value.is_nan() { "nan" } else { "inf" }),
            Some(Digits { whole, fraction, exponent }) if scientific => {
                format!("{sign}{whole}.{fraction:0<places$}e{exponent:+0exponent_width$}")
            }
            Some(Digits { whole, fraction, .. }) => format!("{sign}{whole}.{fraction:<places$}"),
        }
    };
    aligned(values.iter().zip(&all).map(word).collect())
}

struct Digits {
    whole: String,
    fraction: String,
    exponent: i32,
}

impl Digits {
    /// The fewest digits that give `value` back in its own type, but at most `precision` places.
    fn new(dtype: DType, value: f64, precision: usize, scientific: bool) -> Self {
        let rounded = |value: f64| match dtype {
            DType::F16 => vkarena::half::f16::from_f64(value).to_f64(),
            DType::F32 => f64::from(value as f32),
            _ => value,
        };
        let size = value.abs();
        let with = |places: usize| match scientific {
            true => format!("{size:.places$e}"),
            false => format!("{size:.places$}"),
        };
        let shortest = (0..precision).map(with).find(|text| text.parse().map(rounded) == Ok(size));
        let text = shortest.unwrap_or_else(|| with(precision));
        let (number, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let fraction = fraction.trim_end_matches('0').into();
        Self { whole: whole.into(), fraction, exponent: exponent.parse().unwrap_or(0) }
    }
}
