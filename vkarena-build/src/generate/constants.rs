//! Writes the struct of a kernel's specialization constants.

use super::code::{Code, emit};
use super::types::{RustType, Scope, Types, is_same, plain};
use super::{bound::Trait, kernel::PHANTOM};
use crate::error::{Result, bail};
use crate::interface::{Constant, Interface, Scalar, Type};
use crate::names::{KernelPath, escape, snake};

pub(super) struct Constants<'a> {
    /// The constants of each instance.
    all: Vec<&'a [Constant]>,
    types: Vec<RustType>,
    /// Whether a type or a default depends on `T`.
    pub is_generic: bool,
}

impl<'a> Constants<'a> {
    /// `None` if the kernel has no specialization constants.
    pub fn new(all: &[&'a Interface], types: &mut Types<'_, '_>) -> Result<Option<Self>> {
        let all: Vec<_> = all.iter().map(|it| &it.constants[..]).collect();
        if all[0].is_empty() {
            return Ok(None);
        }
        if let Some(it) = types.named("Constants") {
            bail!(
                "the struct or block `{}` would be `Constants` in Rust, which is the struct of the \
                 specialization constants; rename it",
                it.name
            );
        }
        let mut constants = Self { all, types: Vec::new(), is_generic: false };
        for (at, constant) in constants.all[0].iter().enumerate() {
            let each = constants.all.iter().map(|it| (Type::Scalar(it[at].scalar), it[at].default));
            let (each, defaults): (Vec<_>, Vec<_>) = each.unzip();
            let ty = types.add(&constant.name, &each, "")?;
            constants.is_generic |= ty.is_generic() || !is_same(&defaults);
            constants.types.push(ty);
        }
        if constants.needs_phantom() && constants.all[0].iter().any(|it| snake(&it.name) == PHANTOM)
        {
            bail!("a generic kernel cannot have a constant named `{PHANTOM}`; rename it");
        }
        Ok(Some(constants))
    }

    fn needs_phantom(&self) -> bool {
        self.is_generic && !self.types.iter().any(RustType::is_generic)
    }

    /// Writes the struct, in the module of the kernel at `path`.
    pub fn write(&self, code: &mut Code, path: &KernelPath, types: &mut Types<'_, '_>) {
        let bound = types.bound(Scope::Module);
        let (parameter, argument) = match self.is_generic {
            true => (format!("<T: {bound}>"), "<T>"),
            false => (String::new(), ""),
        };
        code.doc("The specialization constants. `Default` gives the shader's own values.");
        emit!(code, "#[derive(Clone, Copy, Debug, PartialEq)]");
        emit!(code, "pub struct Constants{parameter} {{");
        for (constant, ty) in self.all[0].iter().zip(&self.types) {
            code.doc(&format!("`constant_id = {}`.", constant.id));
            emit!(code, "pub {}: {},", field(constant), types.spell(ty, Scope::Module));
        }
        if self.needs_phantom() {
            code.doc("Chooses the defaults, which depend on `T`.");
            emit!(code, "pub {PHANTOM}: ::core::marker::PhantomData<T>,");
        }
        emit!(code, "}}");
        emit!(code, "impl{parameter} ::core::default::Default for Constants{argument} {{");
        emit!(code, "fn default() -> Self {{");
        match types.generic.as_mut().filter(|_| self.is_generic) {
            Some(generic) => emit!(code, "<T as {bound}>::{}()", self.add_defaults(generic, path)),
            None => self.write_defaults(code, "Self", 0),
        }
        emit!(code, "}}");
        emit!(code, "}}");
    }

    fn add_defaults(&self, generic: &mut Trait<'_>, path: &KernelPath) -> String {
        let ty = format!("self::{}{}::Constants", path.folder(), path.module_name());
        let body = |code: &mut Code, instance| self.write_defaults(code, &ty, instance);
        generic.method("defaults", &format!("() -> {ty}<Self>"), body)
    }

    fn write_defaults(&self, code: &mut Code, ty: &str, instance: usize) {
        emit!(code, "{ty} {{");
        for constant in self.all[instance] {
            emit!(code, "{}: {},", field(constant), default(constant));
        }
        if self.needs_phantom() {
            emit!(code, "{PHANTOM}: ::core::marker::PhantomData,");
        }
        emit!(code, "}}");
    }

    /// Writes the statements that pass the fields of `this` to `values`.
    pub fn write_binding(&self, code: &mut Code) {
        for constant in self.all[0] {
            let cast = if constant.scalar == Scalar::Bool { " as u32" } else { "" };
            emit!(code, "values.constant(this.{}{cast});", field(constant));
        }
    }
}

fn field(constant: &Constant) -> String {
    escape(&snake(&constant.name))
}

fn default(constant: &Constant) -> String {
    let unused = 64 - 8 * constant.scalar.bytes();
    let high = constant.default << unused;
    match constant.scalar {
        Scalar::Bool => (high != 0).to_string(),
        Scalar::Int(_) => (high as i64 >> unused).to_string(),
        Scalar::Uint(_) => (high >> unused).to_string(),
        Scalar::Float(_) => {
            format!("<{}>::from_bits({:#x})", plain(&Type::Scalar(constant.scalar)), high >> unused)
        }
    }
}
