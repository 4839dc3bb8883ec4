//! `drp2 validate` and `drp2 run`.

use std::{
    io::{BufWriter, Write},
    ops::ControlFlow,
    path::Path,
};

use drp2_wire::json::write_command;

use crate::{
    args::{Run, Validate},
    connect::Source,
    live::Live,
    outcome::{Result, Status, Stop},
    output::{Kind, Output},
    picture::{self, Picture},
    play::Player,
    terminal::{self, Progress, printable, shown},
    verdict::{Line, Verdict},
};

const REPLIES: Kind =
    Kind { name: "a file of replies", signature: b"{\"cmd\":\"QueueSubmitReply\"" };

pub(crate) fn validate(arguments: &Validate) -> Result<Status> {
    let Validate { inputs, device, playback, json } = arguments;
    let (source, whole) = (Source::for_checking(device), Progress::new());
    let mut status = Status::Success;
    for (index, path) in inputs.iter().enumerate() {
        let progress = whole.part(index, inputs.len());
        progress.name(path);
        let result = Player::open(path, source, playback).and_then(|mut player| {
            player.play(&progress, |_| Ok(()))?;
            Ok(format!("valid, {}", player.frames.summary()))
        });
        status = status.max(progress.aside(|| announce(path, &result, *json))?);
    }
    Ok(status)
}

pub(crate) fn run(arguments: &Run) -> Result<Status> {
    announce(&arguments.input, &execute(arguments), arguments.json)
}

/// Prints the verdict on one input: a summary of what was done, or why it stopped.
pub(crate) fn announce(path: &Path, result: &Result<String>, is_json: bool) -> Result<Status> {
    if is_json {
        let (verdict, input) = (&Verdict::of(result), &*path.to_string_lossy());
        terminal::say_json(&Line { verdict, input, more: () })?;
    }
    match result {
        Ok(_) if is_json => Ok(Status::Success),
        Ok(summary) => {
            terminal::say(format!("{}: {summary}", shown(path))).map(|()| Status::Success)
        }
        Err(Stop::Refused(_)) if is_json => Ok(Status::Failure),
        Err(stop) => Ok(stop.report()),
    }
}

fn execute(arguments: &Run) -> Result<String> {
    let Run { input, output, replies, live, device, playback, .. } = arguments;
    let output = Output::optional(output.as_deref(), picture::PNG)?;
    let replies = Output::optional(replies.as_deref(), REPLIES)?;
    if live.window && device.backend.is_some_and(|backend| !backend.can_draw()) {
        return Err(Stop::because("null has no windows; name another `--backend`"));
    }
    let mut live = live.window.then(|| Live::new(input, live)).transpose()?;
    let (source, progress) = (Source::for_running(device), Progress::new());
    progress.name(input);
    let mut player = Player::open(input, source, playback)?;
    if let (Some(live), Some(_)) = (&mut live, &player.frames.input.metadata.capabilities) {
        live.use_own_device(source)?;
    }
    player.frames.may_be_cut = true;
    let replies = replies.map(|out| out.create().map(|(file, it)| (BufWriter::new(file), it)));
    let (mut replies, mut lacks_shading) = (replies.transpose()?, false);
    let receive = |reply: drp2::Reply| {
        let Some((file, draft)) = &mut replies else { return Ok(()) };
        lacks_shading |= reply.is_exact.contains(&false);
        write_command(file, &reply.command).map_err(Stop::writing(&draft.path))
    };
    let played = player.play_watched(&progress, receive, |session, frame| match &mut live {
        Some(live) => live.show(session, frame.time_seconds),
        None => Ok(ControlFlow::Continue(())),
    });
    // The replies before a refusal are worth keeping, but not in place of those of a whole run.
    let is_refused = matches!(played, Err(Stop::Refused(_)));
    if let Some((mut file, draft)) = replies
        && (played.is_ok() || (is_refused && !draft.path.is_file()))
    {
        file.flush().map_err(Stop::writing(&draft.path))?;
        drop(file);
        draft.commit()?;
    }
    played?;
    drop(progress);
    if lacks_shading {
        terminal::note("warning: the replies lack what shaders would write, as null runs none");
    }
    for warning in [&player.frames.clipping, &player.frames.cut].into_iter().flatten() {
        terminal::note(format_args!("warning: {warning}"));
    }
    let adapter = player.session.device().adapter();
    let (frames, name) = (player.frames.summary(), printable(&adapter.name));
    let mut summary = format!("ran {frames} on {} ({name})", adapter.backend);
    if let Some(output) = &output {
        let size = Picture::save(&mut player.session, output)?;
        summary += &format!("; saved {} ({size})", shown(&output.path));
    }
    if let Some(live) = &mut live {
        live.hold(&mut player.session)?;
    }
    Ok(summary)
}
