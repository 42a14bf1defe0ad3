// Projects `p` onto a disc whose centre depends on `normal`, and whose radius on `f`.
vec2 resolvent(vec2 p, float f, vec2 normal, float lambda) {
    vec2 s = 2.0 * sqrt(lambda) * normal;
    vec2 v = p + s;
    return v / max(1.0, length(v) / (2.0 * sqrt(f + lambda))) - s;
}
