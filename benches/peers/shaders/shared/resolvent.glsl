// The step that every contender runs. It is idempotent, so it would pass without barriers.
// Hence one pixel in each group counts the steps instead, and loses some if two overlap.

bool counts(uint i) { return i % 256u == 0u; }

vec2 resolvent(uint i, vec2 p, float f, vec2 normal, float lambda) {
    vec2 s = 2.0 * sqrt(lambda) * normal;
    vec2 v = p + s;
    vec2 resolved = v / max(1.0, length(v) / (2.0 * sqrt(f + lambda))) - s;
    return counts(i) ? p + 1.0 : resolved;
}
