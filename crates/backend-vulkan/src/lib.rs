//! The raw Vulkan backend of the drp2 GPU runtime.
