//! A report as a file.

use std::path::Path;

use super::Report;
use super::page::Page;
use super::trace::Trace;
use crate::types::error::{Error, Result};

impl Report {
    /// One HTML page with the memory timeline and the times. It loads nothing and has no script.
    pub fn to_html(&self) -> String {
        Page(self).to_string()
    }

    /// A trace in Chrome's JSON format, which Perfetto opens.
    pub fn to_trace(&self) -> String {
        Trace(self).to_string()
    }

    /// Writes the page if the name ends in `.html` or `.htm`, the trace if in `.json`, and else
    /// the table.
    ///
    /// # Errors
    /// [`Other`](Error::Other) if the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        std::fs::write(path, self.contents_for(path)).map_err(|error| unwritable(path, &error))
    }

    pub(crate) fn contents_for(&self, path: &Path) -> String {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("html" | "htm") => self.to_html(),
            Some("json") => self.to_trace(),
            _ => format!("{self}\n"),
        }
    }
}

pub fn unwritable(path: &Path, error: &std::io::Error) -> Error {
    Error::other(format!(
        "cannot write the profile to {}: {error}. Name a file in a folder that exists and can be \
         written.",
        path.display()
    ))
}
