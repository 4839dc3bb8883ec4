//! The beginning and end of a render pass.

use drp2_core::{
    Attachment, Color, DepthStencilAttachment, Extent3d, Load, QuerySet, Rect, RenderPassDesc,
    Result, ShaderStages, StoreOp, Viewport,
    list::{
        Access, Attached, AttachmentFormats, Op, PassColor, PassDepthStencil, RenderPass, Run,
        TextureUse, Uses,
    },
    state::Scope,
};

use super::{
    Recorder,
    draw::VertexInput,
    pins::Pins,
    queries::Occlusion,
    raster::{RasterState, check_viewport},
};
use crate::attachment::{self, Framebuffer, Target};

#[derive(Default)]
pub(super) struct RenderPassState {
    pub(super) formats: AttachmentFormats,
    pub(super) is_depth_read_only: bool,
    pub(super) input: VertexInput,
    pub(super) raster: RasterState,
    pub(super) occlusion: Occlusion,
    /// The sum of the counts of its indirect commands.
    pub(super) indirect_count: u64,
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
            attachment::all(desc).try_for_each(|each| this.pin_attachment(each))?;
            let capabilities = &this.shared.capabilities;
            let framebuffer = attachment::check(capabilities, desc, |each| this.pins.target(each))?;
            viewport.iter().try_for_each(|each| check_viewport(&capabilities.limits, each))?;
            this.use_attachments(desc)?;
            let raster = RasterState::new(framebuffer.render_area, viewport, scissor);
            this.open(label, desc, framebuffer, raster);
            Ok(())
        })
    }

    fn pin_attachment(&mut self, attachment: Attachment) -> Result {
        let Self { pins, shared, budget, .. } = self;
        let texture = match attachment {
            Attachment::Texture(texture) => texture,
            Attachment::View(view) => {
                pins.views.pin(&shared.views, view, *budget)?.1.object.texture.handle()
            }
        };
        pins.textures.pin(&shared.textures, texture, *budget).map(drop)
    }

    fn use_attachments(&mut self, desc: &RenderPassDesc) -> Result {
        let Self { list, pins, uses, .. } = self;
        let is_read_only = desc.depth_stencil_attachment.is_some_and(|depth| depth.read_only);
        uses.begin(list);
        uses.step(list, |uses, list| {
            attachment::all(desc).map(|each| pins.target(each)).try_for_each(|target| {
                let access = match (target.texture.format.is_color(), is_read_only) {
                    (true, _) => Access::COLOR_ATTACHMENT,
                    (false, true) => Access::DEPTH_READ,
                    (false, false) => Access::DEPTH_WRITE,
                };
                let subresources = target.attached().subresources();
                uses.add_texture(list, target.texture, subresources, access, ShaderStages::empty())
            })
        })
    }

    fn open(
        &mut self,
        label: &str,
        desc: &RenderPassDesc,
        framebuffer: Framebuffer,
        raster: RasterState,
    ) {
        let Framebuffer { formats, size, render_area } = framebuffer;
        let is_whole = render_area == Rect::covering(size);
        let mut zeroed = Zeroed::default();
        let attached = |attachment| self.pins.target(attachment).attached();

        let first_color = self.list.pass_colors.len();
        for (index, (color, format)) in
            desc.color_attachments.iter().zip(formats.colors()).enumerate()
        {
            zeroed.colors |= u8::from(color.store == StoreOp::Discard && !is_whole) << index;
            self.list.pass_colors.push(PassColor {
                target: attached(color.target),
                resolve_target: color.resolve_target.map(attached),
                load: match color.load {
                    Load::Clear(value) => Load::Clear(attachment::representable(value, format)),
                    Load::Keep => Load::Keep,
                },
                store: if is_whole { color.store } else { StoreOp::Store },
            });
        }
        let colors = Run::since(first_color, &self.list.pass_colors);

        let depth_stencil = (desc.depth_stencil_attachment)
            .map(|depth| lower_depth(&depth, attached(depth.target), is_whole, &mut zeroed));

        self.pass = RenderPassState {
            formats,
            is_depth_read_only: depth_stencil.is_some_and(|depth| depth.read_only),
            input: VertexInput::default(),
            raster,
            occlusion: Occlusion::default(),
            indirect_count: 0,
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
            indirect_draws: Run::since(self.list.indirect_draws.len(), &self.list.indirect_draws),
            occlusion_queries: None,
            op_count: 0,
        });
        self.bindings.begin_pass();
        self.scope = Scope::RenderPass;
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
        pass.occlusion_queries = self.pass.occlusion.set.map(QuerySet::slot);
        if pass.render_area.is_empty() {
            if pass.occlusion_queries.is_none() {
                self.list.ops.truncate(self.pass.first_op);
                return Ok(());
            }
            self.keep_only_queries(&mut pass);
        }
        pass.uses = self.uses.gathered(&self.list);
        pass.indirect_draws.end = self.list.indirect_draws.len() as u32;
        self.list.ops.extend(self.pass.occlusion.open.map(|_| Op::EndOcclusionQuery));
        pass.op_count = (self.list.ops.len() - self.pass.first_op - 1) as u32;
        self.list.render_passes.push(pass);
        self.list.ops.push(Op::EndRenderPass);
        if self.pass.zeroed != Zeroed::default() {
            self.zero_discarded(pass, self.pass.zeroed);
        }
        Ok(())
    }

    /// A pass with no area has no draws, but its queries must still give 0. It becomes one that
    /// changes nothing in a single pixel.
    fn keep_only_queries(&mut self, pass: &mut RenderPass) {
        pass.render_area = Rect::covering(Extent3d::d2(1, 1));
        let Self { list, uses, .. } = self;
        // A resolve target that stayed among the uses would count as written.
        uses.begin(list);
        for index in pass.colors.range() {
            let color = &mut list.pass_colors[index];
            (color.load, color.resolve_target) = (Load::Keep, None);
            let used = attached(color.target, Access::COLOR_ATTACHMENT);
            uses.add_alone(list, used);
        }
        if let Some(depth) = &mut pass.depth_stencil {
            (depth.depth_load, depth.stencil_load) = (Load::Keep, Load::Keep);
            let access = if depth.read_only { Access::DEPTH_READ } else { Access::DEPTH_WRITE };
            uses.add_alone(list, attached(depth.target, access));
        }
        self.pass.zeroed = Zeroed::default();
    }

    /// Follows `pass` with one that clears what it should have discarded.
    fn zero_discarded(&mut self, pass: RenderPass, zeroed: Zeroed) {
        fn zero_if<T: Default>(is_zeroed: bool) -> Load<T> {
            if is_zeroed { Load::Clear(T::default()) } else { Load::Keep }
        }
        let Self { list, uses, .. } = self;
        uses.begin(list);
        let first_color = list.pass_colors.len();
        let mut formats = AttachmentFormats { colors: Default::default(), ..pass.formats };
        let discarded = (0..pass.colors.range().len()).filter(|n| zeroed.colors & 1 << n != 0);
        for (format, index) in formats.colors.iter_mut().zip(discarded) {
            let color = list.pass_colors[pass.colors.range()][index];
            let load = Load::Clear(Color::TRANSPARENT);
            list.pass_colors.push(PassColor { resolve_target: None, load, ..color });
            uses.add_alone(list, attached(color.target, Access::COLOR_ATTACHMENT));
            *format = pass.formats.colors[index];
        }
        let depth = pass.depth_stencil.filter(|_| zeroed.depth || zeroed.stencil);
        let depth_stencil = depth.map(|depth| {
            uses.add_alone(list, attached(depth.target, Access::DEPTH_WRITE));
            let (depth_load, stencil_load) = (zero_if(zeroed.depth), zero_if(zeroed.stencil));
            PassDepthStencil { depth_load, stencil_load, ..depth }
        });
        formats.depth_stencil = depth.and(formats.depth_stencil);
        let (colors, uses) = (Run::since(first_color, &list.pass_colors), uses.gathered(list));
        let (indirect_draws, occlusion_queries) = Default::default();
        let pass = RenderPass { indirect_draws, occlusion_queries, op_count: 0, ..pass };
        self.list_pass(RenderPass { colors, depth_stencil, formats, uses, ..pass });
        self.list.ops.push(Op::EndRenderPass);
    }
}

impl Pins {
    /// The objects behind an attachment that has been pinned.
    fn target(&self, attachment: Attachment) -> Target<'_> {
        match attachment {
            Attachment::Texture(texture) => {
                Target { texture: self.textures.object(texture), through: None }
            }
            Attachment::View(view) => {
                let view = self.views.object(view);
                Target { texture: &view.texture, through: Some(view) }
            }
        }
    }
}

fn attached(target: Attached, access: Access) -> TextureUse {
    let (subresources, stages) = (target.subresources(), ShaderStages::empty());
    TextureUse { texture: target.texture, subresources, access, stages }
}

fn lower_depth(
    depth: &DepthStencilAttachment,
    target: Attached,
    is_whole: bool,
    zeroed: &mut Zeroed,
) -> PassDepthStencil {
    let (has_depth, has_stencil) = (target.format.has_depth(), target.format.has_stencil());
    let discards = |store| store == StoreOp::Discard && !depth.read_only;
    let drops_depth = has_depth && discards(depth.depth_store);
    let drops_stencil = has_stencil && discards(depth.stencil_store);
    let drops_all = is_whole && (drops_depth, drops_stencil) == (has_depth, has_stencil);
    zeroed.depth = drops_depth && !drops_all;
    zeroed.stencil = drops_stencil && !drops_all;
    PassDepthStencil {
        target,
        read_only: depth.read_only,
        depth_load: if has_depth { depth.depth_load } else { Load::Keep },
        stencil_load: match depth.stencil_load {
            Load::Clear(value) if has_stencil => Load::Clear(value as u8),
            _ => Load::Keep,
        },
        store: if drops_all { StoreOp::Discard } else { StoreOp::Store },
    }
}
