//! The `drp2` program, run as its users run it.

mod compare;
mod conformance;
mod convert;
mod corpus;
mod diagnostics;
mod files;
mod graph;
mod limits;
mod outputs;
mod run;
mod serve;
mod streams;
#[cfg(target_os = "linux")]
mod window;

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::BufReader,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::Value;
use tempfile::TempDir;

/// The backends in this build that run shaders.
const GPU_BACKENDS: &[&str] = &[
    #[cfg(feature = "vulkan")]
    "vulkan",
    #[cfg(feature = "wgpu")]
    "wgpu",
];

fn all_backends() -> impl Iterator<Item = &'static str> {
    GPU_BACKENDS.iter().copied().chain(["null"])
}

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|e| e.unwrap().path()).collect();
    paths.sort();
    paths
}

/// A working folder for the program.
struct Sandbox(TempDir);

impl Sandbox {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Saves JSON as people do, one field to a line.
    fn write(&self, name: &str, json: &Value) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), format!("{json:#}")).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_drp2"));
        command.current_dir(self.0.path()).args(words.split_whitespace());
        if !words.contains("wgpu") {
            // Only wgpu needs the validation layer to overlook anything.
            command.env_remove("VK_LAYER_MESSAGE_ID_FILTER");
        }
        command
    }

    fn drp2(&self, words: &str) -> Output {
        Output::of(&mut self.command(words))
    }

    fn drp2_on(&self, words: &str, paths: &[impl AsRef<OsStr>]) -> Output {
        Output::of(self.command(words).args(paths))
    }

    fn picture(&self, name: &str) -> Picture {
        Picture::open(&self.path(name))
    }
}

#[derive(Debug)]
struct Output {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Output {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|b| String::from_utf8(b).unwrap());
        Self { status: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn prints(self, words: &str) -> Self {
        assert!(self.stdout.contains(words), "no {words:?} in\n{}", self.stdout);
        self
    }

    #[track_caller]
    fn complains(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "no {words:?} in\n{}", self.stderr);
        self
    }

    fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| line.parse().unwrap()).collect()
    }
}

#[derive(PartialEq)]
struct Picture {
    size: (u32, u32),
    pixels: Vec<[u8; 4]>,
}

impl Picture {
    fn open(path: &Path) -> Self {
        let decoder = png::Decoder::new(BufReader::new(File::open(path).unwrap()));
        let mut reader = decoder.read_info().unwrap();
        let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut bytes).unwrap();
        assert_eq!(info.color_type, png::ColorType::Rgba);
        Self { size: (info.width, info.height), pixels: bytes.as_chunks().0.to_vec() }
    }

    /// The share of pixels that are within 2/255 in every channel.
    fn matching_percent(&self, other: &Self) -> f64 {
        assert_eq!(self.size, other.size);
        let is_near =
            |(a, b): &(&[u8; 4], &[u8; 4])| a == b || (0..4).all(|c| a[c].abs_diff(b[c]) <= 2);
        let count = self.pixels.iter().zip(&other.pixels).filter(is_near).count();
        count as f64 * 100.0 / self.pixels.len() as f64
    }
}
