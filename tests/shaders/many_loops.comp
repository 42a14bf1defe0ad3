#version 450
#extension GL_EXT_control_flow_attributes : require

// Enough loops for the library to unroll them. `tests/safety/unrolling.rs` has its twin in Rust.
layout(constant_id = 0) const uint TURNS = 2;
// Its bits decide the branches that are constant.
layout(constant_id = 1) const uint PATTERN = 0;
// From 1 on, it ends with something that the library cannot unroll.
layout(constant_id = 2) const uint ENDING = 0;

layout(binding = 0) buffer Y { uint y[]; };

#define EACH(i, count) [[unroll]] for (uint i = 0; i < (count); i++)

uint hash, visits;
uvec2 slots[2];

void mix_in(uint k) {
    hash = hash * 31 + slots[k / 2 % 2][k % 2];
    if (hash >> 31 == 0) slots[k % 2].y += hash;
    else slots[1] = slots[0].yx + k;
}

bool next_bit() { return (PATTERN >> visits++ % 32 & 1) != 0; }

// Four loops.
void nest() {
    uint a = 1, b = 2;
    EACH(i, TURNS) {
        if (next_bit()) continue;
        EACH(j, i + 1) {
            mix_in(a + j);
            if (next_bit()) break;
            // These two phis read each other.
            uint old = a;
            a = b;
            b = old;
        }
        if ((hash & 256) != 0) {
            EACH(j, TURNS - i) if ((hash & 512) != 0) mix_in(j);
        } else {
            EACH(j, i) {
                if (j == 1) break;
                mix_in(b);
            }
        }
    }
}

void main() {
    hash = y[0];
    EACH(i, 2) slots[i] = 2 * i + uvec2(1, 2);
    visits = 0;
    nest(), nest(), nest(), nest(), nest(), nest(), nest(), nest();
    if (ENDING == 1) EACH(i, y[1]) hash += y[1];
    if (ENDING == 2) EACH(i, TURNS) {
        if (i == y[1]) break;
        hash += 2;
    }
    if (ENDING == 3) {
        slots[y[1] - 1].x = 4;
        hash += slots[1].x;
    }
    if (ENDING > 3) EACH(i, ENDING) hash = hash * hash + i;
    y[0] = hash;
}
