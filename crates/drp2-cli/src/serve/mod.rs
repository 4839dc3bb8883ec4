//! `drp2 serve`.

mod outbox;

use std::io::{self, BufRead, BufReader, Read};

use drp2::{Command, Peer, Reply, Session, command::ErrorReport};
use drp2_wire::{
    MAX_FRAME_BYTES, Metadata, Target,
    error::{INPUT_SIZE, TEXT_ENCODING},
    json::{Dialect, read_command, write_command},
};
use outbox::Outbox;

use crate::{
    args::Serve,
    connect::Source,
    frames::default_format,
    outcome::{Result, Status, Stop},
    output::{Kind, Output},
    picture::{self, Picture},
    terminal,
    verdict::Refusal,
};

const BUFFER_BYTES: usize = 1 << 16;
const CAPTURE: Kind = Kind { name: "a capture", signature: b"{\"drp2_capture\"" };

pub(crate) fn serve(arguments: &Serve) -> Result<Status> {
    let Serve { output, record, device, session: options } = arguments;
    let output = Output::optional(output.as_deref(), picture::PNG)?;
    let record = Output::optional(record.as_deref(), CAPTURE)?;
    let metadata = Metadata { profile: options.profile.clone(), ..Metadata::default() };
    let mut session = Source::for_running(device).connect(&metadata, Peer::Live)?;
    let format = options.target_format.unwrap_or(default_format(options.profile.as_deref()));
    if let Some(size) = options.size {
        session.set_target(size.width, size.height, format)?;
    }
    if let Some(record) = &record {
        session.record_to(record.create()?)?;
    }
    let canvas =
        options.size.map(|s| Target { width: s.width, height: s.height, format: Some(format) });
    let mut server = Server {
        session,
        canvas,
        is_recording: record.is_some(),
        pending: Vec::new(),
        unsent: Vec::new(),
        outbox: Outbox::new(),
        status: Status::Success,
    };
    let served = server.serve(BufReader::with_capacity(BUFFER_BYTES, io::stdin().lock()));
    let Server { mut session, outbox, status, .. } = server;
    served.and(terminal::unless_unread(outbox.close()))?;
    session.stop_recording()?;
    session.wait_idle()?;
    if let Some(output) = &output {
        Picture::save(&mut session, output)?;
    }
    Ok(status)
}

struct Server {
    session: Session,
    canvas: Option<Target>,
    is_recording: bool,
    /// Commands that have yet to run, after their line numbers. Those that arrive together run
    /// as one batch, so that their submissions reach the GPU together.
    pending: Vec<(u64, Command<'static>)>,
    unsent: Vec<u8>,
    outbox: Outbox,
    status: Status,
}

impl Server {
    fn serve(&mut self, mut input: BufReader<impl Read>) -> Result {
        let unreadable = |error| Stop::because(format_args!("cannot read standard input: {error}"));
        let mut line = Vec::new();
        for number in 1_u64.. {
            // The next read may block, and the client may be waiting for us.
            if !input.buffer().contains(&b'\n') && !self.catch_up() {
                break;
            }
            line.clear();
            let mut limited = input.by_ref().take(MAX_FRAME_BYTES);
            if limited.read_until(b'\n', &mut line).map_err(unreadable)? == 0 {
                break;
            }
            let queued = if limited.limit() == 0 && !line.ends_with(b"\n") {
                input.skip_until(b'\n').map_err(unreadable)?;
                Err(INPUT_SIZE.error().into())
            } else {
                self.queue(number, &line)
            };
            match queued {
                Ok(()) => {}
                Err(Stop::Refused(refusal)) => {
                    self.run_pending();
                    self.refuse(number, &refusal);
                }
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }

    fn queue(&mut self, line_number: u64, line: &[u8]) -> Result {
        let text = str::from_utf8(line).map_err(|_| TEXT_ENCODING.error())?;
        let text = text.trim_start_matches('\u{feff}').trim_ascii();
        if text.is_empty() {
            return Ok(());
        }
        let dialect = Dialect::of_profile(Some(self.session.profile().name()));
        let command = read_command(text, dialect, self.canvas)?;
        let ends_batch = match command {
            // It may choose the dialect of the next line.
            Command::HelloRenderer(_) => true,
            // A batch is a frame of the capture, which must not depend on timing.
            Command::QueueSubmit(_) => self.is_recording,
            _ => false,
        };
        self.pending.push((line_number, command));
        if ends_batch {
            self.run_pending();
        }
        Ok(())
    }

    fn run_pending(&mut self) {
        let pending = std::mem::take(&mut self.pending);
        let (mut rest, mut latest_line) = (pending.iter(), 0);
        while rest.len() > 0 {
            let commands = rest.by_ref().map(|(line_number, command)| {
                latest_line = *line_number;
                command
            });
            if let Err(error) = self.session.execute_batch(commands) {
                self.refuse(latest_line, &Refusal::new(error, None));
            }
        }
    }

    /// Answers all that has been read. False if the client no longer listens.
    fn catch_up(&mut self) -> bool {
        self.run_pending();
        self.send_replies();
        self.outbox.post(&mut self.unsent)
    }

    /// The error takes its turn after the replies to earlier commands.
    fn refuse(&mut self, line_number: u64, refusal: &Refusal) {
        self.send_replies();
        let message =
            format!("line {line_number}: [{}] {}", refusal.error.rule.id, refusal.message());
        self.send_error(ErrorReport { message, ..ErrorReport::from(&refusal.error) });
    }

    fn send_replies(&mut self) {
        while let Some(reply) = self.session.wait_reply().transpose() {
            match reply {
                Ok(Reply { command, .. }) => self.send(&command),
                // A client that awaits a reply must hear why it will not come.
                Err(error) => self.send_error(ErrorReport::from(&error)),
            }
        }
    }

    fn send_error(&mut self, report: ErrorReport) {
        self.status = Status::Failure;
        self.send(&Command::Error(Box::new(report)));
    }

    fn send(&mut self, command: &Command) {
        write_command(&mut self.unsent, command).expect("a command is JSON, and memory takes it");
        if self.unsent.len() > BUFFER_BYTES {
            self.outbox.post(&mut self.unsent);
        }
    }
}
