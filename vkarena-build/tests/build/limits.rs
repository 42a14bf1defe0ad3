//! Malformed and oversized input to the run-time entry points is an error, never a panic or a hang.

use vkarena_build::__private::{Kernel, compile_string};

use crate::{assert_has, shader};

/// `first`, and then 40 lines that each use the one before twice.
fn doubling(first: &str, line: impl Fn(usize, usize) -> String) -> String {
    (1..=40).fold(first.to_owned(), |text, n| text + "\n" + &line(n, n - 1))
}

#[test]
fn a_short_source_that_would_grow_huge_is_refused() {
    let y = "buffer Y { int y[]; };";
    let nested =
        |open: &str, count| format!("y[0] = {}1{};", open.repeat(count), ")".repeat(count));
    let objects = doubling("#define M0 1", |n, m| format!("#define M{n} M{m}/**/+ \\\n M{m}"));
    let pasted = doubling("#define CAT(a, b) a##b\n#define M0() 1", |n, m| {
        format!("#define M{n}() CAT(M, {m})() + M##{m}()")
    });
    let calls = doubling(&format!("{y} void f0() {{ y[0]++; }}"), |n, m| {
        format!("void f{n}() {{ f{m}(); f{m}(); }}")
    });
    let structs =
        doubling("struct S0 { int a; };", |n, m| format!("struct S{n} {{ S{m} a, b; }};"));
    let arrays = doubling("const int c0[2] = {1, 2};", |n, m| {
        format!("const int c{n}{} = {{c{m}, c{m}}};", "[2]".repeat(n + 1))
    });
    let cases = [
        (shader(&objects, "M40;"), "macros expand"),
        (shader(&format!("{objects}\n#if M40\n#endif"), ""), "macros expand"),
        (shader(&pasted, "M40();"), "macros expand"),
        (shader("#define D(x) x + x", &nested("D(", 40)), "macros expand"),
        (shader(&calls, "f40();"), "inlined"),
        (shader(&structs, "S40 s;"), "parts"),
        (shader(&arrays, ""), "parts"),
        (shader(y, &nested("(", 100_000)), "nest deeper"),
        (shader(y, &format!("y[0] = 1{};", "+1".repeat(100_000))), "tokens"),
        (shader(y, &format!("y[0] = {}1;", "~".repeat(90_000))), "memory exhausted"),
        (shader(y, "int big[1 << 28]; big[y[0]] = 1;"), "`big` holds 268435456 numbers"),
        (shader(&"#include <vkarena.glsl>\n".repeat(20_000), ""), "with its includes"),
        (" ".repeat(2 << 20), "bytes; the most"),
    ];
    for (source, reason) in cases {
        assert_has(&compile_string("bomb", &source).unwrap_err().to_string(), &["bomb", reason]);
    }
}

#[test]
fn long_but_honest_sources_compile() {
    let y = "#extension GL_EXT_control_flow_attributes : require\nbuffer Y { uint y[]; };";
    let fibonacci = (2..45).fold("const uint f0 = 0, f1 = 1;".to_owned(), |text, n| {
        text + &format!("const uint f{n} = f{} + f{};", n - 1, n - 2)
    });
    let table = format!("const uint table[] = {{ {}7 }};", "1, ".repeat(4095));
    let sources = [
        shader(y, "[[unroll]] for (uint i = 0; i < 1000000000; i++) y[0] += y[i];"),
        shader(&format!("{y}{fibonacci}"), "y[0] = f44;"),
        shader(&format!("{y}{table}"), "y[0] = table[y[1]];"),
        shader(y, &format!("y[0] = y[1]{};", "+y[1]".repeat(19_000))),
        shader(y, &format!("y[0] = 1{};", "+1".repeat(45_000))),
        shader(y, &format!("uint a = y[1]; y[0] = a{};", "^a*a".repeat(2_000))),
        shader(&format!("{y}\n#define y y\n#define SQ(x) ((x) * (x))"), "y[0] = SQ(SQ(SQ(y[1])));"),
    ];
    for source in sources {
        assert_eq!(compile_string("long", &source).unwrap().interface.descriptors[0].name, "y");
    }
}

#[test]
fn a_string_that_is_no_safe_shader_is_refused() {
    let addresses = "#extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer R { int x; }; layout(push_constant) uniform P { R r; };";
    // glslang lets it through; the validator does not.
    let invalid = "atomicAdd(s, 1, 99, 0, 0);";
    let cases = [
        (String::new(), "error"),
        ("#version 450\n".into(), "entry point"),
        (shader("", "float a = −1.0;"), "bad:4: error: a character outside a comment is not ASCII"),
        (shader("\0", ""), "line 2 holds a NUL"),
        (shader("#include \"Cargo.toml\"", ""), "only the built-in includes"),
        (shader("void f() { f(); }", "f();"), "Recursion"),
        (
            shader("#extension GL_KHR_memory_scope_semantics : require\nshared int s;", invalid),
            "OpAtomicIAdd",
        ),
        (shader(addresses, "r.x = 1;"), "device addresses"),
    ];
    for (source, reason) in cases {
        assert_has(&compile_string("bad", &source).unwrap_err().to_string(), &[reason]);
    }
    assert!(compile_string("a\0b", &shader("", "")).is_err());
}

fn sample() -> Vec<u32> {
    let declarations = "struct P { vec3 a; mat2 b[2]; }; buffer A { uint n; P p[]; } a[2];
        uniform U { P q; }; uniform sampler2D s; layout(r32f) uniform image2D t;
        layout(push_constant) uniform C { int i[3]; ivec2 d; }; layout(constant_id = 3) const int N = 2;
        shared float m[N + 1]; void f(inout vec4 v) { v[i[d.x]] = m[(d / d.yx).x]; }";
    let body = "vec4 v = textureGather(s, q.a.xy); f(v); imageStore(t, d, v); a[d.y].p[0] = q;";
    let compiler = shaderc::Compiler::new().unwrap();
    let mut options = shaderc::CompileOptions::new().unwrap();
    options.set_auto_bind_uniforms(true);
    let (source, kind) = (shader(declarations, body), shaderc::ShaderKind::Compute);
    compiler
        .compile_into_spirv(&source, kind, "a", "main", Some(&options))
        .unwrap()
        .as_binary()
        .into()
}

#[test]
fn spirv_that_is_cut_short_anywhere_is_refused() {
    let words = sample();
    assert_eq!(Kernel::from_spirv(&words).unwrap().interface.descriptors.len(), 4);
    for len in 0..words.len() {
        assert!(Kernel::from_spirv(&words[..len]).is_err(), "at {len} words");
    }
}

#[test]
fn damaged_spirv_never_panics() {
    let rounds = std::env::var("VKARENA_FUZZ_ROUNDS").map_or(3000, |count| count.parse().unwrap());
    let (sample, mut random) = (sample(), fastrand::Rng::with_seed(1));
    let refused = (0..rounds).filter(|_| {
        let mut words = sample.clone();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..words.len());
            let flipped = words[at] ^ 1 << random.u32(..32);
            words[at] = [random.u32(..), random.u32(..120), flipped, !0, 0][random.usize(..5)];
        }
        Kernel::from_spirv(&words).is_err()
    });
    assert!((1..rounds).contains(&refused.count()));
}

#[test]
fn the_built_in_includes_fit_the_limits_of_a_string() {
    let source = "#version 450
        #define VKA_X float
        #define VKA_OUT float
        #include <vkarena/map.glsl>
        float map(float x) { return x * x; }";
    assert_eq!(compile_string("map", source).unwrap().interface.descriptors.len(), 2);
}
