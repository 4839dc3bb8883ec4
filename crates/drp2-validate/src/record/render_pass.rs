//! The beginning and end of a render pass.

use drp2_core::{
    Color, DepthStencilAttachment, Load, Rect, RenderPassDesc, Result, ShaderStages, StoreOp,
    Subresources, Texture, Viewport,
    list::{
        Access, AttachmentFormats, Op, PassColor, PassDepthStencil, RenderPass, Run, TextureUse,
        Uses,
    },
    state::Scope,
};

use super::{
    Recorder,
    draw::VertexInput,
    raster::{RasterState, check_viewport},
};
use crate::attachment::{self, Framebuffer};

#[derive(Default)]
pub(super) struct RenderPassState {
    pub(super) formats: AttachmentFormats,
    pub(super) is_depth_read_only: bool,
    pub(super) input: VertexInput,
    pub(super) raster: RasterState,
    first_op: usize,
    zeroed: Zeroed,
}

/// The discards that no graphics API can express, as they leave part of a subresource alone.
#[derive(Clone, Copy, Default, PartialEq)]
struct Zeroed {
    /// A bit for each attachment.
    colors: u8,
    depth: bool,
    stencil: bool,
}

impl Recorder {
    /// Opens a render pass, whose viewport and scissor start as the render area.
    pub fn begin_render_pass(&mut self, label: &str, desc: &RenderPassDesc) -> Result {
        self.begin_render_pass_at(label, desc, None, None)
    }

    /// Opens a render pass, and sets the viewport and scissor that are given.
    pub fn begin_render_pass_at(
        &mut self,
        label: &str,
        desc: &RenderPassDesc,
        viewport: Option<Viewport>,
        scissor: Option<Rect>,
    ) -> Result {
        self.command(Scope::Encoder, |this| {
            for texture in attachment::textures(desc) {
                this.pins.textures.pin(&this.shared.textures, texture, this.budget)?;
            }
            let limits = &this.shared.capabilities.limits;
            let framebuffer = attachment::check(limits, desc, |t| this.pins.textures.object(t))?;
            viewport.iter().try_for_each(|viewport| check_viewport(limits, viewport))?;
            let raster = RasterState::new(framebuffer.render_area, viewport, scissor);
            this.open(label, desc, framebuffer, raster)
        })
    }

    fn open(
        &mut self,
        label: &str,
        desc: &RenderPassDesc,
        framebuffer: Framebuffer,
        raster: RasterState,
    ) -> Result {
        let Framebuffer { formats, size, render_area } = framebuffer;
        let is_whole = render_area == Rect::covering(size);
        let mut zeroed = Zeroed::default();
        self.uses.begin(&self.list);

        let first_color = self.list.pass_colors.len();
        for (index, (color, format)) in
            desc.color_attachments.iter().zip(formats.colors()).enumerate()
        {
            for texture in std::iter::once(color.texture).chain(color.resolve_target) {
                self.attach(texture, Access::COLOR_ATTACHMENT)?;
            }
            zeroed.colors |= u8::from(color.store == StoreOp::Discard && !is_whole) << index;
            self.list.pass_colors.push(PassColor {
                texture: color.texture.slot(),
                resolve_target: color.resolve_target.map(Texture::slot),
                load: match color.load {
                    Load::Clear(value) => Load::Clear(attachment::representable(value, format)),
                    Load::Keep => Load::Keep,
                },
                store: if is_whole { color.store } else { StoreOp::Store },
            });
        }
        let colors = Run::since(first_color, &self.list.pass_colors);

        let mut depth_stencil = None;
        if let Some((depth, format)) = desc.depth_stencil_attachment.zip(formats.depth_stencil) {
            let access = if depth.read_only { Access::DEPTH_READ } else { Access::DEPTH_WRITE };
            self.attach(depth.texture, access)?;
            depth_stencil = Some(lower_depth(&depth, format.has_stencil(), is_whole, &mut zeroed));
        }

        self.pass = RenderPassState {
            formats,
            is_depth_read_only: depth_stencil.is_some_and(|depth| depth.read_only),
            input: VertexInput::default(),
            raster,
            first_op: self.list.ops.len(),
            zeroed,
        };
        let (label, uses) = (self.add_label(label), Uses::default());
        self.list_pass(RenderPass {
            label,
            colors,
            depth_stencil,
            formats,
            size,
            render_area,
            uses,
        });
        self.bindings.begin_pass();
        self.scope = Scope::RenderPass;
        Ok(())
    }

    fn attach(&mut self, texture: Texture, access: Access) -> Result {
        let (texture, stages) = (self.pins.textures.object(texture), ShaderStages::empty());
        self.uses.add_texture(&mut self.list, texture, Subresources::FIRST, access, stages)
    }

    fn list_pass(&mut self, pass: RenderPass) {
        self.list.ops.push(Op::BeginRenderPass(self.list.render_passes.len() as u32));
        self.list.render_passes.push(pass);
    }

    /// Ends the render pass.
    pub fn end_render_pass(&mut self) -> Result {
        self.scope.require(Scope::RenderPass)?;
        self.scope = Scope::Encoder;
        let Some(mut pass) = self.list.render_passes.pop() else { return Ok(()) };
        if pass.render_area.is_empty() {
            self.list.ops.truncate(self.pass.first_op);
            return Ok(());
        }
        pass.uses = self.uses.gathered(&self.list);
        self.list.render_passes.push(pass);
        self.list.ops.push(Op::EndRenderPass);
        if self.pass.zeroed != Zeroed::default() {
            self.zero_discarded(pass, self.pass.zeroed);
        }
        Ok(())
    }

    /// Follows `pass` with one that clears what it should have discarded.
    fn zero_discarded(&mut self, pass: RenderPass, zeroed: Zeroed) {
        fn zero_if<T: Default>(is_zeroed: bool) -> Load<T> {
            if is_zeroed { Load::Clear(T::default()) } else { Load::Keep }
        }
        let Self { list, uses, .. } = self;
        let attached = |texture, access| {
            let (subresources, stages) = (Subresources::FIRST, ShaderStages::empty());
            TextureUse { texture, subresources, access, stages }
        };
        uses.begin(list);
        let first_color = list.pass_colors.len();
        let mut formats = AttachmentFormats { colors: Default::default(), ..pass.formats };
        let discarded = (0..pass.colors.range().len()).filter(|n| zeroed.colors & 1 << n != 0);
        for (format, index) in formats.colors.iter_mut().zip(discarded) {
            let color = list.pass_colors[pass.colors.range()][index];
            let load = Load::Clear(Color::TRANSPARENT);
            list.pass_colors.push(PassColor { resolve_target: None, load, ..color });
            uses.add_alone(list, attached(color.texture, Access::COLOR_ATTACHMENT));
            *format = pass.formats.colors[index];
        }
        let depth = pass.depth_stencil.filter(|_| zeroed.depth || zeroed.stencil);
        let depth_stencil = depth.map(|depth| {
            uses.add_alone(list, attached(depth.texture, Access::DEPTH_WRITE));
            let (depth_load, stencil_load) = (zero_if(zeroed.depth), zero_if(zeroed.stencil));
            PassDepthStencil { depth_load, stencil_load, ..depth }
        });
        formats.depth_stencil = depth.and(formats.depth_stencil);
        let (colors, uses) = (Run::since(first_color, &list.pass_colors), uses.gathered(list));
        self.list_pass(RenderPass { colors, depth_stencil, formats, uses, ..pass });
        self.list.ops.push(Op::EndRenderPass);
    }
}

fn lower_depth(
    depth: &DepthStencilAttachment,
    has_stencil: bool,
    is_whole: bool,
    zeroed: &mut Zeroed,
) -> PassDepthStencil {
    let discards = |store| store == StoreOp::Discard && !depth.read_only;
    let (drops_depth, drops_stencil) = (discards(depth.depth_store), discards(depth.stencil_store));
    let drops_all = is_whole && drops_depth && (drops_stencil || !has_stencil);
    zeroed.depth = drops_depth && !drops_all;
    zeroed.stencil = has_stencil && drops_stencil && !drops_all;
    PassDepthStencil {
        texture: depth.texture.slot(),
        read_only: depth.read_only,
        depth_load: depth.depth_load,
        stencil_load: match depth.stencil_load {
            Load::Clear(value) if has_stencil => Load::Clear(value as u8),
            _ => Load::Keep,
        },
        store: if drops_all { StoreOp::Discard } else { StoreOp::Store },
    }
}
