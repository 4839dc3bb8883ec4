//! A terraced court at sunset, with a ring of lamps. The graph does not know these buffers: no pass
//! writes them, so they stay in a bind group of the renderer's own.

use std::f32::consts::TAU;

use bytemuck::cast_slice;
use drp2::*;
use glam::{
    Vec3, Vec4,
    camera::rh::{proj::directx, view::look_at_mat4},
    vec3, vec4,
};

/// The first shapes are the lamps, and the next are the other balls.
const LAMPS: u32 = 7;
const BALLS: u32 = LAMPS + 1;
/// The squares along each edge of a ball's six faces.
const BALL_GRID: u32 = 14;

/// Its centre, its half size, and its colour and glow.
type Shape = [Vec4; 3];

pub(crate) struct Scene {
    pub(crate) layout: BindGroupLayout,
    pub(crate) group: BindGroup,
    camera: Buffer,
    shapes: Buffer,
    shape_count: u32,
}

impl Scene {
    pub(crate) fn new(device: &mut Device) -> Result<Self> {
        let all: Vec<_> = lamps(0.0).into_iter().chain(court()).collect();
        let shapes = device.create_buffer_with("shapes", BufferUsage::STORAGE, cast_slice(&all))?;
        let camera = device.create_buffer_with("camera", BufferUsage::UNIFORM, &[0; 224])?;
        let smooth = device.create_sampler("smooth", &SamplerDesc::linear())?;
        let compare =
            SamplerDesc { compare: Some(CompareFunction::LessEqual), ..SamplerDesc::linear() };
        let compare = device.create_sampler("shadows", &compare)?;

        let entry = |binding, kind| LayoutEntry::new(binding, kind, ShaderStages::all());
        let entries = [
            entry(0, BindingType::UniformBuffer),
            entry(1, BindingType::StorageBuffer).read_only(),
            entry(2, BindingType::Sampler),
            entry(3, BindingType::Sampler),
        ];
        let layout = device.create_bind_group_layout("scene", &entries)?;
        let entries = [
            BindGroupEntry::new(0, camera),
            BindGroupEntry::new(1, shapes),
            BindGroupEntry::new(2, smooth),
            BindGroupEntry::new(3, compare),
        ];
        let group = device.create_bind_group("scene", layout, &entries)?;
        Ok(Self { layout, group, camera, shapes, shape_count: all.len() as u32 })
    }

    pub(crate) fn update(&self, device: &mut Device, aspect: f32, seconds: f32) -> Result {
        let (sin, cos) = (0.42 + 0.08 * seconds).sin_cos();
        let (eye, sun) = (vec3(12.5 * sin, 4.6, 12.5 * cos), vec3(-0.9, 0.33, -0.08).normalize());
        let view = directx::perspective(0.66, aspect, 0.5, 80.0)
            * look_at_mat4(eye, vec3(0.0, 1.5, 0.0), Vec3::Y);
        let from_sun = directx::orthographic(-19.0, 19.0, -10.0, 12.0, -25.0, 25.0)
            * look_at_mat4(Vec3::ZERO, -sun, Vec3::Y);
        device.write_buffer(self.camera, 0, cast_slice(&[view, view.inverse(), from_sun]))?;
        device.write_buffer(self.camera, 192, cast_slice(&[eye.extend(0.0), sun.extend(0.0)]))?;
        device.write_buffer(self.shapes, 0, cast_slice(&lamps(seconds)))
    }

    /// The vertex shader makes each shape from a cube whose faces are grids.
    pub(crate) fn draw(&self, pass: &mut RenderPass, pipeline: RenderPipeline) -> Result {
        pass.set_pipeline(pipeline)?;
        pass.set_bind_group(0, self.group, &[])?;
        for (grid, shapes) in [(BALL_GRID, 0..BALLS), (1, BALLS..self.shape_count)] {
            pass.set_push_constants(0, &grid.to_ne_bytes())?;
            pass.draw(0..36 * grid * grid, shapes)?;
        }
        Ok(())
    }
}

fn shape(center: Vec3, half_size: Vec3, color: Vec4) -> Shape {
    [center.extend(0.0), half_size.extend(0.0), color]
}

fn lamps(seconds: f32) -> [Shape; LAMPS as usize] {
    let colors =
        [vec4(1.0, 0.36, 0.08, 1.0), vec4(0.1, 0.62, 1.0, 1.0), vec4(1.0, 0.12, 0.35, 1.0)];
    std::array::from_fn(|index| {
        let turn = TAU * index as f32 / LAMPS as f32 + 0.3 * seconds;
        let center = vec3(3.3 * turn.cos(), 1.0 + 0.3 * (3.0 * turn).sin(), 3.3 * turn.sin());
        shape(center, Vec3::splat(0.17), colors[index % 3])
    })
}

/// A ball on a plinth, among columns that rise away from it.
fn court() -> impl Iterator<Item = Shape> {
    let stone = vec4(0.72, 0.68, 0.62, 0.0);
    let middle = [
        shape(vec3(0.0, 2.2, 0.0), Vec3::splat(1.3), vec4(0.85, 0.85, 0.88, 0.0)),
        shape(vec3(0.0, 0.3, 0.0), vec3(1.9, 0.3, 1.9), stone),
        shape(vec3(0.0, 0.6, 0.0), vec3(1.25, 0.32, 1.25), stone),
        shape(vec3(0.0, -1.0, 0.0), vec3(60.0, 0.8, 60.0), vec4(0.2, 0.2, 0.22, 0.0)),
    ];
    let mut random = fastrand::Rng::with_seed(7);
    let columns = (0..27 * 27).map(move |cell| {
        let (x, z) = ((cell % 27 - 13) as f32, (cell / 27 - 13) as f32);
        let rise = (x.hypot(z) - 4.5).clamp(0.0, 6.0) * if x + 1.5 * z > 2.0 { 0.2 } else { 1.0 };
        let tower = if random.u8(..14) == 0 { 0.55 } else { 0.0 };
        let top = 0.06 * random.f32() + rise * (0.08 + 0.2 * random.f32() + tower);
        let color = if random.u8(..9) == 0 {
            vec4(0.12, 0.36, 0.42, 0.0)
        } else {
            stone * (0.7 + 0.3 * random.f32())
        };
        shape(vec3(x, top / 2.0 - 0.25, z), vec3(0.47, top / 2.0 + 0.25, 0.47), color)
    });
    middle.into_iter().chain(columns)
}
