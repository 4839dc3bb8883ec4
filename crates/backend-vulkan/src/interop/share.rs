//! Memory and semaphores that another device has too, through opaque file descriptors.

use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd};

use ash::{khr, vk};
use drp2_core::{
    AnyHandle, BufferDesc, Error, Object, Result, TextureDesc, faults, kind, loans::SHARING,
    require,
};

use super::{
    ImageState,
    loan::{Native, RESOURCE, Tenure},
};
use crate::{
    Vulkan,
    buffer::{self, Block, Buffer, GRAIN_BYTES},
    fault,
    gpu::Gpu,
    memory::{self, Purpose},
    queue::destroy_semaphore,
    resource::Resource,
    texture::{self, Texture},
};

const MEMORY: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const SEMAPHORE: vk::ExternalSemaphoreHandleTypeFlags =
    vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;

/// Where a shared object is between two turns.
const BETWEEN_TURNS: ImageState =
    ImageState { layout: vk::ImageLayout::GENERAL, queue_family: Some(vk::QUEUE_FAMILY_EXTERNAL) };

/// A dedicated allocation that holds one buffer or image, made as drp2 makes one from `desc`.
#[derive(Debug)]
pub struct SharedMemory<D> {
    /// Of the handle type `OPAQUE_FD`.
    pub fd: OwnedFd,
    /// Of the buffer or texture.
    pub desc: D,
    /// Of the allocation.
    pub size_bytes: u64,
    /// The index that it was allocated with.
    pub memory_type: u32,
    /// The exporter's device UUID and driver UUID, which an importer's must equal.
    pub uuids: [[u8; vk::UUID_SIZE]; 2],
}

/// An exported semaphore.
#[derive(Debug)]
pub struct SemaphoreFd {
    /// Of the handle type `OPAQUE_FD`.
    pub fd: OwnedFd,
    /// Binary or timeline.
    pub kind: vk::SemaphoreType,
    /// As in [`SharedMemory`].
    pub uuids: [[u8; vk::UUID_SIZE]; 2],
}

fn not_offered(what: &str) -> Error {
    faults::NOT_OFFERED.error().detail(what).hint("copy through the host's memory")
}

fn uuids(gpu: &Gpu) -> [[u8; vk::UUID_SIZE]; 2] {
    let mut ids = vk::PhysicalDeviceIDProperties::default();
    let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
    // SAFETY: a Vulkan 1.3 device knows the structure.
    unsafe { gpu.instance.raw.get_physical_device_properties2(gpu.adapter.raw, &mut all) };
    [ids.device_uuid, ids.driver_uuid]
}

fn require_same_driver(gpu: &Gpu, exporter: [[u8; vk::UUID_SIZE]; 2]) -> Result {
    require!(exporter == uuids(gpu), SHARING.error().detail("it is of another GPU or driver"));
    Ok(())
}

/// Has the driver import a copy of `fd`, which is the driver's only if it succeeds.
fn surrender<T>(fd: &OwnedFd, import: impl FnOnce(i32) -> Result<T>) -> Result<T> {
    let copy = fd.try_clone().map_err(|error| faults::OUT_OF_MEMORY.error().detail(error))?;
    let imported = import(copy.as_raw_fd())?;
    let _ = copy.into_raw_fd();
    Ok(imported)
}

fn require_shareable(gpu: &Gpu, ask: impl FnOnce() -> vk::ExternalMemoryProperties) -> Result {
    use vk::ExternalMemoryFeatureFlags as Can;
    require!(gpu.adapter.features.memory_fd, not_offered("VK_KHR_external_memory_fd"));
    require!(ask().external_memory_features.contains(Can::EXPORTABLE | Can::IMPORTABLE), {
        not_offered("sharing an object of this description")
    });
    Ok(())
}

/// A buffer with no memory yet, and its capacity.
fn create_buffer(gpu: &Gpu, desc: &BufferDesc) -> Result<(vk::Buffer, u64)> {
    let info =
        buffer::describe(Purpose::Buffer, desc.size_bytes.max(1).next_multiple_of(GRAIN_BYTES));
    require_shareable(gpu, || {
        let question =
            vk::PhysicalDeviceExternalBufferInfo::default().usage(info.usage).handle_type(MEMORY);
        let (instance, mut answer) = (&gpu.instance.raw, Default::default());
        // SAFETY: the usage is not empty.
        unsafe {
            instance.get_physical_device_external_buffer_properties(
                gpu.adapter.raw,
                &question,
                &mut answer,
            )
        };
        answer.external_memory_properties
    })?;
    let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(MEMORY);
    // SAFETY: the validator has checked the size, and the driver can share such a buffer.
    let raw = unsafe { gpu.device.create_buffer(&info.push_next(&mut external), None) };
    Ok((raw.map_err(fault::from("vkCreateBuffer"))?, info.size))
}

/// A driver's limits for a shared image may be below those for any other.
fn is_within(image: &vk::ImageCreateInfo, most: &vk::ImageFormatProperties) -> bool {
    image.extent.width <= most.max_extent.width
        && image.extent.height <= most.max_extent.height
        && image.extent.depth <= most.max_extent.depth
        && image.mip_levels <= most.max_mip_levels
        && image.array_layers <= most.max_array_layers
        && most.sample_counts.contains(image.samples)
}

/// An image with no memory yet.
fn create_image(gpu: &Gpu, desc: &TextureDesc) -> Result<vk::Image> {
    texture::describe(gpu, desc, |info| {
        require_shareable(gpu, || {
            let mut handle =
                vk::PhysicalDeviceExternalImageFormatInfo::default().handle_type(MEMORY);
            let question = vk::PhysicalDeviceImageFormatInfo2::default()
                .format(info.format)
                .ty(info.image_type)
                .usage(info.usage)
                .flags(info.flags)
                .push_next(&mut handle);
            let mut answer = vk::ExternalImageFormatProperties::default();
            let mut all = vk::ImageFormatProperties2::default().push_next(&mut answer);
            let (instance, adapter) = (&gpu.instance.raw, gpu.adapter.raw);
            // SAFETY: the usage is not empty.
            let asked = unsafe {
                instance.get_physical_device_image_format_properties2(adapter, &question, &mut all)
            };
            let fits = asked.is_ok() && is_within(info, &all.image_format_properties);
            if fits { answer.external_memory_properties } else { Default::default() }
        })?;
        let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(MEMORY);
        // SAFETY: the validator has checked the description, and the driver can share such an image.
        unsafe { gpu.device.create_image(&info.push_next(&mut external), None) }
            .map_err(fault::from("vkCreateImage"))
    })
}

/// A new object, which is destroyed with any memory that it has unless it is kept.
struct Draft {
    device: ash::Device,
    native: Option<Native>,
    memory: vk::DeviceMemory,
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.native.inspect(|native| native.destroy(&self.device, self.memory));
    }
}

impl Draft {
    fn new(gpu: &Gpu, native: Native) -> Self {
        Self { device: gpu.device.clone(), native: Some(native), memory: vk::DeviceMemory::null() }
    }

    fn native(&self) -> Native {
        self.native.expect("a draft has its object until it is kept")
    }

    fn needs(&self) -> vk::MemoryRequirements {
        // SAFETY: the object is of this device.
        unsafe {
            match self.native() {
                Native::Buffer(raw) => self.device.get_buffer_memory_requirements(raw),
                Native::Image(raw) => self.device.get_image_memory_requirements(raw),
            }
        }
    }

    fn allocate(
        &mut self,
        (size_bytes, memory_type): (u64, u32),
        external: &mut impl vk::ExtendsMemoryAllocateInfo,
    ) -> Result {
        let dedicated = vk::MemoryDedicatedAllocateInfo::default();
        let mut dedicated = match self.native() {
            Native::Buffer(raw) => dedicated.buffer(raw),
            Native::Image(raw) => dedicated.image(raw),
        };
        let info = vk::MemoryAllocateInfo::default()
            .allocation_size(size_bytes)
            .memory_type_index(memory_type)
            .push_next(&mut dedicated)
            .push_next(external);
        // SAFETY: the size and the type meet the object's needs, and it can be shared.
        self.memory = unsafe { self.device.allocate_memory(&info, None) }
            .map_err(fault::from("vkAllocateMemory"))?;
        Ok(())
    }

    fn bind(&self) -> Result {
        // SAFETY: the memory was allocated for this object, which has no other.
        unsafe {
            match self.native() {
                Native::Buffer(raw) => self.device.bind_buffer_memory(raw, self.memory, 0),
                Native::Image(raw) => self.device.bind_image_memory(raw, self.memory, 0),
            }
        }
        .map_err(fault::from("binding shared memory"))
    }

    fn export<D>(&mut self, gpu: &Gpu, desc: D) -> Result<SharedMemory<D>> {
        let vk::MemoryRequirements { size: size_bytes, memory_type_bits, .. } = self.needs();
        let mut types =
            memory::candidates(&gpu.adapter.memory, Purpose::Texture, false, memory_type_bits);
        let memory_type = types.next().ok_or_else(|| not_offered("shared device memory"))?;
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(MEMORY);
        self.allocate((size_bytes, memory_type), &mut export)?;
        self.bind()?;
        let info = vk::MemoryGetFdInfoKHR::default().memory(self.memory).handle_type(MEMORY);
        let functions = khr::external_memory_fd::Device::new(&gpu.instance.raw, &gpu.device);
        // SAFETY: the memory was allocated for export, and each call gives a new descriptor.
        let fd = unsafe { functions.get_memory_fd(&info).map(|fd| OwnedFd::from_raw_fd(fd)) };
        let fd = fd.map_err(fault::from("vkGetMemoryFdKHR"))?;
        Ok(SharedMemory { fd, desc, size_bytes, memory_type, uuids: uuids(gpu) })
    }

    fn import<D>(&mut self, gpu: &Gpu, shared: &SharedMemory<D>) -> Result {
        require_same_driver(gpu, shared.uuids)?;
        let needs = self.needs();
        let has_type = needs.memory_type_bits.checked_shr(shared.memory_type).unwrap_or(0) & 1 == 1;
        require!(has_type && needs.size == shared.size_bytes, {
            SHARING.error().detail("the memory does not suit the description")
        });
        surrender(&shared.fd, |fd| {
            let mut import = vk::ImportMemoryFdInfoKHR::default().handle_type(MEMORY).fd(fd);
            self.allocate((shared.size_bytes, shared.memory_type), &mut import)
        })?;
        self.bind()
    }
}

#[doc(hidden)]
#[allow(clippy::missing_safety_doc, reason = "the module states the contract")]
impl Vulkan {
    pub unsafe fn export_buffer(
        &mut self,
        buffer: &Object<kind::Buffer>,
    ) -> Result<SharedMemory<BufferDesc>> {
        self.share_buffer(buffer, |draft, gpu| draft.export(gpu, **buffer))
    }

    pub unsafe fn export_texture(
        &mut self,
        texture: &Object<kind::Texture>,
    ) -> Result<SharedMemory<TextureDesc>> {
        self.share_texture(texture, |draft, gpu| draft.export(gpu, **texture))
    }

    pub unsafe fn import_buffer(
        &mut self,
        buffer: &Object<kind::Buffer>,
        memory: &SharedMemory<BufferDesc>,
    ) -> Result {
        self.share_buffer(buffer, |draft, gpu| draft.import(gpu, memory))
    }

    pub unsafe fn import_texture(
        &mut self,
        texture: &Object<kind::Texture>,
        memory: &SharedMemory<TextureDesc>,
    ) -> Result {
        self.share_texture(texture, |draft, gpu| draft.import(gpu, memory))
    }

    pub unsafe fn release_external(&mut self, object: AnyHandle) -> Result {
        let commands = self.meet_host()?;
        self.depart(commands, Resource::named(object).expect(RESOURCE), BETWEEN_TURNS);
        Ok(())
    }

    pub unsafe fn acquire_external(&mut self, object: AnyHandle) -> Result {
        let commands = self.meet_host()?;
        self.arrive(commands, Resource::named(object).expect(RESOURCE), BETWEEN_TURNS, true);
        Ok(())
    }

    pub fn export_semaphore(
        &mut self,
        kind: vk::SemaphoreType,
    ) -> Result<(vk::Semaphore, SemaphoreFd)> {
        self.share_semaphore(kind, |gpu, functions, raw| {
            let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(raw).handle_type(SEMAPHORE);
            // SAFETY: the semaphore was made for export, and each call gives a new descriptor.
            let fd =
                unsafe { functions.get_semaphore_fd(&info).map(|fd| OwnedFd::from_raw_fd(fd)) };
            let fd = fd.map_err(fault::from("vkGetSemaphoreFdKHR"))?;
            Ok(SemaphoreFd { fd, kind, uuids: uuids(gpu) })
        })
    }

    pub fn import_semaphore(
        &mut self,
        from: &super::Vouched<SemaphoreFd>,
    ) -> Result<vk::Semaphore> {
        let imported = self.share_semaphore(from.kind, |gpu, functions, raw| {
            require_same_driver(gpu, from.uuids)?;
            surrender(&from.fd, |fd| {
                let info = vk::ImportSemaphoreFdInfoKHR::default().semaphore(raw);
                // SAFETY: the host vouches that a semaphore of this kind was exported as this.
                unsafe { functions.import_semaphore_fd(&info.handle_type(SEMAPHORE).fd(fd)) }
                    .map_err(fault::from("vkImportSemaphoreFdKHR"))
            })
        });
        imported.map(|(raw, ())| raw)
    }

    pub unsafe fn close_semaphore(&mut self, semaphore: vk::Semaphore) {
        self.foreigners.semaphores.retain(|&other| other != semaphore);
        destroy_semaphore(&self.gpu, semaphore);
    }
}

impl Vulkan {
    fn share_buffer<T>(
        &mut self,
        buffer: &Object<kind::Buffer>,
        back: impl FnOnce(&mut Draft, &Gpu) -> Result<T>,
    ) -> Result<T> {
        self.queue.check()?;
        self.require_room_for_allocation()?;
        self.store.memory.check_size(buffer.size_bytes)?;
        let (raw, capacity_bytes) = create_buffer(&self.gpu, buffer)?;
        let mut draft = Draft::new(&self.gpu, Native::Buffer(raw));
        let output = back(&mut draft, &self.gpu)?;
        let native = Buffer::new(Block::foreign(raw, capacity_bytes), buffer.size_bytes);
        self.gpu.name(raw, buffer.label());
        self.buffers.insert(buffer.slot(), native);
        self.keep_draft(Resource::Buffer(buffer.slot()), draft);
        Ok(output)
    }

    fn share_texture<T>(
        &mut self,
        texture: &Object<kind::Texture>,
        back: impl FnOnce(&mut Draft, &Gpu) -> Result<T>,
    ) -> Result<T> {
        self.queue.check()?;
        self.require_room_for_allocation()?;
        self.store.memory.check_size(texture.size_bytes())?;
        let zeroing = self.store.zeroing(&self.gpu, texture)?;
        let raw = create_image(&self.gpu, texture)?;
        let mut draft = Draft::new(&self.gpu, Native::Image(raw));
        let output = back(&mut draft, &self.gpu)?;
        let native = Texture::borrowed(&self.gpu, &mut self.store.memory, raw, texture, zeroing)?;
        self.gpu.name(raw, texture.label());
        self.textures.insert(texture.slot(), native);
        self.keep_draft(Resource::Texture(texture.slot()), draft);
        Ok(output)
    }

    fn keep_draft(&mut self, resource: Resource, mut draft: Draft) {
        self.foreigners.insert(resource, draft.native(), Tenure::Owned(draft.memory));
        draft.native = None;
    }

    fn share_semaphore<T>(
        &mut self,
        kind: vk::SemaphoreType,
        connect: impl FnOnce(&Gpu, &khr::external_semaphore_fd::Device, vk::Semaphore) -> Result<T>,
    ) -> Result<(vk::Semaphore, T)> {
        use vk::ExternalSemaphoreFeatureFlags as Can;
        self.queue.check()?;
        let (gpu, instance) = (&self.gpu, &self.gpu.instance.raw);
        require!(gpu.adapter.features.semaphore_fd, not_offered("VK_KHR_external_semaphore_fd"));
        let is_known = [vk::SemaphoreType::BINARY, vk::SemaphoreType::TIMELINE].contains(&kind);
        require!(is_known, not_offered("this kind of semaphore"));
        let typed = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        let (mut asked, mut made, mut answer) = (typed, typed, Default::default());
        let question = vk::PhysicalDeviceExternalSemaphoreInfo::default().handle_type(SEMAPHORE);
        // SAFETY: a Vulkan 1.3 device knows the structures.
        unsafe {
            instance.get_physical_device_external_semaphore_properties(
                gpu.adapter.raw,
                &question.push_next(&mut asked),
                &mut answer,
            )
        };
        require!(answer.external_semaphore_features.contains(Can::EXPORTABLE | Can::IMPORTABLE), {
            not_offered("sharing this kind of semaphore")
        });
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(SEMAPHORE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut made).push_next(&mut export);
        // SAFETY: the driver can export such a semaphore.
        let raw = unsafe { gpu.device.create_semaphore(&info, None) }
            .map_err(fault::from("vkCreateSemaphore"))?;
        let functions = khr::external_semaphore_fd::Device::new(instance, &gpu.device);
        let output = connect(gpu, &functions, raw).inspect_err(|_| destroy_semaphore(gpu, raw))?;
        self.foreigners.semaphores.push(raw);
        Ok((raw, output))
    }
}
