//! The last few shaders that a thread checked. Streams create the same module again and again.

use std::{cell::RefCell, collections::VecDeque};

use drp2_core::{Result, ShaderDesc, shader::Shader};

const ENTRIES: usize = 32;
const MAX_SOURCE_BYTES: usize = 64 << 10;

struct Entry {
    source: Box<[u8]>,
    entry_point: Box<str>,
    shader: Shader,
}

impl Entry {
    fn is_for(&self, desc: &ShaderDesc) -> bool {
        (self.shader.stage, self.shader.format) == (desc.stage, desc.source.format())
            && *self.entry_point == *desc.entry_point
            && *self.source == *desc.source.bytes()
    }
}

thread_local! {
    /// The most recently used comes first.
    static RECENT: RefCell<VecDeque<Entry>> = const { RefCell::new(VecDeque::new()) };
}

pub(crate) fn find_or(desc: &ShaderDesc, check: impl FnOnce() -> Result<Shader>) -> Result<Shader> {
    let source = desc.source.bytes();
    if source.len() > MAX_SOURCE_BYTES {
        return check();
    }
    RECENT.with_borrow_mut(|recent| {
        let position = recent.iter().position(|entry| entry.is_for(desc));
        let entry = match position.and_then(|position| recent.remove(position)) {
            Some(entry) => entry,
            None => {
                let (source, entry_point) = (source.into(), desc.entry_point.into());
                Entry { source, entry_point, shader: check()? }
            }
        };
        let shader = entry.shader.clone();
        recent.truncate(ENTRIES - 1);
        recent.push_front(entry);
        Ok(shader)
    })
}
