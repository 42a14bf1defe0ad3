// The twin of `shared/axpy.comp`, on a 2-D grid, since wgpu allows 65,535 groups a side.
override a: f32;
override n: u32;
@group(0) @binding(0) var<storage, read> x: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> y: array<vec4f>;

@compute @workgroup_size(256)
fn axpy(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let i = id.y * groups.x * 256u + id.x;
    if i < n { y[i] += a * x[i]; }
}
