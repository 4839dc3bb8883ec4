//! The fuzz targets' bodies. Each panics on a finding.

mod decode;
mod generate;
mod lockstep;
mod tally;

pub use decode::{dvzr, json, packet};
use lockstep::Lockstep;

/// Removes libFuzzer's panic hook, which would abort on the shader compiler's panics before drp2
/// turns them into errors. A panic that reaches the target still aborts.
pub fn init() {
    drop(std::panic::take_hook());
}

/// Runs the program that `bytes` seed.
pub fn session(bytes: &[u8]) {
    Lockstep::run(|sessions| generate::program(bytes, sessions));
}

/// Runs a transcript: JSON lines, as [`Lockstep::line`] takes them.
pub fn stream(bytes: &[u8]) {
    Lockstep::run(|sessions| {
        for line in String::from_utf8_lossy(bytes).lines() {
            sessions.line(line);
        }
    });
}
