//! Elementwise nodes, and the functions that are made of several.

use super::{Binary, Built, Node, Op, Unary};
use crate::types::{DType, mistake};

impl Node {
    pub fn unary(self, op: Unary) -> Built {
        let (from, shape) = (self.dtype(), *self.shape());
        let dtype = match op {
            Unary::Re if !from.is_complex() => return Ok(self),
            Unary::Im if !from.is_complex() => return Ok(Self::zeros(from, shape)),
            Unary::IsNan | Unary::IsFinite if from.is_complex() => {
                let [re, im] = self.parts()?;
                let join = if op == Unary::IsNan { Binary::Or } else { Binary::And };
                return re.unary(op)?.binary(join, im.unary(op)?);
            }
            Unary::IsNan | Unary::IsFinite => DType::Bool,
            Unary::Re | Unary::Im => from.scalar(),
            _ => from,
        };
        Ok(Self::new(Op::Unary(op), dtype, shape, [self]))
    }

    pub fn binary(self, op: Binary, other: Self) -> Built {
        let dtype = match op {
            Binary::Less | Binary::LessEqual | Binary::Equal => DType::Bool,
            Binary::Complex if self.dtype() == DType::F64 => DType::C64,
            Binary::Complex => DType::C32,
            _ => self.dtype(),
        };
        let shape = self.shape().broadcast(other.shape())?;
        Ok(Self::new(Op::Binary(op), dtype, shape, [self, other]))
    }

    /// As `binary`, but a mistake names the shapes in the order that the user wrote them.
    pub fn flipped(self, op: Binary, other: Self) -> Built {
        self.shape().broadcast(other.shape())?;
        other.binary(op, self)
    }

    pub fn select(self, yes: Self, no: Self) -> Built {
        let shape = self.shape().broadcast(&yes.shape().broadcast(no.shape())?)?;
        Ok(Self::new(Op::Select, yes.dtype(), shape, [self.convert(DType::Bool)?, yes, no]))
    }

    pub fn convert(self, to: DType) -> Built {
        let from = self.dtype();
        if from == to {
            return Ok(self);
        }
        if to == DType::Bool {
            let zero = self.constant(0.0);
            return self.binary(Binary::Equal, zero)?.unary(Unary::Not);
        }
        if to.is_complex() {
            let [re, im] = self.parts()?;
            return re.convert(to.scalar())?.binary(Binary::Complex, im.convert(to.scalar())?);
        }
        if from.is_complex() {
            mistake!("{from} does not convert to {to}: take its `re`, `im` or `modulus`");
        }
        Ok(Self::new(Op::Convert, to, *self.shape(), [self]))
    }

    /// The real and the imaginary part.
    fn parts(self) -> Result<[Self; 2], crate::types::Mistake> {
        Ok([self.clone().unary(Unary::Re)?, self.unary(Unary::Im)?])
    }

    pub fn conj(self) -> Built {
        if !self.dtype().is_complex() {
            return Ok(self);
        }
        let [re, im] = self.parts()?;
        re.binary(Binary::Complex, im.unary(Unary::Neg)?)
    }

    pub fn modulus(self) -> Built {
        if !self.dtype().is_complex() {
            return self.unary(Unary::Abs);
        }
        let [re, im] = self.parts()?;
        re.binary(Binary::Call("hypot"), im)
    }

    pub fn angle(self) -> Built {
        let [re, im] = self.parts()?;
        im.binary(Binary::Call("atan2"), re)
    }

    /// Divides by a real number, which for a complex node is exact in each part.
    pub(super) fn divide_by(self, divisor: f64) -> Built {
        if self.dtype().is_complex() {
            let [re, im] = self.parts()?;
            return re.divide_by(divisor)?.binary(Binary::Complex, im.divide_by(divisor)?);
        }
        let divisor = self.constant(divisor);
        self.binary(Binary::Div, divisor)
    }

    pub fn powi(self, power: i32) -> Built {
        let dtype = self.dtype();
        if power == 0 {
            return Ok(Self::full(dtype, *self.shape(), dtype.number(1.0)));
        }
        let base = self.convert(dtype.widened())?;
        // Each product adds a rounding error, so real numbers take only a few.
        if dtype.is_complex() || (-2..=4).contains(&power) {
            return base.by_squaring(power)?.convert(dtype);
        }
        let raise =
            |power: i32| base.clone().binary(Binary::Call("pow"), base.constant(power.into()));
        // An `f32` holds 24 bits of the power, so a longer one is taken in two parts.
        let low = power % 256;
        match power.unsigned_abs() > 1 << 24 {
            true => raise(power - low)?.binary(Binary::Mul, raise(low)?),
            false => raise(power),
        }?
        .convert(dtype)
    }

    /// `power` is not zero.
    fn by_squaring(self, power: i32) -> Built {
        let base = if power < 0 { self.constant(1.0).binary(Binary::Div, self)? } else { self };
        let (power, mut result) = (power.unsigned_abs(), base.clone());
        for bit in (0..power.ilog2()).rev() {
            result = result.clone().binary(Binary::Mul, result)?;
            if power >> bit & 1 == 1 {
                result = result.binary(Binary::Mul, base.clone())?;
            }
        }
        Ok(result)
    }
}
