//! Pipelines. wgpu fixes more in a pipeline than DRP2 does, so each has a native variant for every
//! way that it is used. The likeliest is built at creation, and any other at its first use.

use std::{borrow::Cow, sync::Arc};

use drp2_core::{
    IndexFormat, Limits, Object, RenderState, Result, StepMode, Topology, kind,
    list::AttachmentFormats,
};
use drp2_shader::{contain, naga::Module, with_first_output};

use crate::{
    conv,
    gpu::Gpu,
    layout::{GroupLayouts, Program, Unfiltered},
    rewrite::{Link, Sprites},
};

pub(crate) struct Variant<P> {
    pub(crate) native: P,
    pub(crate) groups: GroupLayouts,
}

/// Each is for a key and a set of unfiltered textures.
struct Variants<K, P>(Vec<(K, Box<Unfiltered>, Arc<Variant<P>>)>);

impl<K: Copy + PartialEq, P: Send> Variants<K, P> {
    fn find(&self, key: &K, unfiltered: &Unfiltered) -> Option<Arc<Variant<P>>> {
        let found = self.0.iter().find(|known| known.0 == *key && *known.1 == *unfiltered);
        found.map(|(.., variant)| Arc::clone(variant))
    }

    fn add(&mut self, key: &K, unfiltered: &Unfiltered, variant: Variant<P>) -> Arc<Variant<P>> {
        let variant = Arc::new(variant);
        self.0.push((*key, unfiltered.into(), Arc::clone(&variant)));
        variant
    }
}

/// wgpu runs naga, which needs a deep stack.
fn compile<T: Send>(gpu: &Gpu, build: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    contain(|| gpu.checked(build))
}

fn shader_module(gpu: &Gpu, module: Module) -> wgpu::ShaderModule {
    let source = wgpu::ShaderSource::Naga(Cow::Owned(module));
    gpu.device.create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source })
}

pub(crate) struct ComputePipeline {
    label: Box<str>,
    program: Program,
    variants: Variants<(), wgpu::ComputePipeline>,
}

impl ComputePipeline {
    pub(crate) fn new(gpu: &Gpu, info: &Object<kind::ComputePipeline>) -> Result<Self> {
        let program = Program::new([&info.shader], &info.layout)?;
        let mut pipeline = Self { label: info.label().into(), program, variants: Variants(vec![]) };
        pipeline.variant(gpu, &pipeline.program.never_filtered.clone())?;
        Ok(pipeline)
    }

    pub(crate) fn variant(
        &mut self,
        gpu: &Gpu,
        unfiltered: &Unfiltered,
    ) -> Result<Arc<Variant<wgpu::ComputePipeline>>> {
        if let Some(variant) = self.variants.find(&(), unfiltered) {
            return Ok(variant);
        }
        let program = &self.program;
        let variant = compile(gpu, || {
            let (layout, groups) = program.layouts(gpu, unfiltered)?;
            let module = program.module(&program.shaders[0], &groups, unfiltered)?;
            let native = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: conv::label(&self.label),
                layout: Some(&layout),
                module: &shader_module(gpu, module),
                entry_point: None,
                compilation_options: Default::default(),
                cache: gpu.cache.as_ref(),
            });
            Ok(Variant { native, groups })
        })?;
        Ok(self.variants.add(&(), unfiltered, variant))
    }
}

/// How a draw's vertices become primitives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Assembly {
    /// As the topology says.
    Plain,
    /// An indexed strip, whose restart value depends on the format.
    Strip(IndexFormat),
    Sprites(Sprites),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct RenderKey {
    pub(crate) formats: AttachmentFormats,
    pub(crate) assembly: Assembly,
}

pub(crate) struct RenderPipeline {
    label: Box<str>,
    program: Program,
    /// Without the attributes that the shader ignores.
    pub(crate) state: RenderState,
    /// A bit for each vertex buffer that it reads.
    pub(crate) read_buffers: u32,
    /// By vertex buffer, the end of an element's last attribute.
    pub(crate) element_bytes: [u64; Limits::VERTEX_BUFFERS],
    /// Its points have a size or a coordinate, and so are drawn as quads.
    pub(crate) has_sprites: bool,
    variants: Variants<RenderKey, wgpu::RenderPipeline>,
}

impl RenderPipeline {
    pub(crate) fn new(gpu: &Gpu, info: &Object<kind::RenderPipeline>) -> Result<Self> {
        let mut state = info.state.clone();
        let inputs = &info.vertex.interface.inputs;
        let (mut read_buffers, mut element_bytes) = (0, [0; _]);
        for (index, buffer) in state.vertex_buffers.iter_mut().enumerate() {
            buffer
                .attributes
                .retain(|fed| inputs.iter().any(|input| input.location == fed.shader_location));
            let ends =
                buffer.attributes.iter().map(|fed| fed.offset + u64::from(fed.format.size_bytes()));
            element_bytes[index] = ends.max().unwrap_or(0);
            read_buffers |= u32::from(!buffer.attributes.is_empty()) << index;
        }
        let mut pipeline = Self {
            label: info.label().into(),
            program: Program::new(info.shaders(), &info.layout)?,
            state,
            read_buffers,
            element_bytes,
            has_sprites: info.state.topology == Topology::PointList
                && !(gpu.keeps_multisampled_points && info.state.sample_count > 1)
                && info.shaders().any(|shader| shader.interface.uses_point_sprites),
            variants: Variants(vec![]),
        };
        if let Some(formats) = AttachmentFormats::declared_by(&info.state) {
            let key = RenderKey { formats, assembly: pipeline.assembly(None, 1, 1) };
            pipeline.variant(gpu, &key, &pipeline.program.never_filtered.clone())?;
        }
        Ok(pipeline)
    }

    /// `indices` is `None` for a draw that is not indexed.
    #[inline]
    pub(crate) fn assembly(
        &self,
        indices: Option<IndexFormat>,
        count: u32,
        instance_count: u32,
    ) -> Assembly {
        let is_strip = matches!(self.state.topology, Topology::LineStrip | Topology::TriangleStrip);
        // A draw for each instance, or a copy of each point: whichever there are fewer of.
        let has_few_instances = instance_count <= count.min(Sprites::MOST_INSTANCES);
        match indices {
            None if self.has_sprites && has_few_instances => Assembly::Sprites(Sprites::Instanced),
            _ if self.has_sprites => Assembly::Sprites(Sprites::Unrolled),
            Some(format) if is_strip => Assembly::Strip(format),
            _ => Assembly::Plain,
        }
    }

    pub(crate) fn variant(
        &mut self,
        gpu: &Gpu,
        key: &RenderKey,
        unfiltered: &Unfiltered,
    ) -> Result<Arc<Variant<wgpu::RenderPipeline>>> {
        if let Some(variant) = self.variants.find(key, unfiltered) {
            return Ok(variant);
        }
        let variant = compile(gpu, || self.build(gpu, key, unfiltered))?;
        Ok(self.variants.add(key, unfiltered, variant))
    }

    fn build(
        &self,
        gpu: &Gpu,
        key: &RenderKey,
        unfiltered: &Unfiltered,
    ) -> Result<Variant<wgpu::RenderPipeline>> {
        let (program, state, formats) = (&self.program, &self.state, &key.formats);
        let (vertex, fragment) = (&program.shaders[0], program.shaders.get(1));
        let sprites = match key.assembly {
            Assembly::Sprites(sprites) => Some(sprites),
            _ => None,
        };
        let fragment = fragment.map(|it| with_first_output(it, formats)).transpose()?;
        let fragment = fragment.as_deref();
        let link = Link::new(vertex, fragment, state, sprites)?;
        let (layout, groups) = program.layouts(gpu, unfiltered)?;
        let mut vertex = program.module(vertex, &groups, unfiltered)?;
        link.adapt_vertex(&mut vertex);
        let fragment = fragment.map(|it| program.module(it, &groups, unfiltered)).transpose()?;
        let fragment = fragment.map(|mut module| {
            link.adapt_fragment(&mut module);
            shader_module(gpu, module)
        });

        let inputs = vertex_inputs(state, sprites, link.sprite_location);
        let targets = state.color_targets.iter().zip(formats.colors());
        let targets = targets.map(|(target, format)| Some(conv::color_target(target, format)));
        let targets: Vec<_> = targets.collect();
        let native = gpu.device.create_render_pipeline(&wgpu::RenderPipelineDescriptor {
            label: conv::label(&self.label),
            layout: Some(&layout),
            vertex: wgpu::VertexState {
                module: &shader_module(gpu, vertex),
                entry_point: None,
                compilation_options: Default::default(),
                buffers: &inputs.iter().map(VertexInput::native).collect::<Vec<_>>(),
            },
            primitive: primitive(state, key.assembly),
            depth_stencil: state.depth_stencil.map(|it| conv::depth_stencil(it, state.topology)),
            multisample: wgpu::MultisampleState {
                count: formats.sample_count,
                mask: !0,
                alpha_to_coverage_enabled: state.alpha_to_coverage,
            },
            fragment: fragment.as_ref().map(|module| wgpu::FragmentState {
                module,
                entry_point: None,
                compilation_options: Default::default(),
                targets: &targets,
            }),
            multiview_mask: None,
            cache: gpu.cache.as_ref(),
        });
        Ok(Variant { native, groups })
    }
}

fn primitive(state: &RenderState, assembly: Assembly) -> wgpu::PrimitiveState {
    let plain = wgpu::PrimitiveState {
        topology: conv::topology(state.topology),
        front_face: conv::front_face(state.front_face),
        cull_mode: conv::cull_mode(state.cull_mode),
        ..Default::default()
    };
    match assembly {
        Assembly::Plain => plain,
        Assembly::Strip(format) => {
            wgpu::PrimitiveState { strip_index_format: Some(conv::index_format(format)), ..plain }
        }
        // Points always face the front, and their quads are wound clockwise.
        Assembly::Sprites(sprites) => wgpu::PrimitiveState {
            topology: match sprites {
                Sprites::Instanced => wgpu::PrimitiveTopology::TriangleStrip,
                Sprites::Unrolled => wgpu::PrimitiveTopology::TriangleList,
            },
            front_face: wgpu::FrontFace::Cw,
            ..Default::default()
        },
    }
}

struct VertexInput {
    array_stride: u64,
    step_mode: StepMode,
    attributes: Vec<wgpu::VertexAttribute>,
}

impl VertexInput {
    fn native(&self) -> Option<wgpu::VertexBufferLayout<'_>> {
        (!self.attributes.is_empty()).then(|| wgpu::VertexBufferLayout {
            array_stride: self.array_stride,
            step_mode: conv::step_mode(self.step_mode),
            attributes: &self.attributes,
        })
    }
}

/// The pipeline's vertex buffers, and after them the one that sprites add.
fn vertex_inputs(
    state: &RenderState,
    sprites: Option<Sprites>,
    sprite_location: u32,
) -> Vec<VertexInput> {
    let declared = state.vertex_buffers.iter().map(|buffer| {
        let (array_stride, step_mode) = match (sprites, buffer.step_mode) {
            (Some(Sprites::Instanced), StepMode::Vertex) => {
                (buffer.array_stride, StepMode::Instance)
            }
            (Some(Sprites::Instanced), StepMode::Instance) => (0, StepMode::Instance),
            _ => (buffer.array_stride, buffer.step_mode),
        };
        let attributes = buffer.attributes.iter().map(|attribute| wgpu::VertexAttribute {
            format: conv::vertex_format(attribute.format),
            offset: attribute.offset,
            shader_location: attribute.shader_location,
        });
        VertexInput { array_stride, step_mode, attributes: attributes.collect() }
    });
    let added = sprites.map(|sprites| VertexInput {
        array_stride: if sprites == Sprites::Instanced { 0 } else { Sprites::RECORD_BYTES },
        step_mode: StepMode::Vertex,
        attributes: wgpu::vertex_attr_array![sprite_location => Uint32x4].to_vec(),
    });
    declared.chain(added).collect()
}
