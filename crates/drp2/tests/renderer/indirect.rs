use drp2::*;

use crate::{kit::*, support::*};

const MOST: u32 = u32::MAX;

fn arguments<T: bytemuck::Pod>(device: &mut Device, data: &[T]) -> Result<Buffer> {
    buffer(device, BufferUsage::INDIRECT | BufferUsage::STORAGE, data)
}

#[test]
fn hostile_draws_are_skipped_and_their_neighbours_are_made() {
    on_each_gpu(|device| {
        let dots = Dots::new(device)?;
        let plain = [
            [1, 1, 0, 0],
            [9, 1, 0, 0],
            [2, 1, 7, 0],
            [2, 1, MOST, 0],
            [MOST, MOST, 2, 2],
            [1, 5, 3, 0],
            [1, 2, 4, MOST],
            [2, 1, 6, 3],
        ];
        let draws = IndirectDraws::new(arguments(device, &plain)?, 8);
        assert_eq!(
            dots.draw(device, |pass| pass.draw_indirect(draws))?,
            [10, 0, 0, 0, 0, 0, 40, 40]
        );

        let indexed = [
            [7, 1, 0, 0, 0],
            [1, 1, 0, 2, 1],
            [2, 1, MOST, 0, 0],
            [1, 1, 2, 0, 4],
            [1, 3, 4, MOST, 0],
        ];
        let draws = IndirectDraws::new(arguments(device, &indexed)?, 5);
        let drawn = dots.draw(device, |pass| pass.draw_indexed_indirect(draws))?;
        assert_eq!(drawn, [30, 0, 0, 0, 0, 0, 0, 20]);
        Ok(())
    });
}

#[test]
fn indices_are_counted_from_where_their_buffer_is_bound() {
    on_each_gpu(|device| {
        let dots = Dots::new(device)?;
        let indexed = [[1_u32, 1, 1, 0, 1], [3, 1, 0, 0, 3], [1, 1, MOST, 0, 3]];
        let draws = IndirectDraws::new(arguments(device, &indexed)?, 3);
        let drawn = dots.draw(device, |pass| {
            pass.set_index_buffer(dots.indices.slice(6, 4), IndexFormat::Uint16)?;
            pass.draw_indexed_indirect(draws)?;
            pass.draw_indexed(0..1, 0, 2..3)
        })?;
        assert_eq!(drawn, [0, 20, 30, 0, 0, 0, 0, 0]);
        Ok(())
    });
}

#[test]
fn the_gpu_makes_exactly_the_draws_that_the_host_would_accept() {
    on_each_gpu(|device| {
        let dots = Dots::new(device)?;
        for seed in seeds(12) {
            let mut random = fastrand::Rng::with_seed(seed);
            let (first, count) = (random.u64(0..3) * 4, random.u64(0..21));
            let (columns, values) = (dots.columns.slice(first, count), dots.values.slice(4, 9));
            let draws: Vec<[u32; 4]> =
                (0..6).map(|_| [3, 3, 5, 2].map(|below| random.u32(0..below))).collect();
            let indirect = IndirectDraws::new(arguments(device, &draws)?, 6);
            let [on_gpu, on_host] = [true, false].map(|is_indirect| {
                dots.draw(device, |pass| {
                    pass.set_vertex_buffer(0, columns)?;
                    pass.set_vertex_buffer(1, values)?;
                    if is_indirect {
                        return pass.draw_indirect(indirect);
                    }
                    for &[vertices, instances, vertex, instance] in &draws {
                        let drawn =
                            pass.draw(vertex..vertex + vertices, instance..instance + instances);
                        assert!(drawn.is_ok() || refusal(drawn) == "DRAW_RANGE");
                    }
                    Ok(())
                })
            });
            assert_eq!(on_gpu?, on_host?, "seed {seed}");
        }
        Ok(())
    });
}

#[test]
fn a_counter_only_lowers_the_count() {
    on_each_gpu(|device| {
        let dots = Dots::new(device)?;
        // The counter, and then more draws than one workgroup checks. The last is out of bounds.
        let mut data = vec![0_u32];
        data.extend((0..131).flat_map(|draw| [1, 1, draw / 65, 0]));
        data.extend([1, 1, 7, 0]);
        let buffer = arguments(device, &data)?;
        let draws = IndirectDraws::new(buffer, 131).at(4).counted_by(buffer, 0);
        for (counter, made) in [(0, 0), (65, 1), (66, 2), (131, 3), (132, 3), (MOST, 3), (1, 1)] {
            device.write_buffer(buffer, 0, &counter.to_le_bytes())?;
            let expected: Vec<_> = (0..8).map(|x| if x < made { 10 } else { 0 }).collect();
            assert_eq!(dots.draw(device, |pass| pass.draw_indirect(draws))?, expected, "{counter}");
        }
        Ok(())
    });
}

#[test]
fn each_pass_sees_the_arguments_that_were_computed_before_it() {
    on_each_gpu(|device| {
        let (dots, counter) = (Dots::new(device)?, Adder::new(device)?);
        let draws = arguments(device, &[[1_u32, 1, 0, 0], [1, 1, 1, 1], [1, 1, 2, 2]])?;
        let draws = IndirectDraws::new(draws, 3).counted_by(counter.sum, 0);
        let never_written = device.create_buffer("zeros", 16, BufferUsage::INDIRECT)?;
        let first = row(device, 8)?;
        submit(device, |encoder| {
            for (amount, row) in [(1, first), (2, dots.row)] {
                counter.add(encoder, amount)?;
                let mut pass = Dots { row, ..dots }.pass(encoder)?;
                pass.set_push_constants(0, &amount.to_le_bytes())?;
                pass.draw_indirect(never_written)?;
                pass.draw_indirect(draws)?;
                pass.draw(7..8, 3..4)?;
            }
            Ok(())
        })?;
        assert_eq!(pixels(device, first)?, [11, 0, 0, 0, 0, 0, 0, 41]);
        assert_eq!(pixels(device, dots.row)?, [12, 22, 32, 0, 0, 0, 0, 42]);
        Ok(())
    });
}

#[test]
fn dispatches_take_grids_from_earlier_ones_and_skip_those_past_the_limit() {
    on_each_gpu(|device| {
        let (grid, total) = (Adder::new(device)?, Adder::new(device)?);
        let over =
            device.capabilities().limits.max_compute_workgroups_per_dimension.saturating_add(1);
        let grids =
            arguments(device, &[[over, 1, 1], [1, 1, over], [MOST; 3], [2, 3, 1], [4, 0, 4]])?;
        submit(device, |encoder| {
            let mut pass = encoder.compute_pass("chain")?;
            for amount in [1, 10] {
                grid.set(&mut pass, 2)?;
                pass.dispatch(1, 1, 1)?;
                total.set(&mut pass, amount)?;
                pass.dispatch_indirect(grid.sum, 0)?;
            }
            pass.set_push_constants(0, &100_u32.to_le_bytes())?;
            (0..5).try_for_each(|index| pass.dispatch_indirect(grids, index * 12))?;
            // Checking the arguments must leave the pipeline, groups and constants as they were.
            pass.dispatch(10, 1, 1)
        })?;
        assert_eq!(total.read(device)?, 2 + 40 + 600 + 1000);
        Ok(())
    });
}

#[test]
fn a_refused_dispatch_leaves_the_pass_as_it_was() {
    on_each_gpu(|device| {
        let adder = Adder::new(device)?;
        submit(device, |encoder| {
            let mut pass = encoder.compute_pass("feedback")?;
            adder.set(&mut pass, 1)?;
            for _ in 0..2 {
                assert_eq!(refusal(pass.dispatch_indirect(adder.sum, 0)), "FEEDBACK");
                pass.dispatch(2, 1, 1)?;
            }
            Ok(())
        })?;
        assert_eq!(adder.read(device)?, 4);
        Ok(())
    });
}

#[test]
fn a_pass_holds_only_so_many_indirect_draws() {
    on_each_backend(|device| {
        let (dots, most) = (Dots::new(device)?, device.capabilities().limits.max_indirect_draws);
        let buffer = device.create_buffer("draws", 16 * u64::from(most), BufferUsage::INDIRECT)?;
        let mut encoder = device.encoder("never submitted")?;
        for _pass in 0..2 {
            let mut pass = dots.pass(&mut encoder)?;
            for _ in 0..8 {
                pass.draw_indirect(IndirectDraws::new(buffer, most).counted_by(buffer, 0))?;
            }
            let error = pass.draw_indirect(buffer).unwrap_err();
            assert_eq!(error.rule.id, "LIMIT");
            assert!(error.to_string().contains("split the pass"), "{error}");
            pass.draw(0..1, 0..1)?;
        }
        Ok(())
    });
}
