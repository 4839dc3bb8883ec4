//! Bind groups of tokens and of the application's own objects.

use std::marker::PhantomData;

use drp2::{
    Backend, BindGroup, BindGroupEntry, BindGroupLayout, BindingResource, BindingType, Buffer,
    BufferSlice, LayoutEntry, Sampler, Texture, TextureView,
};
use smallvec::SmallVec;

use super::resolve::Resolver;
use crate::{
    Fault, Result, Role, Token, error::require, memory::bound_object, recording::Access,
    role::Bindable,
};

/// What one binding holds: a token, or a sampler, buffer, texture or view that the graph does not know.
#[derive(Clone, Copy, Debug)]
pub struct Binding<'f> {
    /// The binding number and the place in an array. `None` is the binding after the one before.
    position: Option<(u32, u32)>,
    source: Source<'f>,
}

#[derive(Clone, Copy, Debug)]
enum Source<'f> {
    Declared(Token<'f, ()>),
    Private(BindingResource),
}

impl Binding<'_> {
    /// Puts `resource` at a binding number of its own.
    pub fn at(binding: u32, resource: impl Into<Self>) -> Self {
        Self::element(binding, 0, resource)
    }

    /// Puts a texture at one place of the array at `binding`.
    pub fn element(binding: u32, element: u32, resource: impl Into<Self>) -> Self {
        Self { position: Some((binding, element)), ..resource.into() }
    }
}

impl<'f, R: Bindable> From<Token<'f, R>> for Binding<'f> {
    fn from(token: Token<'f, R>) -> Self {
        Self { position: None, source: Source::Declared(Token(token.0, PhantomData)) }
    }
}

macro_rules! private_bindings {
    ($($name:ident),*) => {$(
        impl From<$name> for Binding<'_> {
            fn from(resource: $name) -> Self {
                Self { position: None, source: Source::Private(resource.into()) }
            }
        }
    )*};
}

private_bindings!(Buffer, BufferSlice, Texture, TextureView, Sampler);

/// The contents of a bind group: a tuple, array or slice of what converts to a [`Binding`]. They take
/// the binding numbers from 0, unless [`Binding::at`] gives another to go on from.
pub trait Bindings<'f> {
    /// Each of them, in order.
    fn bindings(self) -> impl Iterator<Item = Binding<'f>>;
}

impl<'f, T: Into<Binding<'f>>, const N: usize> Bindings<'f> for [T; N] {
    fn bindings(self) -> impl Iterator<Item = Binding<'f>> {
        self.into_iter().map(Into::into)
    }
}

impl<'f, T: Into<Binding<'f>> + Copy> Bindings<'f> for &[T] {
    fn bindings(self) -> impl Iterator<Item = Binding<'f>> {
        self.iter().map(|&binding| binding.into())
    }
}

macro_rules! tuple_bindings {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[expect(non_snake_case, reason = "each value is named after its type")]
        impl<'f, $first: Into<Binding<'f>>, $($rest: Into<Binding<'f>>),*> Bindings<'f> for ($first, $($rest,)*) {
            fn bindings(self) -> impl Iterator<Item = Binding<'f>> {
                let ($first, $($rest,)*) = self;
                [$first.into(), $($rest.into()),*].into_iter()
            }
        }
        tuple_bindings!($($rest)*);
    };
}

tuple_bindings!(A B C D E F G H I J K L);

impl<B: Backend> Resolver<'_, B> {
    pub(super) fn group<'f>(
        &mut self,
        layout: BindGroupLayout,
        bindings: impl Bindings<'f>,
    ) -> Result<BindGroup> {
        let (mut entries, mut next) = (SmallVec::<_, 8>::new(), 0);
        for Binding { position, source } in bindings.bindings() {
            let (binding, element) = position.unwrap_or((next, 0));
            next = binding.saturating_add(1);
            let resource = match source {
                Source::Private(resource) => {
                    self.require_private(bound_object(resource)).map(|()| resource)?
                }
                Source::Declared(token) => {
                    let access = self.spend(token)?;
                    // The device reports a binding that the layout lacks.
                    let slots = self.device.layout_entries(layout)?;
                    if let Some(slot) = slots.iter().find(|slot| slot.binding == binding) {
                        let access = self.access(access);
                        check_slot(access, slot)
                            .map_err(|error| self.recording.blame(error, access))?;
                    }
                    self.binding(access)?
                }
            };
            entries.push(BindGroupEntry { binding, element, resource });
        }
        Ok(self.cache.group(self.device, self.label(), layout, &entries)?)
    }
}

/// Requires that a binding lets shaders do no more than the pass declared.
fn check_slot(access: &Access, slot: &LayoutEntry) -> Result {
    let refuse = |why| Fault::Undeclared.because(format_args!("binding {} {why}", slot.binding));
    let role = match slot.binding_type {
        BindingType::UniformBuffer => Role::Uniform,
        BindingType::StorageBuffer | BindingType::StorageTexture => Role::Storage,
        BindingType::SampledTexture | BindingType::Sampler => Role::Sampled,
    };
    require!(role == access.role, refuse("is of another type"));
    require!(
        !slot.is_writable() || access.effect.write.is_some(),
        refuse("is writable, and the token is for reading; a `read_only` layout entry suits it")
    );
    require!(
        !slot.has_dynamic_offset,
        refuse("has a dynamic offset, which would leave the declared bytes")
    );
    Ok(())
}
