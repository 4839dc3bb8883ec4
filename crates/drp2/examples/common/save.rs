//! Pictures as files.

use std::{error::Error, fs};

use drp2::Extent3d;

/// Saves `target/NAME.png`.
pub(crate) fn png(name: &str, size: Extent3d, rgba: &[u8]) -> Result<(), Box<dyn Error>> {
    let path = format!("target/{name}.png");
    fs::create_dir_all("target")?;
    let mut png = png::Encoder::new(fs::File::create(&path)?, size.width, size.height);
    png.set_color(png::ColorType::Rgba);
    png.write_header()?.write_image_data(rgba)?;
    println!("Saved {path}");
    Ok(())
}
