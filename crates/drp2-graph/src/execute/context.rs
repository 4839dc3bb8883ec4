//! What the callbacks of render and compute passes are given.
//!
//! These take tokens where the device's passes take handles, and never give a handle back. So a
//! transient cannot be named outside the pass that declared it.

use std::ops::{Deref, DerefMut};

use drp2::{
    Backend, BindGroupLayout, Buffer, BufferSlice, Color, ColorAttachment, ComputePass,
    DepthStencilAttachment, DrawArguments, DrawIndexedArguments, Encoder, IndexFormat,
    IndirectDraws, RenderPass, RenderPassDesc, backend::AnyBackend,
};
use smallvec::SmallVec;

use super::{Bindings, resolve::Resolver};
use crate::{Attach, Fault, Result, Token, error::require, role};

/// Bytes for a command to use: a token, or a buffer that the graph does not know.
#[derive(Clone, Copy, Debug)]
pub enum BufferArg<'f, R> {
    /// The bytes that the pass declared.
    Declared(Token<'f, R>),
    /// Bytes of a buffer that the frame has not imported.
    Private(BufferSlice),
}

impl<'f, R> From<Token<'f, R>> for BufferArg<'f, R> {
    fn from(token: Token<'f, R>) -> Self {
        Self::Declared(token)
    }
}

impl<R> From<BufferSlice> for BufferArg<'_, R> {
    fn from(slice: BufferSlice) -> Self {
        Self::Private(slice)
    }
}

impl<R> From<Buffer> for BufferArg<'_, R> {
    fn from(buffer: Buffer) -> Self {
        Self::Private(buffer.into())
    }
}

impl<B: Backend> Resolver<'_, B> {
    /// The bytes of `buffer`, of which a command will use the first `size_bytes`.
    pub(super) fn slice<R>(&self, buffer: BufferArg<R>, size_bytes: u64) -> Result<BufferSlice> {
        let (slice, access) = match buffer {
            BufferArg::Private(slice) => {
                (self.require_private(slice.buffer.erase()).map(|()| slice)?, None)
            }
            BufferArg::Declared(token) => {
                self.spend(token).map(|access| (self.bytes(access), Some(access)))?
            }
        };
        require!(slice.size_bytes.is_none_or(|room| size_bytes <= room), {
            let error =
                Fault::Undeclared.because(format_args!("the command needs {size_bytes} bytes"));
            match access {
                Some(access) => self.recording.blame(error, self.access(access)),
                None => error,
            }
        });
        Ok(slice)
    }

    fn draws<T>(
        &self,
        arguments: BufferArg<role::Indirect>,
        count: u32,
        counter: Option<BufferArg<role::Indirect>>,
    ) -> Result<IndirectDraws> {
        let BufferSlice { buffer, offset_bytes, .. } =
            self.slice(arguments, size_of::<T>() as u64 * u64::from(count))?;
        let counter = counter.map(|counter| self.slice(counter, 4)).transpose()?;
        Ok(IndirectDraws {
            buffer,
            offset_bytes,
            count,
            counter: counter.map(|c| (c.buffer, c.offset_bytes)),
        })
    }
}

/// An open render pass. It dereferences to the device's [`RenderPass`], for all that needs no token.
pub struct RenderContext<'a, B: Backend = AnyBackend> {
    pass: RenderPass<'a>,
    resolver: Resolver<'a, B>,
}

/// An open compute pass. It dereferences to the device's [`ComputePass`], for all that needs no token.
pub struct ComputeContext<'a, B: Backend = AnyBackend> {
    pass: ComputePass<'a>,
    resolver: Resolver<'a, B>,
}

macro_rules! contexts {
    ($($name:ident: $pass:ident),*) => {$(
        impl<B: Backend> $name<'_, B> {
            /// Sets a bind group of tokens and of the application's own objects. It is made once, and
            /// found again in later frames.
            pub fn bind<'f>(&mut self, slot: u32, layout: BindGroupLayout, bindings: impl Bindings<'f>) -> Result {
                self.bind_with_offsets(slot, layout, bindings, &[])
            }

            /// As [`bind`](Self::bind), with dynamic offsets into the application's own buffers.
            pub fn bind_with_offsets<'f>(
                &mut self,
                slot: u32,
                layout: BindGroupLayout,
                bindings: impl Bindings<'f>,
                dynamic_offsets: &[u64],
            ) -> Result {
                let group = self.resolver.group(layout, bindings)?;
                Ok(self.pass.set_bind_group(slot, group, dynamic_offsets)?)
            }
        }

        impl<'a, B: Backend> Deref for $name<'a, B> {
            type Target = $pass<'a>;

            #[inline]
            fn deref(&self) -> &$pass<'a> {
                &self.pass
            }
        }

        impl<B: Backend> DerefMut for $name<'_, B> {
            #[inline]
            fn deref_mut(&mut self) -> &mut Self::Target {
                &mut self.pass
            }
        }
    )*};
}

contexts!(RenderContext: RenderPass, ComputeContext: ComputePass);

impl<'a, B: Backend> RenderContext<'a, B> {
    pub(super) fn open(
        encoder: &'a mut Encoder,
        label: &str,
        mut resolver: Resolver<'a, B>,
        colors: &[Attach<u32, Color>],
        depth: Option<Attach<u32, f32>>,
    ) -> Result<Self> {
        let mut color_attachments = SmallVec::<_, 8>::new();
        for color in colors {
            let Attach { target, resolve_target, load, store, .. } =
                color.try_map(|access, _| resolver.attachment(access))?;
            color_attachments.push(ColorAttachment { target, resolve_target, load, store });
        }
        let mut desc = RenderPassDesc::colors(&color_attachments);
        if let Some(depth) = depth {
            desc = desc.with_depth(DepthStencilAttachment {
                target: resolver.attachment(depth.target)?,
                read_only: depth.is_read_only,
                depth_load: depth.load,
                depth_store: depth.store,
                stencil_load: depth.stencil_load,
                stencil_store: depth.store,
            });
        }
        Ok(Self { pass: encoder.render_pass(label, &desc)?, resolver })
    }

    /// Sets the vertex buffer of a slot.
    pub fn set_vertex_buffer<'f>(
        &mut self,
        slot: u32,
        buffer: impl Into<BufferArg<'f, role::Vertices>>,
    ) -> Result {
        Ok(self.pass.set_vertex_buffer(slot, self.resolver.slice(buffer.into(), 0)?)?)
    }

    /// Sets the index buffer.
    pub fn set_index_buffer<'f>(
        &mut self,
        buffer: impl Into<BufferArg<'f, role::Indices>>,
        format: IndexFormat,
    ) -> Result {
        Ok(self.pass.set_index_buffer(self.resolver.slice(buffer.into(), 0)?, format)?)
    }

    /// Makes `count` draws from `arguments`, or as many of them as the `u32` in `counter` says.
    pub fn draw_indirect<'f>(
        &mut self,
        arguments: impl Into<BufferArg<'f, role::Indirect>>,
        count: u32,
        counter: Option<BufferArg<'f, role::Indirect>>,
    ) -> Result {
        Ok(self.pass.draw_indirect(self.resolver.draws::<DrawArguments>(
            arguments.into(),
            count,
            counter,
        )?)?)
    }

    /// As [`draw_indirect`](Self::draw_indirect), through the index buffer.
    pub fn draw_indexed_indirect<'f>(
        &mut self,
        arguments: impl Into<BufferArg<'f, role::Indirect>>,
        count: u32,
        counter: Option<BufferArg<'f, role::Indirect>>,
    ) -> Result {
        let draws =
            self.resolver.draws::<DrawIndexedArguments>(arguments.into(), count, counter)?;
        Ok(self.pass.draw_indexed_indirect(draws)?)
    }
}

impl<'a, B: Backend> ComputeContext<'a, B> {
    pub(super) fn open(
        encoder: &'a mut Encoder,
        label: &str,
        resolver: Resolver<'a, B>,
    ) -> Result<Self> {
        Ok(Self { pass: encoder.compute_pass(label)?, resolver })
    }

    /// Runs as many workgroups as the three `u32`s in `arguments` say.
    pub fn dispatch_indirect<'f>(
        &mut self,
        arguments: impl Into<BufferArg<'f, role::Indirect>>,
    ) -> Result {
        let slice = self.resolver.slice(arguments.into(), size_of::<[u32; 3]>() as u64)?;
        Ok(self.pass.dispatch_indirect(slice.buffer, slice.offset_bytes)?)
    }
}
