//! Where `#include` looks, with the linked shaderc and with glslc.

use crate::{Project, assert_has, shader};

#[test]
fn includes_are_found_beside_the_file_then_along_the_paths() {
    let project = Project::new();
    let includes = "#include \"near.glsl\"\n/* a */ # include \"root.glsl\" // b\n#include <far.glsl>
        #include \\\n\"vkarena.glsl\"\n// #include \"no.glsl\"\n#if 0\n#include \"never.glsl\"\n#endif";
    project.write("shaders/sub/a.comp", shader(includes, ""));
    project.write("shaders/sub/near.glsl", "buffer A { float beside[]; };");
    project.write("shaders/near.glsl", "#error the wrong one");
    project.write("shaders/root.glsl", "\u{feff}buffer B { float at_root[]; };\r");
    project.write("other/far.glsl", "buffer C { float far[]; };");
    for builder in project.builders() {
        let error = project.build_with(builder.clone()).unwrap_err();
        assert_has(&error, &["a.comp:4", "far.glsl is not in the include paths"]);
        let code = project.build_with(builder.include(project.0.join("other"))).unwrap();
        assert_has(&code, &["pub mod sub {", "pub beside:", "pub at_root:", "pub far:"]);
    }
}

#[test]
fn an_include_cycle_is_an_error_unless_it_is_guarded() {
    let project = Project::new();
    project.write("shaders/a.comp", shader("#include \"b.glsl\"", ""));
    for builder in project.builders() {
        project.write("shaders/b.glsl", "#include \"../shaders/b.glsl\"\n");
        assert_has(&project.build_with(builder.clone()).unwrap_err(), &["include guard"]);
        project.write("shaders/b.glsl", "#pragma once\n#include \"../shaders/b.glsl\"\n");
        project.build_with(builder).unwrap();
    }
}

#[test]
fn pragma_once_includes_a_file_once_by_any_path_and_keeps_its_line_numbers() {
    let project = Project::new();
    let includes = "#pragma once\n#include \"lib/b.glsl\"\n#include <lib/../lib/b.glsl>
        #include \"b.glsl\"";
    project.write("shaders/a.comp", shader(includes, "y[0] = z[0];"));
    project.write("shaders/b.glsl", "#pragma once\nbuffer Z { int z[]; };");
    for builder in project.builders() {
        project
            .write("shaders/lib/b.glsl", "// b\r\n #  pragma once // c\r\nbuffer Y { int y[]; };");
        assert_has(&project.build_with(builder.clone()).unwrap(), &["pub y:", "pub z:"]);
        project.write("shaders/lib/b.glsl", "// b\n#pragma once\nquad q;");
        assert_has(&project.build_with(builder.clone()).unwrap_err(), &["lib/b.glsl:3: error"]);
        project.write("shaders/lib/b.glsl", "/*\n#pragma once\n*/ buffer Y { int y[]; };");
        assert_has(&project.build_with(builder).unwrap_err(), &["b.glsl:3: error"]);
    }
}

#[test]
fn the_includes_of_another_crate_are_found_under_its_name() {
    let project = Project::new();
    project.write("shaders/a.comp", shader("#include <my_maths/y.glsl>", ""));
    project.write("maths/y.glsl", "#include \"z.glsl\"\n#include <deeper/w.glsl>");
    project.write("maths/z.glsl", "buffer Z { int z[]; };");
    project.write("deeper/w.glsl", "buffer W { int w[]; };");
    let root = project.0.display();
    let offer = format!("my-maths\t{root}/maths\tdeeper\t{root}/deeper");
    for builder in project.builders() {
        let code = project.build_with(builder.env("DEP_MATHS_VKARENA_INCLUDES", &offer)).unwrap();
        assert_has(&code, &["pub z:", "pub w:"]);
    }
}

#[test]
fn offering_includes_needs_a_links_key() {
    let error = vkarena_build::offer_includes("include").unwrap_err().to_string();
    assert_has(&error, &["links = \"vkarena-build-glsl\"", "Cargo.toml"]);
}
