//! Why a shader can be refused.

drp2_core::rules! {
    SHADER_SYNTAX: InvalidArgument, Semantic,
        "the shader does not parse", "correct the code";
    SHADER_INVALID: InvalidArgument, Semantic,
        "the shader breaks a rule of its language", "correct the code";
    SHADER_ENTRY_POINT: InvalidArgument, Semantic,
        "the shader has no such entry point", "name an entry point that the code has for this stage";
    SHADER_CONSTANT: InvalidArgument, Semantic,
        "the shader's overrides cannot be resolved", "give each override a valid default value";
    SHADER_UNSUPPORTED: InvalidArgument, Semantic,
        "the shader uses something that not every backend can run", "write the shader without it";
}
