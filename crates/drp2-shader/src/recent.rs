//! The last few shaders that a thread checked. Streams create the same module again and again.

use std::{cell::RefCell, collections::VecDeque};

use drp2_core::{Result, ShaderDesc, shader::Shader};

const ENTRIES: usize = 32;
const MAX_SOURCE_BYTES: usize = 64 << 10;

thread_local! {
    /// The most recently used comes first. Each has the complexity that it was checked at.
    static RECENT: RefCell<VecDeque<(u32, Shader)>> = const { RefCell::new(VecDeque::new()) };
}

fn is_for(shader: &Shader, desc: &ShaderDesc) -> bool {
    let (code, entry_point) = &*shader.source;
    (shader.stage, shader.format) == (desc.stage, desc.source.format())
        && entry_point == desc.entry_point
        && code.bytes() == desc.source.bytes()
}

pub(crate) fn find_or(
    desc: &ShaderDesc,
    complexity: u32,
    check: impl FnOnce() -> Result<Shader>,
) -> Result<Shader> {
    if desc.source.bytes().len() > MAX_SOURCE_BYTES {
        return check();
    }
    RECENT.with_borrow_mut(|recent| {
        let position =
            recent.iter().position(|(at, shader)| *at == complexity && is_for(shader, desc));
        let found = position.and_then(|position| recent.remove(position));
        let shader = found.map_or_else(check, |(_, shader)| Ok(shader))?;
        recent.truncate(ENTRIES - 1);
        recent.push_front((complexity, shader.clone()));
        Ok(shader)
    })
}
