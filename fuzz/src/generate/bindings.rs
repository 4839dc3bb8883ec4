//! Bind group layouts, and groups of resources that suit them.

use drp2::{
    AddressMode, BufferUsage, CompareFunction, Extent3d, FilterMode, FormatFeatures, Id,
    ScalarKind, ShaderStages, TextureDesc, TextureDimension, TextureFormat, TextureUsage,
    ViewDimension,
};
use serde_json::{Value, json};

use super::Generator;

#[derive(Clone, Copy)]
pub enum Binding {
    Buffer { is_storage: bool, is_written: bool, is_dynamic: bool },
    Sampled { format: TextureFormat, dimension: ViewDimension, samples: u32, count: Option<u32> },
    Storage { format: TextureFormat, dimension: ViewDimension },
    Sampler { compares: bool },
}

#[derive(Clone)]
pub struct Layout {
    pub id: Id,
    pub bindings: Vec<Binding>,
}

#[derive(Clone)]
pub struct Group {
    pub id: Id,
    layout: Id,
    /// It, and all that it needs.
    pub objects: Vec<Id>,
    /// The alignment of each dynamic offset, and the room that it has.
    pub dynamic: Vec<(u64, u64)>,
}

/// The storage formats that WGSL spells as DRP2 does, one for each kind of number and more.
const STORAGE_FORMATS: &[TextureFormat] = {
    use TextureFormat::*;
    &[Rgba8Unorm, Rgba16Float, R32Float, R32Uint, Rgba8Sint]
};

impl Generator<'_> {
    pub fn new_layout(&mut self, stages: ShaderStages) -> Option<Layout> {
        let count = 1 + self.dice.below(3);
        let mut bindings: Vec<_> = (0..count).map(|_| self.binding()).collect::<Option<_>>()?;
        if bindings.iter().any(|binding| matches!(binding, Binding::Sampled { .. })) {
            bindings.push(Binding::Sampler { compares: self.dice.one_in(4) });
        }
        let entries = bindings.iter().enumerate().map(|(number, binding)| {
            let mut entry =
                json!({"binding": number, "binding_type": binding.token(), "visibility": stages});
            match *binding {
                Binding::Buffer { is_storage, is_written, is_dynamic } => {
                    entry["has_dynamic_offset"] = json!(is_dynamic);
                    entry["access"] = json!((is_storage && !is_written).then_some("read"));
                }
                Binding::Sampled { count, .. } => entry["count"] = json!(count),
                _ => {}
            }
            if binding.is_written() {
                entry["visibility"] = json!(stages - ShaderStages::VERTEX);
            }
            entry
        });
        let entries: Vec<_> = entries.collect();
        let id = self.create(json!({"cmd": "CreateBindGroupLayout", "entries": entries}))?;
        Some(Layout { id, bindings })
    }

    fn binding(&mut self) -> Option<Binding> {
        use ViewDimension::{Cube, CubeArray, D1, D2, D2Array, D3};
        Some(match self.dice.below(8) {
            0..4 => {
                let is_storage = !self.dice.one_in(3);
                let is_written = is_storage && self.dice.one_in(2);
                Binding::Buffer { is_storage, is_written, is_dynamic: self.dice.one_in(3) }
            }
            4..7 => {
                let format = self.format(FormatFeatures::TEXTURE, |_| true)?;
                let is_plain = format.is_color() && !format.is_compressed();
                let dimensions = [D2, D2, D2, D2Array, Cube, CubeArray, D1, D3];
                let dimension = self.dice.pick(&dimensions[..if is_plain { 8 } else { 6 }]);
                let support = self.sessions.capabilities().format(format);
                let has_arrays =
                    self.sessions.capabilities().limits.max_binding_array_textures_per_stage > 0;
                let is_multisampled =
                    dimension == D2 && support.has_sample_count(4) && self.dice.one_in(5);
                let count =
                    self.dice.maybe(5, &[1, 2, 3]).filter(|_| has_arrays && !is_multisampled);
                Binding::Sampled {
                    format,
                    dimension,
                    samples: if is_multisampled { 4 } else { 1 },
                    count,
                }
            }
            _ => Binding::Storage {
                format: self.dice.pick(STORAGE_FORMATS),
                dimension: self.dice.pick(&[D2, D2, D2Array, D1, D3]),
            },
        })
    }

    /// A group of this layout that uses none of `taken`, to which it adds what it writes.
    pub fn group(&mut self, layout: &Layout, taken: &mut Vec<Id>) -> Option<Group> {
        let old = self.state.groups.iter().filter(|group| group.layout == layout.id);
        if let Some(group) = self.dice.any(old)
            && !self.dice.one_in(3)
        {
            return Some(group.clone());
        }
        let mut group =
            Group { id: 0, layout: layout.id, objects: Vec::new(), dynamic: Vec::new() };
        let mut entries = Vec::new();
        for (number, &binding) in layout.bindings.iter().enumerate() {
            let count = if let Binding::Sampled { count, .. } = binding { count } else { None };
            for element in 0..count.unwrap_or(1) {
                let mut entry = self.resource(binding, &mut group, taken)?;
                group.objects.push(entry["resource_id"].as_u64()?);
                (entry["binding"], entry["element"]) = (json!(number), json!(element));
                entry["binding_type"] = json!(binding.token());
                entries.push(entry);
            }
        }
        group.id = self.create(json!({"cmd": "CreateBindGroup", "bind_group_layout_id": layout.id, "entries": entries}))?;
        group.objects.push(group.id);
        self.state.groups.push(group.clone());
        Some(group)
    }

    fn resource(
        &mut self,
        binding: Binding,
        group: &mut Group,
        taken: &mut Vec<Id>,
    ) -> Option<Value> {
        let (format, dimension, samples, usage) = match binding {
            Binding::Buffer { is_storage, is_written, is_dynamic } => {
                let limits = self.sessions.capabilities().limits;
                let (usage, alignment) = match is_storage {
                    true => (BufferUsage::STORAGE, limits.min_storage_buffer_offset_alignment),
                    false => (BufferUsage::UNIFORM, limits.min_uniform_buffer_offset_alignment),
                };
                let (size, alignment) = (self.dice.pick(&[16, 16, 64]), u64::from(alignment));
                let arguments = self.state.buffers.iter().filter(|(_, desc)| {
                    is_storage
                        && desc.usage.contains(BufferUsage::INDIRECT)
                        && desc.size_bytes >= size
                });
                let arguments = self.dice.any(arguments).map(|(&id, desc)| (id, desc.size_bytes));
                let old =
                    arguments.filter(|_| self.dice.one_in(3)).or_else(|| self.buffer(usage, size));
                let (id, total) = old
                    .filter(|(id, _)| !taken.contains(id))
                    .or_else(|| self.new_buffer(usage, size))?;
                taken.extend(is_written.then_some(id));
                let offset = self.dice.up_to((total - size) / alignment) * alignment;
                group.dynamic.extend(is_dynamic.then_some((alignment, total - size - offset)));
                let size = (is_dynamic || !self.dice.one_in(8)).then_some(size);
                return Some(
                    json!({"resource_kind": "buffer", "resource_id": id, "offset": offset, "size": size}),
                );
            }
            Binding::Sampler { compares } => {
                return Some(
                    json!({"resource_kind": "sampler", "resource_id": self.sampler(compares)?}),
                );
            }
            Binding::Sampled { format, dimension, samples, .. } => {
                (format, dimension, samples, TextureUsage::TEXTURE_BINDING)
            }
            Binding::Storage { format, dimension } => {
                (format, dimension, 1, TextureUsage::STORAGE_BINDING)
            }
        };
        let like = self.shape_for(format, dimension, samples, usage);
        let is_cube = matches!(dimension, ViewDimension::Cube | ViewDimension::CubeArray);
        let (texture, desc) = self.texture(like, |id, old| {
            (old.format, old.dimension, old.sample_count) == (format, like.dimension, samples)
                && (!is_cube || (old.size.width == old.size.height && old.size.depth >= 6))
                && !taken.contains(&id)
        })?;
        taken.extend(binding.is_written().then_some(texture));
        let is_whole =
            dimension == ViewDimension::D2 && desc.size.depth == 1 && !format.has_stencil();
        if is_whole && self.dice.one_in(2) {
            return Some(json!({"resource_kind": "texture", "resource_id": texture}));
        }
        group.objects.push(texture);
        let (first_mip, mips) = self.dice.span32(desc.mip_level_count);
        let layers = match dimension {
            ViewDimension::D2Array => 1 + self.dice.below(desc.layer_count()),
            _ if is_cube => 6,
            _ => 1,
        };
        let first_layer = self.dice.up_to((desc.layer_count() - layers).into());
        let aspect = if format.has_depth() { "depth-only" } else { "all" };
        let twin = format.srgb_twin().filter(|_| !binding.is_written() && self.dice.one_in(3));
        let view = self.create(json!({
            "cmd": "CreateTextureView", "texture_id": texture, "format": twin.unwrap_or(format),
            "dimension": dimension, "aspect": aspect,
            "mip_range": {"base": first_mip, "count": if binding.is_written() { 1 } else { mips }},
            "layer_range": {"base": first_layer, "count": layers},
        }))?;
        Some(json!({"resource_kind": "texture_view", "resource_id": view}))
    }

    fn shape_for(
        &mut self,
        format: TextureFormat,
        dimension: ViewDimension,
        samples: u32,
        usage: TextureUsage,
    ) -> TextureDesc {
        let ((width, height), (columns, rows)) = (self.dice.area(), format.block_texels());
        let mut desc = TextureDesc::d2(width * columns, height * rows, format, usage);
        if samples > 1 {
            return TextureDesc {
                sample_count: samples,
                usage: usage | TextureUsage::RENDER_ATTACHMENT,
                ..desc
            };
        }
        desc.size.depth = self.dice.pick(&[1, 1, 3]);
        match dimension {
            ViewDimension::D1 => {
                (desc.dimension, desc.size.height, desc.size.depth) = (TextureDimension::D1, 1, 1)
            }
            ViewDimension::D3 => desc.dimension = TextureDimension::D3,
            ViewDimension::Cube | ViewDimension::CubeArray => {
                let side = if columns == rows { desc.size.width } else { columns * rows };
                let depth = self.dice.pick(&[6, 7, 12]);
                desc.size = Extent3d { width: side, height: side, depth };
            }
            _ => {}
        }
        self.with_mips(desc)
    }

    fn sampler(&mut self, compares: bool) -> Option<Id> {
        let dice = &mut self.dice;
        let anisotropy = dice.maybe(5, &[2, 16, 1000]);
        let filters = if anisotropy.is_some() { &[FilterMode::Linear] } else { FilterMode::ALL };
        let command = json!({
            "cmd": "CreateSampler", "mag_filter": dice.pick(filters), "min_filter": dice.pick(filters),
            "mipmap_filter": dice.pick(filters), "address_mode_u": dice.pick(AddressMode::ALL),
            "address_mode_w": dice.pick(AddressMode::ALL), "lod_min_clamp": dice.maybe(4, &[0.5, 1.0]),
            "lod_max_clamp": dice.maybe(4, &[1.0, 3e38]), "max_anisotropy": anisotropy,
            "compare": compares.then(|| dice.pick(CompareFunction::ALL)),
        });
        self.create(command)
    }
}

impl Binding {
    fn token(self) -> &'static str {
        match self {
            Self::Buffer { is_storage: true, .. } => "storage_buffer",
            Self::Buffer { .. } => "uniform_buffer",
            Self::Sampled { .. } => "sampled_texture",
            Self::Storage { .. } => "storage_texture",
            Self::Sampler { .. } => "sampler",
        }
    }

    pub fn is_written(self) -> bool {
        matches!(self, Self::Buffer { is_written: true, .. } | Self::Storage { .. })
    }
}

/// What a shader reads from a texture of this format. Stencil alone is read as an integer.
pub fn sampled_kind(format: TextureFormat) -> ScalarKind {
    if format.has_depth() { ScalarKind::Float } else { format.scalar_kind() }
}
