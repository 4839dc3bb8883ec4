//! A copy of the latest picture, and the surface that shows it. The screen gets the very values that
//! `-o` saves, so nothing here converts between colour spaces.

use drp2::*;

use crate::{args::Size, picture::Picture};

pub(super) struct Screen {
    surface: Surface,
    layout: BindGroupLayout,
    pipeline: RenderPipeline,
    nearest: Sampler,
    linear: Sampler,
    /// A stream may destroy or overwrite its own while the window still needs it.
    picture: Option<Texture>,
    is_behind: bool,
}

impl Screen {
    const FORMAT: TextureFormat = TextureFormat::Rgba8Unorm;

    pub(super) fn new(device: &mut Device, window: impl Window) -> Result<Self> {
        let mut shader = |stage, name| {
            let desc = ShaderDesc::wgsl(stage, include_str!("screen.wgsl"), name);
            device.create_shader_module("window", &desc)
        };
        let vertex = shader(ShaderStage::Vertex, "cover")?;
        let desc = RenderPipelineDesc::new(vertex, shader(ShaderStage::Fragment, "paint")?);
        let entries = [(0, BindingType::SampledTexture), (1, BindingType::Sampler)]
            .map(|(binding, kind)| LayoutEntry::new(binding, kind, ShaderStages::FRAGMENT));
        let layout = device.create_bind_group_layout("window", &entries)?;
        let desc = RenderPipelineDesc { bind_group_layouts: &[layout], ..desc };
        let pipeline = device.create_render_pipeline("window", &desc)?;
        let nearest = device.create_sampler("window", &SamplerDesc::default())?;
        let linear = device.create_sampler("window", &SamplerDesc::linear())?;

        let surface = device.create_surface("window", window, 0, 0)?;
        let config = device.surface_config(surface)?;
        let formats = &device.surface_support(surface)?.formats;
        let plain = config.format.srgb_twin().filter(|twin| formats.contains(twin));
        let format = plain.unwrap_or(config.format);
        device.configure_surface(surface, &SurfaceConfig { format, ..config })?;
        let (picture, is_behind) = (None, false);
        Ok(Self { surface, layout, pipeline, nearest, linear, picture, is_behind })
    }

    /// Whether [`copy`](Self::copy) can take such a texture.
    pub(super) fn can_sample(desc: &TextureDesc) -> bool {
        desc.usage.contains(TextureUsage::TEXTURE_BINDING)
            && desc.dimension == TextureDimension::D2
            && desc.format.scalar_kind() == ScalarKind::Float
    }

    /// Takes a picture without its leaving the GPU.
    pub(super) fn copy(&mut self, device: &mut Device, source: Texture) -> Result {
        let Extent3d { width, height, .. } = device.texture_desc(source)?.size;
        let picture = self.sized(device, width, height)?;
        self.draw(device, source, picture)
    }

    pub(super) fn upload(&mut self, device: &mut Device, source: &Picture) -> Result {
        let picture = self.sized(device, source.size.width, source.size.height)?;
        device.write_texture(picture, source.rgba())
    }

    /// Whether the last frame was skipped.
    pub(super) fn is_behind(&self) -> bool {
        self.is_behind
    }

    pub(super) fn present(&mut self, device: &mut Device, size: Size) -> Result {
        let Some(picture) = self.picture else { return Ok(()) };
        device.resize_surface(self.surface, size.width, size.height)?;
        let image = device.acquire(self.surface)?;
        self.is_behind = image.is_none();
        let Some(image) = image else { return Ok(()) };
        self.draw(device, picture, image)?;
        device.present(self.surface).map(drop)
    }

    fn sized(&mut self, device: &mut Device, width: u32, height: u32) -> Result<Texture> {
        let usage = TextureUsage::all() - TextureUsage::STORAGE_BINDING;
        let desc = TextureDesc::d2(width, height, Self::FORMAT, usage);
        if let Some(old) = self.picture.take_if(|old| device.texture_desc(*old).ok() != Some(desc))
        {
            device.release(old)?;
        }
        let picture = self.picture.map_or_else(|| device.create_texture("window", &desc), Ok)?;
        Ok(*self.picture.insert(picture))
    }

    /// Draws `source` as large as fits in the middle of `target`, on black.
    fn draw(&self, device: &mut Device, source: Texture, target: Texture) -> Result {
        let (from, to) = (device.texture_desc(source)?, device.texture_desc(target)?);
        // Sampling decodes sRGB only if the target will encode it again.
        let is_srgb = |desc: TextureDesc| desc.format.channel() == Channel::Srgb;
        let format = from.format.srgb_twin().filter(|_| is_srgb(from) != is_srgb(to));
        let view = TextureViewDesc { format, ..TextureViewDesc::subresource(0, 0) };
        let view = device.create_texture_view("window", source, &view)?;
        let area = letterbox(from.size, to.size);
        let is_multiple = area.width.is_multiple_of(from.size.width);
        let sampler = if is_multiple { self.nearest } else { self.linear };
        let entries = [BindGroupEntry::new(0, view), BindGroupEntry::new(1, sampler)];
        let group = device.create_bind_group("window", self.layout, &entries)?;

        let mut encoder = device.encoder("window")?;
        let colors = [ColorAttachment::clear(target, Color::BLACK)];
        let mut pass = encoder.render_pass("window", &RenderPassDesc::colors(&colors))?;
        pass.set_pipeline(self.pipeline)?;
        pass.set_bind_group(0, group, &[])?;
        pass.set_viewport(area)?;
        pass.draw(0..3, 0..1)?;
        pass.end();
        device.enqueue([encoder.finish()?])?;
        device.release(group)?;
        device.release(view)
    }
}

fn letterbox(picture: Extent3d, window: Extent3d) -> Rect {
    let fitted = |length: u32, room: u32, other_length: u32, other_room: u32| {
        let scaled = u64::from(length) * u64::from(other_room) / u64::from(other_length);
        scaled.clamp(1, room.into()) as u32
    };
    let width = fitted(picture.width, window.width, picture.height, window.height);
    let height = fitted(picture.height, window.height, picture.width, window.width);
    Rect { x: (window.width - width) / 2, y: (window.height - height) / 2, width, height }
}
