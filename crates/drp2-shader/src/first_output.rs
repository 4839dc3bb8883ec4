//! lavapipe (seen in Mesa 22.3) can crash as it compiles a fragment shader that has colour outputs,
//! but none at location 0.

use std::{borrow::Cow, sync::Arc};

use drp2_core::{Result, ScalarKind, list::AttachmentFormats, shader::Shader};
use naga::Scalar;

use crate::{
    Ir, contain,
    edit::{Builder, Port, Shape},
};

/// A fragment shader as a pipeline with these attachments must compile it. If it writes only later
/// targets, it gets an output of zeros for the first, whose write mask is empty. Its
/// [interface](Shader::interface) stays as it is.
pub fn with_first_output<'a>(
    fragment: &'a Shader,
    formats: &AttachmentFormats,
) -> Result<Cow<'a, Shader>> {
    let lacks_it = fragment.interface.outputs.first().is_some_and(|output| output.location > 0);
    let Some(format) = formats.colors[0].filter(|_| lacks_it) else {
        return Ok(Cow::Borrowed(fragment));
    };
    let scalar = match format.scalar_kind() {
        ScalarKind::Float => Scalar::F32,
        ScalarKind::Uint => Scalar::U32,
        ScalarKind::Sint => Scalar::I32,
    };
    let code = contain(|| {
        let mut module = Ir::of(fragment)?.module.clone();
        let mut code = Builder::new(&mut module);
        let mut outputs = code.call(Builder::input);
        let port = Port::at(0, None, Shape { scalar, components: 4 });
        let zeros = code.zero(port.shape);
        outputs.push((port, zeros));
        code.finish_entry_point(outputs);
        Ir::of_rewritten(module)
    })?;
    Ok(Cow::Owned(Shader { code: Arc::new(code), ..fragment.clone() }))
}
