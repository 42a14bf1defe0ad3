#version 450
layout(local_size_x = 1) in;
readonly buffer List { uint count; vec2 items[]; } list;
buffer Totals { vec2 sum; uint visits; };
buffer Single { uint last; };
readonly buffer Parts { float values[]; } parts[3];
uniform Scale { float factor; } scales[2];
buffer Unused { int unused[]; };
readonly buffer AlsoUnused { float also_unused[]; };

void main() {
    for (uint i = 0; i < list.count; i++) sum += list.items[i];
    sum.x += parts[0].values[0] + 10.0 * parts[1].values[0] + 100.0 * parts[2].values[0];
    sum.y += scales[0].factor - scales[1].factor;
    visits++;
    last = list.items.length();
}
