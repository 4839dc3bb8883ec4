//! Pictures: as PNG, and against each other.

use drp2::Session;

use crate::{
    args::Size,
    outcome::{Result, Stop},
    output::{Kind, Output},
};

pub(crate) const PNG: Kind = Kind { name: "a PNG picture", signature: b"\x89PNG" };

pub(crate) const NO_PICTURE: &str = "there is no picture, as no submitted render pass left \
    a colour texture that is not multisampled";

/// Red, green, blue and alpha as the texture holds them, top row first.
pub(crate) struct Picture {
    pub(crate) size: Size,
    rgba: Vec<u8>,
}

impl Picture {
    /// What a session has drawn, or the reason that there is no such picture.
    pub(crate) fn of(session: &mut Session) -> Result<Result<Self, &'static str>> {
        Ok(match session.read_output()? {
            None => Err(NO_PICTURE),
            Some(drawn) if !drawn.is_exact => Err(
                "null runs no shaders, so it did not draw the picture; name another `--backend`",
            ),
            Some(drawn) => {
                let size = Size { width: drawn.size.width, height: drawn.size.height };
                let mut rgba = drawn.to_rgba8();
                // Only the first layer is ever drawn to.
                rgba.truncate(rgba.len() / drawn.size.depth as usize);
                Ok(Self { size, rgba })
            }
        })
    }

    /// Saves what a session has drawn, and returns its size.
    pub(crate) fn save(session: &mut Session, output: &Output) -> Result<Size> {
        let picture = Self::of(session)?.map_err(Stop::because)?;
        output.save(picture.png()?)?;
        Ok(picture.size)
    }

    pub(crate) fn png(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let picture =
            drp2::Picture::from_rgba8(self.size.width, self.size.height, self.rgba.clone());
        picture.write_png(&mut bytes).map_err(Stop::because)?;
        Ok(bytes)
    }

    pub(crate) fn rgba(&self) -> &[u8] {
        &self.rgba
    }

    fn pixels(&self) -> &[[u8; 4]] {
        self.rgba.as_chunks().0
    }

    /// For each pixel, how far apart its most different channel is.
    fn distances(&self, other: &Self) -> impl Iterator<Item = u8> {
        let pairs = self.pixels().iter().zip(other.pixels());
        pairs.map(|(a, b)| (0..4).map(|channel| a[channel].abs_diff(b[channel])).fold(0, u8::max))
    }

    /// Compares it with a picture of the same size.
    pub(crate) fn likeness(&self, other: &Self, tolerance: u8) -> Likeness {
        let (mut differing, mut largest) = (0, 0);
        for distance in self.distances(other) {
            differing += usize::from(distance > tolerance);
            largest = largest.max(distance);
        }
        Likeness { pixels: self.pixels().len(), differing, largest }
    }

    /// This picture in dim grey, with pixels red where `other` is beyond the tolerance, and blue
    /// where it differs within it.
    pub(crate) fn difference(&self, other: &Self, tolerance: u8) -> Self {
        let pixels =
            self.pixels().iter().zip(self.distances(other)).flat_map(|(pixel, distance)| {
                let grey = pixel[0] / 16 + pixel[1] / 8 + pixel[2] / 16;
                match distance {
                    0 => [grey, grey, grey, 255],
                    _ if distance <= tolerance => [40, 80, 160, 255],
                    _ => [255, 64, 48, 255],
                }
            });
        Self { size: self.size, rgba: pixels.collect() }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Likeness {
    pixels: usize,
    /// How many pixels are beyond the tolerance.
    pub(crate) differing: usize,
    /// The largest difference in any channel.
    pub(crate) largest: u8,
}

impl Likeness {
    pub(crate) fn matching_percent(self) -> f64 {
        (self.pixels - self.differing) as f64 * 100.0 / self.pixels as f64
    }
}

impl std::fmt::Display for Likeness {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.largest == 0 {
            return f.write_str("identical");
        }
        // Rounded down, so that 100% means every pixel.
        let percent = (self.matching_percent() * 100.0).floor() / 100.0;
        write!(f, "{percent}% of pixels match, largest difference {}/255", self.largest)
    }
}
