//! Runs one stream on the null backend and on a GPU, and compares their verdicts and bytes.

use std::{cell::Cell, env, fmt::Display, fs::File, io::Write, iter, mem};

use drp2::{
    Backend, Budgets, Capabilities, Code, Command, Device, Error, Profile, Reply, Restrictions,
    Result, Rule, Session, SessionOptions,
    backend::{BackendKind, Null},
    wire::json::{Dialect, read_command},
};
use serde_json::Value;

use crate::tally;

/// The most vertices or workgroups that a GPU is asked for. No check can bound how long work takes.
const MOST_WORK: u64 = 1 << 12;

thread_local! {
    /// Opening a GPU takes longer than a program, so each leaves its device to the next.
    static GPU: Cell<Option<&'static mut Option<Device>>> = const { Cell::new(None) };
}

pub struct Lockstep {
    null: Session<Null>,
    gpu: Option<Session>,
    /// What the GPU has yet to be given, with null's refusal of it.
    batch: Vec<(Command<'static>, Option<Error>)>,
    transcript: Option<File>,
    is_verbose: bool,
}

impl Lockstep {
    /// Runs `program` on null, and on the backend that `DRP2_FUZZ_BACKEND` names.
    pub fn run(program: impl FnOnce(&mut Self)) {
        // Leaked, since the layer's own thread-local state may be gone before ours is dropped.
        let kept = GPU.take().unwrap_or_else(|| Box::leak(Box::new(open_gpu())));
        let null = Null::new();
        let capabilities = kept.as_ref().map_or(null.capabilities(), Device::capabilities).clone();
        let null = Device::restricted(null.with_capabilities(capabilities), &small_device());
        let mut sessions = Self {
            null: Session::new(null, SessionOptions::default()),
            gpu: kept.take().map(|device| Session::new(device, SessionOptions::default())),
            batch: Vec::new(),
            is_verbose: env::var_os("DRP2_FUZZ_VERBOSE").is_some(),
            transcript: env::var_os("DRP2_FUZZ_TRANSCRIPT").map(|path| File::create(path).unwrap()),
        };
        program(&mut sessions);
        sessions.flush();
        sessions.compare_results();
        close(sessions.null);
        *kept = sessions.gpu.map(close);
        GPU.set(Some(kept));
        tally::end_program();
    }

    pub fn capabilities(&self) -> &Capabilities {
        self.null.device().capabilities()
    }

    /// Runs a command, and returns it if it was accepted. Two other lines are the host's doing:
    /// `{"target": [width, height, format]}`, and `{"flush": true}`, which ends a batch.
    pub fn line(&mut self, line: &str) -> Option<Command<'static>> {
        if let Some(file) = &mut self.transcript {
            writeln!(file, "{line}").unwrap();
        }
        if line.starts_with(r#"{"flush""#) || line.starts_with(r#"{"target""#) {
            self.flush();
            self.set_target(line);
            return None;
        }
        let is_datoviz = self.null.profile() == Profile::Datoviz;
        let dialect = if is_datoviz { Dialect::Datoviz } else { Dialect::Standard };
        let command = read_command(line, dialect, None)
            .inspect_err(|error| self.note_refusal(error.rule().unwrap(), error))
            .ok()?;
        if self.gpu.is_some() && work(&command) > MOST_WORK {
            return None;
        }
        let refusal = self.null.execute(&command).err();
        let accepted = refusal.is_none().then(|| command.clone());
        match &refusal {
            None => _ = tally::count("accepted", command.name()),
            Some(error) => self.note_refusal(error.rule, error),
        }
        self.batch.push((command, refusal));
        accepted
    }

    fn note_refusal(&self, rule: &'static Rule, error: &dyn Display) {
        let message = error.to_string();
        assert!(rule.code != Code::Internal, "{message}");
        tally::count("refused", rule.id);
        if self.is_verbose {
            eprintln!("{message}");
        }
    }

    fn set_target(&mut self, line: &str) -> Option<()> {
        let target = serde_json::from_str::<Value>(line).ok()?.get("target")?.clone();
        let (width, height, format) = serde_json::from_value(target).ok()?;
        let expected = self.null.set_target(width, height, format);
        let actual = self.gpu.as_mut()?.set_target(width, height, format);
        compare_verdicts(expected.as_ref().err(), actual.as_ref().err());
        Some(())
    }

    fn flush(&mut self) {
        let batch = mem::take(&mut self.batch);
        let Some(gpu) = &mut self.gpu else { return };
        for run in batch.split_inclusive(|(_, refusal)| refusal.is_some()) {
            let actual = gpu.execute_batch(run.iter().map(|(command, _)| command));
            compare_verdicts(run[run.len() - 1].1.as_ref(), actual.as_ref().err());
        }
    }

    fn compare_results(&mut self) {
        let (expected, picture) = (replies(&mut self.null), self.null.read_output());
        let Some(gpu) = &mut self.gpu else { return };
        let actual = replies(gpu);
        assert_eq!(expected.len(), actual.len(), "the number of replies differs");
        for (expected, actual) in iter::zip(expected, actual) {
            let (Command::QueueSubmitReply(null), Command::QueueSubmitReply(gpu)) =
                (&expected.command, &actual.command)
            else {
                assert_eq!(expected.command.name(), actual.command.name(), "replies differ");
                continue;
            };
            let pairs = iter::zip(&null.readbacks, &gpu.readbacks).zip(expected.is_exact);
            for ((null, gpu), is_exact) in pairs {
                let [expected, actual] = [null, gpu].map(|result| result.data.bytes().unwrap());
                compare_bytes(&null.request().to_string(), expected, actual, is_exact);
            }
        }
        let actual = gpu.read_output();
        compare_verdicts(picture.as_ref().err(), actual.as_ref().err());
        if let (Ok(Some(null)), Ok(gpu)) = (picture, actual) {
            compare_bytes("the output", &null.texels, &gpu.unwrap().texels, null.is_exact);
        }
    }
}

fn open_gpu() -> Option<Device> {
    let kind: BackendKind = env::var("DRP2_FUZZ_BACKEND").ok()?.parse().unwrap();
    kind.can_draw().then(|| Device::restricted(kind.open(None).unwrap(), &small_device()))
}

/// Limits that edge values can reach without exhausting memory.
fn small_device() -> Restrictions {
    Restrictions {
        max_buffer_size: Some(1 << 20),
        max_texture_dimension_1d: Some(256),
        max_texture_dimension_2d: Some(256),
        max_texture_dimension_3d: Some(64),
        budgets: Budgets { max_memory_size: Some(256 << 20), ..Budgets::default() },
        ..Restrictions::default()
    }
}

fn work(command: &Command) -> u64 {
    let counts = match command {
        Command::Draw(draw) => [draw.vertex_count, draw.instance_count, 1],
        Command::DrawIndexed(draw) => [draw.index_count, draw.instance_count, 1],
        Command::DispatchWorkgroups(grid) => [grid.x, grid.y, grid.z],
        _ => return 0,
    };
    counts.into_iter().map(|count| u64::from(count.max(1))).fold(1, u64::saturating_mul)
}

fn replies(session: &mut Session<impl Backend>) -> Vec<Reply> {
    iter::from_fn(|| session.wait_reply().transpose()).collect::<Result<_>>().unwrap()
}

fn close<B: Backend>(session: Session<B>) -> Device<B> {
    let mut device = session.close();
    device.wait_idle().unwrap();
    assert_eq!(device.counters().live, Default::default(), "a closed session left objects");
    device
}

fn compare_verdicts(null: Option<&Error>, gpu: Option<&Error>) {
    let verdict = |error: Option<&Error>| error.map(|error| (error.rule.id, error.command_index));
    let text = |error: Option<&Error>| error.map_or("accepted".into(), Error::to_string);
    assert!(
        verdict(null) == verdict(gpu),
        "verdicts differ: {}; on null: {}",
        text(gpu),
        text(null)
    );
}

fn compare_bytes(what: &str, null: &[u8], gpu: &[u8], is_exact: bool) {
    assert_eq!(null.len(), gpu.len(), "sizes differ in {what}");
    tally::count("read", if is_exact { "exact" } else { "inexact" });
    if is_exact && let Some(at) = iter::zip(null, gpu).position(|(null, gpu)| null != gpu) {
        let shown = at..null.len().min(at + 16);
        let (null, gpu) = (&null[shown.clone()], &gpu[shown]);
        panic!("bytes differ in {what}, from byte {at}: {gpu:02x?}; on null: {null:02x?}");
    }
}
