//! An application's own device, queue and textures.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use drp2::{
    backend::wgpu::{self, TextureUsages as Usages},
    *,
};

use crate::support::*;

const DRAWABLE: Usages = Usages::RENDER_ATTACHMENT.union(Usages::COPY_SRC).union(Usages::COPY_DST);

impl Host {
    fn write(&self, texture: &wgpu::Texture, letters: &[u8; 8]) {
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(4), ..Default::default() };
        self.queue.write_texture(texture.as_image_copy(), letters, layout, texture.size());
    }

    /// With wgpu alone.
    fn read(&self, texture: &wgpu::Texture) -> Vec<u8> {
        let buffer = self.gpu.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: 260,
            usage: wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::MAP_READ,
            mapped_at_creation: false,
        });
        let layout = wgpu::TexelCopyBufferLayout { bytes_per_row: Some(256), ..Default::default() };
        let destination = wgpu::TexelCopyBufferInfo { buffer: &buffer, layout };
        let mut encoder = self.gpu.create_command_encoder(&Default::default());
        encoder.copy_texture_to_buffer(texture.as_image_copy(), destination, texture.size());
        encoder.map_buffer_on_submit(&buffer, wgpu::MapMode::Read, .., Result::unwrap);
        self.queue.submit([encoder.finish()]);
        self.gpu.poll(wgpu::PollType::wait_indefinitely()).unwrap();
        let bytes = buffer.get_mapped_range(..).unwrap();
        [&bytes[..4], &bytes[256..]].concat()
    }
}

fn clear_column(device: &mut Gpu, texture: Texture, x: u32, letter: char) -> Result {
    let colors = [ColorAttachment::clear(texture, ink(letter))];
    let render_area = Some(Rect { x, y: 0, width: 1, height: 2 });
    render(device, &RenderPassDesc { render_area, ..RenderPassDesc::colors(&colors) }, |_| Ok(()))
}

#[test]
fn work_interleaves_with_the_applications_and_nothing_is_destroyed_or_zeroed() -> Result {
    let host = Host::new();
    let [frame, kept] = [(); 2].map(|()| host.texture(&native_desc(DRAWABLE)));
    host.write(&frame, b"abcdefgh");
    host.write(&kept, b"retained");
    let mut device = host.adopt()?;
    device.adopt_texture("never released", &kept)?;

    let texture = device.adopt_texture("frame", &frame)?;
    assert_eq!(rows(&mut device, texture)?, ["abcd", "efgh"]);
    clear_column(&mut device, texture, 1, '#')?;
    assert_eq!(host.read(&frame), b"a#cde#gh");
    host.write(&frame, b"12345678");
    clear_column(&mut device, texture, 2, '#')?;
    device.release(texture)?;
    device.wait_idle()?;
    assert_eq!(host.read(&frame), b"12#456#8");

    drop(device);
    assert_eq!(host.read(&frame), b"12#456#8");
    assert_eq!(host.read(&kept), b"retained");
    Ok(())
}

#[test]
fn a_texture_can_be_adopted_in_every_frame_but_not_twice_at_once() -> Result {
    let host = Host::new();
    let (device, frame) = (&mut host.adopt()?, host.texture(&native_desc(DRAWABLE)));
    for (x, letter) in (0..).zip("wxyz".chars()) {
        let texture = device.adopt_texture("frame", &frame)?;
        device.wait_idle()?;
        assert_refused(device.adopt_texture("again", &frame), "ADOPTED_TWICE", "frame");
        clear_column(device, texture, x, letter)?;
        device.release(texture)?;
    }
    device.wait_idle()?;
    assert_eq!(host.read(&frame), b"wxyzwxyz");
    assert_eq!(device.backend().adopted_as(&frame), None);
    Ok(())
}

#[test]
fn a_texture_has_only_the_usages_and_formats_that_it_was_made_with() -> Result {
    let host = Host::new();
    let device = &mut host.adopt()?;
    let srgb =
        TextureViewDesc { format: Some(TextureFormat::Rgba8UnormSrgb), ..Default::default() };
    let mut bind_twin = |view_formats| {
        let (format, desc) =
            (wgpu::TextureFormat::Rgba8Unorm, native_desc(Usages::TEXTURE_BINDING));
        let native = host.texture(&wgpu::TextureDescriptor { format, view_formats, ..desc });
        let texture = device.adopt_texture("lent", &native)?;
        assert_refused(device.read_texture(texture), "ADOPTED_TEXTURE_READ", "COPY_SRC");
        assert_refused(device.write_texture(texture, &[0; 32]), "TEXTURE_USAGE", "COPY_DST");
        let view = device.create_texture_view("", texture, &srgb)?;
        group(device, ShaderStages::FRAGMENT, &[(BindingType::SampledTexture, view.into())])
    };
    assert_refused(bind_twin(&[]), "ADOPTED_TEXTURE_VIEW", "view_formats");
    bind_twin(&[wgpu::TextureFormat::Rgba8UnormSrgb]).map(drop)
}

#[test]
fn textures_that_cannot_be_used_are_refused() -> Result {
    let host = Host::new();
    let (device, desc) = (&mut host.adopt()?, native_desc(Usages::RENDER_ATTACHMENT));
    let destroyed = host.texture(&desc);
    destroyed.destroy();
    for (texture, words) in [
        (destroyed, "destroyed"),
        (Host::new().texture(&desc), "doesn't match"),
        (host.texture(&native_desc(desc.usage | Usages::TRANSIENT_ATTACHMENT)), "TRANSIENT"),
    ] {
        assert_refused(device.adopt_texture("", &texture), "ADOPTED_TEXTURE", words);
    }
    assert_eq!(device.counters().live, host.adopt()?.counters().live);

    // Only an extension of wgpu's has a format that DRP2 lacks.
    let required_features = wgpu::Features::TEXTURE_INT64_ATOMIC;
    let wider = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let host = Host::on(idle_adapter(), &wider);
    let (format, usage) = (wgpu::TextureFormat::R64Uint, Usages::COPY_SRC);
    let texture = host.texture(&wgpu::TextureDescriptor { format, usage, ..desc });
    assert_refused(host.adopt()?.adopt_texture("", &texture), "ADOPTED_TEXTURE", "R64Uint");
    Ok(())
}

#[test]
fn devices_that_cannot_be_used_are_refused() {
    let (host, other) = (Host::new(), Host::new());
    assert_refused(Device::adopt(&host.adapter, &host.gpu, &other.queue), "NO_ADAPTER", "queue");
    let required_limits = wgpu::Limits::downlevel_webgl2_defaults();
    let feeble = Host::with(&wgpu::DeviceDescriptor { required_limits, ..Default::default() });
    assert_refused(feeble.adopt(), "NO_ADAPTER", "max_");
}

#[test]
fn reads_arrive_while_another_thread_polls_the_device() -> Result {
    let host = Host::new();
    let (mut device, is_done) = (host.adopt()?, AtomicBool::new(false));
    let buffer = device.create_buffer("", 4, BufferUsage::COPY_DST | BufferUsage::MAP_READ)?;
    let expected: Vec<_> = (0..100).map(|n| vec![n; 4]).collect();
    let echoes: Result<Vec<_>> = std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Relaxed) && host.gpu.poll(wgpu::PollType::Poll).is_ok() {
                std::thread::yield_now();
            }
        });
        let echo =
            |bytes: &Vec<u8>| device.write_buffer(buffer, 0, bytes).and(device.read_buffer(buffer));
        let echoes = expected.iter().map(echo).collect();
        is_done.store(true, Relaxed);
        echoes
    });
    assert_eq!(echoes?, expected);
    Ok(())
}
