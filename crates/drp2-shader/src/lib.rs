//! Shader checking and reflection for the drp2 GPU runtime.
