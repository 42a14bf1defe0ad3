//! What cannot be bound safely fails the build, with its name and a remedy.

use crate::{Project, assert_has, shader};

#[test]
fn what_the_library_cannot_bind_is_refused() {
    let cases = [
        ("uniform sampler2DShadow bad;", "shadow"),
        ("uniform samplerCube bad;", "cube"),
        ("layout(r32f) uniform imageCubeArray bad;", "cube"),
        ("uniform sampler2DMS bad;", "multisampled"),
        ("uniform sampler2DRect bad;", "only 1D, 2D and 3D"),
        ("uniform sampler bad;", "separate"),
        ("uniform texture2D bad;", "separate"),
        ("layout(r32f) uniform imageBuffer bad;", "imageBuffer"),
        ("layout(rgb10_a2) uniform image2D bad;", "Rgb10A2"),
        ("uniform sampler2D bad[2][2];", "one dimension"),
        ("layout(constant_id = 0) const int N = 2; uniform sampler2D bad[N];", "fixed length"),
        ("layout(constant_id = 0) const int N = 2; uniform U { vec4 bad[N]; };", "specialized"),
        ("buffer B { float bad[1 << 29]; };", "too large"),
        (
            "layout(binding = 0) buffer A { int a; } bad[2]; layout(binding = 0) buffer B { int b; };",
            "share a binding",
        ),
    ];
    let project = Project::new();
    for (declaration, reason) in cases {
        let error = project.write("shaders/a.comp", shader(declaration, "")).build().unwrap_err();
        assert_has(&error, &["a.comp", "`bad`", reason]);
    }

    let unsized_array = "#extension GL_EXT_nonuniform_qualifier : require
                         buffer B { uint x; } bad[];";
    project.write("shaders/a.comp", shader(unsized_array, "bad[gl_WorkGroupID.x].x = 1;"));
    assert_has(&project.build().unwrap_err(), &["`bad`", "fixed length"]);
}

#[test]
fn names_that_would_be_one_in_rust_are_refused() {
    let cases = [
        "buffer A { int maxCount[]; }; layout(push_constant) uniform P { int max_count; };",
        "buffer A { int maxCount, max_count; };",
        "layout(constant_id = 0) const int maxCount = 1; layout(constant_id = 1) const int max_count = 1;",
        "struct maxCount { int a; }; struct max_count { int b; }; buffer A { maxCount a; max_count b; };",
    ];
    let project = Project::new();
    for declarations in cases {
        let error = project.write("shaders/a.comp", shader(declarations, "")).build().unwrap_err();
        assert_has(&error, &["a.comp", "`maxCount`", "`max_count`", "rename"]);
    }
}

#[test]
fn a_buffer_and_a_sampler_on_one_binding_are_two_fields() {
    let declarations =
        "layout(binding = 0) buffer A { vec4 a[]; }; layout(binding = 0) uniform sampler1D b;";
    let text = shader(declarations, "a[0] = texelFetch(b, 0, 0);");
    assert_has(
        &Project::new().write("shaders/a.comp", text).build().unwrap(),
        &["pub a:", "pub b:"],
    );
}

#[test]
fn a_kernel_that_can_reach_unchecked_memory_is_not_safe_to_run() {
    let cases = [
        (
            "#extension GL_EXT_buffer_reference : require
             layout(buffer_reference) buffer R { int x; }; layout(push_constant) uniform P { R r; };",
            "r.x = 1;",
        ),
        ("#extension GL_EXT_spirv_intrinsics : require\nspirv_instruction(id = 0) void nop();", ""),
    ];
    let project = Project::new();
    for (declarations, body) in cases {
        let code = project.write("shaders/a.comp", shader(declarations, body)).build().unwrap();
        assert_has(&code, &["raw self::A,"]);
    }
}

#[test]
fn invalid_spirv_is_refused_whether_or_not_it_is_optimized() {
    let declarations = "#extension GL_EXT_control_flow_attributes : require
                        #extension GL_KHR_memory_scope_semantics : require
                        buffer Y { float y[]; }; shared uint s;";
    let project = Project::new();
    for precise in ["", "precise"] {
        let build = |scope: &str| {
            let body = format!(
                "{precise} float sum = y[0];
                 [[unroll]] for (int i = 1; i < 4; i++) sum = sum * y[i] + 1.0;
                 y[0] = sum + atomicAdd(s, 1, {scope}, 0, 0);"
            );
            project.write("shaders/a.comp", shader(declarations, &body)).build()
        };
        assert_has(&build("gl_ScopeWorkgroup").unwrap(), &["safe self::A"]);
        assert_has(&build("99").unwrap_err(), &["a.comp", "scope"]);
    }
}
