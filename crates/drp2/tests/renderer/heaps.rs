use drp2::*;

use crate::{kit::*, support::*};

/// Two that share their memory, and a third that lies after them.
fn three<T>(
    device: &mut Device,
    desc: impl Into<ResourceDesc>,
    create: impl Fn(&mut Device, &str, Heap, u64) -> Result<T>,
) -> Result<Option<[T; 3]>> {
    let Some(MemoryNeeds { size_bytes, alignment, class }) = device.memory_needs(desc)? else {
        not_run(device, "heaps");
        return Ok(None);
    };
    let stride = size_bytes.next_multiple_of(alignment);
    let heap = device.create_heap("heap", &HeapDesc { size_bytes: 2 * stride, class })?;
    let mut at = |label, offset_bytes| create(device, label, heap, offset_bytes);
    Ok(Some([at("first", 0)?, at("rival", 0)?, at("apart", stride)?]))
}

#[test]
fn buffers_that_overlap_are_kept_out_of_one_copy_pass_dispatch_and_any_recording() {
    on_each_backend(|device| {
        let usage = TRANSFER | BufferUsage::VERTEX | BufferUsage::STORAGE | BufferUsage::INDIRECT;
        let desc = BufferDesc { size_bytes: 32, usage };
        let create = |device: &mut Device, label: &str, heap, at| {
            device.create_buffer_in(label, &desc, heap, at)
        };
        let Some([first, rival, apart]) = three(device, desc, create)? else { return Ok(()) };
        let (layout, group) = bind(device, &[(BindingType::StorageBuffer, first.into())])?;
        let idle = kernel(device, "@compute @workgroup_size(1) fn main() {}", &[layout])?;
        let dots = Dots::new(device)?;
        submit(device, |encoder| {
            let error = encoder.copy_buffer_to_buffer(first, rival, 0).unwrap_err();
            assert!(error.problem().contains("\"rival\"") && error.problem().contains("\"first\""));
            assert_eq!(error.rule.id, "HEAP_OVERLAP");
            encoder.copy_buffer_to_buffer(first, apart, 0)?;
            encoder.copy_buffer_to_buffer(rival.slice(0, 4), rival, 4)?;

            let mut pass = dots.pass(encoder)?;
            let both = IndirectDraws::from(rival).counted_by(first, 0);
            assert_eq!(refusal(pass.draw_indirect(both)), "HEAP_OVERLAP");
            // The refused draw has left neither of them in the pass.
            pass.set_vertex_buffer(0, first)?;
            pass.set_vertex_buffer(1, apart)?;
            assert_eq!(refusal(pass.set_vertex_buffer(1, rival)), "HEAP_OVERLAP");
            pass.end();

            let mut pass = encoder.compute_pass("overlap")?;
            pass.set_pipeline(idle)?;
            pass.set_bind_group(0, group, &[])?;
            assert_eq!(refusal(pass.dispatch_indirect(rival, 0)), "HEAP_OVERLAP");
            pass.dispatch_indirect(apart, 0)
        })?;

        let named = record(device, |encoder| encoder.clear_buffer(apart))?;
        let bound = record(device, |encoder| {
            let mut pass = encoder.compute_pass("bound")?;
            pass.set_pipeline(idle)?;
            pass.set_bind_group(0, group, &[])
        })?;
        for work in [named, bound] {
            assert_eq!(refusal(device.create_recording("", &work)), "RECORDING_PLACED");
        }
        Ok(())
    });
}

#[test]
fn attachments_that_overlap_take_turns() {
    on_each_backend(|device| {
        let desc = TextureDesc::d2(2, 1, TextureFormat::R32Uint, DRAWN);
        let create = |device: &mut Device, label: &str, heap, at| {
            device.create_texture_in(label, &desc, heap, at)
        };
        let Some([first, rival, apart]) = three(device, desc, create)? else { return Ok(()) };
        submit(device, |encoder| {
            let mut clear = |targets: &[Texture], value| {
                let colors: Vec<_> =
                    targets.iter().map(|&to| ColorAttachment::clear(to, number(value))).collect();
                encoder.render_pass("clear", &RenderPassDesc::colors(&colors)).map(drop)
            };
            assert_eq!(refusal(clear(&[apart, first, rival], 9)), "HEAP_OVERLAP");
            clear(&[first, apart], 1)?;
            clear(&[rival], 2)
        })?;
        assert_eq!(pixels(device, rival)?, [2, 2]);
        assert_eq!(pixels(device, apart)?, [1, 1]);
        assert_eq!(pixels(device, first)?, [0, 0]);
        Ok(())
    });
}
