//! `drp2 serve`.

mod outbox;

use std::io::{self, BufRead, BufReader, Read};

use drp2::{Command, Peer, Reply, Session, command::ErrorReport};
use drp2_wire::{
    Metadata, Target,
    error::{TEXT_ENCODING, too_large},
    json::{Dialect, read_command_within, write_command},
};
use outbox::Outbox;

use crate::{
    args::{Serve, SessionOptions, Size},
    connect::Source,
    frames::default_format,
    outcome::{Result, Status, Stop},
    output::{Draft, Kind, Output},
    picture::{self, Picture},
    play::Owed,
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
    let mut session = Source::for_running(device).connect(&metadata, options, Peer::Live)?;
    let (file, record) = record.map(|record| record.create_growing()).transpose()?.unzip();
    file.map(|file| session.capture_to(file)).transpose()?;
    let mut server = Server {
        session,
        options,
        limit_bytes: options.overrides().limit_bytes(),
        canvas: None,
        owed: Owed::default(),
        is_recording: record.is_some(),
        pending: Vec::new(),
        unsent: Vec::new(),
        outbox: Outbox::new(),
        status: Status::Success,
    };
    server.fit_target()?;
    let served = server.serve(BufReader::with_capacity(BUFFER_BYTES, io::stdin().lock()));
    let Server { mut session, outbox, status, .. } = server;
    served.and(terminal::unless_unread(outbox.close()))?;
    session.stop_capture()?;
    record.map(Draft::commit).transpose()?;
    session.wait_idle()?;
    if let Some(output) = &output {
        Picture::save(&mut session, output)?;
    }
    Ok(status)
}

struct Server<'a> {
    session: Session,
    options: &'a SessionOptions,
    /// Of one line.
    limit_bytes: u64,
    canvas: Option<Target>,
    owed: Owed,
    is_recording: bool,
    /// Commands that have yet to run, after their line numbers. Those that arrive together run
    /// as one batch, so that their submissions reach the GPU together.
    pending: Vec<(u64, Command<'static>)>,
    unsent: Vec<u8>,
    outbox: Outbox,
    status: Status,
}

impl Server<'_> {
    /// Gives the session its target, whose default format follows the profile.
    fn fit_target(&mut self) -> Result {
        let Some(Size { width, height }) = self.options.size else { return Ok(()) };
        let default = default_format(Some(self.session.profile().name()));
        let format = self.options.target_format.unwrap_or(default);
        let canvas = Some(Target { width, height, format: Some(format) });
        if std::mem::replace(&mut self.canvas, canvas) != canvas {
            self.session.set_target(width, height, format)?;
        }
        Ok(())
    }

    fn serve(&mut self, mut input: BufReader<impl Read>) -> Result {
        let unreadable = |error| Stop::because(format_args!("cannot read standard input: {error}"));
        let mut line = Vec::new();
        for number in 1_u64.. {
            // The next read may block, and the client may be waiting for us.
            if !input.buffer().contains(&b'\n') && !self.catch_up() {
                break;
            }
            line.clear();
            let mut limited = input.by_ref().take(self.limit_bytes);
            if limited.read_until(b'\n', &mut line).map_err(unreadable)? == 0 {
                break;
            }
            let queued = if limited.limit() == 0 && !line.ends_with(b"\n") {
                input.skip_until(b'\n').map_err(unreadable)?;
                Err(too_large(self.limit_bytes).into())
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
        let command = read_command_within(text, dialect, self.canvas, self.limit_bytes)?;
        // The handshake may choose the profile, and with it the dialect of the next line.
        let is_hello = matches!(command, Command::HelloRenderer(_));
        // A batch is a frame of the capture, which must not depend on timing.
        let ends_frame = self.is_recording && matches!(command, Command::QueueSubmit(_));
        let is_due = self.owed.is_due_after(&command);
        self.pending.push((line_number, command));
        if is_hello || ends_frame || is_due {
            self.run_pending();
        }
        if is_hello {
            self.fit_target()?;
        }
        if is_due {
            self.send_replies();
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
