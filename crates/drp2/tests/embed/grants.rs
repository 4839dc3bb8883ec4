//! Every grant, with every kind of work: what is refused, and which calls reach the driver.

use std::collections::BTreeSet;

use crate::rig::*;

fn grants() -> impl Iterator<Item = Grant> {
    (0..=Grant::all().bits()).map(Grant::from_bits_truncate)
}

/// The grant that it takes to make these calls.
fn needed_for(deeds: BTreeSet<Deed>) -> Grant {
    let needed = deeds.into_iter().map(|deed| match deed {
        Deed::Read => Grant::READ,
        Deed::Write => Grant::WRITE,
        Deed::Transition | Deed::Transfer(..) => Grant::TRANSITION,
        _ => panic!("no grant allows {deed:?}"),
    });
    needed.collect()
}

/// Returns the bytes that it saw, if it looks.
type Work<'a, T> = &'a dyn Fn(&mut Device, T) -> Result<Option<Vec<u8>>>;

/// With its name, the access and the layout that it needs, and the texels that it leaves.
type ImageWork<'a> = (&'a str, Grant, Layout, [u8; 8], Work<'a, Texture>);

#[test]
fn an_image_gets_only_the_work_that_its_grant_and_layout_allow() {
    on_host(|rig| {
        let image = rig.image(Layout::GENERAL);
        let device = &mut rig.device();
        let (brush, sampler) = (Brush::new(device)?, Kernel::sampler(device)?);
        let store = "@group(0) @binding(0) var image: texture_storage_2d<rgba8unorm, write>;
            @compute @workgroup_size(1) fn main() { textureStore(image, vec2u(), vec4f(1)); }";
        let store = Kernel::new(device, &[BindingType::StorageTexture], store)?;
        let (copy, white, seen) = (texture(device)?, texture(device)?, storage(device, 8)?);
        device.write_texture(white, &[255; 8])?;

        let blind = |done: Result| done.map(|()| None);
        let works: [ImageWork; _] = [
            ("read", Grant::READ, SOURCE, HOSTS, &|device, it| {
                Ok(Some(device.read_texture(it)?.texels))
            }),
            ("copy from", Grant::READ, SOURCE, HOSTS, &|device, it| {
                submit(device, |encoder| encoder.copy_texture_to_texture(it, copy))?;
                Ok(Some(device.read_texture(copy)?.texels))
            }),
            ("sample", Grant::READ, SAMPLED, HOSTS, &|device, it| {
                sampler.run(device, &[it.into(), seen.into()])?;
                device.read_buffer(seen).map(Some)
            }),
            ("write", Grant::WRITE, DESTINATION, [7; 8], &|device, it| {
                blind(device.write_texture(it, &[7; 8]))
            }),
            ("copy to", Grant::WRITE, DESTINATION, [255; 8], &|device, it| {
                blind(submit(device, |encoder| encoder.copy_texture_to_texture(white, it)))
            }),
            ("clear", Grant::WRITE, DRAWN, [255; 8], &|device, it| {
                blind(submit(device, |encoder| pass(encoder, ColorAttachment::clear(it, WHITE))))
            }),
            ("discard", Grant::WRITE, DRAWN, [0; 8], &|device, it| {
                let color = ColorAttachment::clear(it, WHITE);
                let color = ColorAttachment { store: StoreOp::Discard, ..color };
                blind(submit(device, |encoder| pass(encoder, color)))
            }),
            ("draw over", READ_WRITE, DRAWN, HALF_WHITE, &|device, it| {
                blind(submit(device, |encoder| brush.draw(encoder, it)))
            }),
            ("replay", READ_WRITE, DRAWN, HALF_WHITE, &|device, it| {
                let work = record(device, |encoder| brush.draw(encoder, it))?;
                let recording = device.create_recording("", &work)?;
                submit(device, |encoder| encoder.replay(recording))?;
                blind(device.release(recording))
            }),
            ("store", READ_WRITE, Layout::GENERAL, HALF_WHITE, &|device, it| {
                blind(store.run(device, &[it.into()]))
            }),
        ];
        for (name, access, suitable, result, work) in works {
            for layout in [Layout::GENERAL, SOURCE, DESTINATION, SAMPLED, DRAWN] {
                for grant in grants() {
                    let case = format!("{name} with {grant} in {layout:?}");
                    let must_move = ![suitable, Layout::GENERAL].contains(&layout);
                    let needed = if must_move { access | Grant::TRANSITION } else { access };
                    rig.fill(&image, layout);
                    let loan = device.begin_loan("host's", truly(image.offer(layout, grant)))?;
                    let outcome = work(device, loan.handle());
                    device.give_back(loan).and_then(|serial| device.wait(serial))?;

                    let used = needed_for(spy::kinds_of_deed(image.raw));
                    if grant.contains(needed) {
                        assert!(outcome?.is_none_or(|seen| seen == HOSTS), "{case}");
                        assert!(grant.contains(used) && !used.is_empty(), "{case} used {used}");
                        assert!(!must_move || used.contains(Grant::TRANSITION), "{case}");
                        assert_eq!(image.read(layout), result, "{case}");
                    } else {
                        assert_eq!(refusal(outcome), "LOAN_GRANT", "{case}");
                        assert_eq!(used, Grant::empty(), "{case}");
                        assert_eq!(image.read(layout), HOSTS, "{case}");
                    }
                }
            }
        }
        Ok(())
    });
}

#[test]
fn a_buffer_gets_only_the_work_that_its_grant_allows() {
    on_host(|rig| {
        const START: [u8; 6] = [1, 2, 3, 4, 5, 6];
        let buffer = rig.buffer(&START);
        let device = &mut rig.device();
        let (increment, copy) = (Kernel::increment(device)?, storage(device, 6)?);
        let nines = device.create_buffer_with("", TRANSFER, &[9, 9])?;

        let blind = |done: Result| done.map(|()| None);
        let works: [(&str, Grant, [u8; 6], Work<Buffer>); _] = [
            ("read", Grant::READ, START, &|device, it| device.read_buffer(it).map(Some)),
            ("copy from", Grant::READ, START, &|device, it| {
                submit(device, |encoder| encoder.copy_buffer_to_buffer(it, copy, 0))?;
                device.read_buffer(copy).map(Some)
            }),
            ("write", Grant::WRITE, [1, 2, 3, 4, 5, 7], &|device, it| {
                blind(device.write_buffer(it, 5, &[7]))
            }),
            ("copy to", Grant::WRITE, [1, 9, 9, 4, 5, 6], &|device, it| {
                blind(submit(device, |encoder| encoder.copy_buffer_to_buffer(nines, it, 1)))
            }),
            ("clear", Grant::WRITE, [0; 6], &|device, it| {
                blind(submit(device, |encoder| encoder.clear_buffer(it)))
            }),
            ("store", READ_WRITE, [2, 2, 3, 4, 5, 6], &|device, it| {
                let word = BufferSlice { size_bytes: Some(4), ..it.into() };
                blind(increment.run(device, &[word.into()]))
            }),
        ];
        for (name, needed, result, work) in works {
            for grant in grants() {
                let case = format!("{name} with {grant}");
                buffer.write(&START);
                let loan = device.begin_loan("host's", truly(buffer.offer(grant)))?;
                let outcome = work(device, loan.handle());
                device.give_back(loan).and_then(|serial| device.wait(serial))?;

                let used = needed_for(spy::kinds_of_deed(buffer.raw));
                if grant.contains(needed) {
                    assert!(outcome?.is_none_or(|seen| seen == START), "{case}");
                    assert!(needed.contains(used), "{case} used {used}");
                    assert_eq!(buffer.read(), result, "{case}");
                } else {
                    assert_eq!(refusal(outcome), "LOAN_GRANT", "{case}");
                    assert_eq!((used, buffer.read()), (Grant::empty(), START.into()), "{case}");
                }
            }
        }
        Ok(())
    });
}

#[test]
fn one_refused_command_buffer_keeps_the_others_of_its_submit_from_the_driver() {
    on_host(|rig| {
        let (open, closed) = (rig.buffer(&[1; 4]), rig.buffer(&[2; 4]));
        let device = &mut rig.device();
        let mut clear = |offer| {
            let buffer = device.borrow_for_frame("frozen", truly(offer))?;
            record(device, |encoder| encoder.clear_buffer(buffer))
        };
        let work = [clear(open.offer(Grant::WRITE))?, clear(closed.offer(Grant::READ))?];
        let message = device.submit(work).unwrap_err().to_string();
        assert!(["frozen", "WRITE", "READ"].iter().all(|word| message.contains(word)), "{message}");
        device.end_frame().and_then(|serial| device.wait(serial))?;
        assert_eq!((spy::deeds(open.raw), open.read()), (vec![], vec![1; 4]));
        Ok(())
    });
}
