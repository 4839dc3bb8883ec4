//! Rules about an application's own wgpu textures.

use drp2::{
    BindGroupEntry, BindingType, Device, LayoutEntry, Result, ShaderStages, Texture, TextureFormat,
    TextureViewDesc,
    backend::{Wgpu, WgpuOptions, wgpu},
};

use crate::Case;

pub(crate) const CASES: &[Case] = &[
    ("ADOPTED_TEXTURE", adopt_destroyed),
    ("ADOPTED_TEXTURE_READ", read_without_usage),
    ("ADOPTED_TEXTURE_VIEW", bind_unlisted_format),
    ("ADOPTED_TWICE", adopt_twice),
    ("CANNOT_REOPEN", recover_an_adopted_device),
];

/// A device, and a texture that can only be sampled, as wgpu and as the device know it.
fn adopt() -> Result<(Device<Wgpu>, wgpu::Texture, Texture)> {
    let mut device = Device::new(Wgpu::new(&WgpuOptions::default())?);
    let native = device.backend().device().create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d::default(),
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::Rgba8Unorm,
        usage: wgpu::TextureUsages::TEXTURE_BINDING,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    let texture = device.adopt_texture("", &native)?;
    Ok((device, native, texture))
}

fn recover_an_adopted_device() -> Result {
    let adapter =
        pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default())).unwrap();
    let (gpu, queue) = pollster::block_on(adapter.request_device(&Default::default())).unwrap();
    Device::adopt(&adapter, &gpu, &queue)?.recover()
}

fn read_without_usage() -> Result {
    let (mut device, _, texture) = adopt()?;
    device.read_texture(texture).map(drop)
}

fn bind_unlisted_format() -> Result {
    let (mut device, _, texture) = adopt()?;
    let srgb =
        TextureViewDesc { format: Some(TextureFormat::Rgba8UnormSrgb), ..Default::default() };
    let view = device.create_texture_view("", texture, &srgb)?;
    let entry = LayoutEntry::new(0, BindingType::SampledTexture, ShaderStages::FRAGMENT);
    let layout = device.create_bind_group_layout("", &[entry])?;
    device.create_bind_group("", layout, &[BindGroupEntry::new(0, view)]).map(drop)
}

fn adopt_twice() -> Result {
    let (mut device, native, _) = adopt().unwrap();
    device.adopt_texture("", &native).map(drop)
}

fn adopt_destroyed() -> Result {
    let (mut device, native, texture) = adopt().unwrap();
    device.release(texture).unwrap();
    native.destroy();
    device.adopt_texture("", &native).map(drop)
}
