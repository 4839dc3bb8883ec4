//! DRP2's values as wgpu's.

use drp2_core::*;

/// Functions between enums whose variants have the same names, apart from those listed after.
macro_rules! same_names {
    ($($function:ident: $from:ident => $to:ident { $($name:ident)* } $([$($rest:tt)*])?)*) => {$(
        pub(crate) fn $function(value: $from) -> wgpu::$to {
            match value {
                $($from::$name => wgpu::$to::$name,)*
                $($($rest)*)?
            }
        }
    )*};
}

same_names! {
    texture_format: TextureFormat => TextureFormat {
        R8Unorm R8Snorm R8Uint R8Sint Rg8Unorm Rg8Snorm Rg8Uint Rg8Sint
        Rgba8Unorm Rgba8Snorm Rgba8Uint Rgba8Sint Rgba8UnormSrgb Bgra8Unorm Bgra8UnormSrgb
        R16Unorm R16Snorm R16Uint R16Sint R16Float Rg16Uint Rg16Sint Rg16Float
        Rgba16Unorm Rgba16Snorm Rgba16Uint Rgba16Sint Rgba16Float
        R32Uint R32Sint R32Float Rg32Uint Rg32Sint Rg32Float Rgba32Uint Rgba32Sint Rgba32Float
        Rg16Unorm Rg16Snorm Rgb10a2Unorm Rgb10a2Uint Rg11b10Ufloat Rgb9e5Ufloat
        Depth16Unorm Depth24Plus Depth32Float Stencil8 Depth24PlusStencil8 Depth32FloatStencil8
        Bc1RgbaUnorm Bc1RgbaUnormSrgb Bc2RgbaUnorm Bc2RgbaUnormSrgb Bc3RgbaUnorm Bc3RgbaUnormSrgb
        Bc4RUnorm Bc4RSnorm Bc5RgUnorm Bc5RgSnorm Bc6hRgbUfloat Bc6hRgbFloat
        Bc7RgbaUnorm Bc7RgbaUnormSrgb
        Etc2Rgb8Unorm Etc2Rgb8UnormSrgb
        Etc2Rgba8Unorm Etc2Rgba8UnormSrgb EacR11Unorm EacR11Snorm EacRg11Unorm EacRg11Snorm
    } [
        TextureFormat::Etc2Rgb8a1Unorm => wgpu::TextureFormat::Etc2Rgb8A1Unorm,
        TextureFormat::Etc2Rgb8a1UnormSrgb => wgpu::TextureFormat::Etc2Rgb8A1UnormSrgb,
        other => astc_format(other),
    ]
    vertex_format: VertexFormat => VertexFormat {
        Uint8 Uint8x2 Uint8x4 Sint8 Sint8x2 Sint8x4
        Unorm8 Unorm8x2 Unorm8x4 Snorm8 Snorm8x2 Snorm8x4
        Uint16 Uint16x2 Uint16x4 Sint16 Sint16x2 Sint16x4
        Unorm16 Unorm16x2 Unorm16x4 Snorm16 Snorm16x2 Snorm16x4 Float16 Float16x2 Float16x4
        Float32 Float32x2 Float32x3 Float32x4 Uint32 Uint32x2 Uint32x3 Uint32x4
        Sint32 Sint32x2 Sint32x3 Sint32x4 Unorm10_10_10_2 Unorm8x4Bgra
    } [other => unreachable!("{other} has no wgpu format")]
    dimension: TextureDimension => TextureDimension { D1 D2 D3 }
    view_dimension: ViewDimension => TextureViewDimension { D1 D2 D2Array Cube CubeArray D3 }
    aspect: TextureAspect => TextureAspect { All DepthOnly StencilOnly }
    filter: FilterMode => FilterMode { Nearest Linear }
    mipmap_filter: FilterMode => MipmapFilterMode { Nearest Linear }
    address_mode: AddressMode => AddressMode { ClampToEdge Repeat MirrorRepeat }
    compare: CompareFunction => CompareFunction {
        Never Less Equal LessEqual Greater NotEqual GreaterEqual Always
    }
    stencil_operation: StencilOperation => StencilOperation {
        Keep Zero Replace IncrementClamp DecrementClamp Invert IncrementWrap DecrementWrap
    }
    blend_factor: BlendFactor => BlendFactor {
        Zero One Src OneMinusSrc Dst OneMinusDst SrcAlpha OneMinusSrcAlpha DstAlpha
        OneMinusDstAlpha Constant OneMinusConstant SrcAlphaSaturated
    }
    blend_operation: BlendOperation => BlendOperation { Add Subtract ReverseSubtract Min Max }
    topology: Topology => PrimitiveTopology {
        PointList LineList LineStrip TriangleList TriangleStrip
    }
    front_face: FrontFace => FrontFace { Ccw Cw }
    step_mode: StepMode => VertexStepMode { Vertex Instance }
    index_format: IndexFormat => IndexFormat { Uint16 Uint32 }
    query_type: QueryType => QueryType { Occlusion Timestamp }
    present_mode: PresentMode => PresentMode { Fifo FifoRelaxed Mailbox Immediate }
}

fn astc_format(format: TextureFormat) -> wgpu::TextureFormat {
    use wgpu::{AstcBlock::*, AstcChannel};
    let channel =
        if format.channel() == Channel::Srgb { AstcChannel::UnormSrgb } else { AstcChannel::Unorm };
    let blocks = [
        B4x4, B5x4, B5x5, B6x5, B6x6, B8x5, B8x6, B8x8, B10x5, B10x6, B10x8, B10x10, B12x10, B12x12,
    ];
    (blocks.map(|block| wgpu::TextureFormat::Astc { block, channel }).into_iter())
        .find(|native| native.block_dimensions() == format.block_texels())
        .unwrap_or_else(|| unreachable!("{format} has no wgpu format"))
}

/// `None` if DRP2 lacks it.
pub(crate) fn format_of(native: wgpu::TextureFormat) -> Option<TextureFormat> {
    TextureFormat::ALL.iter().copied().find(|&format| texture_format(format) == native)
}

/// Those that DRP2 has.
pub(crate) fn usage_of(native: wgpu::TextureUsages) -> TextureUsage {
    TextureUsage::all().iter().filter(|&usage| native.contains(texture_usage(usage))).collect()
}

pub(crate) fn label(label: &str) -> Option<&str> {
    Some(label).filter(|label| !label.is_empty() && !label.contains('\0'))
}

/// Any buffer can be copied, by a command or by a shader, and none is ever mapped.
pub(crate) fn buffer_usage(usage: BufferUsage) -> wgpu::BufferUsages {
    use wgpu::BufferUsages as Native;
    let mut native = Native::COPY_SRC | Native::COPY_DST | Native::STORAGE;
    native.set(Native::VERTEX, usage.contains(BufferUsage::VERTEX));
    native.set(Native::INDEX, usage.contains(BufferUsage::INDEX));
    native.set(Native::UNIFORM, usage.contains(BufferUsage::UNIFORM));
    native
}

pub(crate) fn texture_usage(usage: TextureUsage) -> wgpu::TextureUsages {
    usage.iter_names().filter_map(|(name, _)| wgpu::TextureUsages::from_name(name)).collect()
}

/// What every texture of this format has, so that it can be read back.
pub(crate) fn copy_usages(format: TextureFormat) -> wgpu::TextureUsages {
    if format.has_private_layout() {
        return wgpu::TextureUsages::empty();
    }
    wgpu::TextureUsages::COPY_SRC | wgpu::TextureUsages::COPY_DST
}

pub(crate) fn stage(stage: ShaderStage) -> wgpu::ShaderStages {
    match stage {
        ShaderStage::Vertex => wgpu::ShaderStages::VERTEX,
        ShaderStage::Fragment => wgpu::ShaderStages::FRAGMENT,
        ShaderStage::Compute => wgpu::ShaderStages::COMPUTE,
    }
}

pub(crate) fn extent(Extent3d { width, height, depth }: Extent3d) -> wgpu::Extent3d {
    wgpu::Extent3d { width, height, depth_or_array_layers: depth }
}

/// wgpu measures a copy in whole blocks, even where a mip level ends inside one.
pub(crate) fn copy_extent(format: TextureFormat, size: Extent3d) -> wgpu::Extent3d {
    extent(size).physical_size(texture_format(format))
}

pub(crate) fn color([r, g, b, a]: [f64; 4]) -> wgpu::Color {
    wgpu::Color { r, g, b, a }
}

pub(crate) fn cull_mode(mode: CullMode) -> Option<wgpu::Face> {
    match mode {
        CullMode::None => None,
        CullMode::Front => Some(wgpu::Face::Front),
        CullMode::Back => Some(wgpu::Face::Back),
    }
}

pub(crate) fn sampler<'a>(desc: &SamplerDesc, name: &'a str) -> wgpu::SamplerDescriptor<'a> {
    let [address_mode_u, address_mode_v, address_mode_w] = desc.address_modes.map(address_mode);
    wgpu::SamplerDescriptor {
        label: label(name),
        address_mode_u,
        address_mode_v,
        address_mode_w,
        mag_filter: filter(desc.mag_filter),
        min_filter: filter(desc.min_filter),
        mipmap_filter: mipmap_filter(desc.mipmap_filter),
        lod_min_clamp: desc.lod_min_clamp,
        lod_max_clamp: desc.lod_max_clamp,
        compare: desc.compare.map(compare),
        anisotropy_clamp: desc.max_anisotropy as u16,
        border_color: None,
    }
}

pub(crate) fn color_target(target: &ColorTarget, format: TextureFormat) -> wgpu::ColorTargetState {
    let blend = |state: BlendState| wgpu::BlendState {
        color: blend_component(state.color),
        alpha: blend_component(state.alpha),
    };
    wgpu::ColorTargetState {
        format: texture_format(format),
        blend: target.blend.map(blend),
        write_mask: wgpu::ColorWrites::from_bits_truncate(target.write_mask.bits().into()),
    }
}

fn blend_component(component: BlendComponent) -> wgpu::BlendComponent {
    wgpu::BlendComponent {
        src_factor: blend_factor(component.src_factor),
        dst_factor: blend_factor(component.dst_factor),
        operation: blend_operation(component.operation),
    }
}

pub(crate) fn depth_stencil(
    state: DepthStencilState,
    topology: Topology,
) -> wgpu::DepthStencilState {
    let has_depth = state.format.has_depth();
    // Points have no bias, even as quads.
    let is_biased = has_depth && state.has_bias() && self::topology(topology).is_triangles();
    let bias = wgpu::DepthBiasState {
        constant: state.depth_bias,
        slope_scale: state.depth_bias_slope_scale,
        clamp: state.depth_bias_clamp,
    };
    wgpu::DepthStencilState {
        format: texture_format(state.format),
        depth_write_enabled: has_depth.then_some(state.depth_write_enabled),
        depth_compare: has_depth.then_some(compare(state.depth_compare)),
        stencil: stencil(state),
        bias: if is_biased { bias } else { Default::default() },
    }
}

fn stencil(state: DepthStencilState) -> wgpu::StencilState {
    let [read_mask, write_mask] = state.stencil_masks().map(u32::from);
    // wgpu drops the whole test if both masks are empty, so the operations stand in for this one.
    let writes = write_mask != 0;
    let operation = |op| stencil_operation(if writes { op } else { StencilOperation::Keep });
    let face = |face: StencilFace| wgpu::StencilFaceState {
        compare: compare(face.compare),
        fail_op: operation(face.fail_op),
        depth_fail_op: operation(face.depth_fail_op),
        pass_op: operation(face.pass_op),
    };
    let (front, back) = (face(state.stencil_front), face(state.stencil_back));
    let write_mask = if writes { write_mask } else { 0xff };
    let mut stencil = wgpu::StencilState { front, back, read_mask, write_mask };
    // Vulkan needs a reference for any stencil test, but wgpu sets one only if it is read. With no
    // bits to compare, Equal always passes and NotEqual never does.
    if stencil.is_enabled() && !stencil.needs_ref_value() {
        stencil.read_mask = 0;
        for face in [&mut stencil.front, &mut stencil.back] {
            face.compare = match face.compare {
                wgpu::CompareFunction::Always => wgpu::CompareFunction::Equal,
                _ => wgpu::CompareFunction::NotEqual,
            };
        }
    }
    stencil
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_has_a_twin_of_its_size() {
        for &format in TextureFormat::ALL {
            let size_bytes = (!format.has_private_layout()).then_some(format.size_bytes());
            assert_eq!(texture_format(format).block_copy_size(None), size_bytes, "{format}");
            let native = texture_format(format);
            assert_eq!(native.block_dimensions(), format.block_texels(), "{format}");
            assert_eq!(native.has_srgb_suffix(), format.channel() == Channel::Srgb, "{format}");
            assert_eq!(format_of(native), Some(format));
        }
        for &format in VertexFormat::ALL {
            assert_eq!(vertex_format(format).size(), u64::from(format.size_bytes()), "{format}");
        }
    }
}
