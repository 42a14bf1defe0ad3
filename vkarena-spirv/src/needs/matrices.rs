//! Lists a module's cooperative matrices, which must match shapes that the device reports.

use std::collections::BTreeSet;

use spirv::{CooperativeMatrixOperands as Operands, CooperativeMatrixUse, Op, Scope};

use crate::{Constants, Module, Result, bail};

/// The type of a matrix's components, with its width in bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Element {
    Float(u32),
    Signed(u32),
    Unsigned(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Matrix {
    pub role: CooperativeMatrixUse,
    pub rows: u64,
    pub columns: u64,
    pub element: Element,
}

/// A product `A × B + C`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Product {
    /// M, N and K.
    pub sides: [u64; 3],
    /// The element types of A, B, C and the result.
    pub elements: [Element; 4],
    pub saturating: bool,
}

pub(super) fn used(
    module: &Module<'_>,
    constants: &Constants,
) -> Result<(BTreeSet<Matrix>, BTreeSet<Product>)> {
    let matrix = |ty| matrix(module, constants, ty);
    let product = |words: &[u32]| {
        let &[_, result, _, a, b, c, ref rest @ ..] = words else {
            bail!("a product of cooperative matrices is cut short")
        };
        let operands = Operands::from_bits_truncate(rest.first().copied().unwrap_or(0));
        let [a, b, c] = [a, b, c].map(|id| module.type_of(id).map_or(0, |ty| ty.word(1)));
        let [a, b, c, result] = [matrix(a)?, matrix(b)?, matrix(c)?, matrix(result)?];
        // In a product the operands say whether integers are signed, and their types do not.
        let elements = [
            (a, Operands::MATRIX_A_SIGNED_COMPONENTS_KHR),
            (b, Operands::MATRIX_B_SIGNED_COMPONENTS_KHR),
            (c, Operands::MATRIX_C_SIGNED_COMPONENTS_KHR),
            (result, Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR),
        ]
        .map(|(matrix, signed)| match matrix.element {
            float @ Element::Float(_) => float,
            Element::Signed(bits) | Element::Unsigned(bits) => match operands.contains(signed) {
                true => Element::Signed(bits),
                false => Element::Unsigned(bits),
            },
        });
        let saturating = operands.contains(Operands::SATURATING_ACCUMULATION_KHR);
        Ok(Product { sides: [a.rows, b.columns, a.columns], elements, saturating })
    };
    Ok((
        module
            .all(Op::TypeCooperativeMatrixKHR)
            .map(|ty| matrix(ty.word(1)))
            .collect::<Result<_>>()?,
        module
            .all(Op::CooperativeMatrixMulAddKHR)
            .map(|it| product(it.words))
            .collect::<Result<_>>()?,
    ))
}

fn matrix(module: &Module<'_>, constants: &Constants, ty: u32) -> Result<Matrix> {
    let Some(&[element, scope, rows, columns, role]) = module.get(ty).map(|ty| ty.words_from(2))
    else {
        bail!("the type of a cooperative matrix is malformed");
    };
    let number = |id| constants.components(id).next().and_then(|it| u32::try_from(it).ok());
    if number(scope) != Some(Scope::Subgroup as u32) {
        bail!("a cooperative matrix must have the scope gl_ScopeSubgroup");
    }
    let element = match module.get(element).map(|ty| (ty.op, ty.words_from(2))) {
        Some((Op::TypeFloat, &[bits])) => Element::Float(bits),
        Some((Op::TypeInt, &[bits, 0])) => Element::Unsigned(bits),
        Some((Op::TypeInt, &[bits, _])) => Element::Signed(bits),
        _ => bail!("a cooperative matrix must hold integers or IEEE floats"),
    };
    let Some(role) = number(role).and_then(CooperativeMatrixUse::from_u32) else {
        bail!("a cooperative matrix must be used as A, as B or as the accumulator");
    };
    let side = |id| constants.positive(id, 0, "a side of one of its cooperative matrices");
    Ok(Matrix { role, rows: side(rows)?, columns: side(columns)?, element })
}
