//! The subcommands and their options. Doc comments here are the text of `--help`.

use std::{fmt, path::PathBuf, str::FromStr, time::Duration};

use clap::{
    Args, Parser, Subcommand, ValueEnum,
    builder::{PathBufValueParser, PossibleValuesParser, TypedValueParser},
};
use drp2::{Profile, TextureFormat, backend::BackendKind};
use drp2_wire::Overrides;

use crate::limits::{self, LimitOptions};

const EPILOGUE: &str = "\
An INPUT is a JSON file, a capture, a .dvzr folder, or a folder of packets or of JSON frames.
The exit status is 0 for success, 1 for a refused input or a difference, and 2 if drp2 could not try.";

/// Checks and runs DRP2 command streams, the GPU protocol of Datoviz.
#[derive(Parser)]
#[command(name = "drp2", version, after_help = EPILOGUE)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) action: Action,
}

#[derive(Subcommand)]
pub(crate) enum Action {
    /// Check inputs, with no GPU
    #[command(after_help = EPILOGUE)]
    Validate(Validate),
    /// Execute an input, and show its picture, or save it or its replies
    #[command(after_help = EPILOGUE)]
    Run(Run),
    /// Run fixtures against what they expect
    Conformance(Conformance),
    /// Run inputs on several backends, and compare verdicts, replies and pictures
    #[command(after_help = EPILOGUE)]
    Compare(Compare),
    /// Rewrite an input as one JSON stream, a DVZR recording or packets
    #[command(after_help = EPILOGUE)]
    Convert(Convert),
    /// Execute one JSON command for each line of standard input, and reply on standard output
    Serve(Serve),
    /// Draw a frame graph's snapshot as one HTML page
    Graph(Graph),
    /// List the adapters and what they can do
    Info(Info),
    /// Print the script that teaches a shell to complete drp2's commands and options
    Completions { shell: clap_complete::Shell },
}

impl Action {
    /// Whether it may open a device that draws.
    #[cfg(all(target_os = "linux", feature = "wgpu"))]
    pub(crate) fn may_use_gpu(&self) -> bool {
        match self {
            Self::Validate(validate) => validate.device.names_gpu(),
            Self::Convert(_) | Self::Graph(_) | Self::Completions { .. } => false,
            _ => true,
        }
    }
}

#[derive(Args)]
pub(crate) struct Validate {
    /// Each is checked on its own
    #[arg(required = true, value_name = "INPUT")]
    pub(crate) inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) device: DeviceOptions,
    #[command(flatten)]
    pub(crate) playback: Playback,
    /// Print each verdict as a line of JSON
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct Run {
    /// What to execute
    pub(crate) input: PathBuf,
    /// Save the target's last frame
    #[arg(short, long, value_name = "FILE.png", value_parser = png_path())]
    pub(crate) output: Option<PathBuf>,
    /// Save each QueueSubmitReply as a line of JSON
    #[arg(long, value_name = "FILE")]
    pub(crate) replies: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) live: WindowOptions,
    #[command(flatten)]
    pub(crate) device: DeviceOptions,
    #[command(flatten)]
    pub(crate) playback: Playback,
    /// Print the verdict as a line of JSON
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct WindowOptions {
    /// Play it in a window, which Escape closes
    #[arg(long)]
    pub(crate) window: bool,
    /// Show this many frames a second [default: as recorded, or else 60]
    #[arg(long = "fps", value_name = "RATE", requires = "window", value_parser = frame_time)]
    pub(crate) frame_time: Option<Duration>,
    /// Close the window this long after the last frame [default: leave it open]
    #[arg(long, value_name = "SECONDS", requires = "window", value_parser = seconds)]
    pub(crate) hold: Option<Duration>,
}

#[derive(Args)]
pub(crate) struct Conformance {
    /// A fixture, or a folder with fixtures at any depth
    #[arg(required = true, value_name = "DIR")]
    pub(crate) paths: Vec<PathBuf>,
    /// Save the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub(crate) junit: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) device: DeviceOptions,
    #[command(flatten)]
    pub(crate) playback: Playback,
    /// Print each fixture's verdict as a line of JSON
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct Compare {
    /// Each is run on every backend
    #[arg(required = true, value_name = "INPUT")]
    pub(crate) inputs: Vec<PathBuf>,
    /// Two or more backends [default: all in this build]
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = backend())]
    pub(crate) backends: Vec<BackendKind>,
    /// Use the adapter whose name contains this
    #[arg(long, value_name = "NAME")]
    pub(crate) adapter: Option<String>,
    #[command(flatten)]
    pub(crate) tolerance: Tolerance,
    /// Write index.html in this folder
    #[arg(long, value_name = "DIR")]
    pub(crate) report: Option<PathBuf>,
    /// Save the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub(crate) junit: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) playback: Playback,
    /// Print each input's result as a line of JSON
    #[arg(long)]
    pub(crate) json: bool,
}

/// When two pictures count as the same.
#[derive(Args, Clone, Copy)]
pub(crate) struct Tolerance {
    /// Pixels match if no channel differs by more than this, out of 255
    #[arg(long = "tolerance", value_name = "LEVELS", default_value_t = 2)]
    pub(crate) levels: u8,
    /// Pictures match if at least this share of their pixels do
    #[arg(long, value_name = "PERCENT", default_value_t = 99.0, value_parser = percent)]
    pub(crate) min_match: f64,
}

#[derive(Args)]
pub(crate) struct Convert {
    /// What to rewrite
    pub(crate) input: PathBuf,
    /// FILE.json, FOLDER.dvzr, or a folder with no extension for packets. It must be new or empty
    #[arg(value_name = "OUT")]
    pub(crate) output: PathBuf,
    /// The format, whatever OUT is called
    #[arg(long, value_name = "FORMAT")]
    pub(crate) to: Option<WireFormat>,
    #[command(flatten)]
    pub(crate) playback: Playback,
    /// Print the verdict as a line of JSON
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct Serve {
    /// Save the target's last frame when the input ends
    #[arg(short, long, value_name = "FILE.png", value_parser = png_path())]
    pub(crate) output: Option<PathBuf>,
    /// Save the accepted commands as a capture, which `drp2 run` replays
    #[arg(long, value_name = "FILE")]
    pub(crate) record: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) device: DeviceOptions,
    #[command(flatten)]
    pub(crate) session: SessionOptions,
}

#[derive(Args)]
pub(crate) struct Graph {
    /// The JSON of a snapshot
    #[arg(value_name = "FILE")]
    pub(crate) snapshot: PathBuf,
    /// Where to save the page
    #[arg(short, long, value_name = "OUT.html")]
    pub(crate) output: PathBuf,
    /// The largest snapshot
    #[arg(long, value_name = "SIZE", default_value = "2GiB", value_parser = limits::size::<u64>)]
    pub(crate) max_input_size: u64,
}

#[derive(Args)]
pub(crate) struct Info {
    #[command(flatten)]
    pub(crate) device: DeviceOptions,
    /// Print each adapter as a line of JSON
    #[arg(long)]
    pub(crate) json: bool,
}

#[derive(Args)]
pub(crate) struct DeviceOptions {
    /// What executes the commands [default: the best one that can draw; for validate, null]
    #[arg(long, value_parser = backend())]
    pub(crate) backend: Option<BackendKind>,
    /// Use the adapter whose name contains this
    #[arg(long, value_name = "NAME")]
    pub(crate) adapter: Option<String>,
}

impl DeviceOptions {
    pub(crate) fn names_gpu(&self) -> bool {
        self.backend.map_or(self.adapter.is_some(), BackendKind::can_draw)
    }
}

#[derive(Args)]
pub(crate) struct SessionOptions {
    /// Which rules apply [default: strict for a JSON file, datoviz for a folder]
    #[arg(long, value_parser = PossibleValuesParser::new(Profile::ALL.iter().map(|profile| profile.name())))]
    pub(crate) profile: Option<String>,
    /// The size of the target, for an input that does not create one
    #[arg(long, value_name = "WxH")]
    pub(crate) size: Option<Size>,
    /// The format of that target [default: the one that a file's pipelines name]
    #[arg(long, value_name = "FORMAT", value_parser = texture_format)]
    pub(crate) target_format: Option<TextureFormat>,
    #[command(flatten)]
    pub(crate) limits: LimitOptions,
}

impl SessionOptions {
    pub(crate) fn overrides(&self) -> Overrides {
        let size = self.size.map(|size| (size.width, size.height));
        Overrides {
            profile: self.profile.clone(),
            size,
            format: self.target_format,
            max_frame_bytes: self.limits.max_input_size,
        }
    }
}

/// How to play an input. Only frames that submit work are counted.
#[derive(Args)]
pub(crate) struct Playback {
    #[command(flatten)]
    pub(crate) session: SessionOptions,
    /// The target's size from frame N on, counting from 0 the frames that submit work (repeatable)
    #[arg(long = "resize", value_name = "N:WxH", value_parser = resize)]
    pub(crate) resizes: Vec<(usize, Size)>,
    /// Stop after this many frames that submit work
    #[arg(long, value_name = "N")]
    pub(crate) frames: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub(crate) enum WireFormat {
    Json,
    Dvzr,
    Packets,
}

/// In pixels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Size {
    pub(crate) width: u32,
    pub(crate) height: u32,
}

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let length = |text: &str| text.parse().ok().filter(|&length| length > 0);
        let size = text.split_once(['x', 'X']).and_then(|(w, h)| length(w).zip(length(h)));
        let size = size.map(|(width, height)| Self { width, height });
        size.ok_or("give a width and a height above 0, such as 640x480")
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

fn backend() -> impl TypedValueParser<Value = BackendKind> {
    let names = BackendKind::ALL.iter().map(|kind| kind.name());
    PossibleValuesParser::new(names).try_map(|name| name.parse())
}

fn png_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| {
        let is_png = path.extension().is_none_or(|end| end.eq_ignore_ascii_case("png"));
        is_png.then_some(path).ok_or("pictures are saved as PNG, so give a name that ends in .png")
    })
}

fn resize(text: &str) -> Result<(usize, Size), &'static str> {
    const SHAPE: &str = "give a frame and a size, such as 3:640x480";
    let (frame, size) = text.split_once(':').ok_or(SHAPE)?;
    Ok((frame.parse().map_err(|_| SHAPE)?, size.parse()?))
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("give a number from 0 to 100")
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.ok_or("give a number of seconds, such as 0 or 2.5")
}

fn frame_time(text: &str) -> Result<Duration, &'static str> {
    let rate = text.parse().ok().filter(|&rate: &f64| rate >= 0.001);
    rate.map(|rate| Duration::from_secs_f64(1.0 / rate)).ok_or("give a rate of at least 0.001")
}

fn texture_format(text: &str) -> Result<TextureFormat, &'static str> {
    let format = TextureFormat::ALL.iter().copied().find(|format| format.token() == text);
    format.ok_or("give a texture format, such as rgba8unorm or bgra8unorm-srgb")
}
