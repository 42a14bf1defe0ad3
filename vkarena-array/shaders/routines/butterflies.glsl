// Transforms of up to 32 values within the array `v`. Every argument is a constant once the loops
// are unrolled, so `v` stays in registers and the branches vanish.
//
// `table` is the position in `roots` of the roots of unity of order `radix`.

// cos(2πk/32), for k from 1 to 7.
T cosine(uint k) {
    return k == 1 ? T(0.98078528040323044913LF)
         : k == 2 ? T(0.92387953251128675613LF)
         : k == 3 ? T(0.83146961230254523708LF)
         : k == 4 ? T(0.70710678118654752440LF)
         : k == 5 ? T(0.55557023301960222474LF)
         : k == 6 ? T(0.38268343236508977173LF)
                  : T(0.19509032201612826785LF);
}

// `value` times exp(−2πik/32).
C turned(C value, uint k) {
    if (k % 8 != 0) value = times(value, C(cosine(k % 8), -cosine(8 - k % 8)));
    if ((k & 8) != 0) value = times_minus_i(value);
    return k >= 16 ? -value : value;
}

// A butterfly treats its values as a matrix, and transforms first the columns and then the rows.
// `butterfly_cost` in `unrolled.rs` splits a radix in the same way.
struct Split { uint radix; uint rows; uint columns; bool is_coprime; };

Split split(uint radix) {
    uint rows = radix == 8 ? 1
              : radix % 4 == 0 ? 4
              : radix % 2 == 0 ? 2
              : radix % 3 == 0 ? 3
              : radix % 5 == 0 ? 5 : 1;
    uint columns = radix / rows;
    return Split(radix, rows, columns, rows == 1 || columns % (rows == 4 ? 2 : rows) != 0);
}

// The position in `v` of result `k` of the butterfly in this turn. Coprime sides need no twiddles
// between them, if values and results are placed as in the prime-factor algorithm.
uint result_at(Split it, uint turn, uint k) {
    uint along_row = it.is_coprime ? k % it.columns * it.rows : k / it.rows;
    return turn * it.radix + (k % it.rows * it.columns + along_row) % it.radix;
}

#define AT(i) v[first + (start + (i) * step) % radix]

// Transforms `n` evenly spaced values of the butterfly at `first`. `n` is from 2 to 5, or 8.
void small_transform(uint n, uint first, uint start, uint step, uint radix) {
    if (n == 2) {
        C a = AT(0), b = AT(1);
        AT(0) = a + b;
        AT(1) = a - b;
    } else if (n == 3) {
        C a = AT(0), b = AT(1), c = AT(2);
        C middle = a - T(0.5) * (b + c), side = T(0.86602540378443864676LF) * times_minus_i(b - c);
        AT(0) = a + (b + c);
        AT(1) = middle + side;
        AT(2) = middle - side;
    } else if (n == 4) {
        four(AT(0), AT(1), AT(2), AT(3));
    } else if (n == 5) {
        const C w1 = C(0.30901699437494742410LF, 0.95105651629515357212LF);
        const C w2 = C(-0.80901699437494742410LF, 0.58778525229247312917LF);
        C a = AT(0), b = AT(1), c = AT(2), d = AT(3), e = AT(4);
        C sum1 = b + e, sum2 = c + d;
        C turned1 = times_minus_i(b - e), turned2 = times_minus_i(c - d);
        C middle1 = a + w1.x * sum1 + w2.x * sum2, side1 = w1.y * turned1 + w2.y * turned2;
        C middle2 = a + w2.x * sum1 + w1.x * sum2, side2 = w2.y * turned1 - w1.y * turned2;
        AT(0) = a + (sum1 + sum2);
        AT(1) = middle1 + side1;
        AT(2) = middle2 + side2;
        AT(3) = middle2 - side2;
        AT(4) = middle1 - side1;
    } else if (n == 8) {
        C a = AT(0), b = AT(2), c = AT(4), d = AT(6), e = AT(1), f = AT(3), g = AT(5), h = AT(7);
        four(a, b, c, d);
        four(e, f, g, h);
        f = cosine(4) * (times_minus_i(f) + f);
        g = times_minus_i(g);
        h = cosine(4) * (times_minus_i(h) - h);
        AT(0) = a + e, AT(1) = b + f, AT(2) = c + g, AT(3) = d + h;
        AT(4) = a - e, AT(5) = b - f, AT(6) = c - g, AT(7) = d - h;
    }
}

// The same for any odd `n`. Values i and n − i have conjugate roots, and so have results k and
// n − k. That leaves a quarter of the products in the definition.
void odd_transform(uint n, uint first, uint start, uint step, uint radix, uint table) {
    C sums[15], differences[15], zeroth = AT(0);
    EACH(i, n / 2) {
        sums[i] = AT(i + 1) + AT(n - 1 - i);
        differences[i] = times_minus_i(AT(i + 1) - AT(n - 1 - i));
        AT(0) += sums[i];
    }
    EACH(k, n / 2) {
        C middle = zeroth, side = C(0);
        EACH(i, n / 2) {
            uint power = (i + 1) * (k + 1) % n;
            C root = roots[table + min(power, n - power) * (radix / n)];
            middle += root.x * sums[i];
            side += (2 * power < n ? root.y : -root.y) * differences[i];
        }
        AT(k + 1) = middle - side;
        AT(n - 1 - k) = middle + side;
    }
}

// Does a butterfly for each turn. The results lie where `result_at` says.
void butterflies(uint radix, uint turns, uint table) {
    Split it = split(radix);
    uint rows = it.rows, columns = it.columns, step = it.is_coprime ? rows : 1;
    EACH(i, turns * columns) {
        small_transform(rows, i / columns * radix, i % columns * step, columns, radix);
    }
    if (!it.is_coprime) EACH(i, turns * radix) {
        uint power = i % radix / columns * (i % columns);
        if (32 % radix == 0) v[i] = turned(v[i], 32 / radix * power);
        else if (power > 0) v[i] = times(v[i], roots[table + power]);
    }
    EACH(i, turns * rows) {
        uint first = i / rows * radix, start = i % rows * columns;
        if (columns <= 5 || columns == 8) small_transform(columns, first, start, step, radix);
        else odd_transform(columns, first, start, step, radix, table);
    }
}
