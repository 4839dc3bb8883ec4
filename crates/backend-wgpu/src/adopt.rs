//! Working on an application's own device and textures. We hold a reference to each, and never
//! destroy one or replace its handlers.

use drp2_core::{
    Extent3d, Object, Result, TextureDesc, TextureDimension, TextureFormat, TextureUsage,
    faults::NO_ADAPTER, kind, require,
};
use wgpu::TextureUsages;

use crate::{Wgpu, capabilities, conv, texture::Texture};

/// Why an application's texture can be refused.
pub mod rules {
    drp2_core::rules! {
        ADOPTED_TEXTURE: InvalidArgument, Semantic, "the wgpu texture cannot be adopted",
            "adopt a live texture of the adopted device, in a format that DRP2 has";
        ADOPTED_TWICE: InvalidState, Semantic, "the wgpu texture has been adopted already",
            "use the handle that it has, or release that first";
        ADOPTED_TEXTURE_READ: Usage, Semantic, "the adopted texture cannot be read back",
            "create the wgpu texture with COPY_SRC";
        ADOPTED_TEXTURE_VIEW: InvalidArgument, Semantic, "the adopted texture cannot have this view",
            "create it with the view's format in view_formats, and for cubes with layers in sixes";
    }
}

impl Wgpu {
    /// Runs on an application's device and its queue. `adapter` is the one that made them.
    ///
    /// The capabilities follow the device's features and limits, so request it with
    /// [`device_descriptor`](Self::device_descriptor) to have them all.
    pub fn adopt(
        adapter: &wgpu::Adapter,
        device: &wgpu::Device,
        queue: &wgpu::Queue,
    ) -> Result<Self> {
        let unfit = |why: &str| {
            let fix = "pass the device and queue that the adapter gave for Wgpu::device_descriptor";
            NO_ADAPTER.error().detail(why).hint(fix)
        };
        let (given, actual) = (adapter.get_info(), device.adapter_info());
        require!(given == actual, unfit("the device's adapter").expected(actual.name, given.name));
        let lacking = capabilities::lacking(adapter);
        require!(
            lacking.is_empty(),
            unfit(&format!("it lacks {lacking:?}")).hint("use a Vulkan, Metal or D3D12 adapter")
        );
        // The emulations need compute shaders and storage buffers.
        let mut low = None;
        let note = |limit, least, actual| low = Some(unfit(limit).expected(least, actual));
        wgpu::Limits::downlevel_defaults().check_limits_with_fail_fn(&device.limits(), true, note);
        low.map_or(Ok(()), Err)?;

        let backend = Self::on(adapter, device.clone(), queue.clone());
        let is_its_own = backend.gpu.checked(|| Ok(device.queue() == *queue)).unwrap_or(false);
        require!(is_its_own, unfit("the queue is another device's"));
        Ok(backend)
    }

    /// The device that it runs on.
    pub fn device(&self) -> &wgpu::Device {
        &self.gpu.device
    }

    /// The queue that it submits to.
    pub fn queue(&self) -> &wgpu::Queue {
        &self.queue.native
    }

    /// An application's texture in DRP2's terms.
    #[doc(hidden)]
    pub fn describe_texture(texture: &wgpu::Texture) -> Result<TextureDesc> {
        require!(!texture.usage().contains(TextureUsages::TRANSIENT_ATTACHMENT), {
            let fix = "create it without TRANSIENT_ATTACHMENT";
            rules::ADOPTED_TEXTURE.error().detail("it cannot keep its contents").hint(fix)
        });
        let format = conv::format_of(texture.format());
        let unknown = || rules::ADOPTED_TEXTURE.error().detail(format!("{:?}", texture.format()));
        let dimension = match texture.dimension() {
            wgpu::TextureDimension::D1 => TextureDimension::D1,
            wgpu::TextureDimension::D2 => TextureDimension::D2,
            wgpu::TextureDimension::D3 => TextureDimension::D3,
        };
        let mut usage = conv::usage_of(texture.usage());
        if dimension != TextureDimension::D2 {
            usage -= TextureUsage::RENDER_ATTACHMENT;
        }
        let wgpu::Extent3d { width, height, depth_or_array_layers: depth } = texture.size();
        Ok(TextureDesc {
            dimension,
            size: Extent3d { width, height, depth },
            format: format.ok_or_else(unknown)?,
            usage,
            mip_level_count: texture.mip_level_count(),
            sample_count: texture.sample_count(),
        })
    }

    /// The handle that a texture was last adopted under, until that object is destroyed.
    #[doc(hidden)]
    pub fn adopted_as(&self, texture: &wgpu::Texture) -> Option<drp2_core::Texture> {
        self.objects.adopted.get(texture).copied()
    }

    /// Takes the place of `Backend::create_texture`, for an object whose description is that of
    /// [`describe_texture`](Self::describe_texture).
    #[doc(hidden)]
    pub fn adopt_texture(
        &mut self,
        object: &Object<kind::Texture>,
        texture: &wgpu::Texture,
    ) -> Result {
        self.probe(texture).map_err(|error| {
            rules::ADOPTED_TEXTURE.error().detail(error.detail.as_deref().unwrap_or_default())
        })?;
        let has_twin = object.format.srgb_twin().is_some_and(|twin| self.can_view(texture, twin));
        let adopted = Texture::of(texture.clone(), object, has_twin);
        self.objects.textures.insert(object.slot(), adopted);
        self.objects.adopted.insert(texture.clone(), object.handle());
        Ok(())
    }

    /// A transition that is never submitted fails only for a foreign or destroyed texture.
    fn probe(&self, texture: &wgpu::Texture) -> Result {
        self.gpu.checked(|| {
            let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
            let state = wgpu::TextureUses::COPY_SRC;
            let transition = wgpu::TextureTransition { texture, selector: None, state };
            encoder.transition_resources(std::iter::empty(), std::iter::once(transition));
            encoder.finish();
            texture.create_view(&Default::default());
            Ok(())
        })
    }

    /// A texture does not tell its `view_formats`.
    fn can_view(&self, texture: &wgpu::Texture, format: TextureFormat) -> bool {
        let usages = [TextureUsages::TEXTURE_BINDING, TextureUsages::RENDER_ATTACHMENT];
        let view = wgpu::TextureViewDescriptor {
            format: Some(conv::texture_format(format)),
            usage: usages.into_iter().find(|&usage| texture.usage().contains(usage)),
            ..Default::default()
        };
        view.usage.is_some() && self.gpu.checked(|| Ok(texture.create_view(&view))).is_ok()
    }
}
