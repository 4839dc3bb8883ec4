//! Every example draws the same picture on each GPU backend, and in a window.
//!
//! The examples are compiled into this program, which starts itself again to run one. So it needs
//! neither Cargo nor the sources.

#![allow(clippy::duplicate_mod, reason = "each example is a program of its own")]

#[path = "../examples/cube.rs"]
mod cube;
#[cfg(target_os = "linux")]
#[path = "window/display.rs"]
mod display;
#[path = "../examples/particles.rs"]
mod particles;
#[path = "../examples/showcase.rs"]
mod showcase;
#[path = "../examples/triangle.rs"]
mod triangle;

use std::{collections::HashSet, env, error::Error, fs::File, io::BufReader, process::Command};

use drp2::backend::BackendKind;
use libtest_mimic::{Arguments, Trial};

type Main = fn() -> Result<(), Box<dyn Error>>;

const EXAMPLES: [(&str, Main); 4] = [
    ("triangle", triangle::main),
    ("cube", cube::main),
    ("particles", particles::main),
    ("showcase", showcase::main),
];
const AS_EXAMPLE: &str = "DRP2_EXAMPLE";
const SIZE: [&str; 2] = ["--width=160", "--height=96"];

fn main() -> Result<(), Box<dyn Error>> {
    if let Ok(wanted) = env::var(AS_EXAMPLE) {
        return EXAMPLES.iter().find(|(name, _)| *name == wanted).ok_or("no such example")?.1();
    }
    let tests: Vec<(_, fn(_))> = vec![
        ("matches_across_backends", matches_across_backends),
        #[cfg(target_os = "linux")]
        ("runs_in_a_window", runs_in_a_window),
    ];
    let trials = tests.into_iter().flat_map(|(title, test)| {
        EXAMPLES.map(|(name, _)| {
            Trial::test(format!("{name}_{title}"), move || {
                test(name);
                Ok(())
            })
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit()
}

fn gpus() -> impl Iterator<Item = BackendKind> {
    BackendKind::ALL.iter().copied().filter(|kind| kind.can_draw())
}

fn example(name: &str, backend: BackendKind) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(AS_EXAMPLE, name).args(SIZE).args(["--backend", backend.name()]);
    if backend.name() != "wgpu" {
        // Only wgpu needs the validation layer to overlook anything.
        command.env_remove("VK_LAYER_MESSAGE_ID_FILTER");
    }
    command
}

fn saved_picture(name: &str, backend: BackendKind) -> Vec<[u8; 4]> {
    let folder = tempfile::tempdir().unwrap();
    let output = example(name, backend).current_dir(&folder).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{} on {backend}: {printed}", output.status);
    let file = File::open(folder.path().join(format!("target/{name}.png"))).unwrap();
    let mut reader = png::Decoder::new(BufReader::new(file)).read_info().unwrap();
    let mut bytes = vec![0; reader.output_buffer_size().unwrap()];
    reader.next_frame(&mut bytes).unwrap();
    bytes.as_chunks().0.to_vec()
}

/// Two blank pictures would match too.
fn has_detail(pixels: &[[u8; 4]]) -> bool {
    pixels.iter().collect::<HashSet<_>>().len() > 500
}

fn matches_across_backends(name: &str) {
    let pictures: Vec<_> = gpus().map(|backend| saved_picture(name, backend)).collect();
    for picture in &pictures {
        assert!(has_detail(picture));
        let is_near = |(a, b): &(&[u8; 4], &[u8; 4])| (0..4).all(|c| a[c].abs_diff(b[c]) <= 2);
        let near = picture.iter().zip(&pictures[0]).filter(is_near).count();
        assert!(near * 100 >= picture.len() * 99, "{near} of {} pixels match", picture.len());
    }
}

#[cfg(target_os = "linux")]
fn runs_in_a_window(name: &str) {
    let display = display::Display::connect();
    for backend in gpus() {
        let program = display.start(example(name, backend).arg("--window"), name);
        display.wait_for(program.window, |shot| has_detail(&shot.pixels));
        display.resize(program.window, 320, 100);
        // A frame of the old size leaves the right half as it was.
        display.wait_for(program.window, |shot| {
            let right = shot.pixels.chunks(320).flat_map(|row| &row[160..]);
            has_detail(&right.copied().collect::<Vec<_>>())
        });
        display.close(program);
    }
}
