//! Layouts, which say less in DRP2 than wgpu wants to know.

use bytemuck::cast_slice;
use drp2::{BindingType::*, TextureFormat::*, *};

use crate::support::*;

const SAMPLED: TextureUsage = TextureUsage::TEXTURE_BINDING.union(TextureUsage::COPY_DST);

/// Two texels, of 97 and 101 in 255: `a` and `e`.
fn ramp(device: &mut Gpu, format: TextureFormat) -> Result<Texture> {
    let (size, values) = ([2, 1], [97_u8, 101].map(|letter| f32::from(letter) / 255.0));
    if format.has_depth() {
        let texture = target(device, size, format, 1)?;
        for (x, value) in (0..).zip(values) {
            let desc = RenderPassDesc {
                depth_stencil_attachment: Some(DepthStencilAttachment::clear(texture, value)),
                render_area: Some(Rect { x, y: 0, width: 1, height: 1 }),
                ..Default::default()
            };
            render(device, &desc, |_| Ok(()))?;
        }
        return Ok(texture);
    }
    let texture = device.create_texture("", &TextureDesc::d2(2, 1, format, SAMPLED))?;
    let bytes = if format == R32Float { cast_slice(&values) } else { &b"ae"[..] };
    device.write_texture(texture, bytes).map(|()| texture)
}

#[test]
fn a_linear_sampler_takes_the_nearest_texel_of_what_cannot_be_filtered() -> Result {
    let fragment = "@group(0) @binding(0) var linear: sampler;
        @group(1) @binding(0) var ramp: texture_2d<f32>;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            return textureSample(ramp, linear, vec2f(at.x / 4, 0.5));
        }";
    on_both(|device| {
        let sampler = device.create_sampler("", &SamplerDesc::linear())?;
        let stage = ShaderStages::FRAGMENT;
        let (samplers, sampler) = group(device, stage, &[(Sampler, sampler.into())])?;
        let textures =
            device.create_bind_group_layout("", &[LayoutEntry::new(0, SampledTexture, stage)])?;
        let state = RenderState::default();
        let pipeline = pipeline(device, [COVER, fragment], &[samplers, textures], state)?;
        let formats = [R8Unorm, Depth32Float, R32Float, R8Unorm];
        let mut groups = Vec::new();
        for format in formats {
            let entry = BindGroupEntry::new(0, ramp(device, format)?);
            groups.push(device.create_bind_group("", textures, &[entry])?);
        }
        let rows = draw(device, [4, 4], |pass| {
            (0..).zip(groups).try_for_each(|(y, texture)| {
                pass.set_scissor(Rect { x: 0, y, width: 4, height: 1 })?;
                cover(pass, pipeline, &[sampler, texture])
            })
        })?;
        let filters =
            |format| device.capabilities().format(format).features.contains(FormatFeatures::FILTER);
        assert!(filters(R8Unorm) && !filters(Depth32Float));
        assert_eq!(rows, formats.map(|format| if filters(format) { "abde" } else { "aaee" }));
        Ok(())
    })
}

#[test]
fn one_sampler_filters_one_texture_and_not_another() -> Result {
    let fragment = "@group(0) @binding(0) var linear: sampler;
        @group(0) @binding(1) var color: texture_2d<f32>;
        @group(0) @binding(2) var depth: texture_2d<f32>;
        @group(0) @binding(3) var counts: texture_2d<u32>;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            let uv = vec2f(at.x / 4, 0.5);
            let gathered = textureGather(0, counts, linear, vec2f(0.5));
            return vec4f(array(
                textureSample(color, linear, uv).r,
                textureSample(depth, linear, uv).r,
                f32(gathered[u32(at.x)]) / 255,
            )[u32(at.y)]);
        }";
    let device = &mut best()?;
    let mut resources = vec![(Sampler, device.create_sampler("", &SamplerDesc::linear())?.into())];
    for format in [R8Unorm, Depth32Float, R8Uint] {
        resources.push((SampledTexture, ramp(device, format)?.into()));
    }
    let (layout, group) = group(device, ShaderStages::FRAGMENT, &resources)?;
    let pipeline = pipeline(device, [COVER, fragment], &[layout], RenderState::default())?;
    let rows = draw(device, [4, 3], |pass| cover(pass, pipeline, &[group]))?;
    assert_eq!(rows, ["abde", "aaee", "aeea"]);
    Ok(())
}

#[test]
fn a_comparison_sampler_still_filters_depth() -> Result {
    let fragment = "@group(0) @binding(0) var less: sampler_comparison;
        @group(0) @binding(1) var depth: texture_depth_2d;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            let lit = textureSampleCompare(depth, less, vec2f(at.x / 4, 0.5), 99.0 / 255);
            return vec4f((48 + 4 * lit) / 255);
        }";
    let device = &mut best()?;
    let less = SamplerDesc { compare: Some(CompareFunction::Less), ..SamplerDesc::linear() };
    let (less, depth) = (device.create_sampler("", &less)?, ramp(device, Depth32Float)?);
    let resources = [(Sampler, less.into()), (SampledTexture, depth.into())];
    let (layout, group) = group(device, ShaderStages::FRAGMENT, &resources)?;
    let pipeline = pipeline(device, [COVER, fragment], &[layout], RenderState::default())?;
    assert_eq!(draw(device, [4, 1], |pass| cover(pass, pipeline, &[group]))?, ["0134"]);
    Ok(())
}

#[test]
fn dynamic_offsets_follow_their_bindings_past_unused_ones() -> Result {
    let fragment = "@group(1) @binding(7) var<uniform> high: f32;
        @group(1) @binding(5) var<uniform> low: f32;
        @group(1) @binding(0) var<uniform> only_named: f32;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            _ = &only_named;
            return vec4f(select(low, high, at.x > 1) / 255);
        }";
    let device = &mut best()?;
    let letters: Vec<f32> = (97_u8..100).flat_map(|letter| [letter.into(); 64]).collect();
    let buffer = device.create_buffer_with("", BufferUsage::UNIFORM, cast_slice(&letters))?;
    let bindings = [7, 0, 5, 3];
    let declare = |n| LayoutEntry::new(n, UniformBuffer, ShaderStages::FRAGMENT).dynamic();
    let layout = device.create_bind_group_layout("", &bindings.map(declare))?;
    let entries = bindings.map(|binding| BindGroupEntry::new(binding, buffer.slice(0, 4)));
    let moved = device.create_bind_group("", layout, &entries)?;
    let (nothing, empty) = group(device, ShaderStages::FRAGMENT, &[])?;
    let pipeline = pipeline(device, [COVER, fragment], &[nothing, layout], RenderState::default())?;
    let rows = draw(device, [2, 1], |pass| {
        pass.set_pipeline(pipeline)?;
        pass.set_bind_group(1, moved, &[256, 0, 512, 0])?;
        cover(pass, pipeline, &[empty])
    })?;
    assert_eq!(rows, ["cb"]);
    Ok(())
}

fn dispatch(device: &mut Gpu, code: &str, resources: &[(BindingType, BindingResource)]) -> Result {
    let (layout, group) = group(device, ShaderStages::COMPUTE, resources)?;
    let shader = shader(device, ShaderStage::Compute, code)?;
    let desc = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
    let pipeline = device.create_compute_pipeline("", &desc)?;
    submit(device, |encoder| {
        let mut pass = encoder.compute_pass("")?;
        pass.set_pipeline(pipeline)?;
        pass.set_bind_group(0, group, &[])?;
        pass.dispatch(1, 1, 1)
    })
}

/// Writes one more than the first texel of binding 0 to the second texel of binding 1.
fn increment(format: &str, load: &str) -> String {
    format!(
        "alias Source = texture_storage_2d<{format}, read>;
        @group(0) @binding(0) var source: Source;
        @group(0) @binding(1) var destination: texture_storage_2d<{format}, write>;
        fn first(of_texture: Source) -> vec4u {{ return textureLoad(of_texture, vec2u()); }}
        @compute @workgroup_size(1) fn main() {{ textureStore(destination, vec2(1, 0), {load} + 1); }}"
    )
}

fn storage(device: &mut Gpu, format: TextureFormat) -> Result<Texture> {
    let usage = TextureUsage::STORAGE_BINDING | TextureUsage::COPY_DST;
    let texture = device.create_texture("", &TextureDesc::d2(2, 1, format, usage))?;
    device.write_texture(texture, &[5, 0, 0, 0, 0, 0, 0, 0]).map(|()| texture)
}

#[test]
fn one_dispatch_reads_and_writes_a_resource_through_two_writable_bindings() -> Result {
    on_both(|device| {
        let texture = storage(device, R32Uint)?;
        let code = increment("r32uint", "textureLoad(source, vec2u())");
        dispatch(device, &code, &[(StorageTexture, texture.into()); 2])?;
        assert_eq!(device.read_texture(texture)?.texels, [5, 0, 0, 0, 6, 0, 0, 0]);

        let usage = BufferUsage::STORAGE | BufferUsage::MAP_READ;
        let buffer = device.create_buffer_with("", usage, &[5, 0, 0, 0, 0, 0, 0, 0])?;
        let code = "#version 450
            layout(local_size_x = 1) in;
            layout(binding = 0) buffer Source { uint source[]; };
            layout(binding = 1) buffer Destination { uint destination[]; };
            void main() { destination[1] = source[0] + 1; }";
        dispatch(device, code, &[(StorageBuffer, buffer.into()); 2])?;
        assert_eq!(device.read_buffer(buffer)?, [5, 0, 0, 0, 6, 0, 0, 0]);
        Ok(())
    })
}

#[test]
fn a_function_can_take_a_read_only_texture_from_a_writable_binding() -> Result {
    let device = &mut best()?;
    let textures = [storage(device, R32Uint)?, storage(device, R32Uint)?];
    let resources = textures.map(|texture| (StorageTexture, texture.into()));
    dispatch(device, &increment("r32uint", "first(source)"), &resources)?;
    assert_eq!(device.read_texture(textures[1])?.texels, [5, 0, 0, 0, 6, 0, 0, 0]);
    Ok(())
}

#[test]
fn storage_that_core_webgpu_cannot_share_is_a_capability_error() -> Result {
    let device = &mut Host::new().adopt()?;
    let texture = storage(device, Rgba8Uint)?;
    let code = increment("rgba8uint", "textureLoad(source, vec2u())");
    let refusal = dispatch(device, &code, &[(StorageTexture, texture.into()); 2]);
    assert_refused(refusal, "FORMAT_SUPPORT", "read-write storage");

    let vertex = "#version 450
        layout(binding = 0) buffer Corners { vec4 corners[]; };
        void main() { gl_Position = corners[gl_VertexIndex]; }";
    let mut create = |entry| {
        let layout = device.create_bind_group_layout("", &[entry])?;
        let state = RenderState { color_targets: vec![TEXT.into()], ..Default::default() };
        pipeline(device, [vertex, &write('v')], &[layout], state)
    };
    let writable = LayoutEntry::new(0, StorageBuffer, ShaderStages::VERTEX);
    assert_refused(create(writable), "VERTEX_STORAGE_SUPPORT", "group 0, binding 0");
    create(writable.read_only()).map(drop)
}

#[test]
fn views_show_the_srgb_twin_and_the_stencil() -> Result {
    let fragment = "@group(0) @binding(0) var curved: texture_2d<f32>;
        @group(0) @binding(1) var stencil: texture_2d<u32>;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            let marked = f32(textureLoad(stencil, vec2u(), 0).r) / 255;
            return vec4f(select(textureLoad(curved, vec2u(), 0).r, marked, at.x > 1));
        }";
    on_both(|device| {
        let usage = SAMPLED | TextureUsage::STORAGE_BINDING;
        let color = device.create_texture("", &TextureDesc::d2(1, 1, Rgba8Unorm, usage))?;
        // As sRGB, this is 101 in 255.
        device.write_texture(color, &[169; 4])?;
        let marks = target(device, [1, 1], Depth24PlusStencil8, 1)?;
        let (stencil_load, keep) = (Load::Clear(b's'.into()), DepthStencilAttachment::keep(marks));
        let depth_stencil_attachment = Some(DepthStencilAttachment { stencil_load, ..keep });
        let desc = RenderPassDesc { depth_stencil_attachment, ..Default::default() };
        render(device, &desc, |_| Ok(()))?;

        let twin = TextureViewDesc { format: Some(Rgba8UnormSrgb), ..Default::default() };
        let stencil = TextureViewDesc { aspect: TextureAspect::StencilOnly, ..Default::default() };
        let views = [(color, twin), (marks, stencil)].map(|(texture, desc)| {
            (SampledTexture, device.create_texture_view("", texture, &desc).unwrap().into())
        });
        let (layout, group) = group(device, ShaderStages::FRAGMENT, &views)?;
        let pipeline = pipeline(device, [COVER, fragment], &[layout], RenderState::default())?;
        assert_eq!(draw(device, [2, 1], |pass| cover(pass, pipeline, &[group]))?, ["es"]);
        Ok(())
    })
}

#[test]
fn any_six_layers_make_a_cube() -> Result {
    let fragment = "@group(0) @binding(0) var nearest: sampler;
        @group(0) @binding(1) var cube: texture_cube<f32>;
        @group(0) @binding(2) var layers: texture_2d_array<f32>;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            let count = f32(48 + textureNumLayers(layers)) / 255;
            return select(textureSample(cube, nearest, vec3f(0, 0, -1)), vec4f(count), at.x > 1);
        }";
    let device = &mut best()?;
    let size = Extent3d { width: 1, height: 1, depth: 7 };
    let texture =
        device.create_texture("", &TextureDesc { size, ..TextureDesc::d2(1, 1, TEXT, SAMPLED) })?;
    device.write_texture(texture, b"abcdefg")?;
    let (dimension, layer_range) = (Some(ViewDimension::Cube), Some(Span { base: 1, count: 6 }));
    let last_six = TextureViewDesc { dimension, layer_range, ..Default::default() };
    let resources = [
        (Sampler, device.create_sampler("", &SamplerDesc::default())?.into()),
        (SampledTexture, device.create_texture_view("", texture, &last_six)?.into()),
        (SampledTexture, texture.into()),
    ];
    let (layout, group) = group(device, ShaderStages::FRAGMENT, &resources)?;
    let pipeline = pipeline(device, [COVER, fragment], &[layout], RenderState::default())?;
    assert_eq!(draw(device, [2, 1], |pass| cover(pass, pipeline, &[group]))?, ["g7"]);
    Ok(())
}

#[test]
fn one_pass_samples_a_texture_and_reads_it_as_storage() -> Result {
    let fragment = "@group(0) @binding(0) var sampled: texture_2d<u32>;
        @group(0) @binding(1) var stored: texture_storage_2d<r32uint, read>;
        @fragment fn main() -> @location(0) vec4f {
            return vec4f(textureLoad(sampled, vec2u(), 0) + textureLoad(stored, vec2u())) / 255;
        }";
    let device = &mut best()?;
    let usage = SAMPLED | TextureUsage::STORAGE_BINDING;
    let texture = device.create_texture("", &TextureDesc::d2(1, 1, R32Uint, usage))?;
    device.write_texture(texture, &[50, 0, 0, 0])?;
    let declared = [(0, SampledTexture), (1, StorageTexture)]
        .map(|(binding, ty)| LayoutEntry::new(binding, ty, ShaderStages::FRAGMENT).read_only());
    let layout = device.create_bind_group_layout("", &declared)?;
    let entries = [0, 1].map(|binding| BindGroupEntry::new(binding, texture));
    let group = device.create_bind_group("", layout, &entries)?;
    let pipeline = pipeline(device, [COVER, fragment], &[layout], RenderState::default())?;
    assert_eq!(draw(device, [1, 1], |pass| cover(pass, pipeline, &[group]))?, ["d"]);
    Ok(())
}

#[test]
fn one_pass_samples_both_aspects_of_the_depth_that_it_tests() -> Result {
    let fragment = "@group(0) @binding(0) var depth: texture_depth_2d;
        @group(0) @binding(1) var stencil: texture_2d<u32>;
        @fragment fn main() -> @location(0) vec4f {
            return (vec4f(textureLoad(stencil, vec2u(), 0)) + textureLoad(depth, vec2u(), 0)) / 255;
        }";
    let device = &mut best()?;
    let (both, color) =
        (target(device, [1, 1], Depth24PlusStencil8, 1)?, target(device, [1, 1], TEXT, 1)?);
    let (stencil_load, far) = (Load::Clear(b'a'.into()), DepthStencilAttachment::clear(both, 1.0));
    let colors = [ColorAttachment::keep(color)];
    let with = |depth| RenderPassDesc {
        depth_stencil_attachment: Some(depth),
        ..RenderPassDesc::colors(&colors)
    };
    render(device, &with(DepthStencilAttachment { stencil_load, ..far }), |_| Ok(()))?;
    let stencil = TextureViewDesc { aspect: TextureAspect::StencilOnly, ..Default::default() };
    let stencil = device.create_texture_view("", both, &stencil)?;
    let resources = [(SampledTexture, both.into()), (SampledTexture, stencil.into())];
    let (layout, group) = group(device, ShaderStages::FRAGMENT, &resources)?;
    let test = DepthStencilState::depth(Depth24PlusStencil8, CompareFunction::Less);
    let depth_stencil = Some(DepthStencilState { depth_write_enabled: false, ..test });
    let state = RenderState { depth_stencil, ..Default::default() };
    let pipeline = pipeline(device, [COVER, fragment], &[layout], state)?;
    render(device, &with(DepthStencilAttachment::read_only(both)), |pass| {
        cover(pass, pipeline, &[group])
    })?;
    assert_eq!(rows(device, color)?, ["b"]);
    Ok(())
}

#[test]
fn a_pipeline_can_have_the_most_of_every_kind_of_binding() -> Result {
    on_both(|device| {
        let limits = device.capabilities().limits;
        let usage = BufferUsage::UNIFORM | BufferUsage::STORAGE;
        let one = device.create_buffer_with("", usage, &1_f32.to_le_bytes())?;
        let (color, depth) = (ramp(device, R8Unorm)?, ramp(device, Depth32Float)?);
        let sampler = device.create_sampler("", &SamplerDesc::linear())?;
        let stored = storage(device, R32Uint)?;
        // In the code, `#` is the binding's number. Each term comes to 1.
        let kinds: [(_, BindingResource, _, _, _); 6] = [
            (
                SampledTexture,
                depth.into(),
                1,
                "var v#: texture_2d<f32>",
                "ceil(textureLoad(v#, vec2u(), 0).r)",
            ),
            (
                SampledTexture,
                color.into(),
                limits.max_sampled_textures_per_stage - 1,
                "var v#: texture_2d<f32>",
                "ceil(textureLoad(v#, vec2u(), 0).r)",
            ),
            (
                Sampler,
                sampler.into(),
                limits.max_samplers_per_stage,
                "var v#: sampler",
                "ceil(textureSample(v0, v#, vec2f()).r * textureSample(v1, v#, vec2f()).r)",
            ),
            (
                UniformBuffer,
                one.into(),
                limits.max_uniform_buffers_per_stage,
                "var<uniform> v#: f32",
                "v#",
            ),
            (
                StorageBuffer,
                one.into(),
                limits.max_storage_buffers_per_stage,
                "var<storage> v#: f32",
                "v#",
            ),
            (
                StorageTexture,
                stored.into(),
                limits.max_storage_textures_per_stage,
                "var v#: texture_storage_2d<r32uint, read>",
                "f32(textureLoad(v#, vec2u()).r / 5)",
            ),
        ];
        let (mut declared, mut entries, mut globals, mut sum) =
            (vec![], vec![], String::new(), String::new());
        for (ty, resource, count, variable, term) in kinds {
            for binding in (entries.len() as u32..).take(count as usize) {
                let numbered = |code: String| code.replace('#', &binding.to_string());
                declared.push(LayoutEntry::new(binding, ty, ShaderStages::FRAGMENT).read_only());
                entries.push(BindGroupEntry::new(binding, resource));
                globals += &numbered(format!("@group(0) @binding(#) {variable};"));
                sum += &numbered(format!("sum += {term};"));
            }
        }
        let fragment = format!(
            "{globals} @fragment fn main() -> @location(0) f32 {{ var sum = 0.0; {sum} return sum / 255; }}"
        );
        let layout = device.create_bind_group_layout("", &declared)?;
        let group = device.create_bind_group("", layout, &entries)?;
        let pipeline = pipeline(device, [COVER, &fragment], &[layout], RenderState::default())?;
        let rows = draw(device, [1, 1], |pass| cover(pass, pipeline, &[group]))?;
        assert_eq!(rows, [char::from(entries.len() as u8).to_string()]);
        Ok(())
    })
}

#[test]
fn push_constants_last_through_a_change_of_variant_in_a_pass_and_in_bundles() -> Result {
    let fragment = "@group(0) @binding(0) var linear: sampler;
        @group(0) @binding(1) var ramp: texture_2d<f32>;
        var<immediate> shift: u32;
        @fragment fn main(@builtin(position) at: vec4f) -> @location(0) vec4f {
            return textureSample(ramp, linear, vec2f(at.x / 4, 0.5)) + f32(shift) / 255;
        }";
    let device = &mut best()?;
    let sampler = device.create_sampler("", &SamplerDesc::linear())?;
    let (filtered, unfiltered) = (ramp(device, R8Unorm)?, ramp(device, Depth32Float)?);
    let resources = [(Sampler, sampler.into()), (SampledTexture, filtered.into())];
    let (layout, first) = group(device, ShaderStages::FRAGMENT, &resources)?;
    let entries = [BindGroupEntry::new(0, sampler), BindGroupEntry::new(1, unfiltered)];
    let groups = [first, device.create_bind_group("", layout, &entries)?];
    let pipeline = pipeline(device, [COVER, fragment], &[layout], RenderState::default())?;
    let steps = |pass: &mut RenderPass| {
        pass.set_push_constants(0, &1_u32.to_ne_bytes())?;
        (0..).zip(groups).try_for_each(|(y, group)| {
            pass.set_scissor(Rect { x: 0, y, width: 4, height: 1 })?;
            (0..8).try_for_each(|_| cover(pass, pipeline, &[group]))
        })
    };
    assert_eq!(draw(device, [4, 2], steps)?, ["bcef", "bbff"]);
    let (texture, recording) = record(device, [4, 2], steps)?;
    submit(device, |encoder| encoder.replay(recording))?;
    assert_eq!(rows(device, texture)?, ["bcef", "bbff"]);
    Ok(())
}
