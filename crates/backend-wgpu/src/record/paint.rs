//! What we draw ourselves, each with one triangle. wgpu lacks render areas, so a partial clear is a
//! scissored triangle, and a partial resolve goes to a scratch texture from which another copies
//! the area. Each mip level is drawn from the one before it.

use std::{collections::hash_map::Entry, iter::repeat};

use drp2_core::{
    Color, ColorTarget, ColorWrites, CompareFunction, DepthStencilState, FilterMode, Load, Rect,
    Result, SamplerDesc, ScalarKind, Slot, StencilFace, StencilOperation, StoreOp, Topology,
    Viewport, kind,
    list::{Attached, AttachmentFormats, PassColor, RenderPass},
};
use foldhash::HashMap;

use super::Recorder;
use crate::{
    conv,
    gpu::Gpu,
    texture::{Role, Texture},
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Paint {
    /// One colour attachment, with the bits in vertex buffer 0.
    Color(usize),
    /// With the viewport's depth.
    Depth,
    /// With the stencil reference.
    Stencil,
    /// The first colour attachment, from the texture in group 0.
    Copy,
    /// The same, from a larger texture through a sampler.
    Shrink,
}

#[derive(Default)]
pub(super) struct Painters {
    pipelines: HashMap<(AttachmentFormats, Paint), wgpu::RenderPipeline>,
    linear: Option<wgpu::Sampler>,
}

impl Painters {
    fn get(
        &mut self,
        gpu: &Gpu,
        formats: AttachmentFormats,
        paint: Paint,
    ) -> Result<&wgpu::RenderPipeline> {
        Ok(match self.pipelines.entry((formats, paint)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(gpu.checked(|| Ok(painter(gpu, formats, paint)))?),
        })
    }
}

impl Recorder<'_> {
    /// The list sets all the state that this changes before its own first draw.
    pub(super) fn clear_area(
        &mut self,
        pass: &mut wgpu::RenderPass,
        desc: &RenderPass,
        colors: &[PassColor],
    ) -> Result {
        let (gpu, area, helpers) = (self.gpu, desc.render_area, &mut *self.helpers);
        // Either should be enough, but lavapipe's scissor lets through samples of the next pixels.
        let Viewport { x, y, width, height, .. } = area.into();
        pass.set_viewport(x, y, width, height, 0.0, 1.0);
        pass.set_scissor_rect(area.x, area.y, area.width, area.height);
        let mut paint = |pass: &mut wgpu::RenderPass, paint, bits| -> Result {
            pass.set_pipeline(helpers.painters.get(gpu, desc.formats, paint)?);
            pass.set_vertex_buffer(0, helpers.constants.vertex(gpu, bits)?);
            pass.draw(0..3, 0..1);
            Ok(())
        };
        for (index, (color, format)) in colors.iter().zip(desc.formats.colors()).enumerate() {
            if let Load::Clear(value) = color.load {
                let bits = value.channels().map(|channel| match format.scalar_kind() {
                    ScalarKind::Float => (channel as f32).to_bits(),
                    ScalarKind::Uint => channel as u32,
                    ScalarKind::Sint => channel as i32 as u32,
                });
                paint(pass, Paint::Color(index), bits)?;
            }
        }
        let Some(attachment) = desc.depth_stencil else { return Ok(()) };
        if let Load::Clear(depth) = attachment.depth_load {
            pass.set_viewport(x, y, width, height, depth, depth);
            paint(pass, Paint::Depth, [0; 4])?;
        }
        if let Load::Clear(stencil) = attachment.stencil_load {
            pass.set_stencil_reference(stencil.into());
            paint(pass, Paint::Stencil, [0; 4])?;
        }
        Ok(())
    }

    /// This draws rather than copies, since an adopted texture may be nothing but an attachment.
    pub(super) fn finish_resolve(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        target: Attached,
        area: Rect,
    ) -> Result {
        let scratch = self.objects.view(self.gpu, target, Role::ResolveScratch)?;
        let source = [wgpu::BindingResource::TextureView(&scratch)];
        self.paint_from(encoder, target, Some(area), Paint::Copy, source)
    }

    pub(super) fn generate_mips(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        texture: Slot<kind::Texture>,
    ) -> Result {
        let Texture { ref native, format, layer_count, .. } = self.objects.textures[texture];
        let (mip_levels, sampler) = (1..native.mip_level_count(), self.linear_sampler()?);
        for (mip_level, layer) in mip_levels.flat_map(|mip| repeat(mip).zip(0..layer_count)) {
            let target = Attached { texture, mip_level, layer, format };
            let larger = Attached { mip_level: mip_level - 1, ..target };
            let larger = self.objects.view(self.gpu, larger, Role::Sampled)?;
            let source = [
                wgpu::BindingResource::TextureView(&larger),
                wgpu::BindingResource::Sampler(&sampler),
            ];
            self.paint_from(encoder, target, None, Paint::Shrink, source)?;
        }
        Ok(())
    }

    fn linear_sampler(&mut self) -> Result<wgpu::Sampler> {
        if let Some(sampler) = &self.helpers.painters.linear {
            return Ok(sampler.clone());
        }
        let desc = conv::sampler(&SamplerDesc::default().filtered(FilterMode::Linear), "mips");
        let sampler = self.gpu.checked(|| Ok(self.gpu.device.create_sampler(&desc)))?;
        Ok(self.helpers.painters.linear.insert(sampler).clone())
    }

    /// A pass that paints an area of `target`, or all of it, with `source` as group 0.
    fn paint_from<'a>(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        target: Attached,
        area: Option<Rect>,
        paint: Paint,
        source: impl IntoIterator<Item = wgpu::BindingResource<'a>>,
    ) -> Result {
        let load = if area.is_some() { Load::Keep } else { Load::Clear(Color::TRANSPARENT) };
        let color = PassColor { target, resolve_target: None, load, store: StoreOp::Store };
        let mut pass = self.begin_pass(encoder, Default::default(), &[color], None, true)?;
        let mut formats = AttachmentFormats { sample_count: 1, ..Default::default() };
        formats.colors[0] = Some(target.format);
        let pipeline = self.helpers.painters.get(self.gpu, formats, paint)?;
        let group = self.gpu.bind_group(None, &pipeline.get_bind_group_layout(0), source);
        if let Some(area) = area {
            pass.set_scissor_rect(area.x, area.y, area.width, area.height);
        }
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.set_vertex_buffer(0, self.helpers.constants.zeros(self.gpu)?.slice(..));
        pass.draw(0..3, 0..1);
        Ok(())
    }
}

fn painter(gpu: &Gpu, formats: AttachmentFormats, paint: Paint) -> wgpu::RenderPipeline {
    let (painted, entry_point) = match paint {
        Paint::Color(index) => (Some(index), "fill"),
        Paint::Copy => (Some(0), "copy"),
        Paint::Shrink => (Some(0), "shrink"),
        Paint::Depth | Paint::Stencil => (None, "no_color"),
    };
    let vector = |index: usize| match formats.colors[index].map(|format| format.scalar_kind()) {
        Some(ScalarKind::Uint) => "vec4u",
        Some(ScalarKind::Sint) => "vec4i",
        _ => "vec4f",
    };
    let location = painted.unwrap_or(0);
    // For the reason that `drp2_shader::with_first_output` exists.
    let first = if location > 0 { &format!("@location(0) masked: {},", vector(0)) } else { "" };
    let module = gpu.wgsl(&format!(
        "alias Color = {}; struct Filled {{ {first} @location({location}) color: Color }} {}",
        vector(location),
        include_str!("paint.wgsl")
    ));

    let targets = formats.colors().enumerate().map(|(index, format)| {
        let write_mask =
            if painted == Some(index) { ColorWrites::all() } else { ColorWrites::empty() };
        Some(conv::color_target(&ColorTarget { write_mask, ..format.into() }, format))
    });
    let depth_stencil = formats.depth_stencil.map(|format| {
        let mut state = DepthStencilState::depth(format, CompareFunction::Always);
        state.depth_write_enabled = paint == Paint::Depth;
        if paint == Paint::Stencil {
            let replace = StencilFace { pass_op: StencilOperation::Replace, ..Default::default() };
            (state.stencil_front, state.stencil_back) = (replace, replace);
        }
        conv::depth_stencil(state, Topology::TriangleList)
    });
    gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
        label: Some("a render area"),
        layout: None,
        vertex: wgpu::VertexState {
            module: &module,
            entry_point: None,
            compilation_options: Default::default(),
            buffers: &[Some(wgpu::VertexBufferLayout {
                array_stride: 0,
                step_mode: wgpu::VertexStepMode::Vertex,
                attributes: &wgpu::vertex_attr_array![0 => Uint32x4],
            })],
        },
        primitive: Default::default(),
        depth_stencil,
        multisample: wgpu::MultisampleState { count: formats.sample_count, ..Default::default() },
        fragment: Some(wgpu::FragmentState {
            module: &module,
            entry_point: Some(entry_point),
            compilation_options: Default::default(),
            targets: &targets.collect::<Vec<_>>(),
        }),
        multiview_mask: None,
        cache: gpu.cache.as_ref(),
    })
}
