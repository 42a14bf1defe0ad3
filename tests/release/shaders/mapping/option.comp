#version 450
layout(local_size_x = 1) in;
struct Default { float value; };
struct Self { Default new; Default f; };
buffer Result { Self self[]; };
uniform Copy { uint crate; } gen;
layout(push_constant) uniform Args { uint this_, arguments, one; };

/// Names that Rust has its own use for, and a comment that must stay text: */ "quoted" <b> [link]
/// https://example.org
///
///     compile_error!("an indented block");
///
/// ```
/// compile_error!("a fenced block");
/// ```
/// - a list
/// that goes on lazily
void main() {
    self[0].f.value = float(gen.crate + this_ + arguments + one);
}
