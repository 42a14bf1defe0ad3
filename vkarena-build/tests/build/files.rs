//! Files, folders and options.

use vkarena_build::Builder;

use crate::{Project, assert_has, shader};

const DOCUMENTED: &str = "#version 450
#include \"common.glsl\"
layout(local_size_x = 1) in;
#pragma region Größe
buffer Y { float y[]; };
#define TWICE(x) \\
    (2.0 * (x))
/// Größe × 2
void main() { y[0] = TWICE(GAIN); } // é
";

#[test]
fn a_file_compiles_the_same_however_it_was_saved() {
    type Save = fn(&str) -> Vec<u8>;
    let saves: [Save; 7] = [
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.chars().map(|c| c as u8).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.replace(' ', "\u{a0}").trim_end().into(),
    ];
    let project = Project::new();
    let build = |save: Save| {
        project.write("shaders/common.glsl", save("// ± 1\nconst float GAIN = 3.0;\n"));
        project.write("shaders/a.comp", save(DOCUMENTED)).build().unwrap()
    };
    let clean = build(|text| text.into());
    assert_has(&clean, &["/// Größe × 2\n"]);
    for save in saves {
        assert_eq!(build(save), clean);
    }
}

#[test]
fn a_glsl_error_names_the_file_the_line_and_the_variant() {
    let project = Project::new();
    project.write("shaders/a.comp", shader("", "missing = 1;"));
    assert_has(&project.build().unwrap_err(), &["a.comp:4: error: 'missing' : undeclared"]);

    project.write("shaders/a.comp", shader("#include \"lib/b.glsl\"", ""));
    project.write("shaders/lib/b.glsl", "\r\n\r\nT oops;\r\n");
    let builder = project.builder().variant("a.comp", "a_wide", [("T", "quad")]);
    assert_has(&project.build_with(builder).unwrap_err(), &["b.glsl:3: error", "a_wide"]);
}

#[test]
fn variants_replace_their_file_and_override_defines() {
    let project = Project::new();
    project.write("shaders/fill.comp", shader("buffer Y { T y[]; };", "y[0] = T(1);"));
    let builder = (project.builder().define("T", "int"))
        .variant("fill.comp", "fill_f32", [("T", "float")])
        .variant("./fill.comp", "fill_i32", [("UNUSED", "")]);
    let code = project.build_with(builder).unwrap();
    let (float, int) = code.split_once("pub struct FillI32").unwrap();
    assert_has(float, &["pub struct FillF32", "Slice<f32>"]);
    assert_has(int, &["Slice<i32>"]);
    assert!(!code.contains("pub struct Fill<"));

    let misspelt = project.builder().variant("fil.comp", "x", [("T", "int")]);
    assert_has(&project.build_with(misspelt).unwrap_err(), &["fil.comp is no *.comp file"]);
}

#[test]
fn a_variant_named_by_a_path_lies_there_unless_that_is_taken() {
    let project = Project::new();
    project.write("shaders/km/matmul.comp", shader("", ""));
    let build = |names: &[&str]| {
        let add =
            |builder: Builder, name: &&str| builder.variant("km/matmul.comp", name, [("A", "")]);
        project.build_with(names.iter().fold(project.builder(), add)).unwrap()
    };
    let alias = "pub use super::km::MatmulF32 as KmMatmulF32;";
    assert_has(&build(&["km/matmul_f32"]), &["pub struct MatmulF32", alias]);
    assert_has(&build(&["other/one"]), &["pub mod other", "super::other::One as OtherOne;"]);

    let code = build(&["km/matmul_f32", "matmul_f32", "../up"]);
    assert_has(&code, &["pub struct MatmulF32", "pub struct KmMatmulF32", "pub struct Up"]);
}

#[test]
fn other_extensions_are_kernels_only_on_opting_in() {
    let project = Project::new();
    project.write("shaders/blur.comp.glsl", shader("", "")).write("shaders/common.glsl", "");
    assert_has(&project.build().unwrap_err(), &["no *.comp file", ".extension(\"comp.glsl\")"]);

    project.write("shaders/a.comp", shader("", ""));
    assert!(!project.build().unwrap().contains("Blur"));
    let code = project.build_with(project.builder().extension("comp.glsl")).unwrap();
    assert_has(&code, &["pub struct A {", "pub struct Blur {"]);
}

#[test]
fn awkward_file_names_become_identifiers() {
    let project = Project::new();
    for file in ["2d blur.comp", "self.comp", "match/loop.COMP", "prefixSum.v2.comp"] {
        project.write(&format!("shaders/{file}"), shader("", ""));
    }
    project.write("shaders/._self.comp", [0, 5, 22, 7]).write("shaders/notes.txt", "not GLSL");
    let names = ["struct _2dBlur", "mod _2d_blur", "struct Self_", "mod r#match", "mod r#loop"];
    let code = project.build().unwrap();
    assert_has(&code, &names);
    assert_has(&code, &["struct PrefixSumV2"]);

    project.write("shaders/match.comp", shader("", ""));
    assert_has(&project.build().unwrap_err(), &["match.comp", "loop.COMP", "both make `match`"]);
}

#[test]
fn a_missing_or_empty_folder_is_an_error() {
    let project = Project::new();
    assert_has(&project.build().unwrap_err(), &["cannot list", "shaders"]);
    project.write("shaders/a.glsl", "");
    assert_has(&project.build().unwrap_err(), &["no *.comp file"]);
}

#[test]
fn a_doc_comment_stays_text() {
    let comment = "/// */ \" <script> [link] `a[i] < b`\n///\n///     indented();\n/// ```\n\
                   /// panic!()\n/// ```\n/// ~~~\n/// 1. \u{202e}item";
    let project = Project::new();
    project.write("shaders/a.comp", shader("", "").replace("void", &format!("{comment}\nvoid")));
    let expected = r#"/// \*/ " \<script> \[link\] `a[i] < b`
///
/// indented();
/// \`\`\`
/// panic!()
/// \`\`\`
/// \~\~\~
/// 1\.  item
"#;
    assert_has(&project.build().unwrap(), &[expected]);
}

#[test]
fn only_a_kernel_that_reaches_vka_index_folds() {
    let project = Project::new();
    let declarations = "#include <vkarena.glsl>\nbuffer Y { uint y[]; };
                        uint never_called() { return vka_group_index(); }";
    for (body, folds) in [("y[0] = 1;", false), ("y[vka_index()] = 1;", true)] {
        let code = project.write("shaders/a.comp", shader(declarations, body)).build().unwrap();
        assert_has(&code, &[&format!("folds: {folds},")]);
    }
}

#[test]
fn a_struct_with_two_layouts_gets_two_types() {
    let declarations = "struct Taps { float w[2]; };
                        uniform U { Taps fixedTaps; }; buffer B { Taps taps[]; };";
    let code = Project::new().write("shaders/a.comp", shader(declarations, "")).build().unwrap();
    assert_has(&code, &["size_of::<Taps>() == 8", "size_of::<TapsUniform>() == 32"]);
}

#[test]
fn only_an_index_that_may_be_wild_is_clamped_and_only_without_the_opt_out() {
    let project = Project::new();
    let is_clamped = |index: &str| {
        let text = shader("shared uint s[64]; buffer Y { uint y[]; };", "y[y[1]] = s[INDEX];");
        project.write("shaders/a.comp", text.replace("size_x = 1", "size_x = 32"));
        let builder = project.builder().define("INDEX", index);
        // SAFETY: the kernel is never run.
        let unclamped = unsafe { builder.clone().unclamped("a.comp") };
        project.build_with(builder).unwrap() != project.build_with(unclamped).unwrap()
    };
    let x = "gl_LocalInvocationID.x";
    for index in ["63", "y[0] & 63", "y[0] % 64", "y[0] >> 26", "gl_LocalInvocationIndex ^ 32"] {
        assert!(!is_clamped(index), "{index}");
    }
    assert!(!is_clamped(&format!("2 * {x} + 1")));
    for index in ["y[0]", "y[0] & 64", "y[0] % 65", "y[0] >> 25", "int(y[0]) % 64"] {
        assert!(is_clamped(index), "{index}");
    }
    for index in [format!("2 * {x} + 2"), format!("{x} - 1"), format!("{x} | 64")] {
        assert!(is_clamped(&index), "{index}");
    }
}

#[test]
fn precise_holds_in_every_round_of_an_unrolled_loop() {
    use vkarena_spirv::spirv::{Decoration, Op};

    let declarations = "#extension GL_EXT_control_flow_attributes : require
        buffer Y { float y[]; };";
    let body = "precise float sum = y[0];
        [[unroll]] for (int i = 1; i < 4; i++) sum = sum * y[i] + 1.0;
        y[0] = sum;";
    let project = Project::new();
    let code = project.write("shaders/a.comp", shader(declarations, body)).build().unwrap();
    let file = code.split('"').find(|part| part.ends_with(".spv")).unwrap();
    let bytes = std::fs::read(project.0.join("out/vkarena").join(file)).unwrap();
    let words: Vec<u32> =
        bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)).collect();

    let (mut rest, mut precise, mut arithmetic) = (&words[5..], Vec::new(), Vec::new());
    while let Some(&first) = rest.first() {
        match Op::from_u32(first & 0xffff).unwrap() {
            Op::Decorate if rest[2] == Decoration::NoContraction as u32 => precise.push(rest[1]),
            Op::FAdd | Op::FMul | Op::ExtInst => arithmetic.push(rest[2]),
            _ => {}
        }
        rest = &rest[first as usize >> 16..];
    }
    assert!(!arithmetic.is_empty() && arithmetic.iter().all(|id| precise.contains(id)));
}
