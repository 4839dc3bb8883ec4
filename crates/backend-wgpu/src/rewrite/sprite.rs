//! Sized points as quads. The point's shader runs once for each corner, which is then moved half
//! the size away from the centre.

use drp2_core::Viewport;
use drp2_shader::{
    edit::{Builder, Port, Shape, Value},
    naga::{BinaryOperator::*, BuiltIn, MathFunction, Scalar},
};

/// How a draw of points becomes a draw of quads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sprites {
    /// Each point is an instance of a four-vertex strip, read straight from its buffers. All share
    /// one record. This leaves no room for indices, and each of the draw's own instances is a draw.
    Instanced,
    /// Each point's vertex data and record have been copied out six times, as two triangles.
    Unrolled,
}

impl Sprites {
    pub(crate) const RECORD_BYTES: u64 = 16;
    /// The most draws that one draw becomes.
    pub(crate) const MOST_INSTANCES: u32 = 1024;

    /// The vertex attribute that tells a corner the size of a pixel in clip space, and whichever
    /// index the draw of quads has taken over: the instance's or the vertex's.
    pub(crate) fn record(viewport: &Viewport, index: u32) -> [u32; 4] {
        [(2.0 / viewport.width).to_bits(), (-2.0 / viewport.height).to_bits(), index, 0]
    }

    pub(crate) const fn vertices_per_point(self) -> u32 {
        match self {
            Self::Instanced => 4,
            Self::Unrolled => 6,
        }
    }
}

/// One run of the vertex shader.
pub(super) struct Corner {
    /// What the draw of points would have given the shader.
    pub(super) vertex_index: Value,
    pub(super) instance_index: Value,
    /// From (0, 0) at the top left to (1, 1).
    pub(super) coord: [Value; 2],
    pixel: [Value; 2],
}

impl Corner {
    pub(super) fn new(code: &mut Builder, sprites: Sprites, record: Port) -> Self {
        let [vertex, instance] = [BuiltIn::VertexIndex, BuiltIn::InstanceIndex]
            .map(|index| code.input(Port::built_in(index, Shape::uints(1))));
        let record = code.input(record);
        let [pixel_x, pixel_y, index, _] = code.split(record);
        // Bit `n` of a mask says that a point's `n`th vertex is on the right, or at the bottom.
        let (vertex_index, instance_index, masks) = match sprites {
            Sprites::Instanced => (instance, index, [0b1010, 0b1100]),
            Sprites::Unrolled => (index, instance, [0b11_0010, 0b10_1100]),
        };
        let count = code.uint(sprites.vertices_per_point());
        let nth = code.binary(vertex, Modulo, count);
        let coord = masks.map(|mask| {
            let (mask, one) = (code.uint(mask), code.uint(1));
            let shifted = code.binary(mask, ShiftRight, nth);
            let bit = code.binary(shifted, And, one);
            code.convert(bit, Scalar::F32)
        });
        let pixel = [pixel_x, pixel_y].map(|bits| code.float_from_bits(bits));
        Self { vertex_index, instance_index, coord, pixel }
    }

    /// Moves a point's centre to this corner. No point is smaller than a pixel.
    pub(super) fn displace(
        &self,
        code: &mut Builder,
        position: &mut [Value; 4],
        size: Option<Value>,
    ) {
        let (half, one) = (code.float(0.5), code.float(1.0));
        let size = size.map_or(one, |size| code.math(MathFunction::Max, size, Some(one)));
        let clip_size = code.binary(size, Multiply, position[3]);
        for ((axis, coord), pixel) in position.iter_mut().zip(self.coord).zip(self.pixel) {
            let side = code.binary(coord, Subtract, half);
            let step = code.binary(side, Multiply, pixel);
            let offset = code.binary(step, Multiply, clip_size);
            *axis = code.binary(*axis, Add, offset);
        }
    }
}
