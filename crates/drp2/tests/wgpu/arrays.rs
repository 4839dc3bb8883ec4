//! Arrays of textures, which wgpu keeps apart from uniform buffers and dynamic offsets.

use drp2::{
    backend::{Wgpu, wgpu::Features},
    *,
};

use crate::support::*;

/// Each column samples one texture, of three, in the last of some groups. Every group has an array
/// beside a dynamic uniform buffer, which holds the first column's index.
fn sample_columns(
    device: &mut Gpu,
    groups: u32,
    length: &str,
    format: TextureFormat,
) -> Result<Vec<String>> {
    let slots = 0..groups;
    let declare = |n| {
        format!(
            "@group({n}) @binding(0) var<uniform> first_{n}: u32;
            @group({n}) @binding(1) var letters_{n}: binding_array<texture_2d<f32>{length}>;
            @group({n}) @binding(2) var linear_{n}: sampler;"
        )
    };
    let sample = |n| {
        format!("color = textureSample(letters_{n}[first_{n} + u32(at.x)], linear_{n}, vec2f());")
    };
    let fragment = format!(
        "enable wgpu_binding_array; {}
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {{
            var color: vec4f; {} return color;
        }}",
        slots.clone().map(declare).collect::<String>(),
        slots.clone().map(sample).collect::<String>(),
    );

    let entry = |binding, ty| LayoutEntry::new(binding, ty, ShaderStages::FRAGMENT);
    let declared = [
        entry(0, BindingType::UniformBuffer).dynamic(),
        entry(1, BindingType::SampledTexture).array(3),
        entry(2, BindingType::Sampler),
    ];
    let layout = device.create_bind_group_layout("", &declared)?;
    let firsts = [[0; 64], [1_u32; 64]];
    let firsts =
        device.create_buffer_with("", BufferUsage::UNIFORM, bytemuck::bytes_of(&firsts))?;
    let sampler = device.create_sampler("", &SamplerDesc::linear())?;
    let mut entries =
        vec![BindGroupEntry::new(0, firsts.slice(0, 16)), BindGroupEntry::new(2, sampler)];
    for (element, letter) in (0..).zip(['a', 'b', 'c']) {
        let texture = target(device, [1, 1], format, 1)?;
        let colors = [ColorAttachment::clear(texture, ink(letter))];
        let depth = DepthStencilAttachment::clear(texture, ink(letter).r as f32);
        let desc = if format.is_color() {
            RenderPassDesc::colors(&colors)
        } else {
            RenderPassDesc::depth_only(depth)
        };
        render(device, &desc, |_| Ok(()))?;
        entries.push(BindGroupEntry::element(1, element, texture));
    }
    let group = device.create_bind_group("", layout, &entries)?;
    let layouts = vec![layout; slots.len()];
    let pipeline = pipeline(device, [COVER, &fragment], &layouts, RenderState::default())?;
    draw(device, [4, 2], |pass| {
        (0..2).try_for_each(|y| {
            pass.set_pipeline(pipeline)?;
            pass.set_scissor(Rect { x: 0, y, width: 4, height: 1 })?;
            slots
                .clone()
                .try_for_each(|slot| pass.set_bind_group(slot, group, &[256 * u64::from(y)]))?;
            pass.draw(0..3, 0..1)
        })
    })
}

fn idle() -> Result<Gpu> {
    let adapter = idle_adapter();
    let mut desc = Wgpu::device_descriptor(&adapter);
    // It has no formats of its own.
    desc.required_features.remove(Features::TEXTURE_ADAPTER_SPECIFIC_FORMAT_FEATURES);
    Host::on(adapter, &desc).adopt()
}

#[test]
fn only_an_array_beside_a_uniform_buffer_costs_a_second_group() -> Result {
    let device = &mut idle()?;
    assert_eq!(device.capabilities().limits.max_bind_groups, 8);
    let error = sample_columns(device, 5, "", TEXT).unwrap_err();
    assert!(error.to_string().contains("max_bind_groups"), "{error}");

    let texture = target(device, [1, 1], TEXT, 1)?;
    let array = LayoutEntry::new(0, BindingType::SampledTexture, ShaderStages::FRAGMENT).array(1);
    let layout = device.create_bind_group_layout("", &[array])?;
    let group = device.create_bind_group("", layout, &[BindGroupEntry::element(0, 0, texture)])?;
    let fragment = "enable wgpu_binding_array;
        @group(7) @binding(0) var last: binding_array<texture_2d<f32>>;
        @fragment fn main() -> @location(0) vec4f { return textureLoad(last[0], vec2(0), 0); }";
    let pipeline = pipeline(device, [COVER, fragment], &[layout; 8], RenderState::default())?;
    draw(device, [1, 1], |pass| cover(pass, pipeline, &[group; 8])).map(drop)
}

#[test]
fn arrays_share_a_group_with_anything_and_clamp_their_indices() -> Result {
    let (idle, real) = (&mut idle()?, &mut best()?);
    let most_groups = real.capabilities().limits.max_bind_groups / 2;
    let has_arrays = real.capabilities().limits.max_binding_array_textures_per_stage > 0;
    for (length, format) in [(", 3", TEXT), ("", TEXT), (", 3", TextureFormat::Depth32Float)] {
        sample_columns(idle, 4, length, format)?;
        match sample_columns(real, most_groups, length, format) {
            Err(error) if !has_arrays => assert_eq!(error.rule.code, Code::UnsupportedCapability),
            rows => assert_eq!(rows?, ["abcc", "bccc"], "{format}"),
        }
    }
    Ok(())
}
