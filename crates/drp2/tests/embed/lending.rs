//! Objects of ours in the host's hands.

use crate::rig::*;

/// Copies a buffer of ours to a texture of ours, with no barrier.
fn copy(lent: &Lent, commands: &Commands, from: Buffer, to: Texture) {
    let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR);
    let region = vk::BufferImageCopy::default().image_subresource(layers.layer_count(1));
    let region = [region.image_extent(vk::Extent3D { width: 1, height: 1, depth: 1 })];
    let (from, to) = (lent.buffer(from).unwrap(), lent.image(to).unwrap());
    // SAFETY: both are lent for this, and hold the region.
    unsafe {
        lent.device().device.cmd_copy_buffer_to_image(commands.raw, from, to, DESTINATION, &region)
    };
}

#[test]
fn the_hosts_work_falls_between_ours_with_no_barrier_of_its_own() {
    on_host(|rig| {
        let device = &mut rig.device();
        let (increment, sampler) = (Kernel::increment(device)?, Kernel::sampler(device)?);
        for is_hosted in [false, true] {
            let (count, image, seen) = (storage(device, 4)?, texture(device)?, storage(device, 8)?);
            let commands = rig.host.commands();
            let frame = |device: &mut Device| {
                increment.run(device, &[count.into()])?;
                let objects = [
                    Lend::Buffer(count, Grant::READ),
                    Lend::Texture(image, Grant::WRITE, DESTINATION),
                ];
                device.lend(&objects, |lent| {
                    assert_eq!(lent.buffer(seen), None);
                    copy(lent, &commands, count, image);
                    if !is_hosted {
                        commands.submit(&[], &[]);
                    }
                })?;
                device.write_buffer(count, 0, &[9; 4])?;
                sampler.run(device, &[image.into(), seen.into()])?;
                device.release(count).and(device.release(image))
            };
            if is_hosted {
                let (recorded, done) =
                    device.record_into(truly(HostCommands(commands.raw)), frame)?;
                commands.submit(&[], &[]);
                device.report(recorded, truly(Fate::Submitted)).and(done)?;
            } else {
                frame(device)?;
            }
            assert_eq!(read_words(device, seen)?, [1, 0]);
            commands.wait();
        }
        Ok(())
    });
}

#[test]
fn what_cannot_be_lent_is_refused_before_the_host_is_called() {
    on_host(|rig| {
        let theirs = rig.buffer(&[0; 4]);
        let device = &mut rig.device();
        let borrowed = device.borrow_for_frame("", truly(theirs.offer(Grant::all())))?;
        let usage = TextureUsage::TEXTURE_BINDING;
        let (buffer, image) =
            (storage(device, 4)?, device.create_texture("", &TextureDesc { usage, ..desc() })?);
        let format = TextureFormat::Depth32Float;
        let depth = device.create_texture("", &TextureDesc { usage, format, ..desc() })?;
        device.lend(&[Lend::Texture(depth, Grant::READ, Layout::READ_ONLY_OPTIMAL)], |_| ())?;
        let mut refused =
            |objects: &[Lend]| refusal(device.lend(objects, |_| panic!("it was lent")));
        assert_eq!(refused(&[Lend::Buffer(borrowed, Grant::READ)]), "NOT_OURS");
        for objects in [
            &[Lend::Buffer(buffer, Grant::READ); 2][..],
            &[Lend::Buffer(buffer, Grant::all())],
            &[Lend::Texture(image, Grant::WRITE, SAMPLED)],
            &[Lend::Texture(image, Grant::WRITE, DRAWN)],
            &[Lend::Texture(image, Grant::READ, Layout::UNDEFINED)],
            &[Lend::Texture(depth, Grant::READ, Layout::DEPTH_STENCIL_READ_ONLY_OPTIMAL)],
        ] {
            assert_eq!(refused(objects), "LOAN_TERMS", "{objects:?}");
        }
        Ok(())
    });
}
