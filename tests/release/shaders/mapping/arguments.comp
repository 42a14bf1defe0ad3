#version 450
layout(local_size_x = 1) in;
writeonly buffer Out { float seen[]; };
layout(push_constant) uniform Args {
    bool on, off;
    int type;
    vec3 self;
    uint maxCount;
    mat3 turn;
    layout(row_major) mat2x3 rows;
};

void main() {
    seen[0] = on ? 1.0 : 0.0;
    seen[1] = off ? 1.0 : 0.0;
    seen[2] = float(type);
    seen[3] = self.z;
    seen[4] = float(maxCount);
    seen[5] = turn[2][1];
    seen[6] = rows[1][2];
}
