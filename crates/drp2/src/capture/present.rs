//! Frames that went to a window. DRP2 has no surfaces, so each ends up in the presentation target.

use drp2_core::{
    Command, Object, Origin3d, Slot, TextureDesc,
    command::{CopyTextureToTexture, TARGET_ID},
    kind,
};
use drp2_wire::Target;

use super::Scribe;

impl Scribe {
    pub(super) fn create_surface_texture(
        &mut self,
        _: Slot<kind::Surface>,
        image: &Object<kind::Texture>,
    ) {
        self.create_texture(image);
    }

    pub(super) fn present(&mut self, _: Slot<kind::Surface>, image: Slot<kind::Texture>) {
        let TextureDesc { size, format, .. } = self.textures[image];
        let target = Target { width: size.width, height: size.height, format: Some(format) };
        if self.target.replace(target) != Some(target) {
            self.tape.set_target(target);
        }
        self.submit(None, |scribe, encoder_id| {
            scribe.write(Command::CopyTextureToTexture(Box::new(CopyTextureToTexture {
                encoder_id,
                src_texture_id: scribe.id(image),
                src_mip_level: 0,
                src_origin: Origin3d::default(),
                dst_texture_id: TARGET_ID,
                dst_mip_level: 0,
                dst_origin: Origin3d::default(),
                size,
            })));
        });
    }
}
