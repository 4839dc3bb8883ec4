//! Files that a command saves. Each replaces only an earlier file of its own kind, so that a
//! slip such as `--junit *.json` loses nothing, and only once it is whole.

use std::{
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use crate::{
    outcome::{Result, Stop},
    staging::Staging,
};

/// A kind of file, and how every file of that kind begins.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    pub(crate) name: &'static str,
    pub(crate) signature: &'static [u8],
}

pub(crate) struct Output {
    pub(crate) path: PathBuf,
    kind: Kind,
}

impl Output {
    /// Refuses an unfit path now, and not at the end of a long run. It creates nothing yet.
    pub(crate) fn new(path: &Path, kind: Kind) -> Result<Self> {
        let output = Self { path: path.to_owned(), kind };
        output.require_writable().map_err(Stop::writing(path))?;
        Ok(output)
    }

    pub(crate) fn optional(path: Option<&Path>, kind: Kind) -> Result<Option<Self>> {
        path.map(|path| Self::new(path, kind)).transpose()
    }

    /// A file that takes its place when its [`Draft`] is committed.
    pub(crate) fn create(&self) -> Result<(File, Draft)> {
        let staging = self.require_writable().and_then(|()| self.staging());
        self.create_in(staging.map_err(Stop::writing(&self.path))?)
    }

    /// As [`create`](Self::create), for a file that is of use however it ends. Unless it would
    /// replace another, it has its name from the start.
    pub(crate) fn create_growing(&self) -> Result<(File, Draft)> {
        if self.path.exists() { self.create() } else { self.create_in(None) }
    }

    pub(crate) fn save(&self, contents: impl AsRef<[u8]>) -> Result {
        let (mut file, draft) = self.create()?;
        file.write_all(contents.as_ref()).map_err(Stop::writing(&self.path))?;
        drop(file);
        draft.commit()
    }

    fn create_in(&self, staging: Option<Staging>) -> Result<(File, Draft)> {
        let path = self.path.clone();
        let file = File::create(staging.as_ref().map_or(path.clone(), Staging::path));
        Ok((file.map_err(Stop::writing(&self.path))?, Draft { path, staging }))
    }

    /// `None` for what can only be written through, such as a pipe. A link stays a link.
    fn staging(&self) -> io::Result<Option<Staging>> {
        let destination = match self.path.symlink_metadata() {
            Ok(_) => self.path.canonicalize().ok().filter(|path| path.is_file()),
            Err(_) => Some(self.path.clone()),
        };
        destination.as_deref().map(Staging::beside).transpose()
    }

    fn require_writable(&self) -> io::Result<()> {
        let Ok(existing) = self.path.metadata() else { return folder_of(&self.path).map(drop) };
        let Kind { name, signature } = self.kind;
        let mut start = Vec::new();
        if existing.is_file() {
            File::open(&self.path)?.take(signature.len() as u64).read_to_end(&mut start)?;
        }
        if existing.is_dir() || !(start.is_empty() || start == signature) {
            let reason = format!("it exists, and is not {name}; remove it, or name another");
            return Err(io::Error::other(reason));
        }
        if existing.is_file() && existing.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        Ok(())
    }
}

/// An output that is being written. Dropping it leaves any earlier file as it was.
pub(crate) struct Draft {
    pub(crate) path: PathBuf,
    staging: Option<Staging>,
}

impl Draft {
    pub(crate) fn commit(self) -> Result {
        self.staging.map_or(Ok(()), Staging::commit).map_err(Stop::writing(&self.path))
    }
}

/// The folder that a new file would be in.
pub(crate) fn folder_of(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let folder = Some(parent.unwrap_or(Path::new("."))).filter(|folder| folder.is_dir());
    folder.ok_or_else(|| io::Error::other("its folder does not exist"))
}
