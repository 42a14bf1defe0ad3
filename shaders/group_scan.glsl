// Exclusive prefix sums of 256 counts, for the invocations of one group of 16 or more.
//
// Give each count to `put_count`, call `scan_counts` from all invocations, and ask `counts_before`.
#extension GL_EXT_control_flow_attributes : enable

// Rows of 16 counts, with the row's sum after each. That also puts the rows on different banks.
shared uint scanned[16 * 17];

void put_count(uint i, uint count) { scanned[i + i / 16u] = count; }

void scan_counts() {
    barrier();
    uint row = gl_LocalInvocationID.x;
    if (row < 16u) {
        uint sum = 0u;
        [[unroll]] for (uint j = 0u; j < 16u; j++) {
            uint count = scanned[17u * row + j];
            scanned[17u * row + j] = sum;
            sum += count;
        }
        scanned[17u * row + 16u] = sum;
    }
    barrier();
}

uint counts_before(uint i) {
    uint sum = scanned[i + i / 16u];
    [[unroll]] for (uint row = 0u; row < 15u; row++) {
        uint row_sum = scanned[17u * row + 16u];
        sum += row < i / 16u ? row_sum : 0u;
    }
    return sum;
}
