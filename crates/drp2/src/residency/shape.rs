//! Buffers and textures, as runs of bytes that can be uploaded a piece at a time.

use drp2_core::{
    AnyHandle, Backend, Extent3d, Handle, Origin3d, ResourceDesc, Result, TexelLayout, Texture,
    TextureDesc, TextureRegion,
};

use crate::Device;

pub(super) fn create(
    shape: &ResourceDesc,
    device: &mut Device<impl Backend>,
    label: &str,
) -> Result<AnyHandle> {
    match shape {
        ResourceDesc::Buffer(desc) => {
            device.create_buffer(label, desc.size_bytes, desc.usage).map(Handle::erase)
        }
        ResourceDesc::Texture(desc) => device.create_texture(label, desc).map(Handle::erase),
    }
}

/// The least that can be uploaded at `offset_bytes`.
pub(super) fn least_bytes(shape: &ResourceDesc, offset_bytes: u64) -> u64 {
    match shape {
        ResourceDesc::Buffer(_) => 1,
        ResourceDesc::Texture(desc) => level_at(desc, offset_bytes).1.bytes_per_row,
    }
}

/// Uploads what belongs at `offset_bytes`, from the start of `data`. Returns how much it took.
pub(super) fn upload(
    shape: &ResourceDesc,
    device: &mut Device<impl Backend>,
    copy: AnyHandle,
    offset_bytes: u64,
    data: &[u8],
) -> Result<u64> {
    const KIND: &str = "a copy has the kind of its shape";
    let taken_bytes = match shape {
        ResourceDesc::Buffer(_) => {
            device.write_buffer(copy.downcast().expect(KIND), offset_bytes, data)?;
            data.len() as u64
        }
        ResourceDesc::Texture(desc) => {
            let texture = copy.downcast().expect(KIND);
            let (region, size_bytes) = rows(desc, texture, offset_bytes, data.len() as u64);
            device.write_texture(region, &data[..size_bytes as usize])?;
            size_bytes
        }
    };
    Ok(taken_bytes)
}

/// The mip level that holds a byte, with its layout in the run of all bytes.
fn level_at(desc: &TextureDesc, offset_bytes: u64) -> (u32, TexelLayout) {
    let (mut level, mut start) = (0, 0);
    loop {
        let size = desc.mip_size(level);
        let layout = TexelLayout { offset_bytes: start, ..TexelLayout::tight(desc.format, size) };
        start += layout.footprint_bytes(desc.format, size);
        if offset_bytes < start {
            return (level, layout);
        }
        level += 1;
    }
}

/// The largest box that starts at `offset_bytes` and is one run of up to `most_bytes`, and its size.
fn rows(
    desc: &TextureDesc,
    texture: Texture,
    offset_bytes: u64,
    most_bytes: u64,
) -> (TextureRegion, u64) {
    let (mip_level, layout) = level_at(desc, offset_bytes);
    let (level, per_image) = (desc.mip_size(mip_level), u64::from(layout.rows_per_image));
    let first = (offset_bytes - layout.offset_bytes) / layout.bytes_per_row;
    let (z, row, most) = (first / per_image, first % per_image, most_bytes / layout.bytes_per_row);
    let (count, depth) = if row == 0 && most >= per_image {
        (per_image, (most / per_image).min(u64::from(level.depth) - z))
    } else {
        (most.min(per_image - row), 1)
    };
    let block_height = desc.format.block_texels().1;
    let y = row as u32 * block_height;
    let height = (count as u32 * block_height).min(level.height - y);
    let size = Some(Extent3d { width: level.width, height, depth: depth as u32 });
    let region =
        TextureRegion { texture, mip_level, origin: Origin3d { x: 0, y, z: z as u32 }, size };
    (region, count * depth * layout.bytes_per_row)
}
