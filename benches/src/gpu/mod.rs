//! What a workload needs of a GPU API, and the contenders that provide it.
//!
//! Dispatch is static and each method is the call that the API's user would write, so the trait
//! costs nothing. Workloads keep two rules, which let the floor do without any tracking:
//!
//! - They write only to buffers that no unfinished work uses.
//! - Between two waits, no copy touches bytes that other work writes.

#[cfg(feature = "blade")]
mod blade;
mod floor;
mod session;
mod typed;
mod wgpu;

use std::time::{Duration, Instant};

use anyhow::Result;

#[cfg(feature = "blade")]
pub(crate) use self::blade::Blade;
pub(crate) use self::{
    floor::Floor,
    session::{Numbering, Protocol},
    typed::Typed,
    wgpu::Wgpu,
};

/// Every texture is `rgba8unorm` and this wide and high, which makes a row 256 bytes.
pub(crate) const SIDE: u32 = 64;

/// What a buffer is for. All can be written, and the last two can be copied and read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Usage {
    Vertex,
    Uniform,
    Storage,
    /// Bulk data, which has to reach the GPU's own memory.
    Transfer,
}

/// One entry of a layout. Storage is for compute shaders, and all else for fragment shaders.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Binding {
    Uniform,
    DynamicUniform,
    Input,
    Output,
    Texture,
    Sampler,
}

/// One entry of a bind group.
pub(crate) enum Resource<'a, G: Gpu> {
    /// This many bytes from the start.
    Buffer(&'a G::Buffer, u64),
    Texture(&'a G::Texture),
    /// The contender's one sampler, which takes the nearest texel.
    Sampler,
}

/// A place in a buffer, in bytes.
pub(crate) type At<'a, G> = (&'a <G as Gpu>::Buffer, u64);

pub(crate) trait Gpu: Sized + 'static {
    /// Whether a pass ignores the value that it is given to clear to.
    const ONLY_CLEARS_TO_ZERO: bool = false;

    type Buffer;
    type Texture;
    type Layout;
    type Group;
    type RenderPipeline;
    type ComputePipeline;
    type Encoder;
    type Recording;
    /// Dropping it ends the pass.
    type RenderPass<'a>: RenderPass<Self>;

    fn buffer(&mut self, usage: Usage, size_bytes: u64) -> Result<Self::Buffer>;

    fn buffer_with(&mut self, usage: Usage, data: &[u8]) -> Result<Self::Buffer> {
        let buffer = self.buffer(usage, data.len() as u64)?;
        self.write((&buffer, 0), data)?;
        Ok(buffer)
    }

    fn texture(&mut self) -> Result<Self::Texture>;
    fn layout(&mut self, bindings: &'static [Binding]) -> Result<Self::Layout>;
    fn group(&mut self, layout: &Self::Layout, entries: &[Resource<Self>]) -> Result<Self::Group>;

    /// Runs `vertex` and `fragment` on triangles of `vec2f` corners, and adds their colours.
    fn render_pipeline(
        &mut self,
        wgsl: &str,
        layout: &Self::Layout,
    ) -> Result<Self::RenderPipeline>;

    /// Runs `main`.
    fn compute_pipeline(
        &mut self,
        wgsl: &str,
        layout: &Self::Layout,
    ) -> Result<Self::ComputePipeline>;

    // Submitted work may still be using what these release.
    fn release_buffer(&mut self, buffer: Self::Buffer) -> Result<()>;
    fn release_texture(&mut self, texture: Self::Texture) -> Result<()>;
    fn release_group(&mut self, group: Self::Group) -> Result<()>;

    fn encoder(&mut self) -> Result<Self::Encoder>;

    /// Opens a pass that first sets every channel of `target` to `clear`.
    fn render_pass<'a>(
        &'a mut self,
        encoder: &'a mut Self::Encoder,
        target: &Self::Texture,
        clear: u8,
    ) -> Result<Self::RenderPass<'a>>;

    /// Records a pass that clears `target` to zero and draws, in the API's best form for reuse.
    fn keep(
        &mut self,
        target: &Self::Texture,
        script: &impl Script<Self>,
    ) -> Result<Self::Recording>;

    /// Submits a kept pass.
    fn replay(&mut self, recording: &Self::Recording) -> Result<()>;

    /// Records a pass that dispatches one workgroup.
    fn compute_pass(
        &mut self,
        encoder: &mut Self::Encoder,
        pipeline: &Self::ComputePipeline,
        group: &Self::Group,
    ) -> Result<()>;

    fn copy(
        &mut self,
        encoder: &mut Self::Encoder,
        source: At<Self>,
        destination: At<Self>,
        size_bytes: u64,
    ) -> Result<()>;

    fn copy_texture(
        &mut self,
        encoder: &mut Self::Encoder,
        source: &Self::Texture,
        destination: &Self::Buffer,
    ) -> Result<()>;

    fn write(&mut self, destination: At<Self>, data: &[u8]) -> Result<()>;

    /// Blocks until `bytes` holds the start of `buffer`.
    fn read(&mut self, buffer: &Self::Buffer, bytes: &mut [u8]) -> Result<()>;

    /// Finishes the encoders and sends them in one call, after all earlier writes.
    fn submit(&mut self, encoders: impl IntoIterator<Item = Self::Encoder>) -> Result<()>;

    /// Ends a frame, for a contender that gathers its submits.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Blocks until submitted work is done, and reclaims what it held.
    fn wait(&mut self) -> Result<()>;

    /// As [`wait`](Self::wait), but work that has been held back is dropped instead of run.
    fn discard(&mut self) -> Result<()> {
        self.wait()
    }

    /// False where nothing draws, so that there is no picture to check.
    fn runs_shaders(&self) -> bool {
        true
    }

    /// How long the contender takes over `work`.
    fn time(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<Duration> {
        let start = Instant::now();
        work(self)?;
        Ok(start.elapsed())
    }
}

pub(crate) trait RenderPass<G: Gpu> {
    fn set_pipeline(&mut self, pipeline: &G::RenderPipeline) -> Result<()>;
    fn set_group(&mut self, group: &G::Group, dynamic_offset: Option<u32>) -> Result<()>;
    fn set_vertices(&mut self, buffer: &G::Buffer) -> Result<()>;
    /// Draws one triangle of the vertex buffer.
    fn draw(&mut self, triangle: u32) -> Result<()>;
}

/// The commands of a pass.
pub(crate) trait Script<G: Gpu> {
    fn run(&self, pass: &mut impl RenderPass<G>) -> Result<()>;
}

/// An encoder with one pass, which clears `target` and runs `script`.
pub(crate) fn encode<G: Gpu>(
    gpu: &mut G,
    target: &G::Texture,
    clear: u8,
    script: &impl Script<G>,
) -> Result<G::Encoder> {
    let mut encoder = gpu.encoder()?;
    script.run(&mut gpu.render_pass(&mut encoder, target, clear)?)?;
    Ok(encoder)
}

/// The value of a channel that holds `byte`.
fn unorm(byte: u8) -> f64 {
    f64::from(byte) / 255.0
}
