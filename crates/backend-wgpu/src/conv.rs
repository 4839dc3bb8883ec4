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
        Depth16Unorm Depth24Plus Depth32Float Depth24PlusStencil8
    } [other => unreachable!("{other} has no wgpu format")]
    vertex_format: VertexFormat => VertexFormat {
        Uint8 Uint8x2 Uint8x4 Sint8 Sint8x2 Sint8x4
        Unorm8 Unorm8x2 Unorm8x4 Snorm8 Snorm8x2 Snorm8x4
        Uint16 Uint16x2 Uint16x4 Sint16 Sint16x2 Sint16x4
        Unorm16 Unorm16x2 Unorm16x4 Snorm16 Snorm16x2 Snorm16x4 Float16 Float16x2 Float16x4
        Float32 Float32x2 Float32x3 Float32x4 Uint32 Uint32x2 Uint32x3 Uint32x4
        Sint32 Sint32x2 Sint32x3 Sint32x4 Unorm10_10_10_2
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
    if format.is_opaque() {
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

pub(crate) fn depth_stencil(state: DepthStencilState) -> wgpu::DepthStencilState {
    let face = |face: StencilFace| wgpu::StencilFaceState {
        compare: compare(face.compare),
        fail_op: stencil_operation(face.fail_op),
        depth_fail_op: stencil_operation(face.depth_fail_op),
        pass_op: stencil_operation(face.pass_op),
    };
    let (front, back) = (face(state.stencil_front), face(state.stencil_back));
    let mut stencil = wgpu::StencilState { front, back, read_mask: 0xff, write_mask: 0xff };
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
    wgpu::DepthStencilState {
        format: texture_format(state.format),
        depth_write_enabled: Some(state.depth_write_enabled),
        depth_compare: Some(compare(state.depth_compare)),
        stencil,
        bias: Default::default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_format_has_a_twin_of_its_size() {
        for &format in TextureFormat::ALL {
            let size_bytes = Some(format.size_bytes()).filter(|_| !format.is_opaque());
            assert_eq!(texture_format(format).block_copy_size(None), size_bytes, "{format}");
        }
        for &format in VertexFormat::ALL {
            assert_eq!(vertex_format(format).size(), u64::from(format.size_bytes()), "{format}");
        }
    }
}
