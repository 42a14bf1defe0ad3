#version 450
#extension GL_EXT_debug_printf : require
layout(local_size_x = 1) in;
buffer Count { uint count[]; };

void main() {
    debugPrintfEXT("the count is %u", count[0]);
    count[0]++;
}
