use bytemuck::cast_slice;
use drp2::*;

use crate::{kit::*, support::*};

#[test]
fn constants_start_as_zeros_and_outlast_pipelines_of_other_sizes_and_languages() {
    on_each_gpu(|device| {
        let short = "var<immediate> first: u32;
            @fragment fn main() -> @location(0) u32 { return first + 1; }";
        let short = covering(device, short, &[], RenderState::default())?;
        let none = "@fragment fn main() -> @location(0) u32 { return 9; }";
        let none = covering(device, none, &[], RenderState::default())?;
        let long = "#version 450
            layout(push_constant) uniform P { uvec4 first; mat4 m; vec4 a; vec4 b; uvec4 last; };
            layout(location = 0) out uint value;
            void main() { value = first.x + last.w; }";
        let (stage, source) = (ShaderStage::Fragment, ShaderSource::Glsl(long));
        let long =
            device.create_shader_module("", &ShaderDesc { stage, source, entry_point: "main" })?;
        let vertex = shader(device, ShaderStage::Vertex, COVER)?;
        let long = device.create_render_pipeline("", &RenderPipelineDesc::new(vertex, long))?;

        let rows = [row(device, 6)?, row(device, 1)?];
        submit(device, |encoder| {
            let mut pass = on_row(encoder, rows[0])?;
            pass.set_push_constants(124, cast_slice(&[500_u32]))?;
            let steps =
                [(short, None), (short, Some(3_u32)), (long, None), (none, Some(6)), (short, None)];
            for (x, (pipeline, first)) in (0..).zip(steps) {
                pass.set_pipeline(pipeline)?;
                pass.set_push_constants(0, cast_slice(first.as_slice()))?;
                pass.set_scissor(column(x))?;
                pass.draw(0..3, 0..1)?;
            }
            assert_eq!(refusal(pass.set_push_constants(124, &[1; 8])), "PUSH_CONSTANT_RANGE");
            assert_eq!(refusal(pass.set_push_constants(0, &[1; 3])), "OFFSET_ALIGNMENT");
            pass.set_pipeline(long)?;
            pass.set_scissor(column(5))?;
            pass.draw(0..3, 0..1)?;
            pass.end();
            let mut pass = on_row(encoder, rows[1])?;
            pass.set_pipeline(short)?;
            pass.draw(0..3, 0..1)
        })?;
        assert_eq!(pixels(device, rows[0])?, [1, 4, 503, 9, 7, 506]);
        assert_eq!(pixels(device, rows[1])?, [1]);
        Ok(())
    });
}

#[test]
fn bind_groups_stay_set_when_only_the_size_of_the_constants_changes() {
    on_each_gpu(|device| {
        let sum = buffer(device, BufferUsage::STORAGE, &[0_u32])?;
        let (layout, group) = bind(device, &[(BindingType::StorageBuffer, sum.into())])?;
        let mut pipelines = Vec::new();
        for (ty, amount) in
            [("u32", "pushed"), ("u32", "1u"), ("vec4u", "pushed.w"), ("vec2u", "pushed[sum & 1]")]
        {
            let code = format!(
                "var<immediate> pushed: {ty};
                @group(0) @binding(0) var<storage, read_write> sum: u32;
                @compute @workgroup_size(1) fn main() {{ sum += {amount}; }}"
            );
            pipelines.push(kernel(device, &code, &[layout])?);
        }
        submit(device, |encoder| {
            let mut pass = encoder.compute_pass("sizes")?;
            pass.set_push_constants(0, cast_slice(&[10_u32, 100, 0, 1000]))?;
            pass.set_pipeline(pipelines[0])?;
            pass.set_bind_group(0, group, &[])?;
            for &pipeline in &pipelines {
                pass.set_pipeline(pipeline)?;
                pass.dispatch(1, 1, 1)?;
            }
            Ok(())
        })?;
        assert_eq!(read_words(device, sum)?, [1111]);
        Ok(())
    });
}
