use bytemuck::cast_slice;
use drp2::{backend::Completion, *};

use crate::{kit::*, support::*};

fn recording(device: &mut Device, work: impl FnOnce(&mut Encoder) -> Result) -> Result<Recording> {
    let work = record(device, work)?;
    device.create_recording("recording", &work)
}

#[test]
fn a_replay_sees_the_writes_and_clears_around_it() {
    on_each_backend(|device| {
        let [source, copy] =
            ["source", "copy"].map(|label| device.create_buffer(label, 8, TRANSFER).unwrap());
        let log = buffer(device, TRANSFER, &[9_u32; 8])?;
        let texture = row(device, 2)?;
        let layout = TexelLayout::tight(TextureFormat::R32Uint, Extent3d::d2(2, 1));
        let through_texture = recording(device, |encoder| {
            encoder.copy_buffer_to_texture(source, layout, texture)?;
            encoder.copy_texture_to_buffer(texture, copy, layout)
        })?;
        let logged = |encoder: &mut Encoder, entry: u64| {
            encoder.replay(through_texture)?;
            encoder.copy_buffer_to_buffer(copy, log, entry * 8)
        };
        device.enqueue([record(device, |encoder| logged(encoder, 0))?])?;
        device.write_buffer(source, 0, cast_slice(&[1_u32, 2]))?;
        device.enqueue([record(device, |encoder| {
            logged(encoder, 1)?;
            encoder.clear_buffer(source.slice(0, 4))?;
            on_row(encoder, texture)?;
            logged(encoder, 2)
        })?])?;
        device.write_buffer(source, 4, cast_slice(&[3_u32]))?;
        device.write_texture(texture, &[7; 8])?;
        submit(device, |encoder| logged(encoder, 3))?;
        assert_eq!(read_words(device, log)?, [0, 0, 1, 2, 0, 2, 0, 3]);
        Ok(())
    });
}

#[test]
fn a_replay_finds_its_textures_in_any_state() {
    on_each_gpu(|device| {
        let [source, target] = [row(device, 2)?, row(device, 2)?];
        let (layout, group) = bind(device, &[(BindingType::SampledTexture, source.into())])?;
        let add_one = "@group(0) @binding(0) var t: texture_2d<u32>;
            @fragment fn main() -> @location(0) u32 { return textureLoad(t, vec2(0), 0).x + 1; }";
        let add_one = covering(device, add_one, &[layout], RenderState::default())?;
        let draw_left = recording(device, |encoder| {
            let colors = [ColorAttachment::keep(target)];
            let mut pass = encoder.render_pass("left", &RenderPassDesc::colors(&colors))?;
            pass.set_pipeline(add_one)?;
            pass.set_bind_group(0, group, &[])?;
            pass.set_scissor(column(0))?;
            pass.draw(0..3, 0..1)
        })?;
        let fill = |encoder: &mut Encoder, texture: Texture, value, store| {
            let colors =
                [ColorAttachment { store, ..ColorAttachment::clear(texture, number(value)) }];
            encoder.render_pass("fill", &RenderPassDesc::colors(&colors)).map(drop)
        };
        let discard_source =
            recording(device, |encoder| fill(encoder, source, 50, StoreOp::Discard))?;
        type Before<'a> = &'a dyn Fn(&mut Encoder) -> Result;
        let cases: [(Before, [u32; 2]); 7] = [
            (&|_| Ok(()), [1, 0]),
            (&|encoder| fill(encoder, source, 10, StoreOp::Store), [11, 0]),
            (&|encoder| fill(encoder, target, 20, StoreOp::Store), [11, 20]),
            (&|encoder| encoder.copy_texture_to_texture(target, source), [12, 20]),
            (&|encoder| fill(encoder, target, 30, StoreOp::Discard), [12, 0]),
            (&|encoder| encoder.replay(discard_source), [1, 0]),
            (
                &|encoder| {
                    (0..3).try_for_each(|_| {
                        encoder.replay(draw_left)?;
                        encoder.copy_texture_to_texture(target, source)
                    })
                },
                [4, 0],
            ),
        ];
        for (index, (before, expected)) in cases.into_iter().enumerate() {
            submit(device, |encoder| before(encoder).and_then(|()| encoder.replay(draw_left)))?;
            assert_eq!(pixels(device, target)?, expected, "case {index}");
        }
        submit(device, |encoder| encoder.replay(discard_source))?;
        assert_eq!(pixels(device, source)?, [0, 0]);
        Ok(())
    });
}

#[test]
fn replays_of_computed_indirect_work_follow_each_other_in_one_submit_and_across_several() {
    on_each_gpu(|device| {
        let (grid, total, dots) = (Adder::new(device)?, Adder::new(device)?, Dots::new(device)?);
        let draws: Vec<_> = (0..8).map(|x| [1_u32, 1, x, x]).collect();
        let draws = IndirectDraws::new(buffer(device, BufferUsage::INDIRECT, &draws)?, 8);
        let step = recording(device, |encoder| {
            grid.add(encoder, 1)?;
            let mut pass = encoder.compute_pass("grow")?;
            total.set(&mut pass, 1)?;
            pass.dispatch_indirect(grid.sum, 0)?;
            pass.end();
            dots.pass(encoder)?.draw_indirect(draws.counted_by(grid.sum, 0))
        })?;
        submit(device, |encoder| encoder.replay(step).and_then(|()| encoder.replay(step)))?;
        assert_eq!(pixels(device, dots.row)?, [10, 20, 0, 0, 0, 0, 0, 0]);
        for _ in 0..2 {
            let twice = [(); 2].map(|()| record(device, |encoder| encoder.replay(step)).unwrap());
            device.submit(twice)?;
        }
        assert_eq!(total.read(device)?, 1 + 2 + 3 + 4 + 5 + 6);
        assert_eq!(pixels(device, dots.row)?, [10, 20, 30, 40, 0, 0, 0, 0]);
        Ok(())
    });
}

#[test]
fn a_recording_regenerates_mips_from_what_was_written_since() {
    on_each_gpu(|device| {
        let desc = TextureDesc::d2(4, 1, TextureFormat::R8Unorm, DRAWN).mipmapped();
        let texture = device.create_texture("mips", &desc)?;
        let mips = recording(device, |encoder| encoder.generate_mips(texture))?;
        for (texels, mean) in [([0, 40, 80, 120], 60), ([200, 200, 100, 100], 150)] {
            device.write_texture(texture, &texels)?;
            submit(device, |encoder| encoder.replay(mips))?;
            assert_near(&device.read_texture(level(texture, 2))?.texels, &[mean], 1.0);
        }
        Ok(())
    });
}

#[test]
fn a_recording_holds_what_it_names_and_may_be_released_in_flight() {
    on_each_steered(Completion::Manual, |mut device, control| {
        let device = &mut device;
        let source = buffer(device, TRANSFER, &[1_u32, 2])?;
        let texture = row(device, 2)?;
        let view = view(device, texture, 0, 0)?;
        let result = buffer(device, TRANSFER, &[0_u32; 4])?;
        let layout = TexelLayout::tight(TextureFormat::R32Uint, Extent3d::d2(2, 1));
        let recording = recording(device, |encoder| {
            let colors = [ColorAttachment::clear(view, number(7))];
            encoder.render_pass("clear", &RenderPassDesc::colors(&colors))?;
            encoder.copy_texture_to_buffer(texture, result, layout)?;
            encoder.copy_buffer_to_buffer(source, result, 8)
        })?;
        assert_eq!(refusal(device.release(source)), "OBJECT_HELD");
        assert_eq!(refusal(device.release(view)), "OBJECT_HELD");
        let work = record(device, |encoder| encoder.replay(recording))?;
        assert_eq!(refusal(device.release(recording)), "OBJECT_HELD");
        assert_eq!(refusal(device.create_recording("nested", &work)), "RECORDING_NESTED");
        device.submit([work])?;
        device.release(recording)?;
        device.release(view)?;
        device.release(texture)?;
        device.release(source)?;
        device.poll()?;
        // It would take the source's memory if that had been freed.
        buffer(device, TRANSFER, &[8_u32, 9])?;
        assert_eq!(refusal(record(device, |encoder| encoder.replay(recording))), "INVALID_HANDLE");
        control.set_completion(Completion::OnSubmit);
        assert_eq!(read_words(device, result)?, [7, 7, 1, 2]);
        Ok(())
    });
}
