#version 450
layout(local_size_x = 256) in;
layout(constant_id = 0) const uint vka_subgroup_size = 256;
buffer Seen { uint seen[]; };

/// Requires larger subgroups than Vulkan allows.
void main() { seen[0] = 1; }
