use std::ops::Range;

use drp2::*;

use crate::{kit::*, support::*};

fn numbers(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect()
}

fn results(device: &mut Device, set: QuerySet, queries: Range<u32>) -> Result<Vec<u64>> {
    let readback = device.request_queries(set, queries)?;
    device.wait_readback(readback).map(numbers)
}

fn seen(device: &mut Device, set: QuerySet, count: u32) -> Result<Vec<u64>> {
    Ok(results(device, set, 0..count)?.into_iter().map(|samples| samples.min(1)).collect())
}

#[test]
fn queries_that_were_never_written_resolve_to_zero_and_spare_their_neighbours() {
    on_each_backend(|device| {
        let set = device.create_query_set("unused", QueryType::Occlusion, 70)?;
        let target = buffer(device, BufferUsage::QUERY_RESOLVE, &[9_u64; 5])?;
        submit(device, |encoder| {
            encoder.resolve_queries(set, 67..70, target, 8)?;
            encoder.resolve_queries(set, 70..70, target, 40)
        })?;
        assert_eq!(numbers(&device.read_buffer(target)?), [9, 0, 0, 0, 9]);
        assert_eq!(results(device, set, 0..70)?, [0; 70]);
        Ok(())
    });
}

#[test]
fn each_occlusion_query_keeps_its_latest_result() {
    on_each_gpu(|device| {
        let dots = Dots::new(device)?;
        let set = device.create_query_set("seen", QueryType::Occlusion, 6)?;
        let draws = buffer(device, BufferUsage::INDIRECT, &[[1_u32, 1, 0, 0], [99, 1, 0, 0]])?;
        dots.draw(device, |pass| {
            for (query, offset_bytes) in [(4, 0), (1, 16), (2, 0)] {
                pass.begin_occlusion_query(set, query)?;
                pass.draw_indirect(IndirectDraws::from(draws).at(offset_bytes))?;
                pass.end_occlusion_query()?;
                pass.draw(0..1, 0..1)?;
            }
            assert_eq!(refusal(pass.begin_occlusion_query(set, 1)), "OCCLUSION_REUSE");
            pass.begin_occlusion_query(set, 0)?;
            pass.draw(0..1, 0..1)
        })?;
        assert_eq!(seen(device, set, 6)?, [1, 0, 1, 0, 1, 0]);

        let between = buffer(device, BufferUsage::QUERY_RESOLVE, &[9_u64])?;
        submit(device, |encoder| {
            for vertices in [0..1, 0..0] {
                encoder.resolve_queries(set, 1..2, between, 0)?;
                let mut pass = dots.pass(encoder)?;
                pass.begin_occlusion_query(set, 1)?;
                pass.draw(vertices, 0..1)?;
                pass.end_occlusion_query()?;
                pass.draw(0..1, 0..1)?;
            }
            // Neither a pass with no area, nor the drawing that clears part of a target, is seen.
            let colors = [ColorAttachment::clear(dots.row, number(5))];
            [(2, Rect::default()), (4, column(3))].into_iter().try_for_each(|(query, area)| {
                let desc =
                    RenderPassDesc { render_area: Some(area), ..RenderPassDesc::colors(&colors) };
                encoder.render_pass("empty", &desc)?.begin_occlusion_query(set, query)
            })
        })?;
        assert_ne!(numbers(&device.read_buffer(between)?), [0]);
        assert_eq!(seen(device, set, 6)?, [1, 0, 0, 0, 0, 0]);
        assert_eq!(pixels(device, dots.row)?, [10, 0, 0, 5, 0, 0, 0, 0]);
        Ok(())
    });
}

#[test]
fn timestamps_follow_the_order_of_the_work_when_they_are_written_again() {
    on_each_gpu(|device| {
        if !device.capabilities().supports_timestamp_queries {
            not_run(device, "timestamps");
            return Ok(());
        }
        let adder = Adder::new(device)?;
        let set = device.create_query_set("times", QueryType::Timestamp, 4)?;
        submit(device, |encoder| {
            [3, 0, 1, 3].into_iter().try_for_each(|query| {
                adder.add(encoder, 1)?;
                encoder.write_timestamp(set, query)
            })
        })?;
        let times = results(device, set, 0..4)?;
        assert!(0 < times[0] && times[0] <= times[1] && times[1] <= times[3], "{times:?}");
        assert!(times[0] < times[3] && times[2] == 0, "{times:?}");
        let elapsed_ns = (times[3] - times[0]) as f32 * device.timestamp_period_ns();
        assert!(elapsed_ns < 30e9, "{elapsed_ns}");
        Ok(())
    });
}

#[test]
fn a_recording_runs_its_queries_each_time() {
    on_each_gpu(|device| {
        let (dots, counter) = (Dots::new(device)?, Adder::new(device)?);
        let set = device.create_query_set("seen", QueryType::Occlusion, 3)?;
        let draw = buffer(device, BufferUsage::INDIRECT, &[1_u32, 1, 0, 0])?;
        let resolved = buffer(device, BufferUsage::QUERY_RESOLVE, &[9_u64; 3])?;
        let work = record(device, |encoder| {
            let mut pass = dots.pass(encoder)?;
            pass.begin_occlusion_query(set, 1)?;
            pass.draw_indirect(IndirectDraws::from(draw).counted_by(counter.sum, 0))?;
            pass.end();
            encoder.resolve_queries(set, 0..3, resolved, 0)
        })?;
        let recording = device.create_recording("query", &work)?;
        let mut replay = |before: &dyn Fn(&mut Encoder) -> Result| {
            submit(device, |encoder| before(encoder).and_then(|()| encoder.replay(recording)))?;
            let bytes = device.read_buffer(resolved)?;
            Ok::<Vec<_>, Error>(numbers(&bytes).into_iter().map(|samples| samples.min(1)).collect())
        };
        assert_eq!(replay(&|encoder| counter.add(encoder, 1))?, [0, 1, 0]);
        // The recording resolves a query that had no result when it was made.
        let other = replay(&|encoder| {
            encoder.replay(recording)?;
            encoder.clear_buffer(counter.sum)?;
            let mut pass = dots.pass(encoder)?;
            pass.begin_occlusion_query(set, 2)?;
            pass.draw(0..1, 0..1)
        });
        assert_eq!(other?, [0, 0, 1]);
        Ok(())
    });
}
