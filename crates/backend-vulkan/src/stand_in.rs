//! lavapipe (seen in Mesa 22.3) resolves a pass into layer 0, whichever layer the view names. So on a
//! software driver a pass resolves into a *stand-in* of one layer, and a copy takes it from there.

use ash::vk::{self, ImageLayout as Layout};
use drp2_core::{
    AdapterKind, Extent3d, Origin3d, Rect, Result, Slot, Subresources, TextureDesc, TextureUsage,
    kind,
    list::{Attached, PassColor},
};
use foldhash::HashMap;

use crate::{
    Vulkan,
    barrier::{Barriers, Domain},
    gpu::Gpu,
    store::Store,
    texture::Texture,
    transfer::{self, DESTINATION, SOURCE},
};

/// Each lasts as long as the texture that it stands in for.
#[derive(Default)]
pub(crate) struct StandIns(HashMap<Slot<kind::Texture>, HashMap<Attached, Texture>>);

impl StandIns {
    #[inline]
    fn of(&mut self, target: &Attached) -> Option<&mut Texture> {
        self.0.get_mut(&target.texture)?.get_mut(target)
    }

    /// The view that the current step is to resolve into in place of `target`, if any.
    #[inline]
    pub(crate) fn declare(
        &mut self,
        barriers: &mut Barriers,
        target: &Attached,
    ) -> Option<vk::ImageView> {
        let Texture { tracking, attachment, .. } = self.of(target)?;
        // It carries nothing from pass to pass, and a change of layout always waits for earlier work.
        tracking.forget(0);
        tracking.access(barriers, Subresources::FIRST, Layout::COLOR_ATTACHMENT_OPTIMAL, true);
        Some(*attachment)
    }

    pub(crate) fn forget(&mut self, gpu: &Gpu, store: &mut Store, texture: Slot<kind::Texture>) {
        let all = self.0.remove(&texture).into_iter().flatten();
        all.for_each(|(_, stand_in)| store.recycle_texture(gpu, stand_in));
    }

    pub(crate) fn drain(&mut self) -> impl Iterator<Item = Texture> {
        self.0.drain().flat_map(|(_, all)| all.into_values())
    }
}

impl Vulkan {
    pub(crate) fn prepare_stand_in(&mut self, target: Attached) -> Result {
        let is_needed = target.layer > 0 && self.gpu.adapter.info.kind == AdapterKind::Software;
        if is_needed && self.stand_ins.of(&target).is_none() {
            let size = self.textures[target.texture].desc.mip_size(target.mip_level);
            let desc = TextureDesc::d2(
                size.width,
                size.height,
                target.format,
                TextureUsage::RENDER_ATTACHMENT,
            );
            let stand_in = self.store.texture(&self.gpu, &desc)?;
            self.stand_ins.0.entry(target.texture).or_default().insert(target, stand_in);
        }
        Ok(())
    }

    /// Comes after a pass.
    #[inline]
    pub(crate) fn copy_from_stand_ins(
        &mut self,
        commands: vk::CommandBuffer,
        colors: &[PassColor],
        area: Rect,
    ) {
        for target in colors.iter().filter_map(|color| color.resolve_target) {
            let Some(from) = self.stand_ins.of(&target) else { continue };
            let (to, barriers) = (&mut self.textures[target.texture], &mut self.barriers);
            barriers.begin(Domain::Transfer);
            to.tracking.access(barriers, target.subresources(), DESTINATION, true);
            from.tracking.access(barriers, Subresources::FIRST, SOURCE, false);
            let device = &self.gpu.device;
            barriers.record(device, commands);
            let (at, size) =
                (|z| Origin3d { x: area.x, y: area.y, z }, Extent3d::d2(area.width, area.height));
            let regions = [transfer::between(
                from.locate(0, at(0), size),
                to.locate(target.mip_level, at(target.layer), size),
            )];
            let written = to.tracking.layout(DESTINATION);
            // SAFETY: the formats are equal or twins, both images hold the area, and the barrier is recorded.
            unsafe { device.cmd_copy_image(commands, from.raw, SOURCE, to.raw, written, &regions) };
        }
    }
}
