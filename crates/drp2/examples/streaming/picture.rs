//! Saves a frame, with a map of the tiles in its corner.

use std::error::Error;

use drp2::{Picture, residency::State};

use crate::{save, terrain::TILES};

const CELL: u32 = 5;
const MARGIN: u32 = 12;

pub(crate) fn save(name: &str, frame: &Picture, map: &[State]) -> Result<(), Box<dyn Error>> {
    let (mut pixels, side) = (frame.to_rgba8(), TILES * CELL);
    for (x, y) in (0..side * side).map(|n| (n % side, n / side)) {
        let color = match map[(y / CELL * TILES + x / CELL) as usize] {
            _ if x % CELL == 0 || y % CELL == 0 => [18, 22, 30],
            State::Evicted => [44, 52, 66],
            State::Resident => [90, 210, 120],
            State::Lost => [240, 70, 60],
            _on_its_way => [250, 210, 70],
        };
        let start = ((y + MARGIN) * frame.size.width + x + MARGIN) as usize * 4;
        pixels[start..start + 3].copy_from_slice(&color);
    }
    save::png(&format!("streaming-{name}"), frame.size, &pixels)
}
