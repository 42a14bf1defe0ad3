//! The meaning of each elementwise operation, for every type. No result is left to the driver:
//! SPIR-V defines none for a zero divisor, a long shift or a float that does not fit an integer.

use spirv::{GLOp, Op};

use super::body::{Body, Id, Ids, Inst, Reg};
use crate::graph::{Binary, Fold, Unary};
use crate::types::{DType, Number};

/// The registers of one element: two for a complex number, and else one.
pub type Value = Ids;

// The roles of two arguments, between those of nodes and those of the layout.
const SIGN_EXTENSION: usize = usize::MAX / 2;
const NEGATION: usize = SIGN_EXTENSION + 1;

fn one(id: Id) -> Value {
    [id][..].into()
}

impl Body {
    pub fn value(&mut self, dtype: DType, number: Number) -> Value {
        number[..dtype.parts()].iter().map(|&bits| self.constant(Reg::of(dtype), bits)).collect()
    }

    pub fn choose(&mut self, condition: Id, yes: &Value, no: &Value) -> Value {
        yes.iter().zip(no).map(|(&yes, &no)| self.select(condition, yes, no)).collect()
    }

    /// `value` where the condition holds, and `number` elsewhere.
    pub fn mask(&mut self, condition: Id, dtype: DType, value: &Value, number: Number) -> Value {
        let other = self.value(dtype, number);
        self.choose(condition, value, &other)
    }

    /// Wraps or rounds a register to a type that is narrower than it.
    pub fn narrow(&mut self, dtype: DType, id: Id) -> Id {
        match dtype {
            DType::F16 => self.round_to_f16(id),
            DType::U8 | DType::U16 => self.core_with(Op::BitwiseAnd, id, dtype.bounds()[1][0]),
            DType::I8 | DType::I16 => {
                // The count is an argument, to hide the sign extension from the driver: NVIDIA's
                // 580 gives wrong results for one that it sees go into an unsigned remainder.
                let spare = self.argument(32 - dtype.bits(), SIGN_EXTENSION);
                let high = self.core(Op::ShiftLeftLogical, &[id, spare]);
                self.core(Op::ShiftRightArithmetic, &[high, spare])
            }
            _ => id,
        }
    }

    /// Adds a power of two so large that the sum has no more places than an `f16`, and takes it
    /// away again. A conversion would not do: a driver may round it either way, or drop it.
    fn round_to_f16(&mut self, x: Id) -> Id {
        let [least_normal, too_large, infinity] =
            [2f64.powi(-14), 65536.0, f64::INFINITY].map(|it| DType::F32.number(it)[0]);
        let bits = self.bitcast(Reg::U32, x);
        let [sign, exponent] =
            [1 << 31, infinity].map(|mask| self.core_with(Op::BitwiseAnd, bits, mask));
        let [low, high] = [least_normal, too_large].map(|it| self.constant(Reg::U32, it));
        let exponent = self.glsl(GLOp::UClamp, &[exponent, low, high]);
        // An `f32` has 13 places more.
        let power = self.core_with(Op::IAdd, exponent, 13 << 23);
        let (power, size) = (self.bitcast(Reg::F32, power), self.glsl(GLOp::FAbs, &[x]));
        let sum = self.core(Op::FAdd, &[size, power]);
        let rounded = self.core(Op::FSub, &[sum, power]);
        let overflows = self.compare_with(Op::FOrdGreaterThanEqual, rounded, too_large);
        let rounded = self.bitcast(Reg::U32, rounded);
        let rounded = self.replace(overflows, infinity, rounded);
        let signed = self.core(Op::BitwiseOr, &[rounded, sign]);
        self.bitcast(Reg::F32, signed)
    }

    fn bitcast(&mut self, to: Reg, x: Id) -> Id {
        self.add(to, Inst::Core(Op::Bitcast, one(x)))
    }

    pub fn is_nan(&mut self, x: Id) -> Id {
        let magnitude = self.add(Reg::U32, Inst::Magnitude(x));
        self.compare_with(Op::UGreaterThan, magnitude, self.reg(x).infinite_magnitude().into())
    }

    fn call(&mut self, name: &'static str, dtype: DType, operands: Ids) -> Value {
        let reg = Reg::of(dtype);
        let result = self.add(reg, Inst::Call(name, dtype.widened(), operands));
        match dtype.is_complex() {
            true => (0..2).map(|part| self.add(reg, Inst::Part(result, part))).collect(),
            false => one(self.narrow(dtype, result)),
        }
    }

    /// `dtype` is the type of the operand.
    pub fn unary(&mut self, op: Unary, dtype: DType, value: &Value) -> Value {
        let (x, is_float) = (value[0], dtype.scalar().is_float());
        let wrapping = match op {
            Unary::Call(name) => return self.call(name, dtype, value.clone()),
            Unary::Neg if is_float => {
                return value.iter().map(|&x| self.core(Op::FNegate, &[x])).collect();
            }
            Unary::Neg => self.negated(x),
            Unary::Not if dtype == DType::Bool => self.core(Op::LogicalNot, &[x]),
            Unary::Not => self.core(Op::Not, &[x]),
            Unary::Abs if !is_float => self.integer_size(dtype, x),
            exact => return one(self.exact_unary(exact, dtype, value)),
        };
        one(self.narrow(dtype, wrapping))
    }

    fn exact_unary(&mut self, op: Unary, dtype: DType, value: &Value) -> Id {
        let x = value[0];
        match op {
            Unary::Abs => self.glsl(GLOp::FAbs, &[x]),
            Unary::Floor => self.glsl(GLOp::Floor, &[x]),
            Unary::Ceil => self.glsl(GLOp::Ceil, &[x]),
            Unary::Trunc => self.glsl(GLOp::Trunc, &[x]),
            Unary::Round if dtype == DType::F64 => self.round_f64(x),
            Unary::Round => self.glsl(GLOp::RoundEven, &[x]),
            Unary::IsNan => self.is_nan(x),
            Unary::IsFinite => {
                let magnitude = self.add(Reg::U32, Inst::Magnitude(x));
                self.compare_with(Op::ULessThan, magnitude, self.reg(x).infinite_magnitude().into())
            }
            Unary::Sign => {
                let zero = self.constant(self.reg(x), 0);
                let [below, above] =
                    [[x, zero], [zero, x]].map(|[a, b]| self.less(dtype, false, a, b));
                let sign = self.replace(above, dtype.number(1.0)[0], zero);
                let sign = self.replace(below, dtype.number(-1.0)[0], sign);
                if !dtype.is_float() {
                    return sign;
                }
                let is_nan = self.is_nan(x);
                self.select(is_nan, x, sign)
            }
            Unary::Re => x,
            Unary::Im => value[1],
            Unary::Call(_) | Unary::Neg | Unary::Not => unreachable!("`unary` does {op:?}"),
        }
    }

    /// From `floor`, since lavapipe 22 truncates a `double` where it should round it.
    fn round_f64(&mut self, x: Id) -> Id {
        let [half, one] = [0.5, 1.0].map(f64::to_bits);
        let size = self.glsl(GLOp::FAbs, &[x]);
        let below = self.glsl(GLOp::Floor, &[size]);
        let fraction = self.core(Op::FSub, &[size, below]);
        let halved = self.core_with(Op::FMul, below, half);
        let whole = self.glsl(GLOp::Floor, &[halved]);
        let is_even = self.equal(halved, whole);
        let [is_past, is_there] = [Op::FOrdGreaterThan, Op::FOrdGreaterThanEqual]
            .map(|op| self.compare_with(op, fraction, half));
        let (goes_up, above) =
            (self.select(is_even, is_past, is_there), self.core_with(Op::FAdd, below, one));
        let rounded = self.select(goes_up, above, below);
        let (is_negative, negated) =
            (self.compare_with(Op::FOrdLessThan, x, 0), self.core(Op::FNegate, &[rounded]));
        let signed = self.select(is_negative, negated, rounded);
        // A whole number stays as it is, which keeps the sign of a zero.
        let is_whole = self.equal(size, below);
        self.select(is_whole, x, signed)
    }

    /// The absolute value, to be read as unsigned.
    fn integer_size(&mut self, dtype: DType, x: Id) -> Id {
        if !dtype.is_signed() {
            return x;
        }
        let is_negative = self.compare_with(Op::SLessThan, x, 0);
        self.negate_if(is_negative, x)
    }

    /// In 32 bits the factor is an argument, to hide the negation from the driver: NVIDIA's 580
    /// gives wrong results for the minimum or maximum of negated integers.
    fn negated(&mut self, x: Id) -> Id {
        if self.reg(x).is_wide() {
            return self.core(Op::SNegate, &[x]);
        }
        let minus_one = self.argument(u32::MAX, NEGATION);
        self.core(Op::IMul, &[x, minus_one])
    }

    fn negate_if(&mut self, condition: Id, x: Id) -> Id {
        let negated = self.negated(x);
        self.select(condition, negated, x)
    }

    fn less(&mut self, dtype: DType, or_equal: bool, a: Id, b: Id) -> Id {
        let ops = match dtype {
            _ if dtype.is_float() => [Op::FOrdLessThan, Op::FOrdLessThanEqual],
            _ if dtype.is_signed() => [Op::SLessThan, Op::SLessThanEqual],
            _ => [Op::ULessThan, Op::ULessThanEqual],
        };
        self.compare(ops[usize::from(or_equal)], a, b)
    }

    pub fn equal(&mut self, a: Id, b: Id) -> Id {
        let op = match self.reg(a) {
            Reg::Bool => Op::LogicalEqual,
            Reg::U32 | Reg::U64 => Op::IEqual,
            Reg::F32 | Reg::F64 => Op::FOrdEqual,
        };
        self.compare(op, a, b)
    }

    /// `dtype` is the type of the operands.
    pub fn binary(&mut self, op: Binary, dtype: DType, left: &Value, right: &Value) -> Value {
        let (a, b, is_float) = (left[0], right[0], dtype.scalar().is_float());
        let both = || left.iter().chain(right).copied().collect();
        let by_type = |float, integer| if is_float { float } else { integer };
        let by_bool = |logical, bitwise| if dtype == DType::Bool { logical } else { bitwise };
        let each_part = match op {
            Binary::Add => by_type(Op::FAdd, Op::IAdd),
            Binary::Sub if is_float => Op::FSub,
            // The driver would otherwise find the negation in `a - (a + b)`.
            Binary::Sub => {
                let negated = self.negated(b);
                return self.binary(Binary::Add, dtype, left, &one(negated));
            }
            Binary::Mul if dtype.is_complex() => return self.call("multiply", dtype, both()),
            Binary::Mul => by_type(Op::FMul, Op::IMul),
            Binary::Div if is_float => return self.call("divide", dtype, both()),
            Binary::Rem if is_float => return self.call("remainder", dtype, both()),
            Binary::Div | Binary::Rem => return one(self.integer_division(op, dtype, a, b)),
            Binary::And => by_bool(Op::LogicalAnd, Op::BitwiseAnd),
            Binary::Or => by_bool(Op::LogicalOr, Op::BitwiseOr),
            Binary::Xor => by_bool(Op::LogicalNotEqual, Op::BitwiseXor),
            Binary::Shl | Binary::Shr => {
                let count = self.core_with(Op::BitwiseAnd, b, u64::from(dtype.bits() - 1));
                let shift = match op {
                    Binary::Shl => Op::ShiftLeftLogical,
                    _ if dtype.is_signed() => Op::ShiftRightArithmetic,
                    _ => Op::ShiftRightLogical,
                };
                let shifted = self.core(shift, &[a, count]);
                return one(self.narrow(dtype, shifted));
            }
            Binary::Min => return self.fold(Fold::Min, dtype, &[one(a), one(b)]),
            Binary::Max => return self.fold(Fold::Max, dtype, &[one(a), one(b)]),
            Binary::Less => return one(self.less(dtype, false, a, b)),
            Binary::LessEqual => return one(self.less(dtype, true, a, b)),
            Binary::Equal => {
                let parts: Ids = left.iter().zip(right).map(|(&a, &b)| self.equal(a, b)).collect();
                return if parts.len() == 1 {
                    parts
                } else {
                    one(self.core(Op::LogicalAnd, &parts))
                };
            }
            Binary::Complex => return both(),
            Binary::Call(name) => return self.call(name, dtype, both()),
        };
        let part = |(&a, &b)| {
            let result = self.core(each_part, &[a, b]);
            self.narrow(dtype, result)
        };
        left.iter().zip(right).map(part).collect()
    }

    /// On sizes, since Vulkan defines neither `MIN / −1` nor the remainder of negative numbers.
    fn integer_division(&mut self, op: Binary, dtype: DType, a: Id, b: Id) -> Id {
        let [above, below] = [a, b].map(|x| self.integer_size(dtype, x));
        let is_zero = self.compare_with(Op::IEqual, b, 0);
        let below = self.replace(is_zero, 1, below);
        let mut result =
            self.core(if op == Binary::Div { Op::UDiv } else { Op::UMod }, &[above, below]);
        if dtype.is_signed() {
            let sign = if op == Binary::Div { self.core(Op::BitwiseXor, &[a, b]) } else { a };
            let is_negative = self.compare_with(Op::SLessThan, sign, 0);
            result = self.negate_if(is_negative, result);
        }
        let result = self.replace(is_zero, 0, result);
        self.narrow(dtype, result)
    }

    /// Combines one or more values, pairwise.
    pub fn fold(&mut self, fold: Fold, dtype: DType, values: &[Value]) -> Value {
        match values {
            [value] => value.clone(),
            _ if dtype.is_complex() && fold == Fold::Product => {
                let (left, right) = values.split_at(values.len() / 2);
                let [left, right] = [left, right].map(|half| self.fold(fold, dtype, half));
                self.binary(fold.binary(), dtype, &left, &right)
            }
            _ => (0..dtype.parts())
                .map(|part| {
                    let parts = values.iter().map(|value| value[part]).collect();
                    self.add(Reg::of(dtype), Inst::Fold(fold, dtype.scalar(), parts))
                })
                .collect(),
        }
    }

    /// Converts between real types, or from `bool`, as Rust's `as` does.
    pub fn convert(&mut self, from: DType, to: DType, x: Id) -> Id {
        let (old, new) = (Reg::of(from), Reg::of(to));
        let mut cast = |op| self.add(new, Inst::Core(op, one(x)));
        let converted = match (from.is_float(), to.is_float()) {
            _ if from == DType::Bool => {
                let zero = self.constant(new, 0);
                return self.replace(x, to.number(1.0)[0], zero);
            }
            _ if old == new => x,
            (true, true) => cast(Op::FConvert),
            (false, false) => cast(if from.is_signed() { Op::SConvert } else { Op::UConvert }),
            (false, true) if (from, new) == (DType::U32, Reg::F32) => self.u32_to_f32(x),
            (false, true) => cast(if from.is_signed() { Op::ConvertSToF } else { Op::ConvertUToF }),
            (true, false) => return self.saturate(from, to, x),
        };
        self.narrow(to, converted)
    }

    /// In two exact halves, since some drivers round twice from 2³¹ on.
    fn u32_to_f32(&mut self, x: Id) -> Id {
        let halves = [(Op::ShiftRightLogical, 16), (Op::BitwiseAnd, 0xffff)].map(|(op, bits)| {
            let half = self.core_with(op, x, bits);
            self.add(Reg::F32, Inst::Core(Op::ConvertSToF, one(half)))
        });
        let high = self.core_with(Op::FMul, halves[0], DType::F32.number(65536.0)[0]);
        self.core(Op::FAdd, &[high, halves[1]])
    }

    fn saturate(&mut self, from: DType, to: DType, x: Id) -> Id {
        let top = 2f64.powi(to.bits() as i32 - i32::from(to.is_signed()));
        let bottom = if to.is_signed() { -top } else { 0.0 };
        let is_high = self.compare_with(Op::FOrdGreaterThanEqual, x, from.number(top)[0]);
        let is_low = self.compare_with(Op::FOrdLessThanEqual, x, from.number(bottom)[0]);
        let is_nan = self.is_nan(x);
        let is_outside = self.core(Op::LogicalOr, &[is_high, is_low]);
        let is_outside = self.core(Op::LogicalOr, &[is_outside, is_nan]);
        let inside = self.replace(is_outside, 0, x);
        let op = if to.is_signed() { Op::ConvertFToS } else { Op::ConvertFToU };
        let result = self.add(Reg::of(to), Inst::Core(op, one(inside)));
        let [least, greatest] = to.bounds();
        let result = self.replace(is_high, greatest[0], result);
        self.replace(is_low, least[0], result)
    }
}
