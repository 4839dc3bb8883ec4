//! What a user who has profiled wgpu does differently.

use anyhow::{Context, Result};
use wgpu::{util::StagingBelt, *};

use crate::gpu::Usage;

/// From this size, a buffer in unified memory is mapped rather than copied to.
const BULK_BYTES: u64 = 1 << 20;

pub(super) struct Tuning {
    device: Device,
    kind: DeviceType,
    belt: StagingBelt,
    /// Stays mapped from one write to the next, until a submit.
    mapped: Option<(Buffer, BufferViewMut)>,
    /// Takes every dispatch of an encoder. wgpu puts the barriers between them.
    compute_pass: Option<ComputePass<'static>>,
    /// The frame's command buffers, which go in one submit.
    pub(super) batch: Vec<CommandBuffer>,
}

impl Tuning {
    pub(super) const FEATURES: Features = Features::MAPPABLE_PRIMARY_BUFFERS;

    pub(super) fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            kind: device.adapter_info().device_type,
            belt: StagingBelt::new(device.clone(), BULK_BYTES),
            mapped: None,
            compute_pass: None,
            batch: Vec::new(),
        }
    }

    /// How the host may reach a buffer directly.
    pub(super) fn mappings(&self, usage: Usage, size_bytes: u64) -> BufferUsages {
        match usage {
            Usage::Transfer if self.kind == DeviceType::DiscreteGpu || size_bytes < BULK_BYTES => {
                BufferUsages::empty()
            }
            Usage::Transfer => BufferUsages::MAP_WRITE | BufferUsages::MAP_READ,
            _ => BufferUsages::MAP_WRITE,
        }
    }

    pub(super) fn compute_pass(
        &mut self,
        encoder: &mut CommandEncoder,
    ) -> &mut ComputePass<'static> {
        let begin = || encoder.begin_compute_pass(&Default::default()).forget_lifetime();
        self.compute_pass.get_or_insert_with(begin)
    }

    pub(super) fn write(&mut self, buffer: &Buffer, offset_bytes: u64, data: &[u8]) -> Result<()> {
        if !buffer.usage().contains(BufferUsages::MAP_WRITE) {
            let size = BufferSize::new(data.len() as u64).context("the write is empty")?;
            let mut encoder = self.device.create_command_encoder(&Default::default());
            self.belt.write_buffer(&mut encoder, buffer, offset_bytes, size).copy_from_slice(data);
            self.belt.finish_and_recall_on_submit(&encoder);
            self.batch.push(encoder.finish());
            return Ok(());
        }
        let view = match &mut self.mapped {
            Some((mapped, view)) if mapped == buffer => view,
            _ => {
                self.unmap();
                // A failure to map shows in `get_mapped_range_mut`.
                buffer.map_async(MapMode::Write, .., drop);
                self.wait()?;
                &mut self.mapped.insert((buffer.clone(), buffer.get_mapped_range_mut(..)?)).1
            }
        };
        let start = offset_bytes as usize;
        view.slice(start..start + data.len()).copy_from_slice(data);
        Ok(())
    }

    fn unmap(&mut self) {
        if let Some((buffer, view)) = self.mapped.take() {
            drop(view);
            buffer.unmap();
        }
    }

    /// Adds to the batch.
    pub(super) fn gather(&mut self, encoders: impl IntoIterator<Item = CommandEncoder>) {
        self.compute_pass = None;
        self.unmap();
        self.batch.extend(encoders.into_iter().map(CommandEncoder::finish));
    }

    /// Spins, unless the driver needs the core to draw with.
    pub(super) fn wait(&self) -> Result<()> {
        let how = match self.kind {
            DeviceType::Cpu => PollType::wait_indefinitely(),
            _ => PollType::Poll,
        };
        while !self.device.poll(how.clone())?.is_queue_empty() {}
        Ok(())
    }
}
