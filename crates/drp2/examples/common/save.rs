//! Pictures as files.

use std::{error::Error, fs};

use drp2::{Extent3d, Picture};

/// Saves `target/NAME.png`.
pub(crate) fn png(name: &str, size: Extent3d, rgba: &[u8]) -> Result<(), Box<dyn Error>> {
    let path = format!("target/{name}.png");
    fs::create_dir_all("target")?;
    let picture = Picture::from_rgba8(size.width, size.height, rgba.to_vec());
    picture.write_png(fs::File::create(&path)?)?;
    println!("Saved {path}");
    Ok(())
}
