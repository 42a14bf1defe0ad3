#version 450
#extension GL_EXT_control_flow_attributes : require
#include <vkarena.glsl>

layout(local_size_x_id = 0) in;
// The results of an invocation. They are neighbours along the axis `ALONG`, so they share loads.
layout(constant_id = 1) const int RUN = 4;
// The taps that one turn of the inner loop takes. Their values and weights are held in registers.
layout(constant_id = 2) const int CHUNK = 4;
layout(constant_id = 3) const int AXES = 1;
// A row of the weights lies along this axis.
layout(constant_id = 4) const int ALONG = 0;
// Whether that axis is contiguous and aligned in both arrays, so that four values move at a time.
layout(constant_id = 5) const bool BY_FOURS = false;
// Then loads start this many values early, at a multiple of four.
layout(constant_id = 6) const int LEAD = 0;

const int WINDOW = BY_FOURS ? (LEAD + RUN + CHUNK + 2) / 4 * 4 : RUN + CHUNK - 1;

#define EACH(i, count) [[unroll]] for (int i = 0; i < (count); i++)

#ifdef T_IS_F16
#include "../half.glsl"
#define ROUNDED(sums) T_VEC4(nearest_f16(floatBitsToUint(sums)))
#else
#define ROUNDED(sums) T_VEC4(sums)
#endif

#ifdef T_IS_F64
#define Sum double
#define Sums dvec4
#else
#define Sum float
#define Sums vec4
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
layout(binding = 0) readonly buffer FoursOfX { T_VEC4 x_fours[]; };
layout(binding = 1) readonly buffer Weights { T weights[]; };
layout(binding = 2) buffer Y { T y[]; };
layout(binding = 2) buffer FoursOfY { T_VEC4 y_fours[]; };
layout(binding = 3) uniform Layout { Axis axes[8]; } shape;

// A dispatch takes a range of the rows of the weights, and of the taps in each.
layout(push_constant) uniform Args {
    ivec2 rows;
    ivec2 taps;
    uint count;
    int x_offset;
    int weights_offset;
    uint edge;
};

const uint ZERO = 0, CLAMP = 1, WRAP = 2, MIRROR = 3;

// The edge repeats the array after this many positions. Zero if it does not repeat it.
uint period(int len) { return edge == WRAP ? uint(len) : edge == MIRROR ? 2 * uint(len) : 0; }

// Position `i`, moved into the first period if there is one.
int reduced(int i, int len) {
    uint n = period(len);
    if (n == 0 || uint(i) < n) return i;
    return int(i < 0 ? n - 1 - uint(-1 - i) % n : uint(i) % n);
}

// The position in the array that has the value of a reduced position, or -1 if that value is zero.
int inside(int i, int len) {
    if (edge == MIRROR) return int(min(uint(i), period(len) - 1 - uint(i)));
    return edge == ZERO && uint(i) >= uint(len) ? -1 : clamp(i, 0, len - 1);
}

Sum window[WINDOW];

// Fills the window from position `start` of the line at `base`.
void load(bool has_values, int base, int start, Axis line) {
    if (!has_values || start < 0 || start + WINDOW > line.x_len) {
        int at = reduced(start, line.x_len), end = int(period(line.x_len));
        EACH(i, WINDOW) {
            int position = inside(at, line.x_len);
            bool exists = has_values && position >= 0;
            window[i] = exists ? Sum(x[base + position * line.x_stride]) : Sum(0);
            at = at + 1 == end ? 0 : at + 1;
        }
    } else if (BY_FOURS) {
        EACH(i, WINDOW / 4) {
            Sums four = Sums(x_fours[((base + start) >> 2) + i]);
            EACH(part, 4) window[4 * i + part] = four[part];
        }
    } else {
        EACH(i, WINDOW) window[i] = Sum(x[base + (start + i) * line.x_stride]);
    }
}

/// Correlates an array with weights, by the definition.
void main() {
    uint rest = vka_index();
    if (rest >= count) return;
    Axis line = shape.axes[ALONG];

    int own[AXES], y_base = 0;
    EACH(back, AXES) {
        int a = AXES - 1 - back;
        uint invocations = uint(shape.axes[a].invocations);
        own[a] = int(a == 0 ? rest : rest % invocations) * (a == ALONG ? RUN : 1);
        rest /= invocations;
        y_base += own[a] * shape.axes[a].y_stride;
    }

    Sum sums[RUN];
    EACH(r, RUN) sums[r] = Sum(0);
    for (int row = rows.x; row < rows.y; row++) {
        int x_base = x_offset, weights_base = weights_offset;
        uint rest_of_row = uint(row);
        bool has_values = true;
        EACH(back, AXES) {
            int a = AXES - 1 - back;
            if (a == ALONG) continue;
            Axis axis = shape.axes[a];
            int i = own[a];
            if (axis.taps > 1) {
                int tap = int(rest_of_row % uint(axis.taps));
                rest_of_row /= uint(axis.taps);
                i = inside(reduced(i + tap - axis.centre, axis.x_len), axis.x_len);
                has_values = has_values && i >= 0;
                weights_base += tap * axis.tap_stride;
            }
            x_base += i * axis.x_stride;
        }

        for (int first = taps.x; first < taps.y; first += CHUNK) {
            load(has_values, x_base, own[ALONG] - line.centre + first - LEAD, line);
            EACH(tap, CHUNK) {
                int kept = min(first + tap, taps.y - 1);
                Sum weight = Sum(weights[weights_base + kept * line.tap_stride]);
                // As in SciPy, a NaN does not spread through a weight of zero.
                if (first + tap < taps.y && weight != Sum(0)) {
                    EACH(r, RUN) sums[r] += weight * window[LEAD + tap + r];
                }
            }
        }
    }

    bool adds = rows.x > 0 || taps.x > 0;
    int left = line.y_len - own[ALONG];
    if (BY_FOURS) {
        EACH(i, RUN / 4) if (4 * i < left) {
            Sums four = Sums(sums[4 * i], sums[4 * i + 1], sums[4 * i + 2], sums[4 * i + 3]);
            int at = (y_base >> 2) + i;
            y_fours[at] = ROUNDED(adds ? Sums(y_fours[at]) + four : four);
        }
    } else {
        EACH(r, RUN) if (r < left) {
            int at = y_base + r * line.y_stride;
            y[at] = ROUNDED(Sums(adds ? Sum(y[at]) + sums[r] : sums[r])).x;
        }
    }
}
