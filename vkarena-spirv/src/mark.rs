//! Marks that the build leaves on its clamps, so that checked mode can find them later.
//!
//! A mark is an `OpName`, which drivers ignore. The marked value is `UMin(value, largest)`, or
//! `OpCopyObject value` in a kernel that was built without clamps.

use crate::{Editor, Module};

const INDEX: &str = "vka.index:";
const GROUPS: &str = "vka.groups:";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mark {
    /// An index into an array, vector or matrix. The optimizer loses the names of local variables,
    /// so there may be several names that it could have, or none.
    Index { names: Vec<String> },
    /// The number of groups along one axis of an indirect grid.
    Groups { axis: u32 },
}

impl Mark {
    pub fn write(&self, editor: &mut Editor<'_>, id: u32) {
        let name = match self {
            Self::Index { names } => format!("{INDEX}{}", names.join(" ")),
            Self::Groups { axis } => format!("{GROUPS}{axis}"),
        };
        editor.name(id, &name);
    }

    pub fn read(module: &Module<'_>, id: u32) -> Option<Self> {
        let name = module.name(id)?;
        if let Some(names) = name.strip_prefix(INDEX) {
            return Some(Self::Index { names: names.split_whitespace().map(Into::into).collect() });
        }
        Some(Self::Groups { axis: name.strip_prefix(GROUPS)?.parse().ok()? })
    }
}
