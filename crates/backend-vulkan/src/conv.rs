//! drp2's values as Vulkan's. Pipeline tokens are not here: their discriminants are Vulkan's.

use ash::vk;
use drp2_core::{
    AddressMode, BindingType, Color, Extent3d, FilterMode, IndexFormat, LayoutEntry, PresentMode,
    Rect, ScalarKind, ShaderStages, StoreOp, Subresources, TextureAspect, TextureDimension,
    TextureFormat, TextureUsage, ViewDimension, Viewport,
};

/// The formats that a device uses for those whose bytes are the backend's choice.
#[derive(Clone, Copy)]
pub(crate) struct Formats {
    pub depth24: vk::Format,
    pub depth24_stencil8: vk::Format,
}

impl Formats {
    pub(crate) fn raw(self, format: TextureFormat) -> vk::Format {
        match format {
            TextureFormat::Depth24Plus => self.depth24,
            TextureFormat::Depth24PlusStencil8 => self.depth24_stencil8,
            _ => vk::Format::from_raw(format.number() as i32),
        }
    }
}

/// The flags whose condition holds.
fn flags<F: Default + std::ops::BitOr<Output = F>, const N: usize>(all: [(bool, F); N]) -> F {
    all.into_iter().filter(|(set, _)| *set).fold(F::default(), |flags, (_, flag)| flags | flag)
}

pub(crate) fn aspects(format: TextureFormat, aspect: TextureAspect) -> vk::ImageAspectFlags {
    flags([
        (format.is_color(), vk::ImageAspectFlags::COLOR),
        (format.has_depth() && aspect != TextureAspect::StencilOnly, vk::ImageAspectFlags::DEPTH),
        (format.has_stencil() && aspect != TextureAspect::DepthOnly, vk::ImageAspectFlags::STENCIL),
    ])
}

/// Every image can be zeroed and read back.
pub(crate) fn image_usage(usage: TextureUsage, format: TextureFormat) -> vk::ImageUsageFlags {
    use vk::ImageUsageFlags as Raw;
    let attachment = usage.contains(TextureUsage::RENDER_ATTACHMENT);
    flags([
        (true, Raw::TRANSFER_SRC | Raw::TRANSFER_DST),
        (usage.contains(TextureUsage::TEXTURE_BINDING), Raw::SAMPLED),
        (usage.contains(TextureUsage::STORAGE_BINDING), Raw::STORAGE),
        (attachment && format.is_color(), Raw::COLOR_ATTACHMENT),
        (attachment && !format.is_color(), Raw::DEPTH_STENCIL_ATTACHMENT),
    ])
}

pub(crate) fn shader_stages(stages: ShaderStages) -> vk::ShaderStageFlags {
    flags([
        (stages.contains(ShaderStages::VERTEX), vk::ShaderStageFlags::VERTEX),
        (stages.contains(ShaderStages::FRAGMENT), vk::ShaderStageFlags::FRAGMENT),
        (stages.contains(ShaderStages::COMPUTE), vk::ShaderStageFlags::COMPUTE),
    ])
}

/// The stages that the pipelines of a bind point can have.
#[inline]
pub(crate) fn stages_at(point: vk::PipelineBindPoint) -> vk::ShaderStageFlags {
    match point {
        vk::PipelineBindPoint::COMPUTE => vk::ShaderStageFlags::COMPUTE,
        _ => vk::ShaderStageFlags::VERTEX | vk::ShaderStageFlags::FRAGMENT,
    }
}

pub(crate) fn image_type(dimension: TextureDimension) -> vk::ImageType {
    match dimension {
        TextureDimension::D1 => vk::ImageType::TYPE_1D,
        TextureDimension::D2 => vk::ImageType::TYPE_2D,
        TextureDimension::D3 => vk::ImageType::TYPE_3D,
    }
}

pub(crate) fn view_type(dimension: ViewDimension) -> vk::ImageViewType {
    match dimension {
        ViewDimension::D1 => vk::ImageViewType::TYPE_1D,
        ViewDimension::D2 => vk::ImageViewType::TYPE_2D,
        ViewDimension::D2Array => vk::ImageViewType::TYPE_2D_ARRAY,
        ViewDimension::Cube => vk::ImageViewType::CUBE,
        ViewDimension::CubeArray => vk::ImageViewType::CUBE_ARRAY,
        ViewDimension::D3 => vk::ImageViewType::TYPE_3D,
    }
}

pub(crate) fn subresource_range(
    range: Subresources,
    aspect_mask: vk::ImageAspectFlags,
) -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange {
        aspect_mask,
        base_mip_level: range.first_mip,
        level_count: range.mip_count,
        base_array_layer: range.first_layer,
        layer_count: range.layer_count,
    }
}

/// Layers are no part of a Vulkan extent.
pub(crate) fn extent(size: Extent3d, dimension: TextureDimension) -> vk::Extent3D {
    let depth = if dimension == TextureDimension::D3 { size.depth } else { 1 };
    vk::Extent3D { width: size.width, height: size.height, depth }
}

pub(crate) fn filter(filter: FilterMode) -> vk::Filter {
    match filter {
        FilterMode::Nearest => vk::Filter::NEAREST,
        FilterMode::Linear => vk::Filter::LINEAR,
    }
}

pub(crate) fn mipmap_mode(filter: FilterMode) -> vk::SamplerMipmapMode {
    match filter {
        FilterMode::Nearest => vk::SamplerMipmapMode::NEAREST,
        FilterMode::Linear => vk::SamplerMipmapMode::LINEAR,
    }
}

pub(crate) fn address_mode(mode: AddressMode) -> vk::SamplerAddressMode {
    match mode {
        AddressMode::ClampToEdge => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        AddressMode::Repeat => vk::SamplerAddressMode::REPEAT,
        AddressMode::MirrorRepeat => vk::SamplerAddressMode::MIRRORED_REPEAT,
    }
}

pub(crate) fn descriptor_type(entry: &LayoutEntry) -> vk::DescriptorType {
    match (entry.binding_type, entry.has_dynamic_offset) {
        (BindingType::UniformBuffer, false) => vk::DescriptorType::UNIFORM_BUFFER,
        (BindingType::UniformBuffer, true) => vk::DescriptorType::UNIFORM_BUFFER_DYNAMIC,
        (BindingType::StorageBuffer, false) => vk::DescriptorType::STORAGE_BUFFER,
        (BindingType::StorageBuffer, true) => vk::DescriptorType::STORAGE_BUFFER_DYNAMIC,
        (BindingType::SampledTexture, _) => vk::DescriptorType::SAMPLED_IMAGE,
        (BindingType::StorageTexture, _) => vk::DescriptorType::STORAGE_IMAGE,
        (BindingType::Sampler, _) => vk::DescriptorType::SAMPLER,
    }
}

pub(crate) fn index_type(format: IndexFormat) -> vk::IndexType {
    match format {
        IndexFormat::Uint16 => vk::IndexType::UINT16,
        IndexFormat::Uint32 => vk::IndexType::UINT32,
    }
}

pub(crate) fn present_mode(mode: PresentMode) -> vk::PresentModeKHR {
    match mode {
        PresentMode::Fifo => vk::PresentModeKHR::FIFO,
        PresentMode::FifoRelaxed => vk::PresentModeKHR::FIFO_RELAXED,
        PresentMode::Mailbox => vk::PresentModeKHR::MAILBOX,
        PresentMode::Immediate => vk::PresentModeKHR::IMMEDIATE,
    }
}

pub(crate) fn rect(rect: Rect) -> vk::Rect2D {
    vk::Rect2D {
        offset: vk::Offset2D { x: rect.x as i32, y: rect.y as i32 },
        extent: vk::Extent2D { width: rect.width, height: rect.height },
    }
}

pub(crate) fn viewport(viewport: Viewport) -> vk::Viewport {
    let Viewport { x, y, width, height, min_depth, max_depth } = viewport;
    vk::Viewport { x, y, width, height, min_depth, max_depth }
}

pub(crate) fn clear_color(color: Color, format: TextureFormat) -> vk::ClearValue {
    let channels = color.channels();
    let color = match format.scalar_kind() {
        ScalarKind::Float => vk::ClearColorValue { float32: channels.map(|value| value as f32) },
        ScalarKind::Uint => vk::ClearColorValue { uint32: channels.map(|value| value as u32) },
        ScalarKind::Sint => vk::ClearColorValue { int32: channels.map(|value| value as i32) },
    };
    vk::ClearValue { color }
}

pub(crate) fn store(store: StoreOp) -> vk::AttachmentStoreOp {
    match store {
        StoreOp::Store => vk::AttachmentStoreOp::STORE,
        StoreOp::Discard => vk::AttachmentStoreOp::DONT_CARE,
    }
}
