//! A buffer of Rust code that indents itself, and escapes the text of doc comments.

/// Appends a formatted line.
macro_rules! emit {
    ($code:expr, $($text:tt)*) => { $code.line(&format!($($text)*)) };
}
pub(super) use emit;

#[derive(Default)]
pub(super) struct Code {
    text: String,
    depth: usize,
}

impl Code {
    /// Indents by the brackets that start and end lines.
    pub fn line(&mut self, line: &str) {
        if line.starts_with(['}', ')', ']']) {
            self.depth -= 1;
        }
        if !line.is_empty() {
            self.text.push_str(&"    ".repeat(self.depth));
        }
        self.text.push_str(line);
        self.text.push('\n');
        if line.ends_with(['{', '(', '[']) && !line.starts_with("//") {
            self.depth += 1;
        }
    }

    pub fn append(&mut self, other: &Self) {
        other.text.lines().for_each(|line| self.line(line.trim_start()));
    }

    /// Writes one line of documentation, escaped so that rustdoc shows it literally.
    pub fn doc(&mut self, text: &str) {
        self.line(format!("/// {}", markdown(text)).trim_end());
    }

    /// Silences lints: a crate need not use every kernel, and cannot change the generated code.
    pub fn allow(&mut self) {
        self.line("#[allow(dead_code, unused_imports, unreachable_pub)]");
        self.line("#[allow(clippy::all, clippy::pedantic, clippy::nursery)]");
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// The start of a path to the root of the generated code, from this many modules deep.
pub(super) fn to_root(depth: usize) -> String {
    if depth == 0 { "self::".into() } else { "super::".repeat(depth) }
}

/// Escapes all markup but inline code, so that text can make no link, HTML or doctest.
fn markdown(text: &str) -> String {
    let steers = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let text = text.replace(|c: char| c.is_control() || steers(c), " ");
    let text = text.trim();
    let spans_close = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let (mut out, mut in_span, mut only_digits) = (String::new(), false, true);
    for c in text.chars() {
        let starts_block = only_digits && "-+=.)>#".contains(c);
        if c == '`' && spans_close {
            in_span = !in_span;
        } else if !in_span && (starts_block || "\\`*_[]<~|&:".contains(c)) {
            out.push('\\');
        }
        only_digits &= c.is_ascii_digit();
        out.push(c);
    }
    out
}
