//! Writes the struct of a kernel's specialization constants.

use super::code::{Code, emit};
use super::types::scalar;
use crate::interface::{Constant, Scalar};
use crate::names::{escape, snake};

pub(super) fn write(code: &mut Code, constants: &[Constant]) {
    code.doc("The specialization constants. `Default` gives the shader's own values.");
    emit!(code, "#[derive(Clone, Copy, Debug, PartialEq)]");
    emit!(code, "pub struct Constants {{");
    for constant in constants {
        code.doc(&format!("`constant_id = {}`.", constant.id));
        emit!(code, "pub {}: {},", escape(&snake(&constant.name)), scalar(constant.scalar));
    }
    emit!(code, "}}");
    emit!(code, "impl ::core::default::Default for Constants {{");
    emit!(code, "fn default() -> Self {{");
    emit!(code, "Self {{");
    for constant in constants {
        emit!(code, "{}: {},", escape(&snake(&constant.name)), default(constant));
    }
    emit!(code, "}}");
    emit!(code, "}}");
    emit!(code, "}}");
}

fn default(constant: &Constant) -> String {
    let unused = 64 - 8 * constant.scalar.bytes();
    let high = constant.default << unused;
    match constant.scalar {
        Scalar::Bool => (high != 0).to_string(),
        Scalar::Int(_) => (high as i64 >> unused).to_string(),
        Scalar::Uint(_) => (high >> unused).to_string(),
        Scalar::Float(_) => {
            format!("<{}>::from_bits({:#x})", scalar(constant.scalar), high >> unused)
        }
    }
}
