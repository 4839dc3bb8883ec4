//! Small pipelines and resources that several subjects share.

use std::{fmt::Display, io::Write};

use bytemuck::{Pod, cast_slice};
use drp2::*;

use crate::support::{COVER, TRANSFER, shader, submit, words};

pub(crate) const DRAWN: TextureUsage = TextureUsage::RENDER_ATTACHMENT
    .union(TextureUsage::TEXTURE_BINDING)
    .union(TextureUsage::COPY_DST)
    .union(TextureUsage::COPY_SRC);

/// Says what was not run, past the harness's capture of output.
pub(crate) fn not_run(device: &Device, lacks: impl Display) {
    let backend = device.adapter().backend;
    let notice = format!("NOT RUN on {backend}: the adapter lacks {lacks}\n");
    std::io::stderr().write_all(notice.as_bytes()).unwrap();
}

/// Whether the adapter can do that with the format. If not, it says so.
pub(crate) fn offers(device: &Device, format: TextureFormat, features: FormatFeatures) -> bool {
    let is_offered = device.capabilities().format(format).features.contains(features);
    if !is_offered {
        not_run(device, format_args!("{format} with {features:?}"));
    }
    is_offered
}

pub(crate) fn buffer<T: Pod>(
    device: &mut Device,
    usage: BufferUsage,
    data: &[T],
) -> Result<Buffer> {
    device.create_buffer_with("data", usage | TRANSFER, cast_slice(data))
}

/// One row of `r32uint` pixels.
pub(crate) fn row(device: &mut Device, width: u32) -> Result<Texture> {
    device.create_texture("row", &TextureDesc::d2(width, 1, TextureFormat::R32Uint, DRAWN))
}

pub(crate) fn layered(desc: TextureDesc, layers: u32) -> TextureDesc {
    TextureDesc { size: Extent3d { depth: layers, ..desc.size }, ..desc }
}

pub(crate) fn view(
    device: &mut Device,
    texture: Texture,
    mip: u32,
    layer: u32,
) -> Result<TextureView> {
    device.create_texture_view("part", texture, &TextureViewDesc::subresource(mip, layer))
}

/// All the layers of one mip level.
pub(crate) fn level(texture: Texture, mip_level: u32) -> TextureRegion {
    TextureRegion { mip_level, ..texture.into() }
}

pub(crate) fn pixels(device: &mut Device, region: impl Into<TextureRegion>) -> Result<Vec<u32>> {
    device.read_texture(region).map(|picture| words(&picture.texels))
}

pub(crate) fn number(value: u32) -> Color {
    Color::new(value.into(), 0.0, 0.0, 0.0)
}

pub(crate) fn column(x: u32) -> Rect {
    Rect { x, y: 0, width: 1, height: 1 }
}

/// A pass that clears a row to 0.
pub(crate) fn on_row(encoder: &mut Encoder, row: Texture) -> Result<RenderPass<'_>> {
    encoder.render_pass("row", &RenderPassDesc::colors(&[ColorAttachment::clear(row, number(0))]))
}

/// A pipeline whose three vertices cover the viewport.
pub(crate) fn covering(
    device: &mut Device,
    fragment: &str,
    bind_group_layouts: &[BindGroupLayout],
    state: RenderState,
) -> Result<RenderPipeline> {
    let vertex = shader(device, ShaderStage::Vertex, COVER)?;
    let fragment = Some(shader(device, ShaderStage::Fragment, fragment)?);
    let desc = RenderPipelineDesc { vertex, fragment, bind_group_layouts, state };
    device.create_render_pipeline("cover", &desc)
}

pub(crate) fn kernel(
    device: &mut Device,
    code: &str,
    bind_group_layouts: &[BindGroupLayout],
) -> Result<ComputePipeline> {
    let shader = shader(device, ShaderStage::Compute, code)?;
    device.create_compute_pipeline("kernel", &ComputePipelineDesc { shader, bind_group_layouts })
}

/// A layout with these types at bindings from 0 on, and a group of it.
pub(crate) fn bind(
    device: &mut Device,
    resources: &[(BindingType, BindingResource)],
) -> Result<(BindGroupLayout, BindGroup)> {
    let stages = ShaderStages::FRAGMENT | ShaderStages::COMPUTE;
    let entry = |(binding, &(sort, resource))| {
        (LayoutEntry::new(binding, sort, stages), BindGroupEntry::new(binding, resource))
    };
    let (declared, given): (Vec<_>, Vec<_>) = (0..).zip(resources).map(entry).unzip();
    let layout = device.create_bind_group_layout("layout", &declared)?;
    Ok((layout, device.create_bind_group("group", layout, &given)?))
}

/// The float that `expression` gives for each `i` below `count`, with `group` in slot 0.
pub(crate) fn evaluate(
    device: &mut Device,
    (layout, group): (BindGroupLayout, BindGroup),
    declarations: &str,
    expression: &str,
    count: usize,
) -> Result<Vec<f32>> {
    let results = buffer(device, BufferUsage::STORAGE, &vec![-1_f32; count])?;
    let output = bind(device, &[(BindingType::StorageBuffer, results.into())])?;
    let code = format!(
        "{declarations}
        @group(1) @binding(0) var<storage, read_write> results: array<f32>;
        @compute @workgroup_size({count}) fn main(@builtin(local_invocation_index) i: u32) {{
            results[i] = {expression};
        }}"
    );
    let pipeline = kernel(device, &code, &[layout, output.0])?;
    submit(device, |encoder| {
        let mut pass = encoder.compute_pass("evaluate")?;
        pass.set_pipeline(pipeline)?;
        pass.set_bind_group(0, group, &[])?;
        pass.set_bind_group(1, output.1, &[])?;
        pass.dispatch(1, 1, 1)
    })?;
    Ok(words(&device.read_buffer(results)?).into_iter().map(f32::from_bits).collect())
}

#[track_caller]
pub(crate) fn assert_near<T: Copy + Into<f64>>(actual: &[T], expected: &[T], tolerance: f64) {
    let wide = |values: &[T]| values.iter().map(|&value| value.into()).collect::<Vec<f64>>();
    let (actual, expected) = (wide(actual), wide(expected));
    let is_near = actual.iter().zip(&expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(is_near && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}

/// Adds the pushed `amount` to the first word of a buffer, once for each workgroup.
#[derive(Clone, Copy)]
pub(crate) struct Adder {
    pub(crate) pipeline: ComputePipeline,
    pub(crate) group: BindGroup,
    pub(crate) sum: Buffer,
}

impl Adder {
    /// The buffer starts as the grid 0 x 1 x 1.
    pub(crate) fn new(device: &mut Device) -> Result<Self> {
        let sum = buffer(device, BufferUsage::STORAGE | BufferUsage::INDIRECT, &[0_u32, 1, 1])?;
        let (layout, group) = bind(device, &[(BindingType::StorageBuffer, sum.into())])?;
        let code = "var<immediate> amount: u32;
            @group(0) @binding(0) var<storage, read_write> sum: atomic<u32>;
            @compute @workgroup_size(1) fn main() { atomicAdd(&sum, amount); }";
        Ok(Self { pipeline: kernel(device, code, &[layout])?, group, sum })
    }

    pub(crate) fn set(self, pass: &mut ComputePass, amount: u32) -> Result {
        pass.set_pipeline(self.pipeline)?;
        pass.set_bind_group(0, self.group, &[])?;
        pass.set_push_constants(0, &amount.to_le_bytes())
    }

    pub(crate) fn add(self, encoder: &mut Encoder, amount: u32) -> Result {
        let mut pass = encoder.compute_pass("add")?;
        self.set(&mut pass, amount)?;
        pass.dispatch(1, 1, 1)
    }

    pub(crate) fn read(self, device: &mut Device) -> Result<u32> {
        Ok(words(&device.read_buffer(self.sum)?)[0])
    }
}

/// Draws a point in the column that each vertex names, whose value is that of its instance.
#[derive(Clone, Copy)]
pub(crate) struct Dots {
    pub(crate) pipeline: RenderPipeline,
    /// 0 to 7.
    pub(crate) columns: Buffer,
    /// 10, 20, 30 and 40.
    pub(crate) values: Buffer,
    /// 5 down to 0, as `u16`.
    pub(crate) indices: Buffer,
    pub(crate) row: Texture,
}

impl Dots {
    pub(crate) fn new(device: &mut Device) -> Result<Self> {
        let vertex = "var<immediate> extra: u32;
            struct Dot { @builtin(position) at: vec4f, @location(0) @interpolate(flat) value: u32 }
            @vertex fn main(@location(0) column: u32, @location(1) value: u32) -> Dot {
                return Dot(vec4f((f32(column) + 0.5) / 4 - 1, 0, 0, 1), value + extra);
            }";
        let fragment = "@fragment fn main(@location(0) @interpolate(flat) value: u32)
            -> @location(0) u32 { return value; }";
        let vertex = shader(device, ShaderStage::Vertex, vertex)?;
        let mut desc =
            RenderPipelineDesc::new(vertex, shader(device, ShaderStage::Fragment, fragment)?);
        desc.state.topology = Topology::PointList;
        desc.state.vertex_buffers = vec![
            VertexBufferLayout::packed(StepMode::Vertex, 0, &[VertexFormat::Uint32]),
            VertexBufferLayout::packed(StepMode::Instance, 1, &[VertexFormat::Uint32]),
        ];
        Ok(Self {
            pipeline: device.create_render_pipeline("dots", &desc)?,
            columns: buffer(device, BufferUsage::VERTEX, &[0_u32, 1, 2, 3, 4, 5, 6, 7])?,
            values: buffer(device, BufferUsage::VERTEX, &[10_u32, 20, 30, 40])?,
            indices: buffer(device, BufferUsage::INDEX, &[5_u16, 4, 3, 2, 1, 0])?,
            row: row(device, 8)?,
        })
    }

    /// Clears the row, and is ready to draw.
    pub(crate) fn pass(self, encoder: &mut Encoder) -> Result<RenderPass<'_>> {
        let mut pass = on_row(encoder, self.row)?;
        pass.set_pipeline(self.pipeline)?;
        pass.set_vertex_buffer(0, self.columns)?;
        pass.set_vertex_buffer(1, self.values)?;
        pass.set_index_buffer(self.indices, IndexFormat::Uint16)?;
        Ok(pass)
    }

    pub(crate) fn draw(
        self,
        device: &mut Device,
        draws: impl FnOnce(&mut RenderPass) -> Result,
    ) -> Result<Vec<u32>> {
        submit(device, |encoder| draws(&mut self.pass(encoder)?))?;
        pixels(device, self.row)
    }
}
