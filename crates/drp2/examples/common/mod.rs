//! What the examples share: their options, and a loop that saves one frame or shows many.

#![allow(dead_code, reason = "no example needs all of it")]

mod save;
mod window;

use std::collections::HashMap;

use clap::{Args, Parser};
use drp2::{backend::BackendKind, *};

pub(crate) type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Saves one frame as target/NAME.png, or shows the example in a window.
#[derive(Parser)]
struct CommandLine<Extra: Args> {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    extra: Extra,
}

#[derive(Args)]
struct Options {
    /// Open a window, which Escape closes
    #[arg(long)]
    window: bool,
    /// In pixels
    #[arg(long, default_value_t = 1280)]
    width: u32,
    /// In pixels
    #[arg(long, default_value_t = 720)]
    height: u32,
    /// The moment to save [default: 2], or to close the window at [default: never]
    #[arg(long)]
    seconds: Option<f32>,
    /// One of the backends that were built [default: the best]
    #[arg(long)]
    backend: Option<BackendKind>,
}

pub(crate) struct App {
    pub(crate) device: Device,
    name: &'static str,
    options: Options,
}

impl App {
    pub(crate) fn new(name: &'static str) -> Result<Self> {
        Self::with(name).map(|(app, ())| app)
    }

    /// For an example that has options of its own.
    pub(crate) fn with<Extra: Args>(name: &'static str) -> Result<(Self, Extra)> {
        let CommandLine { options, extra } = CommandLine::parse();
        let device = match options.backend {
            Some(backend) => Device::new(backend.open(None)?),
            None => Device::open()?,
        };
        Ok((Self { device, name, options }, extra))
    }

    /// Calls `draw` for each frame.
    pub(crate) fn run(
        mut self,
        mut draw: impl FnMut(&mut Device, &mut Frame) -> Outcome,
    ) -> Outcome {
        let (is_surface, mut attachments) = (self.options.window, HashMap::new());
        let mut draw = |device: &mut Device, target, seconds| {
            let size = device.texture_desc(target)?.size;
            let attachments = &mut attachments;
            draw(device, &mut Frame { target, is_surface, seconds, size, attachments })
        };
        if is_surface {
            return window::show(self, &mut draw);
        }
        let Options { width, height, seconds, .. } = self.options;
        let (format, usage) = (TextureFormat::Rgba8UnormSrgb, TextureUsage::RENDER_ATTACHMENT);
        let desc = TextureDesc::d2(width, height, format, usage);
        let target = self.device.create_texture("target", &desc)?;
        draw(&mut self.device, target, seconds.unwrap_or(2.0))?;
        println!("Drawn on {} ({})", self.device.adapter().backend, self.device.adapter().name);
        save::png(self.name, desc.size, &self.device.read_texture(target)?.texels)
    }
}

pub(crate) struct Frame<'a> {
    /// An sRGB texture, to be drawn to in this frame only.
    pub(crate) target: Texture,
    pub(crate) is_surface: bool,
    pub(crate) seconds: f32,
    size: Extent3d,
    attachments: &'a mut HashMap<&'static str, Texture>,
}

impl Frame<'_> {
    pub(crate) fn aspect(&self) -> f32 {
        self.size.width as f32 / self.size.height as f32
    }

    /// Describes an attachment of the target's size.
    pub(crate) fn sized(&self, format: TextureFormat) -> TextureDesc {
        TextureDesc::d2(self.size.width, self.size.height, format, TextureUsage::RENDER_ATTACHMENT)
    }

    /// The texture of this label, which lasts from frame to frame until `desc` changes.
    pub(crate) fn attachment(
        &mut self,
        device: &mut Device,
        label: &'static str,
        desc: TextureDesc,
    ) -> Result<Texture> {
        if let Some(&old) = self.attachments.get(label) {
            if device.texture_desc(old)? == desc {
                return Ok(old);
            }
            // The device keeps it until the frames that use it are done.
            device.release(old)?;
        }
        let texture = device.create_texture(label, &desc)?;
        self.attachments.insert(label, texture);
        Ok(texture)
    }
}

/// A bind group whose bindings count from 0, and its layout.
pub(crate) fn bind(
    device: &mut Device,
    label: &str,
    stages: ShaderStages,
    bindings: &[(BindingType, BindingResource)],
) -> Result<(BindGroupLayout, BindGroup)> {
    let (types, resources): (Vec<_>, Vec<_>) = (bindings.iter().zip(0..))
        .map(|(&(kind, it), n)| (LayoutEntry::new(n, kind, stages), BindGroupEntry::new(n, it)))
        .unzip();
    let layout = device.create_bind_group_layout(label, &types)?;
    Ok((layout, device.create_bind_group(label, layout, &resources)?))
}

/// WGSL with several entry points.
pub(crate) struct Wgsl(pub(crate) &'static str);

impl Wgsl {
    fn module(&self, device: &mut Device, stage: ShaderStage, name: &str) -> Result<ShaderModule> {
        device.create_shader_module(name, &ShaderDesc::wgsl(stage, self.0, name))
    }

    /// A pipeline of a vertex shader and, if `names` has a second, a fragment shader.
    pub(crate) fn render(
        &self,
        device: &mut Device,
        names: &[&str],
        bind_group_layouts: &[BindGroupLayout],
        state: RenderState,
    ) -> Result<RenderPipeline> {
        let vertex = self.module(device, ShaderStage::Vertex, names[0])?;
        let fragment = names.get(1).map(|name| self.module(device, ShaderStage::Fragment, name));
        let fragment = fragment.transpose()?;
        let desc = RenderPipelineDesc { vertex, fragment, bind_group_layouts, state };
        device.create_render_pipeline(&names.join(", "), &desc)
    }

    pub(crate) fn compute(
        &self,
        device: &mut Device,
        name: &str,
        bind_group_layouts: &[BindGroupLayout],
    ) -> Result<ComputePipeline> {
        let shader = self.module(device, ShaderStage::Compute, name)?;
        device.create_compute_pipeline(name, &ComputePipelineDesc::new(shader, bind_group_layouts))
    }
}
