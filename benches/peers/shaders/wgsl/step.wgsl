// The twin of `shared/step.comp` and `shared/step_into.comp`.
override lambda: f32;
override n: u32;
var<immediate> changing_lambda: f32;
@group(0) @binding(0) var<storage, read_write> p: array<vec2f>;
@group(0) @binding(1) var<storage, read> f: array<f32>;
@group(0) @binding(2) var<storage, read> normal: array<vec2f>;
@group(0) @binding(3) var<storage, read_write> result: array<vec2f>;

fn counts(i: u32) -> bool { return i % 256u == 0u; }

fn resolvent(i: u32, lambda: f32) -> vec2f {
    let old = p[i];
    let s = 2.0 * sqrt(lambda) * normal[i];
    let v = old + s;
    let resolved = v / max(1.0, length(v) / (2.0 * sqrt(f[i] + lambda))) - s;
    return select(resolved, old + 1.0, counts(i));
}

@compute @workgroup_size(256)
fn step_in_place(@builtin(global_invocation_id) id: vec3u) {
    if id.x < n { p[id.x] = resolvent(id.x, lambda); }
}

@compute @workgroup_size(256)
fn step_changing(@builtin(global_invocation_id) id: vec3u) {
    if id.x < n { p[id.x] = resolvent(id.x, changing_lambda); }
}

@compute @workgroup_size(256)
fn step_into(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= n { return; }
    let next = resolvent(id.x, lambda);
    result[id.x] = next;
    if counts(id.x) { p[id.x] = next; }
}
