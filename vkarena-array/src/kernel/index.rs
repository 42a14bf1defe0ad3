//! Index arithmetic. An index is a linear form over a few atoms with known ranges, so that most
//! divisions and clamps vanish, and neighbouring loads are seen to be neighbours.

use std::ops::{Add, Mul};

use smallvec::SmallVec;
use spirv::{GLOp, Op};

use super::body::{Body, Id, Inst, Reg};
use crate::types::{Edge, Shape};

/// Atoms with their factors, sorted by atom. No factor is zero.
pub type Terms = SmallVec<[(Id, i64); 2]>;

/// The sum of some terms and a constant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Form {
    pub terms: Terms,
    pub constant: i64,
}

/// A form for each axis.
pub type Index = Vec<Form>;

impl Form {
    pub fn constant(constant: i64) -> Self {
        Self { terms: Terms::new(), constant }
    }

    fn atom(atom: Id) -> Self {
        Self { terms: [(atom, 1)][..].into(), constant: 0 }
    }

    pub fn atoms(&self) -> impl Iterator<Item = Id> {
        self.terms.iter().map(|&(atom, _)| atom)
    }

    /// The greatest divisor of `number` that also divides every factor.
    pub fn common_divisor(&self, number: i64) -> i64 {
        self.terms.iter().fold(number, |divisor, &(_, factor)| gcd(divisor, factor))
    }

    /// The quotient and the remainder for a divisor of every factor.
    pub fn split(&self, divisor: i64) -> (Self, i64) {
        let terms = self.terms.iter().map(|&(atom, factor)| (atom, factor / divisor)).collect();
        let constant = self.constant.div_euclid(divisor);
        (Self { terms, constant }, self.constant.rem_euclid(divisor))
    }
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.abs() } else { gcd(b, a % b) }
}

impl Add for Form {
    type Output = Self;
    fn add(mut self, other: Self) -> Self {
        for (atom, factor) in other.terms {
            match self.terms.binary_search_by_key(&atom, |term| term.0) {
                Ok(i) => self.terms[i].1 += factor,
                Err(i) => self.terms.insert(i, (atom, factor)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self + other.constant
    }
}

impl Add<i64> for Form {
    type Output = Self;
    fn add(self, constant: i64) -> Self {
        Self { constant: self.constant + constant, ..self }
    }
}

impl Mul<i64> for Form {
    type Output = Self;
    fn mul(mut self, by: i64) -> Self {
        self.terms.iter_mut().for_each(|term| term.1 *= by);
        self.terms.retain(|term| term.1 != 0);
        Self { constant: self.constant * by, ..self }
    }
}

/// An index that is safe to load at, and the condition under which it is the one that was wanted.
pub struct Confined {
    pub index: Form,
    pub is_inside: Option<Id>,
}

impl Body {
    /// A `u32` result as an atom, whose values lie in `range`.
    pub fn atom(&mut self, id: Id, range: [i64; 2]) -> Form {
        self.ranges.entry(id).or_insert(range);
        Form::atom(id)
    }

    /// The least and the greatest value that a form may have.
    pub fn range(&self, form: &Form) -> [i64; 2] {
        form.terms.iter().fold([form.constant; 2], |[low, high], (atom, factor)| {
            let [a, b] = self.ranges[atom].map(|end| end * factor);
            [low + a.min(b), high + a.max(b)]
        })
    }

    /// The value of a form, in a register.
    pub fn index(&mut self, form: Form) -> Id {
        if let ([(atom, 1)], 0) = (&form.terms[..], form.constant) {
            return *atom;
        }
        let range = self.range(&form);
        let id = self.add(Reg::U32, Inst::Index(form));
        self.ranges.insert(id, range);
        id
    }

    /// What to take from a form, so that in a piece far into a huge array it fits a register.
    pub fn base(&self, form: &Form) -> i64 {
        let [low, high] = self.range(form);
        if high >= 1 << 30 { low.max(0) } else { 0 }
    }

    /// The quotient, rounded down, and the remainder.
    pub fn divide(&mut self, form: Form, divisor: i64) -> (Form, Form) {
        let (whole, terms) =
            form.terms.iter().copied().partition(|(_, factor)| factor % divisor == 0);
        let rest = Form { terms, constant: form.constant };
        let periods = self.range(&rest)[0].div_euclid(divisor);
        let quotient = Form { terms: whole, constant: 0 }.split(divisor).0 + periods;
        let rest = rest + -periods * divisor;
        if self.range(&rest)[1] < divisor {
            return (quotient, rest);
        }
        // The lanes of a vector then share one division.
        let step = rest.common_divisor(divisor);
        let ((coarse, lane), divisor) = (rest.split(step), divisor / step);
        let [low, high] = self.range(&coarse);
        let dividend = self.index(coarse);
        let times = self.add(Reg::U32, Inst::Quotient(dividend, divisor));
        let remainder = self.add(Reg::U32, Inst::Remainder(dividend, divisor));
        let times = self.atom(times, [low / divisor, high / divisor]);
        (quotient + times, self.atom(remainder, [0, divisor - 1]) * step + lane)
    }

    /// The row-major position of an index.
    pub fn linearize(&self, index: &[Form], shape: &Shape) -> Form {
        let next = |flat: Form, (form, &len): (&Form, &usize)| flat * len as i64 + form.clone();
        let mut flat = index.iter().zip(shape.iter()).fold(Form::default(), next);
        while let Some(simpler) = self.undo_a_division(&flat) {
            flat = simpler;
        }
        flat
    }

    /// Replaces `d·(x / d) + x % d` by `x`, so that a packed array is indexed with no division.
    fn undo_a_division(&self, form: &Form) -> Option<Form> {
        form.terms.iter().find_map(|&(remainder, factor)| {
            let Inst::Remainder(dividend, divisor) = self.code[remainder].0 else { return None };
            let quotient = self.find(Reg::U32, Inst::Quotient(dividend, divisor))?;
            form.terms.iter().find(|&&term| term == (quotient, factor.saturating_mul(divisor)))?;
            let whole = match &self.code[dividend].0 {
                Inst::Index(whole) => whole.clone(),
                _ => Form::atom(dividend),
            };
            let mut rest = form.clone();
            rest.terms.retain(|term| term.0 != remainder && term.0 != quotient);
            Some(rest + whole * factor)
        })
    }

    /// The index of a row-major position.
    pub fn delinearize(&mut self, mut flat: Form, shape: &Shape) -> Index {
        let mut index = vec![Form::default(); shape.len()];
        let mut long_axes = (0..shape.len()).filter(|&axis| shape[axis] > 1);
        let Some(first) = long_axes.next() else { return index };
        for axis in long_axes.rev() {
            (flat, index[axis]) = self.divide(flat, shape[axis] as i64);
        }
        index[first] = flat;
        index
    }

    /// The index of the same element in another shape.
    pub fn reshape(&mut self, index: &[Form], from: &Shape, to: &Shape) -> Index {
        if from == to {
            return index.to_vec();
        }
        self.delinearize(self.linearize(index, from), to)
    }

    /// The nearest index in `0..len`.
    fn clamp(&mut self, form: Form, len: i64, role: usize) -> Form {
        let ([low, high], base) = (self.range(&form), self.base(&form));
        if low >= 0 && high < len {
            return form;
        }
        if high < 0 || low >= len {
            return Form::constant(low.clamp(0, len - 1));
        }
        let mut value = self.index(form + -base);
        if low < 0 {
            let zero = self.constant(Reg::U32, 0);
            value = self.glsl(GLOp::SMax, &[value, zero]);
        }
        if high >= len {
            let last = self.argument((len - 1 - base) as u32, role);
            value = self.glsl(GLOp::SMin, &[value, last]);
        }
        self.atom(value, [low.max(0) - base, high.min(len - 1) - base]) + base
    }

    /// Confines an index to `0..len`. It gives `None` if the index is never there.
    pub fn confine(&mut self, form: Form, len: i64, role: usize) -> Option<Confined> {
        // A vector is inside or outside as a whole, and so can stay a vector.
        let step = form.common_divisor(gcd(len, 4));
        let ((coarse, lane), len) = (form.split(step), len / step);
        let ([low, high], base) = (self.range(&coarse), self.base(&coarse));
        if high < 0 || low >= len {
            return None;
        }
        let is_inside = (low < 0 || high >= len).then(|| {
            let value = self.index(coarse.clone() + -base);
            let last = match high >= len {
                true => self.argument((len - 1 - base) as u32, role),
                false => self.constant(Reg::U32, i32::MAX as u64),
            };
            self.compare(Op::ULessThanEqual, value, last)
        });
        Some(Confined { index: self.clamp(coarse, len, role) * step + lane, is_inside })
    }

    /// Where an index that may lie beyond `0..len` reads. It gives `None` if that is always zero.
    pub fn at_edge(&mut self, form: Form, len: i64, edge: Edge, role: usize) -> Option<Confined> {
        let index = match edge {
            Edge::Zero => return self.confine(form, len, role),
            Edge::Clamp => self.clamp(form, len, role),
            Edge::Wrap => self.divide(form, len).1,
            Edge::Mirror => {
                let forwards = self.divide(form, 2 * len).1;
                let backwards = forwards.clone() * -1 + (2 * len - 1);
                match self.range(&forwards) {
                    [_, high] if high < len => forwards,
                    [low, _] if low >= len => backwards,
                    [low, high] => {
                        let least = low.min(2 * len - 1 - high);
                        let both = [forwards, backwards].map(|form| self.index(form + -least));
                        let nearer = self.glsl(GLOp::UMin, &both);
                        self.atom(nearer, [0, len - 1 - least]) + least
                    }
                }
            }
        };
        Some(Confined { index, is_inside: None })
    }

    /// Confines a `u32` that is known only on the device to `0..len`, and says if it was there.
    pub fn bound(&mut self, value: Id, len: usize, role: usize) -> (Form, Id) {
        let last = u32::try_from(len - 1).unwrap_or(u32::MAX);
        let limit = self.argument(last, role);
        let nearest = self.glsl(GLOp::UMin, &[value, limit]);
        (self.atom(nearest, [0, last.into()]), self.compare(Op::ULessThanEqual, value, limit))
    }
}
