//! Writes shaders that use every binding, attribute and target of their pipeline.

use drp2::{ScalarKind, ShaderStage, TextureFormat, VertexAttribute, ViewDimension};

use super::bindings::{Binding, Layout, sampled_kind};

/// What a pipeline gives its shaders.
pub struct Interface<'a> {
    pub layouts: &'a [Layout],
    pub has_constants: bool,
    pub attributes: &'a [VertexAttribute],
    pub targets: &'a [TextureFormat],
    /// The location of a target that the fragment shader leaves out.
    pub unwritten: Option<usize>,
    pub writes_depth: bool,
}

fn scalar(kind: ScalarKind) -> &'static str {
    match kind {
        ScalarKind::Float => "f32",
        ScalarKind::Uint => "u32",
        ScalarKind::Sint => "i32",
    }
}

fn glsl_vector(kind: ScalarKind) -> &'static str {
    match kind {
        ScalarKind::Float => "vec4",
        ScalarKind::Uint => "uvec4",
        ScalarKind::Sint => "ivec4",
    }
}

impl Interface<'_> {
    fn outputs(&self) -> impl Iterator<Item = (usize, &TextureFormat)> {
        self.targets.iter().enumerate().filter(|&(at, _)| Some(at) != self.unwritten)
    }

    /// Each stage adds all that it reads to `sum`.
    pub fn wgsl(&self, stage: ShaderStage) -> String {
        let (mut head, mut body) = (String::new(), String::from("var sum = vec4f(0.25);\n"));
        for (group, layout) in self.layouts.iter().enumerate() {
            for (number, &binding) in layout.bindings.iter().enumerate() {
                if stage != ShaderStage::Vertex || !binding.is_written() {
                    let last = layout.bindings.len() - 1;
                    let sampler = (format!("b{group}_{last}"), layout.bindings[last]);
                    let (declaration, usage) =
                        wgsl_binding(&format!("b{group}_{number}"), binding, sampler);
                    head += &format!("@group({group}) @binding({number}) {declaration};\n");
                    body += &usage;
                }
            }
        }
        if head.contains("binding_array") {
            head.insert_str(0, "enable wgpu_binding_array;\n");
        }
        if self.has_constants {
            head += "var<immediate> constants: vec4f;\n";
            body += "sum += constants;\n";
        }
        match stage {
            ShaderStage::Vertex => head + &self.wgsl_vertex(body),
            ShaderStage::Fragment => head + &self.wgsl_fragment(body),
            ShaderStage::Compute => {
                format!("{head}@compute @workgroup_size(2) fn main() {{\n{body}}}")
            }
        }
    }

    fn wgsl_vertex(&self, mut body: String) -> String {
        let mut inputs = String::from("@builtin(vertex_index) i: u32");
        for VertexAttribute { format, shader_location: at, .. } in self.attributes {
            inputs += &format!(", @location({at}) a{at}: vec4<{}>", scalar(format.scalar_kind()));
            body += &format!("sum += vec4f(a{at});\n");
        }
        format!(
            "struct Out {{ @builtin(position) at: vec4f, @location(0) sum: vec4f }}\n\
             @vertex fn main({inputs}) -> Out {{\n{body}\
             return Out(vec4f(f32(i & 1) * 2.5 - 0.9, f32(i & 2) - 0.9, 0.5, 1), sum); }}"
        )
    }

    fn wgsl_fragment(&self, body: String) -> String {
        let (mut fields, mut values) = (String::new(), String::new());
        for (at, format) in self.outputs() {
            let scalar = scalar(format.scalar_kind());
            fields += &format!("@location({at}) c{at}: vec4<{scalar}>, ");
            values += &format!("vec4<{scalar}>(sum + shade), ");
        }
        if self.writes_depth {
            fields += "@builtin(frag_depth) depth: f32";
            values += "sum.x";
        }
        if fields.is_empty() {
            return format!("@fragment fn main() {{\n{body}if sum.x > 2 {{ discard; }} }}");
        }
        format!(
            "struct Out {{ {fields} }}\n\
             @fragment fn main(@location(0) shade: vec4f) -> Out {{\n{body}return Out({values}); }}"
        )
    }

    /// The GLSL stages use no bindings. They are here for sized points, and for Y pointing down.
    pub fn glsl(&self, stage: ShaderStage, has_sprites: bool) -> String {
        let (mut head, mut body) = (String::new(), String::new());
        if stage == ShaderStage::Vertex {
            head += "layout(location = 0) out vec4 sum;\n";
            body += "sum = vec4(gl_InstanceIndex);\n";
            for VertexAttribute { format, shader_location: at, .. } in self.attributes {
                head += &format!(
                    "layout(location = {at}) in {} a{at};\n",
                    glsl_vector(format.scalar_kind())
                );
                body += &format!("sum += vec4(a{at});\n");
            }
            body += "gl_Position = vec4(float(gl_VertexIndex & 1) - 0.5, float(gl_VertexIndex & 2) - 0.9, 0.5, 1);\n";
            body += if has_sprites { "gl_PointSize = 3.0;\n" } else { "" };
        } else {
            head += "layout(location = 0) in vec4 sum;\n";
            let value = if has_sprites { "sum + gl_PointCoord.xyxy" } else { "sum" };
            for (at, format) in self.outputs() {
                let vector = glsl_vector(format.scalar_kind());
                head += &format!("layout(location = {at}) out {vector} c{at};\n");
                body += &format!("c{at} = {vector}({value});\n");
            }
        }
        format!("#version 450\n{head}void main() {{\n{body}}}")
    }
}

/// The declaration of a binding, and a statement that uses it.
fn wgsl_binding(name: &str, binding: Binding, sampler: (String, Binding)) -> (String, String) {
    match binding {
        Binding::Buffer { is_storage: false, .. } => {
            (format!("var<uniform> {name}: vec4f"), format!("sum += {name};\n"))
        }
        Binding::Buffer { is_written: false, .. } => {
            (format!("var<storage> {name}: array<vec4f>"), format!("sum += {name}[u32(sum.x)];\n"))
        }
        // Small numbers only, since they may become indirect arguments.
        Binding::Buffer { .. } => (
            format!("var<storage, read_write> {name}: array<u32>"),
            format!("{name}[u32(sum.y)] = u32(sum.x) & 3;\n"),
        ),
        Binding::Sampler { compares } => (
            format!("var {name}: sampler{}", if compares { "_comparison" } else { "" }),
            String::new(),
        ),
        Binding::Storage { format, dimension } => {
            let (shape, texel) =
                (dimension.token().replace('-', "_"), coordinates(dimension, "i32"));
            (
                format!("var {name}: texture_storage_{shape}<{format}, write>"),
                format!(
                    "textureStore({name}, {texel}, vec4<{}>(sum));\n",
                    scalar(format.scalar_kind())
                ),
            )
        }
        Binding::Sampled { format, dimension, samples, count } => {
            let kind = sampled_kind(format);
            let (sampler, compares) =
                (sampler.0, matches!(sampler.1, Binding::Sampler { compares: true }));
            let shape = if samples > 1 {
                "multisampled_2d".into()
            } else {
                dimension.token().replace('-', "_")
            };
            let is_depth = format.has_depth() && compares;
            let mut texture = match is_depth {
                true => format!("texture_depth_{shape}"),
                false => format!("texture_{shape}<{}>", scalar(kind)),
            };
            let mut element = name.to_owned();
            if let Some(count) = count {
                texture = format!("binding_array<{texture}, {count}>");
                element += "[u32(sum.z)]";
            }
            let (point, texel) = (coordinates(dimension, "f32"), coordinates(dimension, "i32"));
            let can_sample =
                samples == 1 && dimension != ViewDimension::D1 && kind == ScalarKind::Float;
            let value = if can_sample && is_depth {
                format!("textureSampleCompareLevel({element}, {sampler}, {point}, 0.5)")
            } else if can_sample && !compares {
                format!("textureSampleLevel({element}, {sampler}, {point}, 1.0)")
            } else if matches!(dimension, ViewDimension::Cube | ViewDimension::CubeArray) {
                format!("f32(textureDimensions({element}).x)")
            } else {
                format!("textureLoad({element}, {texel}, i32(sum.w))")
            };
            (format!("var {name}: {texture}"), format!("sum += vec4f({value});\n"))
        }
    }
}

fn coordinates(dimension: ViewDimension, scalar: &str) -> String {
    match dimension {
        ViewDimension::D1 => format!("{scalar}(sum.x)"),
        ViewDimension::D2 => format!("vec2<{scalar}>(sum.xy)"),
        ViewDimension::D2Array => format!("vec2<{scalar}>(sum.xy), i32(sum.z)"),
        ViewDimension::Cube | ViewDimension::D3 => format!("vec3<{scalar}>(sum.xyz)"),
        ViewDimension::CubeArray => format!("vec3<{scalar}>(sum.xyz), i32(sum.w)"),
    }
}
