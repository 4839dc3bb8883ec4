//! Working on an application's own device and textures. We hold a reference to each, and never
//! destroy one or replace its handlers.

use drp2_core::{
    Extent3d, Object, Result, TextureDesc, TextureDimension, TextureFormat, TextureUsage,
    faults::NO_ADAPTER, kind, require,
};

use crate::{Wgpu, capabilities, conv, objects::Texture};

/// Why an application's texture can be refused.
pub mod rules {
    drp2_core::rules! {
        ADOPTED_TEXTURE: InvalidArgument, Semantic, "the wgpu texture cannot be adopted",
            "adopt a live texture of the adopted device, in a format that DRP2 has";
        ADOPTED_TEXTURE_READ: Usage, Semantic, "the adopted texture cannot be read back",
            "create the wgpu texture with COPY_SRC";
    }
}

impl Wgpu {
    /// Runs on an application's device and its queue. `adapter` is the one that made it.
    ///
    /// The capabilities follow the device's features and limits, so request it with
    /// [`device_descriptor`](Self::device_descriptor) to have them all.
    pub fn adopt(adapter: &wgpu::Adapter, device: &wgpu::Device) -> Result<Self> {
        let (given, actual) = (adapter.get_info(), device.adapter_info());
        require!(
            given == actual,
            NO_ADAPTER.error().detail("the device's adapter").expected(actual.name, given.name)
        );
        let lacking = capabilities::lacking(adapter);
        require!(lacking.is_empty(), NO_ADAPTER.error().detail(format!("it lacks {lacking:?}")));
        Ok(Self::on(adapter, device.clone()))
    }

    /// The device that it runs on.
    pub fn device(&self) -> &wgpu::Device {
        &self.gpu.device
    }

    /// An application's texture in DRP2's terms.
    pub fn describe_texture(texture: &wgpu::Texture) -> Result<TextureDesc> {
        let mut formats = TextureFormat::ALL.iter().copied();
        let format = formats.find(|&format| conv::texture_format(format) == texture.format());
        let unknown = || rules::ADOPTED_TEXTURE.error().detail(format!("{:?}", texture.format()));
        let has = |usage: &TextureUsage| texture.usage().contains(conv::texture_usage(*usage));
        let wgpu::Extent3d { width, height, depth_or_array_layers: depth } = texture.size();
        Ok(TextureDesc {
            dimension: match texture.dimension() {
                wgpu::TextureDimension::D1 => TextureDimension::D1,
                wgpu::TextureDimension::D2 => TextureDimension::D2,
                wgpu::TextureDimension::D3 => TextureDimension::D3,
            },
            size: Extent3d { width, height, depth },
            format: format.ok_or_else(unknown)?,
            usage: TextureUsage::all().iter().filter(has).collect(),
            mip_level_count: texture.mip_level_count(),
            sample_count: texture.sample_count(),
        })
    }

    /// Takes the place of `Backend::create_texture`, for an object whose description is that of
    /// [`describe_texture`](Self::describe_texture).
    pub fn adopt_texture(
        &mut self,
        object: &Object<kind::Texture>,
        texture: &wgpu::Texture,
    ) -> Result {
        // A transition that is never submitted fails only for a foreign or destroyed texture.
        let probe = self.gpu.checked(|| {
            let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
            let state = wgpu::TextureUses::COPY_SRC;
            let transition = wgpu::TextureTransition { texture, selector: None, state };
            encoder.transition_resources(std::iter::empty(), std::iter::once(transition));
            Ok(encoder.finish())
        });
        probe.map_err(|error| {
            rules::ADOPTED_TEXTURE.error().detail(error.detail.as_deref().unwrap_or_default())
        })?;
        let adopted = self.gpu.checked(|| Ok(Texture::of(texture.clone(), object.format)))?;
        self.objects.textures.insert(object.slot(), adopted);
        Ok(())
    }
}
