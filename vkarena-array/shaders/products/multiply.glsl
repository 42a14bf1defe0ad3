// Products of `T`, where a vector of two floats is a complex number.
#if defined(T_IS_F32X2) || defined(T_IS_F64X2)
#define IS_COMPLEX
T multiply(T x, T y) { return T(x.x * y.x - x.y * y.y, x.x * y.y + x.y * y.x); }
#else
T multiply(T x, T y) { return x * y; }
#endif
