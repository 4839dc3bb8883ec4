//! The textures that the runtime supplies: the presentation target, and depth for id 0.

use drp2_core::{
    Backend, Id, Result, Texture, TextureDesc, TextureFormat, TextureUsage,
    command::{DATOVIZ_TARGET_ID, TARGET_ID},
};

use super::{Profile, Session};
use crate::Picture;

#[derive(Default)]
pub(super) struct Surfaces {
    /// One for each size and sample count, the most recently used last.
    depths: Vec<(TextureDesc, Texture)>,
    /// The target once submitted work has drawn to it, and until then the last texture drawn to.
    shown: Option<Id>,
}

impl Surfaces {
    const MOST_DEPTHS: usize = 8;

    pub(super) fn depths(&self) -> impl Iterator<Item = Texture> {
        self.depths.iter().map(|&(_, texture)| texture)
    }

    pub(super) fn submitted(&mut self, drawn: Option<Id>) {
        self.shown = self.shown.filter(|&id| id == TARGET_ID).or(drawn).or(self.shown);
    }
}

impl<B: Backend> Session<B> {
    /// Gives the stream a new, blank presentation target. Call it again to resize.
    ///
    /// Work that is already recorded keeps the old one. Views and bind groups follow to the new.
    pub fn set_target(&mut self, width: u32, height: u32, format: TextureFormat) -> Result {
        let usage = TextureUsage::all() - TextureUsage::STORAGE_BINDING;
        let desc = TextureDesc::d2(width, height, format, usage);
        let target = self.device.create_texture("target", &desc)?;
        self.name_object(TARGET_ID, target.erase(), None);
        #[cfg(feature = "wire")]
        self.record_target();
        Ok(())
    }

    /// The presentation target, whether the host or a Datoviz recording created it.
    pub fn target(&self) -> Option<TextureDesc> {
        self.device.texture_desc(self.ids.find(TARGET_ID)?).ok()
    }

    /// Blocks until submitted work is done, and reads what the stream drew: the target, or for a
    /// stream that never drew there, the first colour attachment of its last render pass.
    ///
    /// `None` if it has drawn nothing, has destroyed what it drew, or left it multisampled.
    pub fn read_output(&mut self) -> Result<Option<Picture>> {
        let texture: Option<Texture> = self.surfaces.shown.and_then(|id| self.ids.find(id));
        let is_resolved = |desc: TextureDesc| desc.sample_count == 1;
        let texture = texture.filter(|&it| self.device.texture_desc(it).is_ok_and(is_resolved));
        texture.map(|texture| self.device.read_texture(texture)).transpose()
    }

    /// The id that a texture is kept under. Datoviz has a second one for the target.
    #[inline]
    pub(super) fn texture_id(&self, id: Id) -> Id {
        if id == DATOVIZ_TARGET_ID && self.profile == Profile::Datoviz { TARGET_ID } else { id }
    }

    /// The depth texture that goes with a colour attachment like `color`.
    pub(super) fn runtime_depth(&mut self, color: &TextureDesc) -> Result<(TextureDesc, Texture)> {
        let (format, usage) = (TextureFormat::Depth32Float, TextureUsage::RENDER_ATTACHMENT);
        let desc = TextureDesc::d2(color.size.width, color.size.height, format, usage);
        let desc = TextureDesc { sample_count: color.sample_count, ..desc };
        let known = self.surfaces.depths.iter().find(|&&(known, _)| known == desc).copied();
        match known {
            Some(known) => Ok(known),
            None => Ok((desc, self.device.create_texture("runtime depth", &desc)?)),
        }
    }

    /// Keeps a runtime depth that a pass has attached. One that a refused pass made is released.
    pub(super) fn settle_depth(&mut self, depth: (TextureDesc, Texture), is_attached: bool) {
        let depths = &mut self.surfaces.depths;
        let unwanted = if is_attached {
            depths.retain(|known| *known != depth);
            depths.push(depth);
            (depths.len() > Surfaces::MOST_DEPTHS).then(|| depths.remove(0))
        } else {
            Some(depth).filter(|depth| !depths.contains(depth))
        };
        if let Some((_, texture)) = unwanted {
            self.let_go(texture.erase());
        }
    }
}
