//! Giving blocks offsets, so that two which are live together share no byte.
//!
//! The least height is NP-hard to find. First fit in a good order is usually at the lower bound, so
//! this tries a few orders, and then keeps bringing forward the blocks that stuck out.

use std::cmp::Reverse;

#[derive(Clone, Copy, Debug)]
pub(super) struct Block {
    pub(super) size_bytes: u64,
    pub(super) alignment: u64,
    pub(super) first: u32,
    pub(super) last: u32,
}

impl Block {
    fn meets(&self, other: &Self) -> bool {
        self.first <= other.last && other.first <= self.last
    }
}

pub(super) struct Packing {
    /// By block.
    pub(super) offsets: Vec<u64>,
    pub(super) size_bytes: u64,
}

/// The most bytes that are live at once.
pub(super) fn lower_bound(blocks: &[Block]) -> u64 {
    let end = blocks.iter().map(|block| block.last as usize + 2).max().unwrap_or(0);
    let mut changes = vec![0_i128; end];
    for block in blocks {
        changes[block.first as usize] += i128::from(block.size_bytes);
        changes[block.last as usize + 1] -= i128::from(block.size_bytes);
    }
    let live = changes.into_iter().scan(0, |live, change| {
        *live += change;
        Some(*live)
    });
    live.max().unwrap_or(0).try_into().unwrap_or(u64::MAX)
}

/// The same blocks always give the same packing, so that what was placed before can be used again.
pub(super) fn pack(blocks: &[Block]) -> Packing {
    /// A round compares up to every pair of blocks. This many pairs take a few milliseconds.
    const MOST_PAIRS: usize = 1 << 22;
    const MOST_ROUNDS: usize = 200;

    let bound = lower_bound(blocks);
    let good_enough = bound.saturating_add(bound / 100);
    let mut order: Vec<_> = (0..blocks.len()).collect();
    order.sort_by_key(|&block| (blocks[block].first, Reverse(blocks[block].last)));
    let mut best = first_fit(blocks, &order);

    let mut urgency: Vec<_> = blocks.iter().map(|block| block.size_bytes as f64).collect();
    for round in 0..(MOST_PAIRS / blocks.len().pow(2).max(1)).clamp(1, MOST_ROUNDS) {
        if best.size_bytes <= good_enough {
            break;
        }
        order.sort_by(|&a, &b| urgency[b].total_cmp(&urgency[a]));
        let packing = first_fit(blocks, &order);
        for (index, (block, offset)) in blocks.iter().zip(&packing.offsets).enumerate() {
            if offset.saturating_add(block.size_bytes) > good_enough {
                // Uneven steps keep a set of blocks from swapping places for ever.
                urgency[index] *= 1.1 + 0.1 * ((round * 3 + index) % 7) as f64;
            }
        }
        if packing.size_bytes < best.size_bytes {
            best = packing;
        }
    }
    best
}

/// Puts each block in turn at the lowest offset where it fits.
fn first_fit(blocks: &[Block], order: &[usize]) -> Packing {
    let mut earliest_to_come = vec![u32::MAX; order.len() + 1];
    for (turn, &index) in order.iter().enumerate().rev() {
        earliest_to_come[turn] = earliest_to_come[turn + 1].min(blocks[index].first);
    }
    let mut packing = Packing { offsets: vec![0; blocks.len()], size_bytes: 0 };
    let mut by_offset: Vec<(u64, Block)> = Vec::new();
    for (&index, earliest) in order.iter().zip(earliest_to_come) {
        by_offset.retain(|(_, placed)| placed.last >= earliest);
        let (block, mut offset) = (blocks[index], 0_u64);
        for (start, rival) in by_offset.iter().filter(|(_, placed)| placed.meets(&block)) {
            if offset.saturating_add(block.size_bytes) <= *start {
                break;
            }
            let end = start.saturating_add(rival.size_bytes);
            offset = offset.max(end.checked_next_multiple_of(block.alignment).unwrap_or(u64::MAX));
        }
        by_offset.insert(by_offset.partition_point(|&(start, _)| start < offset), (offset, block));
        packing.offsets[index] = offset;
        packing.size_bytes = packing.size_bytes.max(offset.saturating_add(block.size_bytes));
    }
    packing
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_blocks(seed: u64, size: impl Fn(&mut fastrand::Rng) -> (u64, u64)) -> Vec<Block> {
        let mut random = fastrand::Rng::with_seed(seed);
        let passes = random.u32(1..40);
        let block = |_| {
            let (first, (size_bytes, alignment)) = (random.u32(..passes), size(&mut random));
            let reach = if random.u8(..4) == 0 { passes } else { 4 };
            Block { size_bytes, alignment, first, last: first + random.u32(..reach) }
        };
        (0..passes * 3 / 2).map(block).collect()
    }

    #[test]
    fn no_byte_has_two_owners_at_once() {
        for seed in 0..60 {
            let blocks = random_blocks(seed, |random| (random.u64(1..30), 1 << random.u8(..4)));
            let (packing, mut most_live) = (pack(&blocks), 0);
            for pass in 0..80 {
                let mut is_taken = vec![false; packing.size_bytes as usize];
                let placed = blocks.iter().zip(&packing.offsets);
                for (block, &offset) in placed.filter(|(b, _)| (b.first..=b.last).contains(&pass)) {
                    assert_eq!(offset % block.alignment, 0, "seed {seed}");
                    for byte in offset..offset + block.size_bytes {
                        assert!(
                            !std::mem::replace(&mut is_taken[byte as usize], true),
                            "seed {seed}"
                        );
                    }
                }
                most_live = most_live.max(is_taken.iter().filter(|&&taken| taken).count());
            }
            assert_eq!(lower_bound(&blocks), most_live as u64, "seed {seed}");
        }
    }

    #[test]
    fn render_targets_come_within_a_tenth_of_the_lower_bound() {
        let target = |random: &mut fastrand::Rng| {
            let texels = (1920 * 1080) >> (2 * random.u32(..6).saturating_sub(2));
            (u64::next_multiple_of(texels << random.u8(..4), 1024), 1024)
        };
        let excess = |seed| {
            let blocks = random_blocks(seed, target);
            pack(&blocks).size_bytes as f64 / lower_bound(&blocks) as f64 - 1.0
        };
        let excesses: Vec<_> = (0..300).map(excess).collect();
        let worst = excesses.iter().copied().fold(0.0, f64::max);
        let mean = excesses.iter().sum::<f64>() / excesses.len() as f64;
        println!("above the lower bound by {mean:.4} on average and {worst:.4} at worst");
        assert!(worst <= 0.1 && mean <= 0.01);
    }

    #[test]
    fn a_long_chain_takes_the_room_of_two_links() {
        let link = |first| Block { size_bytes: 64, alignment: 64, first, last: first + 1 };
        assert_eq!(pack(&(0..20_000).map(link).collect::<Vec<_>>()).size_bytes, 128);
    }
}
