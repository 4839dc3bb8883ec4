//! Descriptors of pipelines and their fixed-function state.
//!
//! Each token's discriminant is Vulkan's number for it, which DRP2's binary encodings use too.

use crate::{BindGroupLayout, ShaderModule, TextureFormat, VertexFormat};

tokens! {
    /// How vertices form primitives. In an indexed strip, the largest index value restarts it.
    #[derive(Default)]
    Topology {
        PointList = 0 => "point-list",
        LineList = 1 => "line-list",
        LineStrip = 2 => "line-strip",
        #[default] TriangleList = 3 => "triangle-list",
        TriangleStrip = 4 => "triangle-strip",
    }
}

tokens! {
    /// Which faces are dropped.
    #[derive(Default)]
    CullMode { #[default] None = 0 => "none", Front = 1 => "front", Back = 2 => "back" }
}

tokens! {
    /// The winding of a front face, as seen in the finished picture.
    #[derive(Default)]
    FrontFace { #[default] Ccw = 0 => "ccw", Cw = 1 => "cw" }
}

tokens! {
    /// When a depth, stencil or sampler comparison passes.
    #[derive(Default)]
    CompareFunction {
        Never = 0 => "never",
        Less = 1 => "less",
        Equal = 2 => "equal",
        LessEqual = 3 => "less-equal",
        Greater = 4 => "greater",
        NotEqual = 5 => "not-equal",
        GreaterEqual = 6 => "greater-equal",
        #[default] Always = 7 => "always",
    }
}

tokens! {
    /// What happens to a stencil value.
    #[derive(Default)]
    StencilOperation {
        #[default] Keep = 0 => "keep",
        Zero = 1 => "zero",
        Replace = 2 => "replace",
        IncrementClamp = 3 => "increment-clamp",
        DecrementClamp = 4 => "decrement-clamp",
        Invert = 5 => "invert",
        IncrementWrap = 6 => "increment-wrap",
        DecrementWrap = 7 => "decrement-wrap",
    }
}

tokens! {
    /// What a colour is multiplied by before blending.
    BlendFactor {
        Zero = 0 => "zero",
        One = 1 => "one",
        Src = 2 => "src",
        OneMinusSrc = 3 => "one-minus-src",
        Dst = 4 => "dst",
        OneMinusDst = 5 => "one-minus-dst",
        SrcAlpha = 6 => "src-alpha",
        OneMinusSrcAlpha = 7 => "one-minus-src-alpha",
        DstAlpha = 8 => "dst-alpha",
        OneMinusDstAlpha = 9 => "one-minus-dst-alpha",
        Constant = 10 => "constant",
        OneMinusConstant = 11 => "one-minus-constant",
        SrcAlphaSaturated = 14 => "src-alpha-saturated",
    }
}

tokens! {
    /// How two colours combine. `Min` and `Max` ignore the factors.
    BlendOperation {
        Add = 0 => "add",
        Subtract = 1 => "subtract",
        ReverseSubtract = 2 => "reverse-subtract",
        Min = 3 => "min",
        Max = 4 => "max",
    }
}

tokens! {
    /// Whether a vertex buffer advances per vertex or per instance.
    #[derive(Default)]
    StepMode { #[default] Vertex = 0 => "vertex", Instance = 1 => "instance" }
}

token_flags! {
    /// The channels that a pipeline writes. The default is all of them.
    ColorWrites: u8, repeats_allowed: false {
        RED = 1 => "red",
        GREEN = 2 => "green",
        BLUE = 4 => "blue",
        ALPHA = 8 => "alpha",
    }
}

impl Default for ColorWrites {
    fn default() -> Self {
        Self::all()
    }
}

records! {
    /// One input of a vertex shader.
    #[derive(Copy, Eq, Hash)]
    VertexAttribute {
        /// How it is stored. Its [`ScalarKind`](crate::ScalarKind) must be the shader's.
        format: VertexFormat,
        /// In bytes from the start of an element: a multiple of its size, or of 4 if that is less.
        offset: u64,
        /// The shader's `@location`.
        shader_location: u32,
    };

    /// The elements of one vertex buffer. `array_stride` is in bytes; 0 repeats the first element.
    #[derive(Eq, Hash, Default)]
    VertexBufferLayout { array_stride: u64, attributes: Vec<VertexAttribute> } optional {
        step_mode: StepMode,
    };

    /// How the colour channels, or alpha, blend.
    #[derive(Copy, Eq, Hash)]
    BlendComponent { src_factor: BlendFactor, dst_factor: BlendFactor, operation: BlendOperation };

    /// How a fragment blends with the attachment.
    #[derive(Copy, Eq, Hash)]
    BlendState {
        /// For red, green and blue.
        color: BlendComponent,
        /// For alpha alone.
        alpha: BlendComponent,
    };

    /// One colour output of a pipeline.
    #[derive(Copy, Eq, Hash, Default)]
    ColorTarget {} optional {
        /// `None` takes the format of whichever attachment the pipeline draws to. A command of
        /// plain DRP2 2.0 must give one.
        format: Option<TextureFormat>,
        blend: Option<BlendState>,
        write_mask: ColorWrites,
    };

    /// The stencil test for one side of a face. The default passes and changes nothing.
    #[derive(Copy, Eq, Hash, Default)]
    StencilFace {} optional {
        compare: CompareFunction,
        fail_op: StencilOperation,
        depth_fail_op: StencilOperation,
        pass_op: StencilOperation,
    };

    /// The depth and stencil tests.
    #[derive(Copy)]
    DepthStencilState {
        /// That of the pass's depth and stencil attachment.
        format: TextureFormat,
    } optional {
        depth_write_enabled: bool,
        depth_compare: CompareFunction,
        stencil_front: StencilFace,
        stencil_back: StencilFace,
        /// The bits that the stencil test compares. `None` is all of them.
        stencil_read_mask: Option<u32>,
        /// The bits that a stencil operation changes. `None` is all of them.
        stencil_write_mask: Option<u32>,
        /// Added to the depth of triangles, in the format's smallest steps.
        depth_bias: i32,
        /// Multiplies a triangle's steepest slope in depth, and is added too.
        depth_bias_slope_scale: f32,
        /// The most that the two may add, or the least if negative. 0 is no limit.
        depth_bias_clamp: f32,
    };
}

impl VertexBufferLayout {
    /// Attributes that follow each other without gaps, at locations from `first_location` on.
    pub fn packed(step_mode: StepMode, first_location: u32, formats: &[VertexFormat]) -> Self {
        let mut layout = Self { step_mode, ..Self::default() };
        for (&format, shader_location) in formats.iter().zip(first_location..=u32::MAX) {
            let offset = layout.array_stride;
            layout.attributes.push(VertexAttribute { format, offset, shader_location });
            layout.array_stride += u64::from(format.size_bytes());
        }
        layout
    }
}

impl BlendState {
    /// Source over destination, for colours that are not premultiplied.
    pub const ALPHA: Self = Self::adding(BlendFactor::SrcAlpha, BlendFactor::OneMinusSrcAlpha);
    /// Source over destination, for premultiplied colours.
    pub const PREMULTIPLIED: Self = Self::adding(BlendFactor::One, BlendFactor::OneMinusSrcAlpha);
    /// The sum of source and destination.
    pub const ADDITIVE: Self = Self::adding(BlendFactor::One, BlendFactor::One);

    const fn adding(src_factor: BlendFactor, dst_factor: BlendFactor) -> Self {
        let color = BlendComponent { src_factor, dst_factor, operation: BlendOperation::Add };
        Self { color, alpha: BlendComponent { src_factor: BlendFactor::One, ..color } }
    }

    /// Its four factors.
    pub const fn factors(&self) -> [BlendFactor; 4] {
        [self.color.src_factor, self.color.dst_factor, self.alpha.src_factor, self.alpha.dst_factor]
    }
}

impl From<TextureFormat> for ColorTarget {
    fn from(format: TextureFormat) -> Self {
        Self { format: Some(format), ..Self::default() }
    }
}

impl DepthStencilState {
    /// A depth test that writes the fragments that pass, with no stencil test.
    pub fn depth(format: TextureFormat, depth_compare: CompareFunction) -> Self {
        Self { depth_write_enabled: true, depth_compare, ..Self::from(format) }
    }

    /// Whether it moves the depth of triangles.
    pub fn has_bias(&self) -> bool {
        self.depth_bias != 0 || self.depth_bias_slope_scale != 0.0
    }

    /// The read mask and the write mask, for the 8 bits that stencil values have.
    pub fn stencil_masks(&self) -> [u8; 2] {
        [self.stencil_read_mask, self.stencil_write_mask].map(|mask| mask.unwrap_or(!0) as u8)
    }

    /// Whether the stencil test can reject a fragment or change a value.
    pub fn uses_stencil(&self) -> bool {
        [self.stencil_front, self.stencil_back] != [StencilFace::default(); 2]
    }

    /// Whether drawing can change depth or stencil values.
    pub fn writes(&self) -> bool {
        let changes = |face: StencilFace| {
            [face.fail_op, face.depth_fail_op, face.pass_op] != [StencilOperation::Keep; 3]
        };
        let [_, write_mask] = self.stencil_masks();
        self.depth_write_enabled
            || write_mask != 0 && (changes(self.stencil_front) || changes(self.stencil_back))
    }
}

/// Tests that always pass, and change nothing.
impl From<TextureFormat> for DepthStencilState {
    fn from(format: TextureFormat) -> Self {
        Self {
            format,
            depth_write_enabled: false,
            depth_compare: CompareFunction::Always,
            stencil_front: StencilFace::default(),
            stencil_back: StencilFace::default(),
            stencil_read_mask: None,
            stencil_write_mask: None,
            depth_bias: 0,
            depth_bias_slope_scale: 0.0,
            depth_bias_clamp: 0.0,
        }
    }
}

/// Everything about a render pipeline but its shaders and bind group layouts.
///
/// The default draws unculled triangles from no vertex buffer to one attachment of any format.
#[derive(Clone, Debug, PartialEq)]
pub struct RenderState {
    /// By slot. A layout with no attributes only demands that its slot be bound.
    pub vertex_buffers: Vec<VertexBufferLayout>,
    /// By default, a list of triangles.
    pub topology: Topology,
    /// By default, no face is dropped.
    pub cull_mode: CullMode,
    /// By default, counter-clockwise.
    pub front_face: FrontFace,
    /// That of the attachments. By default, 1.
    pub sample_count: u32,
    /// Whether a fragment's alpha decides how many samples it covers.
    pub alpha_to_coverage: bool,
    /// By default, there are no such tests.
    pub depth_stencil: Option<DepthStencilState>,
    /// One for each colour attachment. By default, one of any format, with no blending.
    pub color_targets: Vec<ColorTarget>,
}

impl Default for RenderState {
    fn default() -> Self {
        Self {
            vertex_buffers: Vec::new(),
            topology: Topology::default(),
            cull_mode: CullMode::default(),
            front_face: FrontFace::default(),
            sample_count: 1,
            alpha_to_coverage: false,
            depth_stencil: None,
            color_targets: vec![ColorTarget::default()],
        }
    }
}

/// A render pipeline.
#[derive(Clone, Debug)]
pub struct RenderPipelineDesc<'a> {
    /// Of the vertex stage. Its language decides which way Y points in clip space.
    pub vertex: ShaderModule,
    /// `None` draws only depth and stencil.
    pub fragment: Option<ShaderModule>,
    /// By slot.
    pub bind_group_layouts: &'a [BindGroupLayout],
    /// Vertex buffers, rasterization, tests and blending.
    pub state: RenderState,
}

impl RenderPipelineDesc<'_> {
    /// A pipeline with no bind groups and the default [`RenderState`].
    pub fn new(vertex: ShaderModule, fragment: ShaderModule) -> Self {
        let (fragment, state) = (Some(fragment), RenderState::default());
        Self { vertex, fragment, bind_group_layouts: &[], state }
    }

    /// A pipeline with no fragment shader, no colour target and no bind groups.
    pub fn depth_only(vertex: ShaderModule, depth_stencil: DepthStencilState) -> Self {
        let (depth_stencil, color_targets) = (Some(depth_stencil), Vec::new());
        let state = RenderState { depth_stencil, color_targets, ..RenderState::default() };
        Self { vertex, fragment: None, bind_group_layouts: &[], state }
    }
}

/// A compute pipeline.
#[derive(Clone, Copy, Debug)]
pub struct ComputePipelineDesc<'a> {
    /// Of the compute stage.
    pub shader: ShaderModule,
    /// By slot.
    pub bind_group_layouts: &'a [BindGroupLayout],
}

impl<'a> ComputePipelineDesc<'a> {
    /// A pipeline that runs `shader` with groups of these layouts.
    pub const fn new(shader: ShaderModule, bind_group_layouts: &'a [BindGroupLayout]) -> Self {
        Self { shader, bind_group_layouts }
    }
}
