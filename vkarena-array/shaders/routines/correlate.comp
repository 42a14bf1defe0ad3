#version 450
#extension GL_EXT_control_flow_attributes : require
#include <vkarena.glsl>

layout(local_size_x_id = 0) in;
// The results of an invocation. They are neighbours along the axis `along`, so they share loads.
layout(constant_id = 1) const int RUN = 4;

#ifdef T_IS_F64
#define Sum double
#else
#define Sum float
#endif

struct Axis {
    int x_len;
    int x_stride;
    int y_len;
    int y_stride;
    int taps;
    int tap_stride;
    int centre;
    int invocations;
};

layout(binding = 0) readonly buffer X { T x[]; };
layout(binding = 1) readonly buffer Weights { T weights[]; };
layout(binding = 2) buffer Y { T y[]; };
layout(binding = 3) uniform Layout { Axis axes[8]; } shape;

// A row of the weights lies along the axis `along`. A dispatch takes a range of the rows, and of
// the taps in each.
layout(push_constant) uniform Args {
    ivec2 rows;
    ivec2 taps;
    uint count;
    int axis_count;
    int along;
    int x_offset;
    int weights_offset;
    uint edge;
};

const uint ZERO = 0, CLAMP = 1, WRAP = 2, MIRROR = 3;

// The position in the array that has the value of position `i`, or -1 if that value is zero.
int inside(int i, int len) {
    if (uint(i) < uint(len)) return i;
    if (edge == ZERO) return -1;
    if (edge == CLAMP) return clamp(i, 0, len - 1);
    uint n = uint(len), distance = uint(i < 0 ? -1 - i : i);
    if (edge == WRAP) return int(i < 0 ? n - 1 - distance % n : distance % n);
    distance %= 2 * n;
    return int(min(distance, 2 * n - 1 - distance));
}

Sum value_at(bool has_values, int base, int i, Axis axis) {
    i = inside(i, axis.x_len);
    return has_values && i >= 0 ? Sum(x[base + i * axis.x_stride]) : Sum(0);
}

/// Correlates an array with weights, by the definition.
void main() {
    uint index = vka_index();
    if (index >= count) return;
    Axis line = shape.axes[along];

    int first = 0, y_base = 0;
    uint rest = index;
    for (int a = axis_count - 1; a >= 0; a--) {
        uint invocations = uint(shape.axes[a].invocations);
        int i = int(rest % invocations);
        rest /= invocations;
        if (a == along) first = i * RUN;
        else y_base += i * shape.axes[a].y_stride;
    }

    Sum sums[RUN], window[RUN];
    [[unroll]] for (int r = 0; r < RUN; r++) sums[r] = Sum(0);
    for (int row = rows.x; row < rows.y; row++) {
        int x_base = x_offset, weights_base = weights_offset;
        uint rest_of_row = uint(row);
        bool has_values = true;
        rest = index;
        for (int a = axis_count - 1; a >= 0; a--) {
            Axis axis = shape.axes[a];
            int i = int(rest % uint(axis.invocations));
            rest /= uint(axis.invocations);
            if (a == along) continue;
            int tap = int(rest_of_row % uint(axis.taps));
            rest_of_row /= uint(axis.taps);
            i = inside(i + tap - axis.centre, axis.x_len);
            has_values = has_values && i >= 0;
            x_base += i * axis.x_stride;
            weights_base += tap * axis.tap_stride;
        }

        int start = first - line.centre;
        [[unroll]] for (int r = 1; r < RUN; r++) {
            window[r] = value_at(has_values, x_base, start + taps.x + r - 1, line);
        }
        for (int tap = taps.x; tap < taps.y; tap++) {
            [[unroll]] for (int r = 1; r < RUN; r++) window[r - 1] = window[r];
            window[RUN - 1] = value_at(has_values, x_base, start + tap + RUN - 1, line);
            Sum weight = Sum(weights[weights_base + tap * line.tap_stride]);
            // As in SciPy, a NaN does not spread through a weight of zero.
            if (weight == Sum(0)) continue;
            [[unroll]] for (int r = 0; r < RUN; r++) sums[r] += weight * window[r];
        }
    }

    bool adds = rows.x > 0 || taps.x > 0;
    [[unroll]] for (int r = 0; r < RUN; r++) {
        int at = y_base + (first + r) * line.y_stride;
        if (first + r < line.y_len) y[at] = T(adds ? Sum(y[at]) + sums[r] : sums[r]);
    }
}
