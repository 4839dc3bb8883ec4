//! Real traffic: the first and the steady frames of recordings, on each backend that draws.

use std::{
    fs::{self, File},
    io::BufReader,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use drp2::{Command, Device, Peer, Session, SessionOptions, backend::BackendKind};
use drp2_wire::{Frame, Input, Overrides};
use serde::Serialize;

use crate::{
    Contender, Setup,
    figures::{median_ms, milliseconds},
};

/// Drivers differ at edges, so this only catches a picture that is plainly wrong.
const LEAST_MATCH: f64 = 0.9;
const TOLERANCE_LEVELS: u8 = 8;

/// One recording on one backend. Decoding is not timed.
#[derive(Debug, Serialize)]
pub struct SceneFigures {
    /// The recording's name, without `.dvzr`.
    pub scene: String,
    /// `vulkan` or `wgpu`.
    pub backend: &'static str,
    /// The name of the adapter.
    pub adapter: String,
    /// In the whole recording.
    pub commands: usize,
    /// How many shader modules it creates.
    pub shaders: usize,
    /// Its shader code, and what it writes to buffers and textures.
    pub bytes: usize,
    /// From the handshake until the first picture is complete.
    pub first_ms: f64,
    /// The same for the slowest of the later frames, if there are any.
    pub slowest_later_ms: Option<f64>,
    /// In a steady frame, which is the last one again without its `Create` commands.
    pub steady_commands: usize,
    /// The median time to run and submit a steady frame.
    pub steady_submit_ms: f64,
    /// The median time until it is complete.
    pub steady_ms: f64,
    /// Whether there was an `expected.png` to compare the last picture with.
    pub is_checked: bool,
}

/// Plays each recording on a new device of each backend.
pub struct Scenes<'a> {
    setup: &'a Setup,
}

impl<'a> Scenes<'a> {
    /// Opens no device yet.
    pub fn new(setup: &'a Setup) -> Self {
        Self { setup }
    }

    /// The recordings at or under `folder`, in the order of their paths.
    pub fn find(folder: &Path) -> Result<Vec<PathBuf>> {
        if folder.extension().is_some_and(|extension| extension == "dvzr") {
            return Ok(vec![folder.to_owned()]);
        }
        let mut found = Vec::new();
        for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                found.extend(Self::find(&entry.path())?);
            }
        }
        found.sort();
        Ok(found)
    }

    /// The backends that the options ask for.
    pub fn backends(&self) -> Vec<BackendKind> {
        let all = [(Contender::Ours, BackendKind::Vulkan), (Contender::OnWgpu, BackendKind::Wgpu)];
        all.into_iter().filter(|&(it, _)| self.setup.wants(it)).map(|(_, kind)| kind).collect()
    }

    /// Plays one recording, and fails if it is refused or draws the wrong picture.
    pub fn measure(&self, path: &Path, backend: BackendKind) -> Result<SceneFigures> {
        self.play(path, backend).with_context(|| format!("{} on {backend}", path.display()))
    }

    fn play(&self, path: &Path, backend: BackendKind) -> Result<SceneFigures> {
        let scene = Scene::read(path)?;
        let device = self.setup.device(|name| Ok(Device::new(backend.open(Some(name))?)))?;
        let mut session = Session::new(device, scene.options);
        let times = scene.play(&mut session)?;
        let is_checked = scene.check(&mut session)?;

        let last =
            scene.frames.iter().rfind(|frame| frame.submits()).context("it submits nothing")?;
        let begins = |it: &Command| {
            ["Create", "Hello", "RendererHello"].iter().any(|start| it.name().starts_with(start))
        };
        let steady: Vec<_> = last.commands().iter().filter(|it| !begins(it)).cloned().collect();
        let rounds = self.setup.options.rounds(self.setup.options.seconds / 10);
        let samples = rounds.map(|_| run(&mut session, &steady));
        let (mut submitted, mut completed): (Vec<_>, Vec<_>) =
            samples.collect::<Result<_>>().context("its last frame cannot run again")?;

        let commands = || scene.frames.iter().flat_map(Frame::commands);
        Ok(SceneFigures {
            scene: scene.name.clone(),
            backend: backend.name(),
            adapter: session.device().adapter().name.clone(),
            commands: commands().count(),
            shaders: commands().filter(|it| matches!(it, Command::CreateShaderModule(_))).count(),
            bytes: commands().map(payload_bytes).sum(),
            first_ms: milliseconds(times[0]),
            slowest_later_ms: times[1..].iter().copied().max().map(milliseconds),
            steady_commands: steady.len(),
            steady_submit_ms: median_ms(&mut submitted).context("no frame was measured")?,
            steady_ms: median_ms(&mut completed).context("no frame was measured")?,
            is_checked,
        })
    }
}

struct Scene {
    name: String,
    options: SessionOptions,
    frames: Vec<Frame>,
    /// The size of the target in each frame that submits, where the recording omits its resizes.
    sizes: Vec<[u32; 2]>,
    expected: Option<PathBuf>,
}

impl Scene {
    fn read(path: &Path) -> Result<Self> {
        let input = Input::open(path, &Overrides::default())?;
        let profile = input.metadata.profile.as_deref().map(str::parse).transpose();
        let profile = profile.map_err(anyhow::Error::msg)?;
        // What lies in a folder belongs to the recording that has the folder's name.
        let folder = path.parent().and_then(Path::file_name);
        let is_main = folder.is_none() || folder == path.file_stem();
        let beside = |name| Some(path.with_file_name(name)).filter(|it| is_main && it.exists());
        let sizes = match beside("sizes.json") {
            Some(file) => serde_json::from_slice(&fs::read(file)?).context("sizes.json")?,
            None => Vec::new(),
        };
        let stem = path.file_stem().unwrap_or_default().display();
        Ok(Self {
            name: match folder {
                Some(folder) if !is_main => format!("{}/{stem}", folder.display()),
                _ => stem.to_string(),
            },
            options: SessionOptions { profile, peer: Peer::Transcript },
            frames: input.collect::<Result<_, _>>()?,
            sizes,
            expected: beside("expected.png"),
        })
    }

    /// The time of each frame that submits, with that of any before it that do not.
    fn play(&self, session: &mut Session) -> Result<Vec<Duration>> {
        let (mut times, mut start) = (Vec::new(), Instant::now());
        for frame in &self.frames {
            let recorded = frame.target.map(|target| [target.width, target.height]);
            let listed = self.sizes.get(times.len()).copied().filter(|_| frame.submits());
            let now = session.target().map(|it| ([it.size.width, it.size.height], it.format));
            let format = frame.target.and_then(|it| it.format).or(now.map(|(_, format)| format));
            if let Some(new @ ([width, height], format)) = listed.or(recorded).zip(format)
                && Some(new) != now
            {
                session.set_target(width, height, format)?;
            }
            run(session, frame.commands())?;
            if frame.submits() {
                times.push(start.elapsed());
                start = Instant::now();
            }
        }
        Ok(times)
    }

    /// Whether there was a picture to compare with.
    fn check(&self, session: &mut Session) -> Result<bool> {
        let Some(path) = &self.expected else { return Ok(false) };
        let mut reader = png::Decoder::new(BufReader::new(File::open(path)?)).read_info()?;
        let mut expected =
            vec![0; reader.output_buffer_size().context("expected.png is too large")?];
        reader.next_frame(&mut expected)?;
        let actual = session.read_output()?.context("it drew nothing")?.to_rgba8();
        ensure!(
            actual.len() == expected.len(),
            "expected.png is not 8-bit RGBA of the target's size"
        );
        let pixels = actual.chunks(4).zip(expected.chunks(4));
        let is_close = |(a, b): (&u8, &u8)| a.abs_diff(*b) <= TOLERANCE_LEVELS;
        let share = pixels.clone().filter(|(a, b)| a.iter().zip(*b).all(is_close)).count() as f64
            / pixels.len() as f64;
        ensure!(
            share >= LEAST_MATCH,
            "only {:.0}% of the pixels match expected.png",
            100.0 * share
        );
        Ok(true)
    }
}

/// The times until a frame is submitted, and until it is complete.
fn run(session: &mut Session, commands: &[Command]) -> Result<(Duration, Duration)> {
    let start = Instant::now();
    session.execute_batch(commands)?;
    let submitted = start.elapsed();
    while session.wait_reply()?.is_some() {}
    session.wait_idle()?;
    Ok((submitted, start.elapsed()))
}

fn payload_bytes(command: &Command) -> usize {
    match command {
        Command::WriteBuffer(write) => write.data.len(),
        Command::WriteTexture(write) => write.data.len(),
        Command::CreateShaderModule(module) => module.code.bytes().len(),
        _ => 0,
    }
}
