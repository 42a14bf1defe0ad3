//! What the build refuses of generic kernels. They run in `vkarena`'s own tests.

use crate::{Project, assert_has, shader};

#[test]
fn a_mistake_in_the_call_is_named() {
    let project = Project::new();
    project.write("shaders/a.comp", shader("buffer Y { T y[]; };", ""));
    let generic =
        |bound, types: &[&str], file| project.builder().generic(bound, types.to_vec(), [file]);
    let cases = [
        (generic("Real", &["float"], "."), "write its Rust name, \"f32\""),
        (generic("Real", &["[f32; 3]"], "."), "cannot be generic over \"[f32; 3]\""),
        (generic("Real", &["f32", "f32"], "."), "listed twice"),
        (generic("Real", &[], "."), "list of types is empty"),
        (generic("real {}", &["f32"], "."), "cannot name a trait"),
        (generic("A", &["f32"], "."), "the trait A and"),
        (generic("Real", &["f32"], "b.comp"), "b.comp is no *.comp file"),
        (generic("Real", &["f32"], ".").define("T", "int"), "`T` cannot be a define"),
        (generic("Real", &["f32"], ".").generic("Int", ["i32"], ["a.comp"]), "both Real and Int"),
        (generic("Real", &["f32"], ".").generic("Real", ["f64"], ["."]), "two different lists"),
    ];
    for (builder, expected) in cases {
        assert_has(&project.build_with(builder).unwrap_err(), &[expected]);
    }
}

#[test]
fn a_shader_whose_arguments_change_with_the_type_is_refused() {
    let cases = [
        (
            "buffer Y { T y[]; };",
            "readonly buffer Y { T y[]; };",
            "i64 has the readonly buffer `y`",
        ),
        ("", "layout(push_constant) uniform P { T a; };", "f32 has nothing"),
        ("buffer Y { T a, b; };", "buffer Y { T a, c; };", "no one Rust type fits `Y`"),
        ("", "quad q;", "with T = i64: "),
        ("", "quad q;", "a.comp:5: error"),
    ];
    let project = Project::new();
    for (first, second, expected) in cases {
        let declarations = format!("#ifdef T_IS_F32\n{first}\n#else\n{second}\n#endif");
        project.write("shaders/a.comp", shader(&declarations, ""));
        let builder = project.builder().generic("Real", ["f32", "i64"], ["a.comp"]);
        assert_has(&project.build_with(builder).unwrap_err(), &["a.comp", expected]);
    }
}

#[test]
fn each_variant_of_a_generic_file_is_generic() {
    let project = Project::new();
    project.write("shaders/a.comp", shader("buffer Y { T y[]; };", "y[0] = T(N);"));
    let builder = (project.builder().generic("Real", ["f32", "f64"], ["a.comp"]))
        .variant("a.comp", "one", [("N", "1")])
        .variant("a.comp", "two", [("N", "2")]);
    let code = project.build_with(builder).unwrap();
    assert_has(&code, &["struct One<'a, T: self::Real>", "struct Two<'a, T: self::Real>"]);
}
