//! Finds or creates buffers, textures and query sets, and destroys and replaces objects.

use drp2::{
    BufferUsage, Extent3d, FormatFeatures, Id, Profile, QueryType, TextureDesc, TextureDimension,
    TextureFormat, TextureUsage, command::TARGET_ID,
};
use serde_json::json;

use super::{Generator, dice::base64};

/// Ids of buffers of indirect arguments start here, out of damage's reach: arbitrary bytes in one
/// could keep the GPU busy for hours.
const ARGUMENT_IDS: Id = 1 << 40;

impl Generator<'_> {
    /// A buffer with `usage` and at least `least_bytes`, and its size.
    pub fn buffer(&mut self, usage: BufferUsage, least_bytes: u64) -> Option<(Id, u64)> {
        let suitable = self.state.buffers.iter().filter(|(_, desc)| {
            let holds_arguments = desc.usage.contains(BufferUsage::INDIRECT);
            desc.usage.contains(usage) && desc.size_bytes >= least_bytes && !holds_arguments
        });
        match self.dice.any(suitable) {
            Some((&id, desc)) if !self.dice.one_in(3) => Some((id, desc.size_bytes)),
            _ => self.new_buffer(usage, least_bytes),
        }
    }

    pub fn new_buffer(&mut self, usage: BufferUsage, least_bytes: u64) -> Option<(Id, u64)> {
        let some = BufferUsage::from_bits_truncate(self.dice.below(1 << 10) as u16);
        let more = self.dice.pick(&[BufferUsage::all(), some, some | BufferUsage::COPY_SRC]);
        let usage = (usage | more) - BufferUsage::INDIRECT;
        let size = least_bytes.max(1) + self.dice.pick(&[0, 0, 1, 2, 12, 256, 515, 1024, 70_000]);
        let id = self.create(json!({"cmd": "CreateBuffer", "size": size, "usage": usage}))?;
        if usage.contains(BufferUsage::COPY_DST) && self.dice.one_in(2) {
            self.write_to_buffer(id, size);
        }
        Some((id, size))
    }

    /// A buffer of `words` for indirect commands. Shaders may write to it, since theirs are small.
    pub fn argument_buffer(&mut self, words: &[u32]) -> Option<Id> {
        self.state.last_id += 1;
        let (id, size) = (ARGUMENT_IDS + self.state.last_id, words.len() * 4);
        let usage = BufferUsage::INDIRECT | BufferUsage::COPY_DST | BufferUsage::STORAGE;
        let data = base64(&words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>());
        self.send_intact(&json!({"cmd": "CreateBuffer", "id": id, "size": size, "usage": usage}))?;
        self.send_intact(&json!({"cmd": "WriteBuffer", "buffer_id": id, "offset": 0, "size": size, "data": data}))?;
        Some(id)
    }

    /// A format that has `features` and is `wanted`. Those in use already are likely.
    pub fn format(
        &mut self,
        features: FormatFeatures,
        wanted: impl Fn(TextureFormat) -> bool,
    ) -> Option<TextureFormat> {
        let all = self.sessions.capabilities().formats_with(features);
        let all: Vec<_> = all.filter(|&format| wanted(format)).collect();
        let used = self.state.textures.values().map(|desc| desc.format);
        let used = self.dice.any(used.filter(|format| all.contains(format)));
        used.filter(|_| self.dice.one_in(2)).or_else(|| self.dice.any(all))
    }

    /// A description of any shape that `format` can have.
    pub fn shape(&mut self, format: TextureFormat, usage: TextureUsage) -> TextureDesc {
        let ((width, height), (columns, rows)) = (self.dice.area(), format.block_texels());
        let mut desc = TextureDesc::d2(width * columns, height * rows, format, usage);
        desc.size.depth = self.dice.pick(&[1, 1, 1, 2, 3, 6, 7]);
        if format.is_color() && !format.is_compressed() {
            match self.dice.below(8) {
                0 => (desc.dimension, desc.size) = (TextureDimension::D1, Extent3d::d2(width, 1)),
                1 => desc.dimension = TextureDimension::D3,
                _ => {}
            }
        }
        self.with_mips(desc)
    }

    pub fn with_mips(&mut self, desc: TextureDesc) -> TextureDesc {
        let more = self.dice.up_to((desc.mipmapped().mip_level_count - 1).into());
        TextureDesc { mip_level_count: 1 + more as u32, ..desc }
    }

    /// A texture that `suits`, or a new one like `desc`, with other usages that it may have.
    pub fn texture(
        &mut self,
        desc: TextureDesc,
        suits: impl Fn(Id, &TextureDesc) -> bool,
    ) -> Option<(Id, TextureDesc)> {
        let all = self.state.textures.iter();
        let suitable = all.filter(|(id, old)| old.usage.contains(desc.usage) && suits(**id, old));
        if let Some((&id, &old)) = self.dice.any(suitable)
            && !self.dice.one_in(4)
        {
            return Some((id, old));
        }
        let features = self.sessions.capabilities().format(desc.format).features;
        let mut more = TextureUsage::all();
        let is_flat = desc.dimension == TextureDimension::D2;
        let is_storable = features.contains(FormatFeatures::STORAGE) && desc.sample_count == 1;
        more.set(
            TextureUsage::RENDER_ATTACHMENT,
            is_flat && features.contains(FormatFeatures::ATTACHMENT),
        );
        more.set(TextureUsage::STORAGE_BINDING, is_storable);
        if self.dice.one_in(4) {
            more &= TextureUsage::from_bits_truncate(self.dice.below(32) as u8);
        }
        let desc = TextureDesc { usage: desc.usage | more, ..desc };
        let Extent3d { width, height, depth } = desc.size;
        let id = self.create(json!({
            "cmd": "CreateTexture", "dimension": desc.dimension, "width": width, "height": height,
            "depth": depth, "format": desc.format, "usage": desc.usage,
            "mip_level_count": desc.mip_level_count, "sample_count": desc.sample_count,
        }))?;
        Some((id, desc))
    }

    /// A query set, and how many queries it has.
    pub fn query_set(&mut self, query_type: QueryType) -> Option<(Id, u32)> {
        let sets =
            self.state.live.iter().filter(|(_, command)| command["type"] == query_type.token());
        if let Some((&id, command)) = self.dice.any(sets)
            && !self.dice.one_in(4)
        {
            return Some((id, command["count"].as_u64()? as u32));
        }
        let count = self.dice.pick(&[1, 2, 4, 65]);
        Some((
            self.create(json!({"cmd": "CreateQuerySet", "type": query_type, "count": count}))?,
            count,
        ))
    }

    /// Destroys a few objects, or the newer ones in an order that lets each go.
    pub fn destroy(&mut self) -> Option<()> {
        if self.dice.one_in(2) {
            self.submit_everything();
        }
        let (first, odds) = (self.dice.up_to(self.state.last_id), self.dice.pick(&[1, 2, 8]));
        let newer: Vec<_> = self.state.live.range(first..).map(|(&id, _)| id).collect();
        for id in newer.into_iter().rev().take(16) {
            if self.dice.one_in(odds) {
                self.destroy_object(id);
            }
        }
        Some(())
    }

    fn destroy_object(&mut self, id: Id) -> Option<()> {
        let command = self.state.live.get(&id)?;
        let kind = command["cmd"].as_str()?.strip_prefix("Create")?;
        let mut key = String::new();
        for letter in kind.chars() {
            key.extend(letter.is_uppercase().then_some('_'));
            key.push(letter.to_ascii_lowercase());
        }
        let is_bare = matches!(kind, "Sampler" | "TextureView");
        let key = if is_bare { "id".to_owned() } else { format!("{}_id", &key[1..]) };
        self.send(json!({"cmd": format!("Destroy{kind}"), key: id}))
    }

    /// Creates a live id again, which Datoviz's profile allows, at times with another size or usage.
    pub fn create_again(&mut self) -> Option<()> {
        if self.profile != Profile::Datoviz && !self.dice.one_in(8) {
            return self.destroy();
        }
        let kinds = ["CreateBuffer", "CreateTexture", "CreateSampler", "CreateBindGroup"];
        let all = self.state.live.values();
        let replaceable = all.filter(|command| kinds.iter().any(|kind| command["cmd"] == *kind));
        let mut command = self.dice.any(replaceable)?.clone();
        if command["cmd"] == "CreateTexture" && self.dice.one_in(10) {
            command["id"] = json!(self.dice.pick(&[TARGET_ID, drp2::command::DATOVIZ_TARGET_ID]));
        } else if command["id"].as_u64()? < ARGUMENT_IDS && self.dice.one_in(2) {
            self.dice.damage(&mut command, self.state.last_id);
        }
        self.send_intact(&command)
    }
}
