//! A decoded frame: an artifact that owns its payloads, and the commands that borrow them.

use std::sync::Arc;

use drp2_core::Command;

use crate::{Place, Result, Target, source::Source};

type Commands<'a> = Vec<Command<'a>>;

self_cell::self_cell!(
    struct Contents {
        owner: Vec<Vec<u8>>,
        #[covariant]
        dependent: Commands,
    }
);

/// Where each command of a frame starts.
#[derive(Debug, Default)]
pub(crate) struct Origins {
    /// Each file, after the number of the frame's commands that came before it.
    files: Vec<(usize, Arc<Source>)>,
    offsets: Vec<usize>,
}

impl Origins {
    pub(crate) fn of(source: Arc<Source>, offsets: Vec<usize>) -> Self {
        Self { files: vec![(0, source)], offsets }
    }

    pub(crate) fn extend(&mut self, source: Source, offsets: impl IntoIterator<Item = usize>) {
        self.files.push((self.offsets.len(), Arc::new(source)));
        self.offsets.extend(offsets);
    }
}

/// The commands of one frame, every one decoded and within its schema.
///
/// The frame owns each payload. Commands from packets borrow theirs from the arenas as they were
/// read, so nothing is copied between the file and the device.
pub struct Frame {
    contents: Contents,
    origins: Origins,
    /// The position of the first command in the whole input, counted from 0.
    pub first_index: usize,
    /// The target that the host configured just before this frame, in inputs that record it.
    pub target: Option<Target>,
    /// When it was presented, in seconds from the start, in inputs that record it.
    pub time_seconds: Option<f64>,
}

impl Frame {
    /// A frame whose commands own their payloads.
    pub(crate) fn new(first_index: usize, commands: Commands<'static>, origins: Origins) -> Self {
        Self::from_parts(first_index, Contents::new(Vec::new(), |_| commands), origins)
    }

    /// A frame whose commands borrow from `arenas`.
    pub(crate) fn borrowing(
        first_index: usize,
        arenas: Vec<Vec<u8>>,
        decode: impl for<'a> FnOnce(&'a [Vec<u8>], &mut Origins) -> Result<Commands<'a>>,
    ) -> Result<Self> {
        let mut origins = Origins::default();
        let contents = Contents::try_new(arenas, |arenas| decode(arenas, &mut origins))?;
        Ok(Self::from_parts(first_index, contents, origins))
    }

    fn from_parts(first_index: usize, contents: Contents, origins: Origins) -> Self {
        Self { contents, origins, first_index, target: None, time_seconds: None }
    }

    /// Its commands, in order.
    pub fn commands(&self) -> &[Command<'_>] {
        self.contents.borrow_dependent()
    }

    /// Whether it submits work.
    pub fn submits(&self) -> bool {
        self.commands().iter().any(|command| matches!(command, Command::QueueSubmit(_)))
    }

    /// Where a command starts, given its position in the whole input. `None` if it is not in this
    /// frame.
    pub fn place(&self, command_index: usize) -> Option<Place> {
        let index = command_index.checked_sub(self.first_index)?;
        let (_, source) = self.origins.files.iter().rfind(|(first, _)| *first <= index)?;
        Some(source.place(*self.origins.offsets.get(index)?))
    }
}

impl std::fmt::Debug for Frame {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.commands()).finish()
    }
}
