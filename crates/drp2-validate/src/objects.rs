//! The live objects of one device, of every kind.

use std::sync::Arc;

use drp2_core::{
    AnyHandle, Capabilities, Handle, Held, Object, Registry, Result, Subject, fresh_tag, kind,
};

use crate::{
    lifetime::{Census, Footprint},
    pipeline_layout::NeedsIds,
    record::{Shared, Spares},
};

/// A kind of object that a device keeps, which is every kind. It is the bound for code that is
/// generic over handles.
pub trait Stored: Footprint {
    #[doc(hidden)]
    fn table(tables: &Tables) -> &Registry<Self>;
    #[doc(hidden)]
    fn table_mut(tables: &mut Tables) -> &mut Registry<Self>;
}

macro_rules! tables {
    ($($field:ident: $kind:ident),* $(,)?) => {
        pub struct Tables {
            $(pub(crate) $field: Registry<kind::$kind>,)*
        }

        impl Tables {
            fn new(device: u32) -> Self {
                Self { $($field: Registry::new(device),)* }
            }

            pub(crate) fn subjects(&self) -> Vec<Subject> {
                std::iter::empty()$(.chain(self.$field.iter().map(Subject::from)))*.collect()
            }

            pub(crate) fn free(&mut self, object: AnyHandle) {
                $(if let Some(handle) = object.downcast() {
                    self.$field.free(handle);
                })*
            }
        }

        $(impl Stored for kind::$kind {
            #[inline]
            fn table(tables: &Tables) -> &Registry<Self> {
                &tables.$field
            }

            #[inline]
            fn table_mut(tables: &mut Tables) -> &mut Registry<Self> {
                &mut tables.$field
            }
        })*
    };
}

tables! {
    buffers: Buffer,
    textures: Texture,
    views: TextureView,
    samplers: Sampler,
    shaders: ShaderModule,
    layouts: BindGroupLayout,
    groups: BindGroup,
    render_pipelines: RenderPipeline,
    compute_pipelines: ComputePipeline,
    readbacks: Readback,
    query_sets: QuerySet,
    recordings: Recording,
    surfaces: Surface,
    heaps: Heap,
}

/// All that checks are made against: a device's objects and capabilities.
pub struct Objects {
    pub(crate) tables: Tables,
    pub(crate) census: Census,
    tag: u32,
    pub(crate) shared: Arc<Shared>,
    pub(crate) spares: Arc<Spares>,
    pub(crate) needs_ids: NeedsIds,
}

impl Objects {
    /// No objects yet, under a device tag of their own.
    pub fn new(capabilities: Capabilities) -> Self {
        let tag = fresh_tag();
        let tables = Tables::new(tag);
        let shared = Arc::new(Shared::new(capabilities, &tables));
        let (census, spares, needs_ids) = Default::default();
        Self { tables, tag, census, shared, spares, needs_ids }
    }

    /// What its handles carry, and no others do.
    #[inline]
    pub fn tag(&self) -> u32 {
        self.tag
    }

    /// What the device offers.
    #[inline]
    pub fn capabilities(&self) -> &Capabilities {
        &self.shared.capabilities
    }

    /// A live object.
    #[inline]
    pub fn get<K: Stored>(&self, handle: Handle<K>) -> Result<&Object<K>> {
        K::table(&self.tables).get(handle)
    }

    /// Claims a live object for a dependent.
    #[inline]
    pub fn hold<K: Stored>(&self, handle: Handle<K>) -> Result<Held<K>> {
        K::table(&self.tables).hold(handle)
    }
}
