//! The null backend with a GPU's capabilities, so that the two owe the same verdicts.

use std::time::Duration;

use drp2::{
    AdapterInfo, AnyHandle, Backend, Capabilities, Result, Serial, TexelLayout,
    backend::{
        Null,
        custom::{
            Object, Slot,
            list::{CommandList, TextureBox},
        },
    },
    kind,
};

pub struct Posing(pub Null, pub Capabilities);

macro_rules! delegate {
    ($($name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        unsafe fn $name(&mut self, $($argument: $type),*) -> $output {
            // SAFETY: the null backend touches no driver, and relies on no capability.
            unsafe { self.0.$name($($argument),*) }
        }
    )*};
}

impl Backend for Posing {
    fn adapter(&self) -> &AdapterInfo {
        self.0.adapter()
    }

    fn capabilities(&self) -> &Capabilities {
        &self.1
    }

    fn poll(&mut self) -> Result<Serial> {
        self.0.poll()
    }

    unsafe fn is_exact(&self, readback: Slot<kind::Readback>) -> bool {
        // SAFETY: the caller's guarantees are about the backend that is inside.
        unsafe { self.0.is_exact(readback) }
    }

    delegate! {
        create_buffer(buffer: &Object<kind::Buffer>) -> Result;
        create_texture(texture: &Object<kind::Texture>) -> Result;
        create_sampler(sampler: &Object<kind::Sampler>) -> Result;
        create_shader_module(shader: &Object<kind::ShaderModule>) -> Result;
        create_bind_group_layout(layout: &Object<kind::BindGroupLayout>) -> Result;
        create_bind_group(group: &Object<kind::BindGroup>) -> Result;
        create_render_pipeline(pipeline: &Object<kind::RenderPipeline>) -> Result;
        create_compute_pipeline(pipeline: &Object<kind::ComputePipeline>) -> Result;
        create_query_set(set: &Object<kind::QuerySet>) -> Result;
        create_recording(recording: &Object<kind::Recording>) -> Result;
        destroy(object: AnyHandle) -> ();
        write_buffer(buffer: Slot<kind::Buffer>, offset_bytes: u64, data: &[u8]) -> Result;
        write_texture(region: TextureBox, layout: TexelLayout, data: &[u8]) -> Result;
        run(list: &CommandList) -> Result;
        read_buffer(
            readback: &Object<kind::Readback>, buffer: Slot<kind::Buffer>, offset_bytes: u64
        ) -> Result;
        read_texture(readback: &Object<kind::Readback>, region: TextureBox) -> Result;
        readback_bytes(readback: Slot<kind::Readback>) -> Result<&[u8]>;
        submit(serial: Serial) -> Result;
        wait(serial: Serial, timeout: Duration) -> Result<Serial>;
    }
}
