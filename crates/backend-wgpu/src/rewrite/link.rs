//! Fits a vertex and a fragment shader to each other, to their attachments and to WebGPU's clip
//! space. wgpu wants the two sides of each varying declared alike, where Vulkan lets the fragment
//! shader decide.

use drp2_core::{RenderState, Result, ShaderFormat, Topology, shader::Shader};
use drp2_shader::{
    Ir,
    naga::{
        BinaryOperator, Binding, BuiltIn, Interpolation, MathFunction, Module, Sampling, Scalar,
    },
};

use super::{
    sprite::{Corner, Sprites},
    wrapper::{self, Port, Shape, Value, Wrapper},
};

pub(crate) struct Link {
    y_is_down: bool,
    target_count: usize,
    sprites: Option<Sprites>,
    /// It draws points as points, so their built-in values stay.
    keeps_points: bool,
    /// The fragment shader's inputs, as both stages will declare them.
    varyings: Vec<Port>,
    /// The varying that stands for `PointCoord`.
    point_coord: Option<Port>,
    /// The attribute that holds a sprite's record.
    pub(crate) sprite_location: u32,
}

impl Link {
    pub(crate) fn new(
        vertex: &Shader,
        fragment: &Shader,
        state: &RenderState,
        sprites: Option<Sprites>,
    ) -> Result<Self> {
        let inputs: Vec<_> = wrapper::inputs(&Ir::of(fragment)?.module).collect();
        let varyings = inputs.iter().filter(|port| port.location().is_some()).cloned();
        let varyings: Vec<_> = match sprites {
            Some(_) => varyings.map(flattened).collect(),
            None => varyings.collect(),
        };
        let has_coord = sprites.is_some() && inputs.iter().any(|port| port.is(BuiltIn::PointCoord));
        let point_coord = has_coord.then(|| Port {
            binding: location(
                first_free(varyings.iter().filter_map(Port::location)),
                Some((Interpolation::Linear, Sampling::Center)),
            ),
            shape: Shape::floats(2),
        });
        let attributes = state.vertex_buffers.iter().flat_map(|buffer| &buffer.attributes);
        Ok(Self {
            y_is_down: vertex.format != ShaderFormat::Wgsl,
            target_count: state.color_targets.len(),
            sprites,
            keeps_points: state.topology == Topology::PointList && sprites.is_none(),
            sprite_location: first_free(attributes.map(|attribute| attribute.shader_location)),
            varyings,
            point_coord,
        })
    }

    pub(crate) fn adapt_vertex(&self, module: &mut Module) {
        let mut code = Wrapper::new(module);
        let record = Port { binding: location(self.sprite_location, None), shape: Shape::uints(4) };
        let corner = self.sprites.map(|sprites| Corner::new(&mut code, sprites, record));
        let outputs = code.call(|code, port| match &corner {
            Some(corner) if port.is(BuiltIn::VertexIndex) => corner.vertex_index,
            Some(corner) if port.is(BuiltIn::InstanceIndex) => corner.instance_index,
            _ => code.input(port),
        });

        for (port, value) in &outputs {
            let read = self.varyings.iter().find(|read| read.location() == port.location());
            if let Some(read) = read {
                let value = code.truncate(*value, port.shape, read.shape.components);
                code.output(read.clone(), value);
            }
        }
        if let (Some(port), Some(corner)) = (&self.point_coord, &corner) {
            let coord = code.compose(Scalar::F32, &corner.coord);
            code.output(port.clone(), coord);
        }
        let size = outputs.iter().find(|(port, _)| port.is(BuiltIn::PointSize)).map(|(_, v)| *v);
        for (port, value) in outputs {
            if let Binding::BuiltIn(BuiltIn::Position { .. }) = port.binding {
                let position = self.position(&mut code, value, corner.as_ref(), size);
                code.output(port, position);
            } else if port.is(BuiltIn::PointSize) && self.keeps_points {
                code.output(port, value);
            }
        }
        code.finish();
    }

    /// The picture comes out the same way up, so windings stay as they are.
    fn position(
        &self,
        code: &mut Wrapper,
        position: Value,
        corner: Option<&Corner>,
        point_size: Option<Value>,
    ) -> Value {
        let mut parts = code.split(position);
        if self.y_is_down {
            let minus_one = code.float(-1.0);
            parts[1] = code.binary(parts[1], BinaryOperator::Multiply, minus_one);
        }
        if let Some(corner) = corner {
            corner.displace(code, &mut parts, point_size);
        }
        code.compose(Scalar::F32, &parts)
    }

    pub(crate) fn adapt_fragment(&self, module: &mut Module) {
        let mut code = Wrapper::new(module);
        let outputs = code.call(|code, port| {
            let linked = if port.is(BuiltIn::PointCoord) && !self.keeps_points {
                self.point_coord.as_ref()
            } else {
                let is_same = |varying: &&Port| varying.location() == port.location();
                self.varyings.iter().find(is_same).or(Some(&port))
            };
            match linked {
                Some(linked) => code.input(linked.clone()),
                None => code.zero(port.shape),
            }
        });
        for (port, mut value) in outputs {
            if port.is(BuiltIn::FragDepth) {
                // On Vulkan, wgpu leaves a depth outside 0 to 1 undefined.
                value = code.math(MathFunction::Saturate, value, None);
            }
            if port.location().is_none_or(|location| (location as usize) < self.target_count) {
                code.output(port, value);
            }
        }
        code.finish();
    }
}

fn location(location: u32, varies: Option<(Interpolation, Sampling)>) -> Binding {
    let (interpolation, sampling) = varies.unzip();
    Binding::Location { location, interpolation, sampling, blend_src: None, per_primitive: false }
}

/// A point's varyings are exact, which interpolating four equal corners would not be.
fn flattened(mut port: Port) -> Port {
    if let Binding::Location { interpolation, sampling, .. } = &mut port.binding
        && *sampling != Some(Sampling::Sample)
    {
        (*interpolation, *sampling) = (Some(Interpolation::Flat), None);
    }
    port
}

fn first_free(taken: impl Iterator<Item = u32> + Clone) -> u32 {
    (0..).find(|&location| taken.clone().all(|used| used != location)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use drp2_core::{ShaderDesc, ShaderSource, ShaderStage};
    use naga::{
        back::{hlsl, msl},
        valid::{Capabilities, ValidationFlags, Validator},
    };

    use super::*;

    const VERTEX: &str = "#version 450
        layout(location = 0) out vec3 tint;
        void main() {
            tint = vec3(gl_VertexIndex, gl_InstanceIndex, 0);
            gl_Position = vec4(0, 0, 0, 1);
            gl_PointSize = 9.0;
        }";
    const FRAGMENT: &str = "#version 450
        layout(location = 0) in vec2 tint;
        layout(location = 0) out vec4 color;
        void main() { color = vec4(tint, gl_PointCoord); }";

    fn check(stage: ShaderStage, code: &str) -> Shader {
        let source = ShaderSource::Glsl(code);
        drp2_shader::check(&ShaderDesc { stage, source, entry_point: "main" }).unwrap()
    }

    /// The text for Direct3D and for Metal.
    fn translate(shader: &Shader, adapt: impl FnOnce(&mut Module)) -> [String; 2] {
        let mut module = Ir::of(shader).unwrap().module.clone();
        adapt(&mut module);
        let mut validator = Validator::new(ValidationFlags::all(), Capabilities::default());
        let info = validator.validate(&module).unwrap();
        let mut hlsl = String::new();
        let (options, pipeline) = Default::default();
        hlsl::Writer::new(&mut hlsl, &options, &pipeline).write(&module, &info, None).unwrap();
        let options = msl::Options { lang_version: (2, 1), ..Default::default() };
        let msl = msl::write_string(&module, &info, &options, &Default::default());
        [hlsl, msl.unwrap().0]
    }

    #[test]
    fn points_reach_direct3d_and_metal_without_their_built_ins() {
        let vertex = check(ShaderStage::Vertex, VERTEX);
        let fragment = check(ShaderStage::Fragment, FRAGMENT);
        for sprites in [None, Some(Sprites::Instanced), Some(Sprites::Unrolled)] {
            let link = Link::new(&vertex, &fragment, &RenderState::default(), sprites).unwrap();
            let texts = [
                translate(&vertex, |module| link.adapt_vertex(module)),
                translate(&fragment, |module| link.adapt_fragment(module)),
            ];
            for text in texts.iter().flatten() {
                let built_ins = ["PSIZE", "[[point_size]]", "[[point_coord]]"];
                assert!(!built_ins.iter().any(|name| text.contains(name)), "{text}");
            }
            assert_eq!(texts[1][0].contains("LOC1"), sprites.is_some());
        }
    }
}
