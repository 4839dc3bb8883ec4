#version 450
// glslangValidator -V -g0 arrays.frag -o arrays.spv, and with -DFETCH for arrays-fetch.spv.
#extension GL_EXT_nonuniform_qualifier : require
layout(binding = 0) uniform texture2D maps[3];
layout(binding = 1) uniform sampler plain;
layout(push_constant) uniform Constants { layout(offset = 16) vec4 tint; };
layout(location = 0) flat in int chosen;
layout(location = 0) out vec4 color;

void main() {
#ifdef FETCH
    color = texelFetch(sampler2D(maps[1], plain), ivec2(0), 0);
#else
    color = tint * texture(nonuniformEXT(sampler2D(maps[nonuniformEXT(chosen)], plain)), vec2(0));
#endif
}
