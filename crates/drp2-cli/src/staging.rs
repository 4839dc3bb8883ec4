//! Results take their names only when they are whole. Until then they are in a hidden folder
//! beside their destination, which goes away on failure and on Ctrl-C.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use parking_lot::Mutex;

use crate::output::folder_of;

/// The hidden folders that exist.
static FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub(crate) struct Staging {
    folder: PathBuf,
    destination: PathBuf,
}

impl Staging {
    pub(crate) fn beside(destination: &Path) -> io::Result<Self> {
        #[cfg(unix)]
        clean_up_on_signals();
        let mut folders = FOLDERS.lock();
        let folder = tempfile::Builder::new().prefix(".drp2-").tempdir_in(folder_of(destination)?);
        let folder = folder?.keep();
        folders.push(folder.clone());
        Ok(Self { folder, destination: destination.to_owned() })
    }

    /// Where to make the file or folder.
    pub(crate) fn path(&self) -> PathBuf {
        self.folder.join("partial")
    }

    /// Moves the result to its destination. It takes the permissions of a file that it replaces.
    pub(crate) fn commit(self) -> io::Result<()> {
        let _uninterrupted = FOLDERS.lock();
        if let Ok(earlier) = self.destination.metadata() {
            fs::set_permissions(self.path(), earlier.permissions())?;
        }
        fs::rename(self.path(), &self.destination)
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let mut folders = FOLDERS.lock();
        let _ = fs::remove_dir_all(&self.folder);
        folders.retain(|folder| *folder != self.folder);
    }
}

/// The program still ends by the signal, which tells a shell to stop its loop.
#[cfg(unix)]
fn clean_up_on_signals() {
    use signal_hook::{
        consts::{SIGINT, SIGTERM},
        iterator::Signals,
        low_level::emulate_default_handler,
    };
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| {
        let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) else { return };
        std::thread::spawn(move || {
            for signal in &mut signals {
                // While this is locked, a writer that loses its folder cannot go on to say so.
                let folders = FOLDERS.lock();
                for folder in folders.iter() {
                    // Under another name, it gets no new files while it is emptied.
                    let moved = folder.with_extension("interrupted");
                    let _ = fs::rename(folder, &moved).and_then(|()| fs::remove_dir_all(&moved));
                }
                let _ = emulate_default_handler(signal);
            }
        });
    });
}
