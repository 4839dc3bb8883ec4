//! What wgpu catches comes back as an error. Its default handler, which these keep, would panic.

use drp2::{backend::wgpu::TextureUsages, *};

use crate::support::*;

#[test]
fn an_error_that_wgpu_catches_is_internal_and_the_device_goes_on() -> Result {
    let host = Host::new();
    let device = &mut host.adopt()?;
    let native =
        host.texture(&native_desc(TextureUsages::RENDER_ATTACHMENT | TextureUsages::COPY_DST));
    let texture = device.adopt_texture("", &native)?;
    let colors = [ColorAttachment::keep(texture)];
    let desc = RenderPassDesc::colors(&colors);
    let mut encoder = device.encoder("")?;
    encoder.render_pass("", &desc)?.end();
    device.enqueue([encoder.finish()?])?;

    // No check of ours can see this.
    native.destroy();
    assert_refused(device.flush(), "INTERNAL", "destroyed");
    assert_refused(render(device, &desc, |_| Ok(())), "INTERNAL", "destroyed");
    assert_refused(device.write_texture(texture, &[0; 8]), "INTERNAL", "destroyed");

    device.release(texture)?;
    assert_eq!(draw(device, [2, 1], |_| Ok(()))?, [".."]);
    Ok(())
}

#[test]
fn a_destroyed_device_is_lost() -> Result {
    let host = Host::new();
    let own = best()?;
    for (gpu, mut device) in
        [(own.backend().device().clone(), own), (host.gpu.clone(), host.adopt()?)]
    {
        let buffer = device.create_buffer_with(
            "",
            BufferUsage::MAP_READ | BufferUsage::COPY_DST,
            b"gone",
        )?;
        device.flush()?;
        gpu.destroy();
        // This one needs a pipeline of ours, which can no longer be made.
        let write = device.write_buffer(buffer, 1, b"odd").and_then(|()| device.flush());
        assert_eq!(write.unwrap_err().code(), Code::DeviceLost);
        for _ in 0..2 {
            assert_eq!(device.read_buffer(buffer).unwrap_err().code(), Code::DeviceLost);
            assert_eq!(draw(&mut device, [1, 1], |_| Ok(())).unwrap_err().code(), Code::DeviceLost);
        }
    }
    Ok(())
}
