//! Compares a kernel's cooperative matrices with the shapes that the device has.

use vkarena_spirv::needs::{Element, Matrix, Needs, Product};
use vkarena_spirv::spirv::CooperativeMatrixUse as Role;

use crate::types::info::{MatrixElement, MatrixShape};

/// Describes a matrix or a product that matches none of the shapes, if there is one.
pub fn lacking(shapes: &[MatrixShape], needs: &Needs) -> Option<String> {
    let is_known = |matrix: &&Matrix| shapes.iter().any(|shape| has_matrix(shape, matrix));
    let what = if let Some(matrix) = needs.matrices.iter().find(|it| !is_known(it)) {
        let role = match matrix.role {
            Role::MatrixAKHR => "A",
            Role::MatrixBKHR => "B",
            Role::MatrixAccumulatorKHR => "the accumulator",
        };
        let Matrix { rows, columns, element, .. } = matrix;
        format!("a {rows}×{columns} cooperative matrix of {} as {role}", name(*element))
    } else {
        let is_known = |wanted: &&Product| shapes.iter().any(|shape| product(shape) == **wanted);
        let Product { sides: [m, n, k], elements, saturating } =
            needs.products.iter().find(|it| !is_known(it))?;
        let ([a, b, c, result], how) =
            (elements.map(name), if *saturating { "saturating " } else { "" });
        format!("a {how}{m}×{n}×{k} product of cooperative matrices, {a} × {b} + {c} → {result}")
    };
    Some(what + " (see `DeviceInfo::cooperative_matrices`)")
}

fn has_matrix(shape: &MatrixShape, matrix: &Matrix) -> bool {
    let Product { sides: [m, n, k], elements: [a, b, c, result], .. } = product(shape);
    let (sides, elements) = match matrix.role {
        Role::MatrixAKHR => ((m, k), [a, a]),
        Role::MatrixBKHR => ((k, n), [b, b]),
        Role::MatrixAccumulatorKHR => ((m, n), [c, result]),
    };
    // Only a product tells signed integers from unsigned ones.
    let unsigned = |element| match element {
        Element::Signed(bits) => Element::Unsigned(bits),
        other => other,
    };
    sides == (matrix.rows, matrix.columns)
        && elements.map(unsigned).contains(&unsigned(matrix.element))
}

fn product(shape: &MatrixShape) -> Product {
    let elements = [shape.a, shape.b, shape.c, shape.result].map(|element| match element {
        MatrixElement::F16 => Element::Float(16),
        MatrixElement::F32 => Element::Float(32),
        MatrixElement::F64 => Element::Float(64),
        MatrixElement::I8 => Element::Signed(8),
        MatrixElement::I16 => Element::Signed(16),
        MatrixElement::I32 => Element::Signed(32),
        MatrixElement::I64 => Element::Signed(64),
        MatrixElement::U8 => Element::Unsigned(8),
        MatrixElement::U16 => Element::Unsigned(16),
        MatrixElement::U32 => Element::Unsigned(32),
        MatrixElement::U64 => Element::Unsigned(64),
    });
    Product {
        sides: [shape.m, shape.n, shape.k].map(u64::from),
        elements,
        saturating: shape.saturating,
    }
}

fn name(element: Element) -> String {
    match element {
        Element::Float(bits) => format!("f{bits}"),
        Element::Signed(bits) => format!("i{bits}"),
        Element::Unsigned(bits) => format!("u{bits}"),
    }
}
