//! Sized points, which become quads.

use std::ops::Range;

use bytemuck::cast_slice;
use drp2::{VertexFormat::*, backend::Backend, *};

use crate::support::*;

/// In a viewport of 12 by 4 pixels. A point's letter counts vertices from `a` and, in steps of ten,
/// instances.
const PLACE: &str = "#version 450
    layout(location = 0) in vec3 centre_and_size;
    layout(location = 1) in float shift;
    layout(location = 0) out float letter;
    void main() {
        vec2 centre = centre_and_size.xy + vec2(shift, 0);
        gl_Position = 2.0 * vec4(centre / vec2(6, 2) - 1.0, 0, 1);
        gl_PointSize = centre_and_size.z;
        letter = float(97 + gl_VertexIndex + 10 * gl_InstanceIndex);
    }";
const LETTER: &str = "#version 450
    layout(location = 0) in float letter;
    layout(location = 0) out vec4 color;
    void main() { color = vec4(letter / 255.0); }";
/// Counts the sixteenths of a point from `a`, in reading order.
const SIXTEENTHS: &str = "#version 450
    layout(location = 0) out vec4 color;
    void main() { color = vec4((97.0 + dot(floor(gl_PointCoord * 4.0), vec2(1, 4))) / 255.0); }";

const SIZE: [u32; 2] = [12, 4];
const POINTS: [[f32; 3]; 4] = [[1.0, 1.0, 2.0], [2.5, 3.5, 1.0], [3.5, 1.5, 3.0], [2.0, 2.0, 4.0]];

struct Scene {
    pipeline: RenderPipeline,
    points: Buffer,
    shifts: Buffer,
}

impl Scene {
    fn buffers() -> Vec<VertexBufferLayout> {
        vec![
            VertexBufferLayout::packed(StepMode::Vertex, 0, &[Float32x3]),
            VertexBufferLayout::packed(StepMode::Instance, 1, &[Float32]),
        ]
    }

    fn new(device: &mut Device<impl Backend>, fragment: &str, state: RenderState) -> Result<Self> {
        let state =
            RenderState { vertex_buffers: Self::buffers(), topology: Topology::PointList, ..state };
        let shifts = [0.0_f32, 6.0, 3.0];
        Ok(Self {
            pipeline: pipeline(device, [PLACE, fragment], &[], state)?,
            points: device.create_buffer_with("", BufferUsage::VERTEX, cast_slice(&POINTS))?,
            shifts: device.create_buffer_with("", BufferUsage::VERTEX, cast_slice(&shifts))?,
        })
    }

    fn bind(&self, pass: &mut RenderPass) -> Result {
        pass.set_pipeline(self.pipeline)?;
        pass.set_vertex_buffer(0, self.points)?;
        pass.set_vertex_buffer(1, self.shifts)
    }

    fn draw(&self, device: &mut Gpu, draws: &[[Range<u32>; 2]]) -> Result<Vec<String>> {
        draw(device, SIZE, |pass| {
            self.bind(pass)?;
            draws.iter().cloned().try_for_each(|[points, instances]| pass.draw(points, instances))
        })
    }
}

#[test]
fn points_have_their_size_and_are_never_culled() -> Result {
    on_both(|device| {
        for cull_mode in [CullMode::Front, CullMode::Back] {
            let scene =
                Scene::new(device, LETTER, RenderState { cull_mode, ..Default::default() })?;
            let expected = ["aaccc.......", "aaccc.......", "..ccc.......", "..b........."];
            assert_eq!(scene.draw(device, &[[0..3, 0..1]])?, expected);
        }
        Ok(())
    })
}

#[test]
fn instances_keep_their_numbers_and_their_data() -> Result {
    on_both(|device| {
        let scene = Scene::new(device, LETTER, RenderState::default())?;
        let expected = ["..ccc...mmm.", "..ccc...mmm.", "..ccc...mmm.", "..b.....l..."];
        assert_eq!(scene.draw(device, &[[1..3, 0..2]])?, expected);
        assert_eq!(scene.draw(device, &[[1..3, 1..2], [1..3, 0..1]])?, expected);
        // Later instances cover earlier ones, and the two ways of drawing can alternate.
        let draws = [[1..2, 0..1], [2..3, 1..3], [0..1, 0..1]];
        let expected = ["aa...wwwmmm.", "aa...wwwmmm.", ".....wwwmmm.", "..b........."];
        assert_eq!(scene.draw(device, &draws)?, expected);
        Ok(())
    })
}

#[test]
fn indices_choose_points_at_either_width() -> Result {
    on_both(|device| {
        let scene = Scene::new(device, LETTER, RenderState::default())?;
        let (short, long) = ([9_u16, 9, 9, 3, 1], [9_u32, 9, 9, 3, 1]);
        for (format, bytes) in
            [(IndexFormat::Uint16, cast_slice(&short)), (IndexFormat::Uint32, cast_slice(&long))]
        {
            let indices = device.create_buffer_with("", BufferUsage::INDEX, bytes)?;
            let rows = draw(device, SIZE, |pass| {
                scene.bind(pass)?;
                let width = format.size_bytes();
                pass.set_index_buffer(indices.slice(width, 4 * width), format)?;
                pass.draw_indexed(2..4, -1, 0..2)
            })?;
            assert_eq!(rows, ["aaccc.kkmmm.", "aaccc.kkmmm.", "..ccc...mmm.", "............"]);
        }
        Ok(())
    })
}

#[test]
fn point_coordinates_start_at_the_top_left() -> Result {
    on_both(|device| {
        let scene = Scene::new(device, SIXTEENTHS, RenderState::default())?;
        let expected = ["abcd..abcd..", "efgh..efgh..", "ijkl..ijkl..", "mnop..mnop.."];
        assert_eq!(scene.draw(device, &[[3..4, 0..1], [3..4, 1..2]])?, expected);
        assert_eq!(scene.draw(device, &[[3..4, 0..2]])?, expected);
        Ok(())
    })
}

/// A point whose digits count eighths of its width.
fn multisampled_point(device: &mut Device<impl Backend>) -> Result<Vec<String>> {
    let fragment = "#version 450
        layout(location = 0) out vec4 color;
        void main() { color = vec4(48.0 + 8.0 * gl_PointCoord.x) / 255.0; }";
    let scene =
        Scene::new(device, fragment, RenderState { sample_count: 4, ..Default::default() })?;
    let (samples, resolved) = (target(device, SIZE, TEXT, 4)?, target(device, SIZE, TEXT, 1)?);
    let clear = ColorAttachment::clear(samples, ink('.'));
    let colors = [ColorAttachment { resolve_target: Some(resolved.into()), ..clear }];
    render(device, &RenderPassDesc::colors(&colors), |pass| {
        scene.bind(pass)?;
        pass.draw(3..4, 0..1)
    })?;
    rows(device, resolved)
}

#[test]
fn point_coordinates_are_at_pixel_centres_with_multisampling_too() -> Result {
    assert_eq!(multisampled_point(&mut Host::new().adopt()?)?, ["1357........"; 4]);
    Ok(())
}

#[test]
#[cfg(feature = "vulkan")]
fn multisampled_points_are_the_same_as_on_the_vulkan_backend() -> Result {
    let vulkan = &mut Device::new(backend::BackendKind::Vulkan.open(None)?);
    assert_eq!(multisampled_point(&mut best()?)?, multisampled_point(vulkan)?);
    Ok(())
}

#[test]
fn sizes_stay_in_pixels_when_the_viewport_changes() -> Result {
    on_both(|device| {
        let scene = Scene::new(device, LETTER, RenderState::default())?;
        let rows = draw(device, [24, 8], |pass| {
            scene.bind(pass)?;
            pass.draw(0..1, 0..2)?;
            pass.set_viewport(Rect { x: 4, y: 4, width: 12, height: 4 })?;
            pass.draw(0..1, 0..2)?;
            pass.draw(0..1, 2..3)
        })?;
        assert_eq!(rows[1..3], [".aa..........kk........."; 2]);
        assert_eq!(rows[4..6], ["....aa.uu.kk............"; 2]);
        assert_eq!(rows.concat().replace('.', "").len(), 20);
        Ok(())
    })
}

#[test]
fn indices_beyond_the_vertices_are_no_error() -> Result {
    on_both(|device| {
        let scene = Scene::new(device, LETTER, RenderState::default())?;
        let indices =
            device.create_buffer_with("", BufferUsage::INDEX, cast_slice(&[!0_u32, 1]))?;
        for (size_bytes, last_row) in
            [(48, "..b........."), (4, "............"), (0, "............")]
        {
            let rows = draw(device, SIZE, |pass| {
                scene.bind(pass)?;
                pass.set_vertex_buffer(0, scene.points.slice(0, size_bytes))?;
                pass.set_index_buffer(indices, IndexFormat::Uint32)?;
                pass.draw_indexed(0..2, 0, 0..1)
            })?;
            assert_eq!(rows[3], last_row);
        }
        Ok(())
    })
}

#[test]
fn a_repeated_element_may_be_missing_from_an_indexed_draw() -> Result {
    let device = &mut best()?;
    let repeated = VertexBufferLayout::packed(StepMode::Vertex, 0, &[Float32x2]);
    let vertex_buffers = vec![VertexBufferLayout { array_stride: 0, ..repeated }];
    let state = RenderState { vertex_buffers, topology: Topology::PointList, ..Default::default() };
    let vertex = "#version 450
        layout(location = 0) in vec2 centre;
        void main() { gl_Position = vec4(centre, 0, 1); gl_PointSize = 2.0; }";
    let pipeline = pipeline(device, [vertex, &write('o')], &[], state)?;
    let zeros = device.create_buffer("", 4, BufferUsage::INDEX | BufferUsage::VERTEX)?;
    let rows = draw(device, [4, 2], |pass| {
        pass.set_pipeline(pipeline)?;
        pass.set_vertex_buffer(0, zeros)?;
        pass.set_index_buffer(zeros, IndexFormat::Uint32)?;
        pass.draw_indexed(0..1, 0, 0..1)
    })?;
    assert_eq!(rows, [".oo."; 2]);
    Ok(())
}

#[test]
fn more_indexed_points_than_one_dispatch_unrolls() -> Result {
    const SIDE: u32 = 300;
    let device = &mut best()?;
    let vertex = "#version 450
        layout(location = 0) in uvec4 data;
        layout(location = 0) flat out uint value;
        void main() {
            vec2 centre = vec2(gl_VertexIndex % 300, gl_VertexIndex / 300) + 0.5;
            gl_Position = vec4(centre / 150.0 - 1.0, 0, 1);
            gl_PointSize = 1.0;
            value = data.w;
        }";
    let fragment = "#version 450
        layout(location = 0) flat in uint value;
        layout(location = 0) out uint color;
        void main() { color = value; }";
    let vertex_buffers = vec![VertexBufferLayout::packed(StepMode::Vertex, 0, &[Uint32x4])];
    let state = RenderState { vertex_buffers, topology: Topology::PointList, ..Default::default() };
    let pipeline = pipeline(device, [vertex, fragment], &[], state)?;
    let data: Vec<u32> = (0..4 * SIDE * SIDE).collect();
    let order: Vec<u32> = (0..SIDE * SIDE).rev().collect();
    let vertices = device.create_buffer_with("", BufferUsage::VERTEX, cast_slice(&data))?;
    let indices = device.create_buffer_with("", BufferUsage::INDEX, cast_slice(&order))?;
    let texture = target(device, [SIDE; 2], TextureFormat::R32Uint, 1)?;
    render(device, &RenderPassDesc::colors(&[ColorAttachment::keep(texture)]), |pass| {
        pass.set_pipeline(pipeline)?;
        pass.set_vertex_buffer(0, vertices)?;
        pass.set_index_buffer(indices, IndexFormat::Uint32)?;
        pass.draw_indexed(0..SIDE * SIDE, 0, 0..1)
    })?;
    let expected: Vec<u32> = data.into_iter().skip(3).step_by(4).collect();
    assert!(device.read_texture(texture)?.texels == cast_slice::<u32, u8>(&expected));
    Ok(())
}

#[test]
fn points_fit_beside_the_most_buffers_attributes_and_varyings() -> Result {
    on_both(|device| {
        let limits = device.capabilities().limits;
        let lines = |count: u32, line: &str| -> String {
            (0..count).map(|n| line.replace('#', &n.to_string())).collect()
        };
        let (attributes, varyings) =
            (limits.max_vertex_attributes, limits.max_inter_stage_variables);
        let vertex = format!(
            "#version 450\n{}{} void main() {{
                float sum = 0.0 {}; {} gl_Position = vec4(0, 0, 0, 1); gl_PointSize = 2.0;
            }}",
            lines(attributes, "layout(location = #) in float a#;"),
            lines(varyings, "layout(location = #) out vec4 v#;"),
            lines(attributes, "+ a#"),
            lines(varyings, "v# = vec4(sum);"),
        );
        let fragment = format!(
            "#version 450\n{} layout(location = 0) out vec4 color; void main() {{
                float mean = (0.0 {}) / {}.0;
                color = vec4(gl_FrontFacing ? (96.0 + mean + step(0.5, gl_PointCoord.x)) / 255.0 : 0.0);
            }}",
            lines(varyings, "layout(location = #) in vec4 v#;"),
            lines(varyings, "+ v#.w"),
            attributes * varyings,
        );
        let mut vertex_buffers =
            vec![VertexBufferLayout::default(); limits.max_vertex_buffers as _];
        for shader_location in 0..attributes {
            let slot = shader_location % limits.max_vertex_buffers;
            let attribute = VertexAttribute { format: Float32, offset: 0, shader_location };
            vertex_buffers[slot as usize].attributes.push(attribute);
        }
        let state =
            RenderState { vertex_buffers, topology: Topology::PointList, ..Default::default() };
        let pipeline = pipeline(device, [&vertex, &fragment], &[], state)?;
        let one = device.create_buffer_with("", BufferUsage::VERTEX, &1_f32.to_le_bytes())?;
        let rows = draw(device, [4, 2], |pass| {
            pass.set_pipeline(pipeline)?;
            (0..limits.max_vertex_buffers)
                .try_for_each(|slot| pass.set_vertex_buffer(slot, one))?;
            pass.draw(0..1, 0..1)
        })?;
        assert_eq!(rows, [".ab."; 2]);
        Ok(())
    })
}

#[test]
fn push_constants_and_queries_last_through_both_kinds_of_quad() -> Result {
    let device = &mut best()?;
    let scene = Scene::new(device, PUSHED, RenderState::default())?;
    let indices = device.create_buffer_with("", BufferUsage::INDEX, cast_slice(&[2_u32]))?;
    let set = device.create_query_set("", QueryType::Occlusion, 2)?;
    let rows = draw(device, SIZE, |pass| {
        scene.bind(pass)?;
        push(pass, 'p')?;
        pass.set_index_buffer(indices, IndexFormat::Uint32)?;
        pass.begin_occlusion_query(set, 0)?;
        pass.draw(0..1, 0..2)?;
        pass.draw_indexed(0..1, 0, 0..1)?;
        pass.end_occlusion_query()?;
        pass.set_scissor(Rect { x: 11, y: 0, width: 1, height: 1 })?;
        pass.begin_occlusion_query(set, 1)?;
        pass.draw(0..1, 0..1)
    })?;
    assert_eq!(rows, ["ppppp.pp....", "ppppp.pp....", "..ppp.......", "............"]);
    assert_eq!(passed(device, set, 2)?, [true, false]);
    Ok(())
}

#[test]
fn points_with_no_fragment_stage_keep_their_size() -> Result {
    let device = &mut best()?;
    let scene = Scene::new(device, LETTER, RenderState::default())?;
    let count = StencilFace { pass_op: StencilOperation::Replace, ..Default::default() };
    let format = TextureFormat::Stencil8;
    let state = DepthStencilState { stencil_front: count, ..format.into() };
    let mut desc =
        RenderPipelineDesc::depth_only(shader(device, ShaderStage::Vertex, PLACE)?, state);
    (desc.state.vertex_buffers, desc.state.topology) = (Scene::buffers(), Topology::PointList);
    let scene = Scene { pipeline: device.create_render_pipeline("", &desc)?, ..scene };
    let stencil = target(device, SIZE, format, 1)?;
    render(device, &RenderPassDesc::depth_only(DepthStencilAttachment::keep(stencil)), |pass| {
        scene.bind(pass)?;
        pass.set_stencil_reference('s'.into())?;
        pass.draw(0..2, 0..1)
    })?;
    assert_eq!(
        rows(device, stencil)?,
        ["ss__________", "ss__________", "____________", "__s_________"]
    );
    Ok(())
}

#[test]
fn a_recording_draws_points_from_what_their_buffers_hold_at_each_replay() -> Result {
    let device = &mut best()?;
    let scene = Scene::new(device, LETTER, RenderState::default())?;
    let usage = BufferUsage::INDEX | BufferUsage::COPY_DST;
    let indices = device.create_buffer("", 4, usage)?;
    let (texture, recording) = record(device, SIZE, |pass| {
        scene.bind(pass)?;
        pass.set_index_buffer(indices, IndexFormat::Uint32)?;
        (0..8).try_for_each(|_| pass.draw(1..2, 1..2))?;
        pass.draw_indexed(0..1, 0, 0..1)
    })?;
    for (index, top) in [(0_u32, "aa.........."), (2, "..ccc.......")] {
        device.write_buffer(indices, 0, &index.to_ne_bytes())?;
        submit(device, |encoder| encoder.replay(recording))?;
        let rows = rows(device, texture)?;
        assert_eq!([&rows[0], &rows[3]], [top, "........l..."]);
    }
    Ok(())
}

#[test]
fn sized_points_cannot_be_drawn_indirectly() -> Result {
    let device = &mut best()?;
    let scene = Scene::new(device, LETTER, RenderState::default())?;
    let arguments = device.create_buffer("", 16, BufferUsage::INDIRECT)?;
    let drawn = draw(device, SIZE, |pass| {
        scene.bind(pass)?;
        pass.draw_indirect(arguments)
    });
    assert_eq!(drawn.unwrap_err().rule.code, Code::UnsupportedCapability);
    Ok(())
}
