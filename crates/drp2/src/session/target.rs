//! The textures that the runtime supplies: the presentation target, and depth for id 0.

use drp2_core::{
    Backend, Extent3d, Id, Result, Texture, TextureDesc, TextureFormat, TextureUsage,
    command::TARGET_ID,
};

use super::GuestSession;
use crate::Device;

/// The texture that some work is shown by: the target once it has drawn there, and until then the
/// last texture that it drew to.
#[derive(Clone, Copy, Default)]
pub(super) struct Drawn(pub(super) Option<Id>);

impl Drawn {
    pub(super) fn follow_with(&mut self, later: Self) {
        self.0 = self.0.filter(|&id| id == TARGET_ID).or(later.0).or(self.0);
    }
}

#[derive(Default)]
pub(super) struct Surfaces {
    /// One for each size and sample count, the most recently used last.
    depths: Vec<(TextureDesc, Texture)>,
    /// What submitted work has drawn to.
    pub(super) shown: Drawn,
}

impl Surfaces {
    const MOST_DEPTHS: usize = 8;

    pub(super) fn depths(&self) -> impl Iterator<Item = Texture> {
        self.depths.iter().map(|&(_, texture)| texture)
    }
}

impl GuestSession {
    /// As [`Session::set_target`](super::Session::set_target). It detaches one of the host's.
    pub fn set_target(
        &mut self,
        device: &mut Device<impl Backend>,
        width: u32,
        height: u32,
        format: TextureFormat,
    ) -> Result {
        self.require_home(device)?;
        let usage = TextureUsage::all() - TextureUsage::STORAGE_BINDING;
        let desc = TextureDesc::d2(width, height, format, usage);
        let target = device.create_texture("target", &desc)?;
        self.give_back(device, TARGET_ID);
        self.name_object(device, TARGET_ID, target.erase(), None);
        Ok(())
    }

    /// The presentation target, whoever created it.
    pub fn target(&self, device: &Device<impl Backend>) -> Option<TextureDesc> {
        device.texture_desc(self.ids.find(TARGET_ID)?).ok()
    }

    /// As [`Session::output`](super::Session::output).
    pub fn output(&self, device: &Device<impl Backend>) -> Option<Texture> {
        let texture = self.ids.find(self.surfaces.shown.0?)?;
        device.texture_desc(texture).is_ok_and(|desc| desc.sample_count == 1).then_some(texture)
    }

    /// The id that a texture is kept under.
    #[inline]
    pub(super) fn texture_id(&self, id: Id) -> Id {
        self.profile.texture_id(id)
    }

    /// The depth texture that goes with colour attachments of this size and sample count.
    pub(super) fn runtime_depth(
        &mut self,
        device: &mut Device<impl Backend>,
        size: Extent3d,
        sample_count: u32,
    ) -> Result<(TextureDesc, Texture)> {
        let (format, usage) = (TextureFormat::Depth32Float, TextureUsage::RENDER_ATTACHMENT);
        let desc = TextureDesc::d2(size.width, size.height, format, usage);
        let desc = TextureDesc { sample_count, ..desc };
        let known = self.surfaces.depths.iter().find(|&&(known, _)| known == desc).copied();
        match known {
            Some(known) => Ok(known),
            None => Ok((desc, device.create_texture("runtime depth", &desc)?)),
        }
    }

    /// Keeps a runtime depth that a pass has attached. One that a refused pass made is released.
    pub(super) fn settle_depth(
        &mut self,
        device: &mut Device<impl Backend>,
        depth: (TextureDesc, Texture),
        is_attached: bool,
    ) {
        let depths = &mut self.surfaces.depths;
        let unwanted = if is_attached {
            depths.retain(|known| *known != depth);
            depths.push(depth);
            (depths.len() > Surfaces::MOST_DEPTHS).then(|| depths.remove(0))
        } else {
            Some(depth).filter(|depth| !depths.contains(depth))
        };
        if let Some((_, texture)) = unwanted {
            self.let_go(device, texture.erase());
        }
    }
}
