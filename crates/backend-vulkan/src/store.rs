//! Makes and recycles everything that takes memory.

use ash::vk;
use drp2_core::{Code, Pool, Result, Tally, TextureDesc};

use crate::{
    buffer::{self, Block},
    gpu::Gpu,
    memory::{Memory, Purpose},
    texture::Texture,
    zeroing::{ZEROS_BYTES, Zeroing},
};

const SPARE_DEVICE_BYTES: u64 = 64 << 20;
/// Larger, because a driver takes longer to pin host memory than a readback takes to fill it.
const SPARE_READBACK_BYTES: u64 = 512 << 20;

pub(crate) struct Store {
    pub memory: Memory,
    buffers: Pool<u64, Block>,
    readbacks: Pool<u64, Block>,
    textures: Pool<TextureDesc, Texture>,
    /// For what no command can clear. Made when it is first needed.
    pub zeros: Option<Block>,
}

impl Store {
    pub(crate) fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            memory: Memory::new(gpu)?,
            buffers: Pool::new(SPARE_DEVICE_BYTES),
            readbacks: Pool::new(SPARE_READBACK_BYTES),
            textures: Pool::new(SPARE_DEVICE_BYTES),
            zeros: None,
        })
    }

    fn blocks(&mut self, purpose: Purpose) -> Option<&mut Pool<u64, Block>> {
        match purpose {
            Purpose::Buffer => Some(&mut self.buffers),
            Purpose::Host => Some(&mut self.readbacks),
            Purpose::Upload | Purpose::Texture => None,
        }
    }

    /// A block of at least `size_bytes`, which may hold anything.
    pub(crate) fn block(&mut self, gpu: &Gpu, purpose: Purpose, size_bytes: u64) -> Result<Block> {
        let max_bytes = gpu.adapter.capabilities.limits.max_buffer_size;
        let capacity_bytes = buffer::capacity_for(size_bytes, max_bytes);
        match self.blocks(purpose).and_then(|pool| pool.take(&capacity_bytes)) {
            Some(spare) => Ok(spare),
            None => self.make(gpu, |memory| Block::new(gpu, memory, purpose, capacity_bytes)),
        }
    }

    pub(crate) fn recycle_block(&mut self, gpu: &Gpu, block: Block) {
        let surplus = match block.purpose().and_then(|purpose| self.blocks(purpose)) {
            Some(pool) => pool.put(block.capacity_bytes, block.capacity_bytes, block),
            None => Some(block),
        };
        if let Some(block) = surplus {
            block.destroy(gpu, &mut self.memory);
        }
    }

    /// A texture that is wholly unwritten.
    pub(crate) fn texture(&mut self, gpu: &Gpu, desc: &TextureDesc) -> Result<Texture> {
        match self.textures.take(desc) {
            Some(spare) => Ok(spare),
            None => {
                let zeroing = self.zeroing(gpu, desc)?;
                self.make(gpu, |memory| Texture::new(gpu, memory, desc, zeroing))
            }
        }
    }

    /// How a texture of ours is zeroed.
    pub(crate) fn zeroing(&mut self, gpu: &Gpu, desc: &TextureDesc) -> Result<Zeroing> {
        match desc.format.is_compressed() {
            true => self.zeros(gpu).map(Zeroing::Copy),
            false => Ok(Zeroing::Clear),
        }
    }

    /// A buffer of [`ZEROS_BYTES`] zeros, which nothing writes.
    pub(crate) fn zeros(&mut self, gpu: &Gpu) -> Result<vk::Buffer> {
        let zeros = match self.zeros.take() {
            Some(zeros) => zeros,
            None => self.block(gpu, Purpose::Upload, ZEROS_BYTES)?.zeroed(),
        };
        Ok(self.zeros.insert(zeros).raw)
    }

    pub(crate) fn recycle_texture(&mut self, gpu: &Gpu, mut texture: Texture) {
        texture.tracking.forget(0);
        let surplus = match texture.footprint_bytes() {
            Some(size_bytes) => self.textures.put(texture.desc, size_bytes, texture),
            None => Some(texture),
        };
        if let Some(surplus) = surplus {
            surplus.destroy(gpu, &mut self.memory);
        }
    }

    /// Spares never cause a failure: they make way first.
    pub(crate) fn make<T>(
        &mut self,
        gpu: &Gpu,
        make: impl Fn(&mut Memory) -> Result<T>,
    ) -> Result<T> {
        match make(&mut self.memory) {
            Err(error) if error.code() == Code::OutOfMemory => {
                self.purge(gpu);
                make(&mut self.memory)
            }
            made => made,
        }
    }

    /// Destroys the spares that nobody has asked for since the last sweep.
    pub(crate) fn sweep(&mut self, gpu: &Gpu) {
        self.buffers.sweep(|block| block.destroy(gpu, &mut self.memory));
        self.readbacks.sweep(|block| block.destroy(gpu, &mut self.memory));
        self.textures.sweep(|texture| texture.destroy(gpu, &mut self.memory));
    }

    pub(crate) fn pooled(&self) -> Tally {
        let pools = [self.buffers.tally, self.readbacks.tally, self.textures.tally];
        Tally {
            objects: pools.iter().map(|pool| pool.objects).sum(),
            size_bytes: pools.iter().map(|pool| pool.size_bytes).sum(),
        }
    }

    /// Destroys all spares.
    pub(crate) fn purge(&mut self, gpu: &Gpu) {
        self.sweep(gpu);
        self.sweep(gpu);
    }
}
