//! Finds the GLSL name of an array in optimized code, for the reports of checked mode.
//!
//! The optimizer removes all names. It keeps the ids of types and of most variables, so the module
//! from before optimization can name those. The variables of an inlined function get new ids, and
//! are recognized by their type.

use std::collections::{BTreeSet, HashMap};

use super::{Module, Op};

/// The names that glslang gives to its own temporaries.
const TEMPORARIES: [&str; 2] = ["param", "indexable"];
/// A longer list of possible names would not help.
const MAX_NAMES: usize = 3;

pub(super) struct ArrayNames<'m> {
    declared: &'m Module<'m>,
    /// The names of the variables and parameters that have a computed index, by their type.
    by_type: HashMap<u32, BTreeSet<&'m str>>,
}

impl<'m> ArrayNames<'m> {
    pub fn new(declared: &'m Module<'m>) -> Self {
        let mut by_type = HashMap::<_, BTreeSet<_>>::new();
        for chain in declared.all(Op::AccessChain) {
            if chain.words_from(4).iter().any(|&index| declared.constant(index).is_none())
                && let (Some(base), Some(name)) =
                    (declared.get(chain.word(3)), user_name(declared, chain.word(3)))
            {
                by_type.entry(base.word(1)).or_default().insert(name);
            }
        }
        Self { declared, by_type }
    }

    /// The possible names of what `base` and then `indices` lead to in `code`, like `rows.cells`.
    pub fn of(&self, code: &Module<'_>, base: u32, indices: &[u32]) -> Vec<String> {
        let Some((root, before)) = code.access_path(base) else { return Vec::new() };
        let members = self.members(code, root.word(2), before.iter().chain(indices));
        let variables: Vec<&str> = match self.declared.get(root.word(2)) {
            Some(_) => user_name(self.declared, root.word(2)).into_iter().collect(),
            None => self.by_type.get(&root.word(1)).into_iter().flatten().copied().collect(),
        };
        match variables.len() {
            0 if !members.is_empty() => vec![members.join(".")],
            1..=MAX_NAMES => {
                variables.iter().map(|name| [&[*name], &members[..]].concat().join(".")).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The names of the struct members that the indices pass through.
    fn members<'i>(
        &self,
        code: &Module<'_>,
        variable: u32,
        indices: impl Iterator<Item = &'i u32>,
    ) -> Vec<&'m str> {
        let (mut names, mut ty) = (Vec::new(), code.pointee(variable).map(|(_, ty)| ty));
        for &index in indices {
            let Some(outer) = ty else { break };
            let member = match outer.op {
                Op::TypeStruct => code.constant(index).map_or(0, |member| member as u16),
                _ => 0,
            };
            names.extend(self.declared.member_name(outer.word(1), member.into()));
            ty = code.get(outer.word(2 + usize::from(member)));
        }
        names
    }
}

fn user_name<'m>(module: &'m Module<'_>, id: u32) -> Option<&'m str> {
    module.name(id).filter(|name| !TEMPORARIES.contains(name))
}
