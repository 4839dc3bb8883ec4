//! `drp2 serve`.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};

use drp2::{Command, Peer, Reply, Session, command::ErrorReport};
use drp2_wire::{
    MAX_FRAME_BYTES, Metadata, Target,
    error::{INPUT_SIZE, TEXT_ENCODING},
    json::{Dialect, read_command, write_command},
};

use crate::{
    args::Serve,
    connect::Source,
    frames::default_format,
    outcome::{Result, Status, Stop},
    picture::Picture,
    terminal,
    verdict::Refusal,
};

const BUFFER_BYTES: usize = 1 << 16;

pub(crate) fn serve(arguments: &Serve) -> Result<Status> {
    let Serve { output, device, session: options } = arguments;
    let metadata = Metadata { profile: options.profile.clone(), ..Metadata::default() };
    let mut session = Source::for_running(device).connect(&metadata, Peer::Live)?;
    let format = options.target_format.unwrap_or(default_format(options.profile.as_deref()));
    if let Some(size) = options.size {
        session.set_target(size.width, size.height, format)?;
    }
    let mut server = Server {
        session,
        canvas: options.size.map(|s| Target {
            width: s.width,
            height: s.height,
            format: Some(format),
        }),
        output: BufWriter::with_capacity(BUFFER_BYTES, io::stdout().lock()),
        is_heard: true,
        status: Status::Success,
    };
    server.serve(BufReader::with_capacity(BUFFER_BYTES, io::stdin().lock()))?;
    server.session.wait_idle()?;
    if let Some(path) = output {
        Picture::save(&mut server.session, path)?;
    }
    Ok(server.status)
}

struct Server<W> {
    session: Session,
    canvas: Option<Target>,
    output: W,
    /// Whether the client still reads.
    is_heard: bool,
    status: Status,
}

impl<W: Write> Server<W> {
    fn serve(&mut self, mut input: BufReader<impl Read>) -> Result {
        let unreadable = |error| Stop::because(format_args!("cannot read standard input: {error}"));
        let mut line = Vec::new();
        for number in 1_u64.. {
            // The next read may block, and the client may be waiting for us.
            if !input.buffer().contains(&b'\n') {
                self.send_replies(Session::wait_reply)?;
                self.is_heard &= terminal::is_heard(self.output.flush())?;
            }
            line.clear();
            let mut limited = input.by_ref().take(MAX_FRAME_BYTES);
            if !self.is_heard || limited.read_until(b'\n', &mut line).map_err(unreadable)? == 0 {
                break;
            }
            let result = if limited.limit() == 0 && !line.ends_with(b"\n") {
                input.skip_until(b'\n').map_err(unreadable)?;
                Err(INPUT_SIZE.error().into())
            } else {
                self.execute(&line)
            };
            match result {
                Ok(()) => self.send_replies(Session::poll_reply)?,
                Err(Stop::Refused(refusal)) => self.refuse(number, &refusal)?,
                Err(stop) => return Err(stop),
            }
        }
        Ok(())
    }

    fn execute(&mut self, line: &[u8]) -> Result {
        let text = str::from_utf8(line).map_err(|_| TEXT_ENCODING.error())?;
        let text = text.trim_start_matches('\u{feff}').trim_ascii();
        if text.is_empty() {
            return Ok(());
        }
        let dialect = Dialect::of_profile(Some(self.session.profile().name()));
        Ok(self.session.execute(&read_command(text, dialect, self.canvas)?)?)
    }

    /// The error takes its turn after the replies to earlier commands.
    fn refuse(&mut self, line_number: u64, refusal: &Refusal) -> Result {
        self.status = Status::Failure;
        self.send_replies(Session::wait_reply)?;
        let message =
            format!("line {line_number}: [{}] {}", refusal.error.rule.id, refusal.message());
        let report = ErrorReport { message, ..ErrorReport::from(&refusal.error) };
        self.send(&Command::Error(Box::new(report)))
    }

    fn send_replies(&mut self, next: fn(&mut Session) -> drp2::Result<Option<Reply>>) -> Result {
        while let Some(reply) = next(&mut self.session).transpose() {
            // A client that awaits a reply must hear why it will not come.
            let command = reply.map(|reply| reply.command).unwrap_or_else(|error| {
                self.status = Status::Failure;
                Command::Error(Box::new(ErrorReport::from(&error)))
            });
            self.send(&command)?;
        }
        Ok(())
    }

    fn send(&mut self, command: &Command) -> Result {
        self.is_heard &= terminal::is_heard(write_command(&mut self.output, command))?;
        Ok(())
    }
}
