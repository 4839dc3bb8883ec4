//! Render areas, which wgpu lacks. A partial clear is a scissored triangle. A partial resolve goes
//! to a scratch texture, from which another such triangle copies the area.

use std::collections::hash_map::Entry;

use drp2_core::{
    ColorTarget, ColorWrites, CompareFunction, DepthStencilState, Load, Rect, Result, ScalarKind,
    Slot, StencilFace, StencilOperation, Viewport, kind,
    list::{AttachmentFormats, PassColor, RenderPass},
};
use foldhash::HashMap;

use super::Recorder;
use crate::{conv, gpu::Gpu};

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
}

#[derive(Default)]
pub(super) struct Painters(HashMap<(AttachmentFormats, Paint), wgpu::RenderPipeline>);

impl Painters {
    fn get(
        &mut self,
        gpu: &Gpu,
        formats: AttachmentFormats,
        paint: Paint,
    ) -> Result<&wgpu::RenderPipeline> {
        Ok(match self.0.entry((formats, paint)) {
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

    pub(super) fn prepare_partial_resolve(&mut self, target: Slot<kind::Texture>) -> Result {
        let target = &mut self.objects.textures[target];
        if target.resolve_scratch.is_some() {
            return Ok(());
        }
        let desc = wgpu::TextureDescriptor {
            label: Some("a partial resolve"),
            size: wgpu::Extent3d { depth_or_array_layers: 1, ..target.native.size() },
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: target.native.format(),
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT | wgpu::TextureUsages::TEXTURE_BINDING,
            view_formats: &[],
            texture_binding_view_dimension: None,
        };
        let create = || Ok(self.gpu.device.create_texture(&desc).create_view(&Default::default()));
        target.resolve_scratch = Some(self.gpu.checked(create)?);
        Ok(())
    }

    /// This draws rather than copies, since an adopted texture may be nothing but an attachment.
    pub(super) fn finish_partial_resolve(
        &mut self,
        encoder: &mut wgpu::CommandEncoder,
        target: Slot<kind::Texture>,
        area: Rect,
    ) -> Result {
        let target = &self.objects.textures[target];
        let mut formats = AttachmentFormats { sample_count: 1, ..Default::default() };
        formats.colors[0] = Some(target.format);
        let pipeline = self.helpers.painters.get(self.gpu, formats, Paint::Copy)?;
        let scratch = target.resolve_scratch.as_ref().map(wgpu::BindingResource::TextureView);
        let group = self.gpu.bind_group(None, &pipeline.get_bind_group_layout(0), scratch);
        let mut pass = encoder.begin_render_pass(&wgpu::RenderPassDescriptor {
            color_attachments: &[Some(wgpu::RenderPassColorAttachment {
                view: target.attachment(),
                depth_slice: None,
                resolve_target: None,
                ops: wgpu::Operations { load: wgpu::LoadOp::Load, store: wgpu::StoreOp::Store },
            })],
            ..Default::default()
        });
        pass.set_scissor_rect(area.x, area.y, area.width, area.height);
        pass.set_pipeline(pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.set_vertex_buffer(0, self.helpers.constants.vertex(self.gpu, [0; 4])?);
        pass.draw(0..3, 0..1);
        Ok(())
    }
}

fn painter(gpu: &Gpu, formats: AttachmentFormats, paint: Paint) -> wgpu::RenderPipeline {
    let (painted, entry_point) = match paint {
        Paint::Color(index) => (Some(index), "fill"),
        Paint::Copy => (Some(0), "copy"),
        Paint::Depth | Paint::Stencil => (None, "no_color"),
    };
    let scalar = match painted.and_then(|index| formats.colors[index]).map(|f| f.scalar_kind()) {
        Some(ScalarKind::Uint) => "u32",
        Some(ScalarKind::Sint) => "i32",
        _ => "f32",
    };
    let (location, code) = (painted.unwrap_or(0), include_str!("area.wgsl"));
    let module =
        gpu.wgsl(&format!("const TARGET = {location}; alias Color = vec4<{scalar}>;{code}"));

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
        conv::depth_stencil(state)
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
        cache: None,
    })
}
