//! Stands in for files on a disk: the heights of each tile, made when they are asked for.

/// Along each side of the world.
pub(crate) const TILES: u32 = 32;
/// Along each side of a tile. Neighbours share their edge.
pub(crate) const TEXELS: u32 = 257;
pub(crate) const WORLD_BYTES: u64 = (TILES * TILES) as u64 * (TEXELS * TEXELS) as u64 * 4;

/// In tile widths, row by row.
pub(crate) fn heights(column: u32, row: u32) -> Vec<u8> {
    let position = |tile: u32, texel: u32| tile as f32 + texel as f32 / (TEXELS - 1) as f32;
    let height = |n| height(position(column, n % TEXELS), position(row, n / TEXELS));
    (0..TEXELS * TEXELS).map(height).flat_map(f32::to_le_bytes).collect()
}

fn height(x: f32, y: f32) -> f32 {
    let (mut at, mut weight, mut sum) = ((x * 0.45, y * 0.45), 1.0, 0.0);
    for _ in 0..8 {
        sum += weight * noise(at.0, at.1);
        // Turning each octave hides the grid.
        (at, weight) = ((1.6 * at.0 - 1.2 * at.1, 1.2 * at.0 + 1.6 * at.1), weight * 0.47);
    }
    0.42 * sum * sum - 0.24
}

fn noise(x: f32, y: f32) -> f32 {
    let corner = |dx: i32, dy: i32| {
        let cell = ((x.floor() as i64 + i64::from(dx)) << 32) + y.floor() as i64 + i64::from(dy);
        fastrand::Rng::with_seed(cell as u64).f32()
    };
    let blend = |a: f32, b: f32, at: f32| {
        let t = at - at.floor();
        a + (b - a) * t * t * (3.0 - 2.0 * t)
    };
    blend(blend(corner(0, 0), corner(1, 0), x), blend(corner(0, 1), corner(1, 1), x), y)
}
