//! Why a shader can be refused.

drp2_core::rules! {
    SHADER_SYNTAX: InvalidArgument, Semantic, "the shader does not compile", "correct the code";
    SHADER_INVALID: InvalidArgument, Semantic,
        "the shader breaks a rule of its language", "correct the code";
    SHADER_ENTRY_POINT: InvalidArgument, Semantic, "the shader has no such entry point",
        "name an entry point that the code has for this stage";
    SHADER_CONSTANT: InvalidArgument, Semantic,
        "an override or specialization constant cannot be resolved",
        "give it a default value that the rest of the code can use";
    SHADER_COMBINED_SAMPLER: InvalidArgument, Semantic,
        "the shader has a combined image sampler, but a binding holds either a texture or a sampler",
        "declare a `texture2D` and a `sampler` in two bindings, and sample with `texture(sampler2D(t, s), uv)`";
    SHADER_UNSUPPORTED: InvalidArgument, Semantic,
        "the shader uses something that not every backend can run", "write the shader without it";
    SHADER_COMPLEXITY: InvalidArgument, Semantic,
        "the shader is too large or too deeply nested", "simplify or split it";
    SHADER_COMPILER: InvalidArgument, Semantic, "the shader compiler gave up on the code",
        "check the code with its language's own validator, and report it if that accepts it";
}
