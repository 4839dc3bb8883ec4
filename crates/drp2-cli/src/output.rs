//! Files that a command saves. Each replaces only an earlier file of its own kind, so that a
//! slip such as `--junit *.json` loses nothing.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use crate::outcome::{Result, Stop};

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

    pub(crate) fn create(&self) -> Result<File> {
        let file = self.require_writable().and_then(|()| File::create(&self.path));
        file.map_err(Stop::writing(&self.path))
    }

    pub(crate) fn save(&self, contents: impl AsRef<[u8]>) -> Result {
        let saved = self.require_writable().and_then(|()| fs::write(&self.path, contents));
        saved.map_err(Stop::writing(&self.path))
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
        Ok(())
    }
}

/// The folder that a new file would be in.
pub(crate) fn folder_of(path: &Path) -> io::Result<&Path> {
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let folder = Some(parent.unwrap_or(Path::new("."))).filter(|folder| folder.is_dir());
    folder.ok_or_else(|| io::Error::other("its folder does not exist"))
}
