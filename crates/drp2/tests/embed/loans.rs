//! How a loan begins and ends.

use crate::rig::*;

#[test]
fn an_image_with_no_contents_reads_as_zero_whatever_it_can_be_zeroed_with() {
    use vk::{Format, ImageUsageFlags as Usage};
    let depth = Layout::DEPTH_STENCIL_ATTACHMENT_OPTIMAL;
    on_host(|rig| {
        let device = &mut rig.device();
        let plain = rig.image(DRAWN).info;
        for (format, usage, layout) in [
            (Format::R8G8B8A8_UNORM, Usage::TRANSFER_DST, DESTINATION),
            (Format::R8G8B8A8_UNORM, Usage::COLOR_ATTACHMENT, DRAWN),
            (Format::D32_SFLOAT, Usage::DEPTH_STENCIL_ATTACHMENT, depth),
            (Format::D32_SFLOAT, Usage::DEPTH_STENCIL_ATTACHMENT, Layout::DEPTH_ATTACHMENT_OPTIMAL),
        ] {
            let copies = Usage::TRANSFER_SRC | Usage::TRANSFER_DST;
            let info = plain.format(format).usage(usage | copies).mip_levels(2).array_layers(2);
            let image = rig.host.image_from(info);
            for (state, grant) in [(layout, Grant::WRITE), (Layout::UNDEFINED, Grant::all())] {
                rig.fill(&image, layout);
                assert!(image.read(layout).starts_with(&HOSTS));
                let (info, state) = (info.usage(usage), state.into());
                let offer =
                    HostImage { info, state, has_contents: false, ..image.offer(layout, grant) };
                device.borrow_for_frame("", truly(offer))?;
                device.end_frame()?;
                let is_moved = spy::deeds(image.raw).contains(&Deed::Transition);
                assert_eq!(
                    (image.read(layout), is_moved),
                    (vec![0; 16], grant.is_all()),
                    "{usage:?}"
                );
            }
            device.wait_idle()?;
        }
        Ok(())
    });
}

#[test]
fn what_is_not_written_of_an_object_with_no_contents_is_zero() {
    on_host(|rig| {
        let (image, buffer) = (rig.image(DRAWN), rig.buffer(&[9; 12]));
        let device = &mut rig.device();
        let offer = HostImage { has_contents: false, ..image.offer(DRAWN, READ_WRITE) };
        let (target, brush) = (device.borrow_for_frame("", truly(offer))?, Brush::new(device)?);
        submit(device, |encoder| brush.draw(encoder, target))?;
        let offer = HostBuffer { has_contents: false, ..buffer.offer(Grant::WRITE) };
        let bytes = device.borrow_for_frame("", truly(offer))?;
        device.write_buffer(bytes, 1, &[1])?;
        device.end_frame().and_then(|serial| device.wait(serial))?;
        assert_eq!(image.read(DRAWN), [255, 255, 255, 255, 0, 0, 0, 0]);
        assert_eq!(buffer.read(), [0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]);
        Ok(())
    });
}

#[test]
fn the_host_needs_no_barrier_at_either_end_of_a_loan() {
    on_host(|rig| {
        for is_hosted in [true, false] {
            let (count, seen) = (rig.buffer(&[0; 4]), rig.buffer(&[0; 4]));
            let (before, after, host) =
                (rig.host.commands(), rig.host.commands(), &rig.host.device);
            let device = &mut rig.device();
            let increment = Kernel::increment(device)?;
            let add = |device: &mut Device| {
                let lent = device.borrow_for_frame("", truly(count.offer(READ_WRITE)))?;
                increment.run(device, &[lent.into()])
            };
            // SAFETY: both command buffers are recording, and both buffers hold one word.
            let (fill, copy) = unsafe {
                let word = [vk::BufferCopy::default().size(4)];
                let (count, seen) = (count.raw, seen.raw);
                let to_host = [vk::MemoryBarrier2::default()
                    .src_stage_mask(vk::PipelineStageFlags2::COPY)
                    .src_access_mask(vk::AccessFlags2::TRANSFER_WRITE)
                    .dst_stage_mask(vk::PipelineStageFlags2::HOST)
                    .dst_access_mask(vk::AccessFlags2::HOST_READ)];
                (
                    move |raw| host.cmd_fill_buffer(raw, count, 0, 4, 41),
                    move |raw| {
                        host.cmd_copy_buffer(raw, count, seen, &word);
                        host.cmd_pipeline_barrier2(
                            raw,
                            &vk::DependencyInfo::default().memory_barriers(&to_host),
                        );
                    },
                )
            };
            if is_hosted {
                fill(after.raw);
                let (recorded, added) = device.record_into(truly(HostCommands(after.raw)), add)?;
                copy(after.raw);
                after.submit(&[], &[]);
                device.report(recorded, truly(Fate::Submitted)).and(added)?;
            } else {
                fill(before.raw);
                before.submit(&[], &[]);
                add(device).and(device.end_frame())?;
                copy(after.raw);
                after.submit(&[], &[]);
            }
            after.wait();
            assert_eq!(words(&seen.read()), [42]);
        }
        Ok(())
    });
}

#[test]
fn terms_that_cannot_be_kept_are_refused_and_change_nothing() {
    on_host(|rig| {
        let (image, odd) = (rig.image(SAMPLED), rig.buffer(&[0; 3]));
        let device = &mut rig.device();
        let (most, still) = (image.offer(SAMPLED, Grant::all()), image.offer(SAMPLED, READ_WRITE));
        let external =
            ImageState { layout: SAMPLED, queue_family: Some(vk::QUEUE_FAMILY_EXTERNAL) };
        for offer in [
            HostImage { hand_back: Layout::UNDEFINED.into(), ..most },
            HostImage { state: Layout::UNDEFINED.into(), ..most },
            HostImage { hand_back: DRAWN.into(), ..still },
            HostImage { hand_back: external, ..still },
            HostImage { has_contents: false, ..still },
            HostImage { has_contents: false, grant: Grant::READ | Grant::TRANSITION, ..most },
            HostImage { info: image.info.tiling(vk::ImageTiling::LINEAR), ..most },
            HostImage { info: image.info.flags(vk::ImageCreateFlags::PROTECTED), ..most },
            HostImage { info: image.info.flags(vk::ImageCreateFlags::SUBSAMPLED_EXT), ..most },
            HostImage { info: image.info.format(vk::Format::G8B8G8R8_422_UNORM), ..most },
        ] {
            assert_eq!(refusal(device.begin_loan("", truly(offer))), "LOAN_TERMS", "{offer:?}");
        }
        let unfillable = HostBuffer { has_contents: false, ..odd.offer(Grant::all()) };
        assert_eq!(refusal(device.begin_loan("", truly(unfillable))), "LOAN_TERMS");
        assert_eq!((device.flush()?, device.counters().live.objects), (Serial::ZERO, 0));

        let info = image.info.usage(vk::ImageUsageFlags::SAMPLED);
        let sampled = device.borrow_for_frame("", truly(HostImage { info, ..most }))?;
        assert_eq!(refusal(device.read_texture(sampled)), "TEXTURE_USAGE");
        let twin =
            TextureViewDesc { format: Some(TextureFormat::Rgba8UnormSrgb), ..Default::default() };
        assert_eq!(refusal(device.create_texture_view("", sampled, &twin)), "VIEW_FORMAT");
        Ok(())
    });
}

#[test]
fn after_its_serial_the_host_may_destroy_an_object_and_all_that_named_it_is_stale() {
    on_host(|rig| {
        let buffer = rig.buffer(&[0; 4]);
        let device = &mut rig.device();
        let increment = Kernel::increment(device)?;
        let loan = device.begin_loan("", truly(buffer.offer(READ_WRITE)))?;
        let handle = loan.handle();
        let group = increment.bind(device, &[handle.into()])?;
        let unsubmitted = record(device, |encoder| increment.dispatch(encoder, group))?;
        let recording = device.create_recording("", &unsubmitted)?;
        submit(device, |encoder| encoder.replay(recording))?;
        device.end_frame()?;
        submit(device, |encoder| encoder.replay(recording))?;
        device.give_back(loan).and_then(|serial| device.wait(serial))?;
        assert_eq!(words(&buffer.read()), [2]);
        drop(buffer);

        for stale in [
            device.submit([unsubmitted]).map(drop),
            submit(device, |encoder| encoder.replay(recording)),
            submit(device, |encoder| increment.dispatch(encoder, group)),
            increment.bind(device, &[handle.into()]).map(drop),
            device.write_buffer(handle, 0, &[1]),
            device.read_buffer(handle).map(drop),
        ] {
            assert_eq!(stale.unwrap_err().code(), Code::InvalidHandle);
        }
        device.release(recording)?;
        device.release(group)?;
        device.poll()?;
        assert_eq!(device.buffer_desc(handle).unwrap_err().code(), Code::InvalidHandle);
        Ok(())
    });
}

#[test]
fn a_dropped_loan_ends_with_the_frame_and_a_forgotten_one_with_the_device() {
    on_host(|rig| {
        let (dropped, forgotten) = (rig.image(SAMPLED), rig.image(SAMPLED));
        let mut device = rig.device();
        let mut borrow = |image: &Image| {
            let offer = HostImage { hand_back: DRAWN.into(), ..image.offer(SAMPLED, Grant::all()) };
            device.begin_loan("", truly(offer))
        };
        let (short, long) = (borrow(&dropped)?, borrow(&forgotten)?);
        let [brief, lasting] = [short.handle(), long.handle()];
        drop(short);
        std::mem::forget(long);
        device.write_texture(brief, &[1; 8])?;
        device.end_frame()?;
        assert_eq!(device.write_texture(brief, &[2; 8]).unwrap_err().code(), Code::InvalidHandle);
        assert_eq!(dropped.read(DRAWN), [1; 8]);
        device.write_texture(lasting, &[3; 8])?;
        drop(device);
        assert_eq!(forgotten.read(DRAWN), [3; 8]);
        Ok(())
    });
}

#[test]
fn ownership_moves_only_by_its_own_call() {
    on_host(|rig| {
        let image = rig.image(SAMPLED);
        let device = &mut rig.device();
        let (raw, memory) = (image.raw, image.memory);
        let partial = device.begin_loan("", truly(image.offer(SAMPLED, READ_WRITE)))?;
        assert_eq!(refusal(device.release(partial.handle())), "NOT_OURS");
        assert_eq!(
            refusal(device.take_ownership(partial, truly(HostMemory(memory)))),
            "LOAN_GRANT"
        );
        device.end_frame()?;

        let loan = device.begin_loan("", truly(image.offer(SAMPLED, Grant::all())))?;
        let ours = device.take_ownership(loan, truly(HostMemory(memory)))?;
        std::mem::forget(image);
        spy::give(raw);
        spy::give(memory);
        device.end_frame()?;
        assert_eq!(device.read_texture(ours)?.texels, HOSTS);
        device.release(ours)?;
        assert_eq!([spy::deeds(raw).pop(), spy::deeds(memory).pop()], [Some(Deed::Destroy); 2]);
        Ok(())
    });
}

#[test]
fn objects_come_from_another_queue_family_and_go_back_to_it() {
    const AWAY: u32 = vk::QUEUE_FAMILY_EXTERNAL;
    on_host(|rig| {
        let (image, buffer, ours) = (rig.image(DRAWN), rig.buffer(&[0; 4]), rig.host.family);
        let device = &mut rig.device();
        rig.host.run(|commands| commands.barrier(&image, [DRAWN; 2], [ours, AWAY]));
        let state = ImageState { layout: DRAWN, queue_family: Some(AWAY) };
        let offer = HostImage { state, hand_back: state, ..image.offer(DRAWN, Grant::all()) };
        let (target, brush) = (device.borrow_for_frame("", truly(offer))?, Brush::new(device)?);
        submit(device, |encoder| brush.draw(encoder, target))?;
        let offer = HostBuffer { hand_back: Some(AWAY), ..buffer.offer(Grant::all()) };
        let bytes =
            device.borrow_for_frame("", truly(HostBuffer { queue_family: Some(ours), ..offer }))?;
        device.write_buffer(bytes, 0, &[1; 4])?;
        device.end_frame()?;

        let (arrival, departure) = (Deed::Transfer(AWAY, ours), Deed::Transfer(ours, AWAY));
        assert_eq!(spy::deeds(image.raw), [arrival, Deed::Read, Deed::Write, departure]);
        assert_eq!(spy::deeds(buffer.raw), [Deed::Write, departure]);
        rig.host.run(|commands| commands.barrier(&image, [DRAWN; 2], [AWAY, ours]));
        assert_eq!(image.read(DRAWN), HALF_WHITE);
        Ok(())
    });
}

#[test]
fn an_image_whose_layout_is_fixed_can_have_mips_made_and_be_resolved_into() {
    on_host(|rig| {
        let image = rig.host.image_from(rig.image(DRAWN).info.mip_levels(2).array_layers(2));
        rig.fill(&image, Layout::GENERAL);
        let device = &mut rig.device();
        let lent = device.borrow_for_frame("", truly(image.offer(Layout::GENERAL, READ_WRITE)))?;
        let usage = TextureUsage::RENDER_ATTACHMENT;
        let samples =
            device.create_texture("", &TextureDesc { sample_count: 4, usage, ..desc() })?;
        let layer = device.create_texture_view("", lent, &TextureViewDesc::subresource(0, 1))?;
        submit(device, |encoder| {
            pass(encoder, ColorAttachment::clear(samples, WHITE).resolved_to(layer))?;
            encoder.generate_mips(lent)
        })?;
        let smaller = device.read_texture(TextureRegion { mip_level: 1, ..lent.into() })?;
        assert_eq!(smaller.texels, [30, 40, 50, 50, 255, 255, 255, 255]);
        assert!(!spy::deeds(image.raw).contains(&Deed::Transition));
        Ok(())
    });
}
