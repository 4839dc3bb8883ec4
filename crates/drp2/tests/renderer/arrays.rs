use drp2::*;

use crate::{kit::*, support::*};

const STAGES: ShaderStages = ShaderStages::FRAGMENT.union(ShaderStages::COMPUTE);

fn array(count: u32) -> LayoutEntry {
    LayoutEntry::new(0, BindingType::SampledTexture, STAGES).array(count)
}

/// Whether the adapter has arrays. If not, it says so, and checks that they are refused.
fn has_arrays(device: &mut Device) -> bool {
    let has_arrays = device.capabilities().limits.max_binding_array_textures_per_stage > 0;
    if !has_arrays {
        not_run(device, "arrays of textures");
        assert_eq!(refusal(device.create_bind_group_layout("", &[array(1)])), "LIMIT");
    }
    has_arrays
}

fn with_arrays(test: impl Fn(&mut Device) -> Result) {
    on_each_gpu(|device| if has_arrays(device) { test(device) } else { Ok(()) });
}

/// Four textures, given in reverse, of which the last has never been written; a linear sampler; and
/// a uniform buffer that holds 1.
fn four(
    device: &mut Device,
    format: TextureFormat,
    texels: [&[u8]; 3],
) -> Result<(BindGroupLayout, BindGroup)> {
    let sampler = device.create_sampler("linear", &SamplerDesc::linear())?;
    let one = buffer(device, BufferUsage::UNIFORM, &[1_u32])?;
    let mut entries = vec![BindGroupEntry::new(1, sampler), BindGroupEntry::new(2, one)];
    for element in (0..4).rev() {
        let texture = device.create_texture("element", &TextureDesc::d2(2, 1, format, DRAWN))?;
        texels.get(element).map_or(Ok(()), |texels| device.write_texture(texture, texels))?;
        entries.push(BindGroupEntry::element(0, element as u32, texture));
    }
    let [sampler, one] = [(1, BindingType::Sampler), (2, BindingType::UniformBuffer)]
        .map(|(binding, sort)| LayoutEntry::new(binding, sort, STAGES));
    let layout = device.create_bind_group_layout("array", &[array(4), sampler, one])?;
    Ok((layout, device.create_bind_group("array", layout, &entries)?))
}

fn declare(ty: &str) -> String {
    format!(
        "enable wgpu_binding_array;
        @group(0) @binding(0) var maps: binding_array<{ty}>;
        @group(0) @binding(1) var linear: sampler;
        @group(0) @binding(2) var<uniform> one: u32;
        const INDEX = array(2, 0, 1, 3, 4, -1, 0x7fffffff, 1);"
    )
}

#[test]
fn each_invocation_takes_its_own_element_and_none_reaches_past_the_last() {
    with_arrays(|device| {
        let group = four(device, TextureFormat::R8Unorm, [&[0, 102], &[102, 102], &[255, 51]])?;
        let sample = "textureSampleLevel(maps[INDEX[i * one]], linear, vec2f(0.5), 0).x";
        for (ty, expected) in [
            ("texture_2d<f32>, 4", [0.6, 0.2, 0.4, 0.0, 0.0, 0.0, 0.0, 0.4]),
            ("texture_2d<f32>", [0.6, 0.2, 0.4, 0.0, 0.0, 0.0, 0.0, 0.4]),
            ("texture_2d<f32>, 3", [0.6, 0.2, 0.4, 0.6, 0.6, 0.6, 0.6, 0.4]),
        ] {
            assert_near(&evaluate(device, group, &declare(ty), sample, 8)?, &expected, 0.01);
        }
        let sizes = "f32(textureDimensions(maps[1000]).x) + textureLoad(maps[one], vec2(0), 0).x";
        assert_near(&evaluate(device, group, &declare("texture_2d<f32>"), sizes, 1)?, &[2.4], 0.01);
        Ok(())
    });
}

#[test]
fn an_array_that_cannot_be_filtered_takes_the_nearest_texels() {
    with_arrays(|device| {
        let group = four(device, TextureFormat::R8Uint, [&[1, 2], &[3, 4], &[5, 6]])?;
        let gather = "dot(vec4f(textureGather(0, maps[INDEX[i]], linear, vec2f(0.5))), vec4f(0.5))";
        let read = evaluate(device, group, &declare("texture_2d<u32>"), gather, 5)?;
        assert_eq!(read, [11.0, 3.0, 7.0, 0.0, 0.0]);
        Ok(())
    });
}

#[test]
fn elements_are_sampled_in_a_pass_after_they_are_drawn() {
    with_arrays(|device| {
        let maps = [row(device, 1)?, row(device, 1)?, row(device, 1)?];
        let layout = device.create_bind_group_layout("array", &[array(4)])?;
        let entries: Vec<_> = (0..)
            .zip([2, 0, 1, 0])
            .map(|(at, map)| BindGroupEntry::element(0, at, maps[map]))
            .collect();
        let group = device.create_bind_group("array", layout, &entries)?;
        let pick = "enable wgpu_binding_array;
            @group(0) @binding(0) var maps: binding_array<texture_2d<u32>>;
            @fragment fn main(@builtin(position) at: vec4f) -> @location(0) u32 {
                return textureLoad(maps[u32(at.x)], vec2(0), 0).x;
            }";
        let pick = covering(device, pick, &[layout], RenderState::default())?;
        let target = row(device, 6)?;
        submit(device, |encoder| {
            for (value, map) in (1..).zip(maps) {
                let colors = [ColorAttachment::clear(map, number(value))];
                let mut pass = encoder.render_pass("fill", &RenderPassDesc::colors(&colors))?;
                pass.set_pipeline(pick)?;
                assert_eq!(refusal(pass.set_bind_group(0, group, &[])), "FEEDBACK");
            }
            let mut pass = on_row(encoder, target)?;
            pass.set_pipeline(pick)?;
            pass.set_bind_group(0, group, &[])?;
            pass.draw(0..3, 0..1)
        })?;
        assert_eq!(pixels(device, target)?, [3, 1, 2, 1, 1, 1]);
        Ok(())
    });
}

#[test]
fn every_element_is_given_once_checked_against_the_shader_and_held() {
    on_each_backend(|device| {
        if !has_arrays(device) {
            return Ok(());
        }
        let desc = TextureDesc::d2(1, 1, TextureFormat::R8Unorm, DRAWN);
        let (floats, integers) = (device.create_texture("floats", &desc)?, row(device, 1)?);
        let layout = device.create_bind_group_layout("array", &[array(2)])?;
        for elements in [&[0][..], &[1], &[0, 0], &[0, 1, 1], &[0, 2], &[0, 1, 2]] {
            let entries: Vec<_> =
                elements.iter().map(|&at| BindGroupEntry::element(0, at, floats)).collect();
            assert_eq!(refusal(device.create_bind_group("", layout, &entries)), "GROUP_ENTRIES");
        }
        let entries = [BindGroupEntry::new(0, floats), BindGroupEntry::element(0, 1, integers)];
        let mixed = (layout, device.create_bind_group("mixed", layout, &entries)?);
        assert_eq!(refusal(device.release(integers)), "OBJECT_HELD");

        let single = bind(device, &[(BindingType::SampledTexture, floats.into())])?;
        let mut load = |group, declared: &str, texture| {
            evaluate(device, group, declared, &format!("textureLoad({texture}, vec2(0), 0).x"), 1)
        };
        let error = load(mixed, &declare("texture_2d<f32>"), "maps[0]").unwrap_err();
        assert_eq!(error.rule.id, "BOUND_RESOURCE");
        assert_eq!(error.detail.as_deref(), Some("element 1 of binding 0"));
        for refused in [
            load(mixed, &declare("texture_2d<f32>, 3"), "maps[0]"),
            load(mixed, "@group(0) @binding(0) var map: texture_2d<f32>;", "map"),
            load(single, &declare("texture_2d<f32>"), "maps[0]"),
        ] {
            assert_eq!(refusal(refused), "SHADER_BINDING");
        }
        Ok(())
    });
}
