//! Users' maps, reductions and scans of 8- and 16-bit types, and of `dvec2`.

use vkarena::half::f16;
use vkarena::runtime::{Argument, Program};
use vkarena::{Context, Pod, Result, ops};

use super::sample::{many, noise};
use super::{BINDING, assert_same, cramped, if_device_has, lengths, native};
use crate::shaders::ops::{ComplexMap, ComplexScan, ComplexSum, NarrowMap, NarrowScan, NarrowSum};

/// Lengths around a tile on the device as it is, and one that takes several dispatches.
fn cases(tile: usize, element_bytes: usize) -> impl Iterator<Item = (&'static Context, usize)> {
    let long = (cramped(), 2 * BINDING / element_bytes + 3);
    lengths(&[tile]).into_iter().map(|len| (native(), len)).chain([long])
}

fn has_narrow_types() -> bool {
    let features = &native().device().features;
    features.i8 && features.i16 && features.f16
}

#[test]
fn a_map_takes_8_and_16_bit_types_and_spares_its_neighbours() -> Result<()> {
    let check = |(gpu, len): (&Context, usize)| {
        let (x, y, mut out) = (noise::<u16>(len, 1), noise::<i8>(len, 2), noise::<u8>(len + 9, 3));
        let z = many(len, 4, |rng| f16::from(rng.i8(..)));
        let (frame, skip) = (gpu.frame(), len % 3);
        let (xs, ys, zs) = (frame.upload(&x)?, frame.upload(&y)?, frame.upload(&z)?);
        let mut outs = frame.upload(&out)?;
        ops::map!(&frame, [&xs, &ys, &zs], &mut *outs.view_mut(skip..skip + len)?, NarrowMap {})?;
        for (i, out) in out[skip..skip + len].iter_mut().enumerate() {
            let term = i32::from(x[i]) / 3 + i32::from(y[i]) / 5 + z[i].to_f32() as i32;
            *out = out.wrapping_add(term as u8);
        }
        assert_same(&outs.to_vec()?, &out, len);
        Ok(())
    };
    if_device_has(has_narrow_types(), cases(1024, 2).try_for_each(check))
}

#[test]
fn a_reduction_takes_8_and_16_bit_types() -> Result<()> {
    let check = |(gpu, len): (&Context, usize)| {
        let (x, frame) = (noise::<i16>(len, 5), gpu.frame());
        let found = ops::reduce!(&frame, [&*frame.upload(&x)?], NarrowSum {})?.item()?;
        assert_eq!(found, x.iter().fold(0u8, |sum, x| sum.wrapping_add((x >> 4) as u8)), "{len}");
        Ok(())
    };
    if_device_has(has_narrow_types(), cases(16384, 2).try_for_each(check))
}

fn running<T: Copy>(terms: impl Iterator<Item = T>, add: impl Fn(T, T) -> T) -> Vec<T> {
    let mut sums: Vec<T> = Vec::new();
    terms.for_each(|term| sums.push(sums.last().map_or(term, |&sum| add(sum, term))));
    sums
}

#[test]
fn a_scan_takes_8_and_16_bit_types() -> Result<()> {
    let check = |(gpu, len): (&Context, usize)| {
        let (x, frame) = (noise::<i8>(len, 6), gpu.frame());
        let mut out = frame.alloc(len)?;
        ops::inclusive_scan!(&frame, [&*frame.upload(&x)?], &mut out, NarrowScan {})?;
        assert_same(&out.to_vec()?, &running(x.into_iter().map(i16::from), i16::wrapping_add), len);
        Ok(())
    };
    if_device_has(has_narrow_types(), cases(8192, 2).try_for_each(check))
}

#[test]
fn a_map_a_reduction_and_a_scan_take_dvec2() -> Result<()> {
    let check = |(gpu, len): (&Context, usize)| {
        let (z, frame) =
            (many(len, 7, |rng| [(); 2].map(|()| f64::from(rng.i16(1..)))), gpu.frame());
        let (zs, mut squares, mut sums) = (frame.upload(&z)?, frame.alloc(len)?, frame.alloc(len)?);
        ops::map!(&frame, [&zs], &mut squares, ComplexMap {})?;
        ops::inclusive_scan!(&frame, [&squares], &mut sums, ComplexScan {})?;
        let total = ops::reduce!(&frame, [&squares], ComplexSum {})?.item()?;
        let terms = z.into_iter().map(|[x, y]| [x * x - y * y, 2.0 * x * y]);
        let expected = running(terms, |a, b| [a[0] + b[0], a[1] + b[1]]);
        assert_same(&sums.to_vec()?, &expected, len);
        assert_eq!(total, expected.last().copied().unwrap_or_default());
        Ok(())
    };
    if_device_has(native().device().features.f64, cases(1024, 16).try_for_each(check))
}

/// Sends quads of `glsl` through the words that a scan publishes them in.
fn survives_packing<T: Pod + std::fmt::Debug>(glsl: &str, values: Vec<T>) -> Result<()> {
    let source = format!(
        "#version 450
        #include <vkarena/pack.glsl>
        VKA_PACKING({glsl})
        layout(local_size_x = 1) in;
        layout(binding = 0) buffer Values {{ {glsl} values[]; }};
        layout(binding = 0) buffer Quads {{ VKA_QUAD({glsl}) quads[]; }};
        void main() {{
            uint i = gl_GlobalInvocationID.x;
            uvec4 sent = uvec4(lessThan(uvec4(0, 1, 2, 3), uvec4(VKA_SIZE({glsl}))));
            {glsl} value;
            vka_unpack(vka_pack(quads[i / 4u][i % 4u]) * sent, value);
            values[i] = value;
        }}"
    );
    let (program, mut buffer) = (Program::from_glsl(glsl, &source)?, native().upload(&values)?);
    native()
        .frame()
        .run(values.len(), program.bind([Argument::buffer_mut("values", &mut buffer)])?)?;
    assert_same(&buffer.to_vec()?, &values, glsl);
    Ok(())
}

#[test]
fn every_type_of_a_scan_survives_its_packing() -> Result<()> {
    macro_rules! check {
        ($has:expr, $draw:expr, $($glsl:ident: $rust:ty),*) => {$(
            let values = many(64, 8, $draw);
            let values = bytemuck::pod_collect_to_vec::<_, $rust>(&values);
            if_device_has($has, survives_packing(stringify!($glsl), values))?;
        )*};
    }
    let (features, bits) = (&native().device().features, |rng: &mut fastrand::Rng| rng.u64(..));
    check!(features.i8, bits, int8_t: i8, uint8_t: u8, i8vec2: [i8; 2], u8vec2: [u8; 2]);
    check!(features.i8, bits, i8vec4: [i8; 4], u8vec4: [u8; 4]);
    check!(has_narrow_types(), bits, int16_t: i16, uint16_t: u16, i16vec2: [i16; 2], u16vec2: [u16; 2]);
    check!(has_narrow_types(), bits, i16vec4: [i16; 4], u16vec4: [u16; 4]);
    check!(features.i64, bits, i64vec2: [i64; 2], u64vec2: [u64; 2]);
    check!(features.f64, fastrand::Rng::f64, dvec2: [f64; 2], float64_t: f64);
    let half = |rng: &mut fastrand::Rng| f16::from_f32(rng.f32() + 1.0);
    check!(has_narrow_types(), half, float16_t: f16, f16vec2: [f16; 2], f16vec4: [f16; 4]);
    Ok(())
}
