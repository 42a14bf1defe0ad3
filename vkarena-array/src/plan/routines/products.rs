//! What the dense and the sparse product share: their kernels, and the types that those take.

vkarena::include_kernels!("products");

/// Calls a function that is generic over `Summand`, with the type that computes a widened `DType`.
/// Signed integers wrap to the same bits as unsigned ones, and a pair of floats is a complex number.
macro_rules! with_summand {
    ($dtype:expr, $this:ident.$method:ident($($argument:expr),*)) => {
        match $dtype {
            DType::U32 | DType::I32 => $this.$method::<u32>($($argument),*),
            DType::U64 | DType::I64 => $this.$method::<u64>($($argument),*),
            DType::F32 => $this.$method::<f32>($($argument),*),
            DType::F64 => $this.$method::<f64>($($argument),*),
            DType::C32 => $this.$method::<[f32; 2]>($($argument),*),
            DType::C64 => $this.$method::<[f64; 2]>($($argument),*),
            narrow => unreachable!("{narrow} is widened before a product"),
        }
    };
}
pub(super) use with_summand;
