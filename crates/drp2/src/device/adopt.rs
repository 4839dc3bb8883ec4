//! Living inside an application that has its own wgpu device.

use drp2_backend_wgpu::{Wgpu, rules::ADOPTED_TWICE, wgpu};
use drp2_core::{Result, Texture};
use drp2_validate::{Objects, texture};

use super::Device;

impl Device<Wgpu> {
    /// A device that runs on an application's own, and whose work goes on its queue. Dropping it
    /// waits for that work, and leaves the application's objects as they are.
    ///
    /// ```
    /// use drp2::{Color, ColorAttachment, Device, RenderPassDesc, backend::wgpu};
    ///
    /// # let adapter = pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    /// # let (gpu, queue) = pollster::block_on(adapter.request_device(&Default::default()))?;
    /// # let frame = gpu.create_texture(&wgpu::TextureDescriptor {
    /// #     label: None,
    /// #     size: wgpu::Extent3d::default(),
    /// #     mip_level_count: 1,
    /// #     sample_count: 1,
    /// #     dimension: wgpu::TextureDimension::D2,
    /// #     format: wgpu::TextureFormat::Rgba8Unorm,
    /// #     usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::COPY_SRC,
    /// #     view_formats: &[],
    /// #     texture_binding_view_dimension: None,
    /// # });
    /// let mut device = Device::adopt(&adapter, &gpu, &queue)?;
    ///
    /// // In each frame:
    /// let target = device.adopt_texture("frame", &frame)?;
    /// let mut encoder = device.encoder("overlay")?;
    /// let colors = [ColorAttachment::clear(target, Color::BLACK)];
    /// encoder.render_pass("clear", &RenderPassDesc::colors(&colors))?.end();
    /// device.submit([encoder.finish()?])?;
    /// # assert_eq!(device.read_texture(target)?.texels, [0, 0, 0, 255]);
    /// device.release(target)?;
    /// // Whatever the application submits or presents from here on sees the result.
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn adopt(adapter: &wgpu::Adapter, gpu: &wgpu::Device, queue: &wgpu::Queue) -> Result<Self> {
        Wgpu::adopt(adapter, gpu, queue).map(Self::new)
    }

    /// A handle to a texture of this device's wgpu device, with the contents and usages that it
    /// has. Releasing the handle only drops a reference.
    ///
    /// A texture has one handle at a time, so that reading it while drawing to it is always caught.
    pub fn adopt_texture(&mut self, label: &str, native: &wgpu::Texture) -> Result<Texture> {
        let earlier = self.backend.adopted_as(native);
        let check = |objects: &mut Objects| {
            if let Some(earlier) = earlier.and_then(|handle| objects.get(handle).ok()) {
                return Err(ADOPTED_TWICE.error().with("as", earlier));
            }
            let desc = Wgpu::describe_texture(native)?;
            texture::check_desc(objects.capabilities(), &desc).map(|()| desc)
        };
        self.add(label, check, |backend, object| backend.adopt_texture(object, native))
    }
}
