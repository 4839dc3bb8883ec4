//! Writes that are gathered, and passes and command buffers that are merged, keep their order.

use std::ops::Range;

use bytemuck::cast_slice;
use drp2::*;

use crate::support::*;

const SIZE_BYTES: usize = 3 << 20;
const USAGE: BufferUsage = BufferUsage::COPY_SRC
    .union(BufferUsage::COPY_DST)
    .union(BufferUsage::MAP_READ)
    .union(BufferUsage::STORAGE);

/// Two buffers, and what they should hold.
struct Mirrored<'a> {
    device: &'a mut Gpu,
    buffers: [Buffer; 2],
    expected: [Vec<u8>; 2],
    rng: fastrand::Rng,
}

impl<'a> Mirrored<'a> {
    fn new(device: &'a mut Gpu) -> Result<Self> {
        let mut create = || device.create_buffer("", SIZE_BYTES as u64, USAGE);
        let (buffers, expected) = ([create()?, create()?], [(); 2].map(|()| vec![0; SIZE_BYTES]));
        Ok(Self { device, buffers, expected, rng: fastrand::Rng::with_seed(1) })
    }

    fn write(&mut self, nth: usize, bytes: Range<usize>) -> Result {
        let (offset_bytes, data) = (bytes.start as u64, &mut self.expected[nth][bytes]);
        self.rng.fill(data);
        self.device.write_buffer(self.buffers[nth], offset_bytes, data)
    }

    /// To the same place in the other buffer.
    fn copy(&mut self, nth: usize, bytes: Range<usize>) -> Result {
        let source = self.buffers[nth].slice(bytes.start as u64, bytes.len() as u64);
        let mut encoder = self.device.encoder("")?;
        encoder.copy_buffer_to_buffer(source, self.buffers[1 - nth], bytes.start as u64)?;
        let data = self.expected[nth][bytes.clone()].to_vec();
        self.expected[1 - nth][bytes].copy_from_slice(&data);
        self.device.enqueue([encoder.finish()?])
    }

    fn check(&mut self) -> Result {
        for (&buffer, expected) in self.buffers.iter().zip(&self.expected) {
            assert!(self.device.read_buffer(buffer)? == *expected);
        }
        Ok(())
    }
}

#[test]
fn crowds_of_writes_land_in_any_order_and_the_last_wins() -> Result {
    on_both(|device| {
        let mut both = Mirrored::new(device)?;
        // More than one dispatch takes, and then more than one chunk holds.
        for (count, stride, size) in [(20_000, 8, 4), (3_000, 1_000, 900)] {
            let mut starts: Vec<_> = (0..count).map(|nth| 260 + nth * stride).collect();
            both.rng.shuffle(&mut starts);
            starts.into_iter().try_for_each(|start| both.write(0, start..start + size))?;
            both.check()?;
        }
        // Some are too large or too odd for the shader, and then some overlap.
        for (stride, more) in [(4_096, 0), (1_024, 2_048)] {
            for nth in (0..200).rev() {
                let size = [16, 64, 2_048, 4, 7][nth % 5];
                both.write(nth % 2, nth * stride..nth * stride + size + more)?;
            }
            both.check()?;
        }
        Ok(())
    })
}

#[test]
fn writes_of_every_size_keep_their_place_among_copies() -> Result {
    let device = &mut best()?;
    let mut both = Mirrored::new(device)?;
    for step in 1..=400 {
        let rng = &mut both.rng;
        let unit = if rng.u8(..8) == 0 { 1 } else { 4 };
        let units = if rng.u8(..8) == 0 { rng.usize(16_000..80_000) } else { rng.usize(1..32) };
        let (nth, start) = (rng.usize(..2), unit * rng.usize(..64));
        match rng.u8(..16) {
            0 => drop(both.device.flush()?),
            1..8 => both.copy(nth, start..start + unit * units)?,
            _ => both.write(nth, start..start + unit * units)?,
        }
        if step % 20 == 0 {
            both.check()?;
        }
    }
    Ok(())
}

#[test]
fn work_that_fails_takes_no_earlier_work_with_it() -> Result {
    let host = Host::new();
    let device = &mut host.adopt()?;
    let native = host.texture(&native_desc(backend::wgpu::TextureUsages::RENDER_ATTACHMENT));
    let colors = [ColorAttachment::keep(device.adopt_texture("", &native)?)];
    native.destroy();

    let mut both = Mirrored::new(device)?;
    both.write(0, 0..64)?;
    both.copy(0, 0..32)?;
    both.write(1, 16..48)?;
    let failed = render(both.device, &RenderPassDesc::colors(&colors), |_| Ok(()));
    assert_refused(failed, "INTERNAL", "destroyed");
    both.check()
}

#[test]
fn compute_passes_in_a_row_each_see_the_one_before() -> Result {
    let device = &mut best()?;
    let number = device.create_buffer_with("", USAGE, cast_slice(&[1_u32]))?;
    let (layout, group) =
        group(device, ShaderStages::COMPUTE, &[(BindingType::StorageBuffer, number.into())])?;
    let mut pipelines = Vec::new();
    for step in ["number += 1;", "number *= 10;"] {
        let code = format!(
            "@group(0) @binding(0) var<storage, read_write> number: u32;
            @compute @workgroup_size(1) fn main() {{ {step} }}"
        );
        let shader = shader(device, ShaderStage::Compute, &code)?;
        let desc = ComputePipelineDesc { shader, bind_group_layouts: &[layout] };
        pipelines.push(device.create_compute_pipeline("", &desc)?);
    }
    submit(device, |encoder| {
        for (label, nth) in [("add", 0), ("", 1), ("", 0), ("add", 0), ("multiply", 1)] {
            encoder.compute_pass("empty")?.end();
            let mut pass = encoder.compute_pass(label)?;
            pass.set_pipeline(pipelines[nth])?;
            pass.set_bind_group(0, group, &[])?;
            pass.dispatch(1, 1, 1)?;
        }
        Ok(())
    })?;
    assert_eq!(device.read_buffer(number)?, 220_u32.to_ne_bytes());
    Ok(())
}

#[test]
fn a_recycled_buffer_shows_nothing_of_its_past() -> Result {
    let host = Host::new();
    let device = &mut host.adopt()?;
    let copied = device.create_buffer("copied", 8, USAGE)?;
    let recycle = |device: &mut Gpu| {
        let old = device.create_buffer_with("", USAGE, b"a secret")?;
        device.release(old)?;
        device.wait_idle()?;
        let pooled = device.counters().reserves.pooled.objects;
        let new = device.create_buffer("", 8, USAGE)?;
        assert_eq!(device.counters().reserves.pooled.objects, pooled - 1);
        Ok::<_, Error>(new)
    };

    let buffer = recycle(device)?;
    assert_eq!(device.read_buffer(buffer)?, [0; 8]);
    let buffer = recycle(device)?;
    device.write_buffer(buffer, 4, b"half")?;
    assert_eq!(device.read_buffer(buffer)?, b"\0\0\0\0half");

    let buffer = recycle(device)?;
    let mut encoder = device.encoder("")?;
    encoder.copy_buffer_to_buffer(buffer, copied, 0)?;
    device.enqueue([encoder.finish()?])?;
    device.write_buffer(buffer, 0, b"all over")?;
    assert_eq!(device.read_buffer(copied)?, [0; 8]);
    assert_eq!(device.read_buffer(buffer)?, b"all over");

    // Its zeroing goes with a submission that wgpu refuses.
    let buffer = recycle(device)?;
    let native = host.texture(&native_desc(backend::wgpu::TextureUsages::RENDER_ATTACHMENT));
    let colors = [ColorAttachment::keep(device.adopt_texture("", &native)?)];
    let mut encoder = device.encoder("")?;
    encoder.render_pass("", &RenderPassDesc::colors(&colors))?.end();
    device.enqueue([encoder.finish()?])?;
    native.destroy();
    assert_refused(device.flush(), "INTERNAL", "destroyed");
    assert_eq!(device.read_buffer(buffer)?, [0; 8]);

    // One that goes unused is forgotten.
    let buffer = recycle(device)?;
    device.release(buffer)?;
    for _ in 0..100 {
        device.write_buffer(copied, 0, b"idle")?;
        device.flush()?;
    }
    assert_eq!(device.counters().reserves.pooled, Tally::default());
    Ok(())
}
