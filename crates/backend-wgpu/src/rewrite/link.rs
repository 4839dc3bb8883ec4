//! Fits a vertex and a fragment shader to each other, to their attachments and to WebGPU's clip
//! space. wgpu wants the two sides of each varying declared alike, where Vulkan lets the fragment
//! shader decide.

use drp2_core::{RenderState, Result, ShaderFormat, Topology, shader::Shader};
use drp2_shader::{
    Ir,
    edit::{self, Builder, Port, Shape, Value},
    naga::{
        BinaryOperator, Binding, BuiltIn, Interpolation, MathFunction, Module, Sampling, Scalar,
    },
};

use super::sprite::{Corner, Sprites};

pub(crate) struct Link {
    y_is_down: bool,
    /// How many fragment outputs have an effect.
    output_count: u32,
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
        fragment: Option<&Shader>,
        state: &RenderState,
        sprites: Option<Sprites>,
    ) -> Result<Self> {
        let fragment = fragment.map(Ir::of).transpose()?;
        let inputs: Vec<_> = fragment.iter().flat_map(|code| edit::inputs(&code.module)).collect();
        let varyings = inputs.iter().filter(|port| port.location().is_some()).cloned();
        let varyings: Vec<_> = match sprites {
            Some(_) => varyings.map(flattened).collect(),
            None => varyings.collect(),
        };
        let has_coord = sprites.is_some() && inputs.iter().any(|port| port.is(BuiltIn::PointCoord));
        let point_coord = has_coord.then(|| {
            let location = first_free(varyings.iter().filter_map(Port::location));
            Port::at(location, Some((Interpolation::Linear, Sampling::Center)), Shape::floats(2))
        });
        let attributes = state.vertex_buffers.iter().flat_map(|buffer| &buffer.attributes);
        Ok(Self {
            y_is_down: vertex.format != ShaderFormat::Wgsl,
            output_count: edit::color_output_count(state),
            sprites,
            keeps_points: state.topology == Topology::PointList && sprites.is_none(),
            sprite_location: first_free(attributes.map(|attribute| attribute.shader_location)),
            varyings,
            point_coord,
        })
    }

    pub(crate) fn adapt_vertex(&self, module: &mut Module) {
        let mut code = Builder::new(module);
        let record = Port::at(self.sprite_location, None, Shape::uints(4));
        let corner = self.sprites.map(|sprites| Corner::new(&mut code, sprites, record));
        let outputs = code.call(|code, port| match &corner {
            Some(corner) if port.is(BuiltIn::VertexIndex) => corner.vertex_index,
            Some(corner) if port.is(BuiltIn::InstanceIndex) => corner.instance_index,
            _ => code.input(port),
        });

        let mut results = Vec::new();
        for (port, value) in &outputs {
            let read = self.varyings.iter().find(|read| read.location() == port.location());
            if let Some(read) = read {
                let value = code.truncate(*value, port.shape, read.shape.components);
                results.push((read.clone(), value));
            }
        }
        if let (Some(port), Some(corner)) = (&self.point_coord, &corner) {
            let coord = code.compose(Scalar::F32, &corner.coord);
            results.push((port.clone(), coord));
        }
        let size = outputs.iter().find(|(port, _)| port.is(BuiltIn::PointSize)).map(|(_, v)| *v);
        for (port, value) in outputs {
            if let Binding::BuiltIn(BuiltIn::Position { .. }) = port.binding {
                let position = self.position(&mut code, value, corner.as_ref(), size);
                results.push((port, position));
            } else if port.is(BuiltIn::PointSize) && self.keeps_points {
                results.push((port, value));
            }
        }
        code.finish_entry_point(results);
    }

    /// The picture comes out the same way up, so windings stay as they are.
    fn position(
        &self,
        code: &mut Builder,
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
        let mut code = Builder::new(module);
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
        let mut results = Vec::new();
        for (port, mut value) in outputs {
            if port.is(BuiltIn::FragDepth) {
                // On Vulkan, wgpu leaves a depth outside 0 to 1 undefined.
                value = code.math(MathFunction::Saturate, value, None);
            }
            if port.location().is_none_or(|location| location < self.output_count) {
                results.push((port, value));
            }
        }
        code.finish_entry_point(results);
    }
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
