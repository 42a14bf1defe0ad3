//! Tells whether a shipped kernel was compiled from the GLSL that is there now.

use std::collections::BTreeSet;

use super::format::hash;

/// The hashes of all that a kernel is compiled from.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Sources {
    pub(super) shader: u64,
    pub(super) defines: u64,
    pub(super) includes: BTreeSet<IncludeHash>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct IncludeHash {
    pub origin: Origin,
    /// As the `#include` spells it.
    pub name: String,
    pub hash: u64,
}

/// Who controls an included file. That decides whether a change to it is an error or a warning.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    /// It is part of the package, so it is always there and only the author changes it.
    Package,
    /// It is the author's, but outside the package, so a published crate lacks it.
    Nearby,
    /// It is built in, or another crate's or the system's, so it may differ for each dependent.
    Foreign,
}

/// How stored sources differ from the present ones. Each reason is part of a sentence.
pub(super) enum Difference {
    /// The crate's author has changed something.
    Own(String),
    /// Only a foreign include has changed.
    Foreign(String),
}

impl Origin {
    pub(super) const ALL: [Self; 3] = [Self::Package, Self::Nearby, Self::Foreign];

    pub(super) fn keyword(self) -> &'static str {
        match self {
            Self::Package => "package",
            Self::Nearby => "nearby",
            Self::Foreign => "foreign",
        }
    }
}

impl Sources {
    /// `includes` has the name, origin and text of each file that `shader` may include.
    pub fn new<'a>(
        shader: &str,
        defines: &[(String, String)],
        includes: impl Iterator<Item = (&'a str, Origin, &'a str)>,
    ) -> Self {
        let defines: BTreeSet<_> =
            defines.iter().map(|(name, value)| format!("{name}={value}\n")).collect();
        let includes = includes.map(|(name, origin, text)| IncludeHash {
            origin,
            name: name.trim().into(),
            hash: hash(text.trim_ascii_end()),
        });
        Self {
            shader: hash(shader.trim_ascii_end()),
            defines: hash(&String::from_iter(defines)),
            includes: includes.collect(),
        }
    }

    /// `missing` has the names of the includes that now lead to no file.
    pub(super) fn compare(&self, now: &Self, missing: &BTreeSet<String>) -> Option<Difference> {
        if self.shader != now.shader {
            return Some(Difference::Own("it has changed".into()));
        }
        if self.defines != now.defines {
            return Some(Difference::Own("its defines have changed".into()));
        }
        let mut in_package = self.includes.iter().filter(|old| old.origin == Origin::Package);
        if let Some(old) = in_package.find(|old| missing.contains(&old.name) && !now.has(old)) {
            return Some(Difference::Own(format!("{} is gone", old.name)));
        }
        // Foreign includes sort last.
        let changed = now.includes.iter().find(|new| !self.has(new))?;
        let reason = format!("{} has changed", changed.name);
        Some(match changed.origin {
            Origin::Foreign => Difference::Foreign(reason),
            Origin::Package | Origin::Nearby => Difference::Own(reason),
        })
    }

    fn has(&self, include: &IncludeHash) -> bool {
        self.includes.iter().any(|it| it.name == include.name && it.hash == include.hash)
    }
}
