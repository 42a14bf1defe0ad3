//! Formats numbers for people to read, and escapes labels for each kind of output.

use std::fmt::{self, Display, Write};
use std::time::Duration;

/// A time with three significant digits, in a suitable unit.
pub struct Time(pub Duration);

impl Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nanoseconds = self.0.as_nanos() as f64;
        let (size, unit) = match nanoseconds {
            ..1e3 => return write!(f, "{nanoseconds} ns"),
            ..999.5e3 => (nanoseconds / 1e3, "µs"),
            ..999.5e6 => (nanoseconds / 1e6, "ms"),
            _ => (nanoseconds / 1e9, "s"),
        };
        let decimals = usize::from(size < 9.995) + usize::from(size < 99.95);
        write!(f, "{size:.decimals$} {unit}")
    }
}

/// A count with thousands separators.
pub struct Count(pub u64);

impl Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            ..1000 => write!(f, "{}", self.0),
            count => write!(f, "{},{:03}", Self(count / 1000), count % 1000),
        }
    }
}

/// Text for a terminal: it cannot break a line or move the cursor.
pub struct Plain<'a>(pub &'a str);

impl Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c.is_control() {
            true => write!(f, "{}", c.escape_default()),
            false => f.write_char(c),
        })
    }
}

/// Text for an HTML element or a quoted attribute.
pub struct Html<'a>(pub &'a str);

impl Display for Html<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Plain(self.0).to_string().chars().try_for_each(|c| match c {
            '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            _ => f.write_char(c),
        })
    }
}

/// A JSON string, with its quotes.
pub struct Json<'a>(pub &'a str);

impl Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        self.0.chars().try_for_each(|c| match c {
            '"' | '\\' | ..' ' => write!(f, "\\u{:04x}", u32::from(c)),
            _ => f.write_char(c),
        })?;
        f.write_char('"')
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_three_digits_across_units() {
        let times = [0, 999, 1000, 9996, 999_499, 999_500, 12_340_000, 4_000_000_000_000];
        assert_eq!(
            times.map(|time| Time(Duration::from_nanos(time)).to_string()),
            ["0 ns", "999 ns", "1.00 µs", "10.0 µs", "999 µs", "1.00 ms", "12.3 ms", "4000 s"]
        );
        assert_eq!([999, 1_002_003].map(|count| Count(count).to_string()), ["999", "1,002,003"]);
    }
}
