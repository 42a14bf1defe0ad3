//! Errors speak of what the user wrote.

use crate::{Project, assert_has, shader};

#[test]
fn two_things_with_one_name_are_told_apart() {
    let cases = [
        (
            "buffer A { int a[]; }; layout(push_constant) uniform P { int a; } p;",
            "the buffer `a` and the push constant `a` would be the same field `a`",
        ),
        (
            "buffer A { int self[]; }; uniform sampler2D self_;",
            "the buffer `self` and the sampler `self_` would be the same field `self_`",
        ),
    ];
    let project = Project::new();
    for (declarations, expected) in cases {
        let error = project.write("shaders/a.comp", shader(declarations, "")).build().unwrap_err();
        assert_has(&error, &["a.comp", expected]);
    }

    project.write("shaders/a.comp", shader("", "")).write("shaders/b.comp", shader("", ""));
    let variant = |name| project.builder().variant("a.comp", name, [("A", "")]);
    let twice = variant("x").variant("a.comp", "x", [("A", "")]);
    assert_has(&project.build_with(twice).unwrap_err(), &["the variant \"x\" of", "listed twice"]);
    let error = project.build_with(variant("b")).unwrap_err();
    assert_has(&error, &["the variant \"b\" of", "a.comp and", "b.comp would both make `b`"]);
}

#[test]
fn an_error_within_a_built_in_include_points_to_the_users_lines() {
    let map = "#include <vkarena/map.glsl>\nfloat map(float x) { return x; }";
    let cases = [
        (
            "#define VKA_Y uvec2\n#include <vkarena/map.glsl>\nfloat map(float x) { return x; }"
                .into(),
            "a.comp: error: define `map(float, uvec2)`",
        ),
        (
            "struct S { int a; };\n#define VKA_ACC S\n#define VKA_IDENTITY S(0)
             #include <vkarena/reduce.glsl>"
                .into(),
            "define `combine(S, S)`",
        ),
        (format!("#define VKA_ARGS float a\n{map}"), "a.comp:4: check `#define VKA_ARGS float a`"),
        (format!("#define VKA_Y quad\n{map}"), "a.comp:4: check `#define VKA_Y quad`"),
        (format!("#undef VKA_OUT\n{map}"), "a.comp: error: define VKA_OUT"),
    ];
    let project = Project::new();
    for (rest, expected) in cases {
        let text = format!("#version 450\n#define VKA_X float\n#define VKA_OUT float\n{rest}");
        for builder in project.write("shaders/a.comp", text).builders() {
            assert_has(&project.build_with(builder).unwrap_err(), &[expected]);
        }
    }
}
