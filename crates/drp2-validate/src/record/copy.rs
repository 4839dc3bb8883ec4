//! Commands between passes: copies, clears, mip generation, and DRP2's barrier marker.

use drp2_core::{
    Buffer, BufferSlice, BufferUsage, Result, TexelLayout, Texture, TextureRegion,
    list::{Op, Transfer},
    state::Scope,
};

use super::{Recorder, pins::Pins};
use crate::{buffer, transfer};

impl Recorder {
    /// Claims the resources, and records the transfer that `check` returns, if any.
    fn transfer(
        &mut self,
        buffers: &[Buffer],
        textures: &[Texture],
        check: impl FnOnce(&Pins) -> Result<Option<Transfer>>,
    ) -> Result {
        self.command(Scope::Encoder, |this| {
            for &buffer in buffers {
                this.pins.buffers.pin(&this.shared.buffers, buffer, this.budget)?;
            }
            for &texture in textures {
                this.pins.textures.pin(&this.shared.textures, texture, this.budget)?;
            }
            let Self { list, pins, uses, .. } = this;
            let transfer = check(pins)?;
            uses.begin(list);
            buffers.iter().try_for_each(|&each| uses.placed.add(pins.buffers.object(each)))?;
            textures.iter().try_for_each(|&each| uses.placed.add(pins.textures.object(each)))?;
            this.list_transfer(transfer);
            Ok(())
        })
    }

    pub(super) fn list_transfer(&mut self, transfer: Option<Transfer>) {
        if let Some(transfer) = transfer {
            self.list.ops.push(Op::Transfer(self.list.transfers.len() as u32));
            self.list.transfers.push(transfer);
        }
    }

    /// Writes zeros to all of `slice`.
    pub fn clear_buffer(&mut self, slice: BufferSlice) -> Result {
        let BufferSlice { buffer, offset_bytes, size_bytes } = slice;
        self.transfer(&[buffer], &[], |pins| {
            transfer::clear_buffer(pins.buffers.object(buffer), offset_bytes, size_bytes)
        })
    }

    /// Fills each mip level after the first from the one before it.
    pub fn generate_mips(&mut self, texture: Texture) -> Result {
        self.command(Scope::Encoder, |this| {
            let (_, pin) = this.pins.textures.pin(&this.shared.textures, texture, this.budget)?;
            let transfer = transfer::generate_mips(&this.shared.capabilities, &pin.object)?;
            this.list_transfer(transfer);
            Ok(())
        })
    }

    /// Copies all of `source` to an offset in `destination`.
    pub fn copy_buffer_to_buffer(
        &mut self,
        source: BufferSlice,
        destination: Buffer,
        destination_offset_bytes: u64,
    ) -> Result {
        self.transfer(&[source.buffer, destination], &[], |pins| {
            transfer::buffer_to_buffer(
                (pins.buffers.object(source.buffer), source.offset_bytes),
                (pins.buffers.object(destination), destination_offset_bytes),
                source.size_bytes,
            )
        })
    }

    /// Fills `destination` with texels that lie in `source` as `layout` says.
    pub fn copy_buffer_to_texture(
        &mut self,
        source: Buffer,
        layout: TexelLayout,
        destination: TextureRegion,
    ) -> Result {
        self.transfer(&[source], &[destination.texture], |pins| {
            transfer::buffer_to_texture(
                (pins.buffers.object(source), layout),
                (pins.textures.object(destination.texture), &destination),
            )
        })
    }

    /// Lays the texels of `source` out in `destination`.
    pub fn copy_texture_to_buffer(
        &mut self,
        source: TextureRegion,
        destination: Buffer,
        layout: TexelLayout,
    ) -> Result {
        self.transfer(&[destination], &[source.texture], |pins| {
            transfer::texture_to_buffer(
                (pins.textures.object(source.texture), &source),
                (pins.buffers.object(destination), layout),
            )
        })
    }

    /// Copies all of `source` to the origin of `destination`.
    pub fn copy_texture_to_texture(
        &mut self,
        source: TextureRegion,
        destination: TextureRegion,
    ) -> Result {
        self.transfer(&[], &[source.texture, destination.texture], |pins| {
            transfer::texture_to_texture(
                (pins.textures.object(source.texture), &source),
                (pins.textures.object(destination.texture), &destination),
            )
        })
    }

    /// Checks a claim that a compute shader's writes to `slice` are next used as `consumer`. It
    /// records nothing, since barriers are derived.
    pub fn mark_barrier(&mut self, slice: BufferSlice, consumer: BufferUsage) -> Result {
        self.transfer(&[slice.buffer], &[], |pins| {
            let buffer = pins.buffers.object(slice.buffer);
            buffer::check_usage(buffer, BufferUsage::STORAGE)?;
            buffer::check_access(buffer, consumer, slice.offset_bytes, slice.size_bytes)?;
            Ok(None)
        })
    }
}
