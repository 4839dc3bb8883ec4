//! `drp2 convert`.

mod rects;

use std::{
    borrow::Cow,
    fs::{self, File},
    io::BufWriter,
    path::Path,
};

use drp2::{
    Command, Profile, TextureDimension, TextureUsage,
    command::{CreateTexture, DATOVIZ_TARGET_ID, TARGET_ID},
};
use drp2_wire::{
    Error, Frame, Input, Place, dvzr, error::NOT_ENCODABLE, json::DocumentWriter, packet::Packet,
};
use rects::Rects;

use crate::{
    args::{Convert, WireFormat},
    frames::{Frames, Surface},
    outcome::{Result, Status, Stop},
    run::announce,
    staging::Staging,
    terminal::{Progress, shown},
};

pub(crate) fn convert(arguments: &Convert) -> Result<Status> {
    announce(&arguments.input, &rewrite(arguments), arguments.json)
}

fn format_of(output: &Path) -> Result<WireFormat> {
    match output.extension().map(|end| end.to_string_lossy().to_lowercase()).as_deref() {
        Some("json") => Ok(WireFormat::Json),
        Some("dvzr") => Ok(WireFormat::Dvzr),
        Some("packets") | None => Ok(WireFormat::Packets),
        Some(_) => Err(Stop::writing(output)("name its format with `--to json|dvzr|packets`")),
    }
}

/// What is there may be the only copy of a stream, as after `drp2 convert *.json`.
fn require_free(output: &Path, format: WireFormat) -> Result {
    let is_free = match output.symlink_metadata() {
        Ok(existing) if format == WireFormat::Json => existing.is_file() && existing.len() == 0,
        Ok(_) => fs::read_dir(output).is_ok_and(|mut entries| entries.next().is_none()),
        Err(_) => true,
    };
    is_free
        .then_some(())
        .ok_or_else(|| Stop::writing(output)("it exists; remove it, or name another"))
}

fn rewrite(arguments: &Convert) -> Result<String> {
    let Convert { input, output, to, playback, .. } = arguments;
    let format = to.map_or_else(|| format_of(output), Ok)?;
    require_free(output, format)?;
    let mut frames = Frames::new(Input::open(input, &playback.session.overrides())?, playback);
    if format != WireFormat::Json && frames.input.metadata.capabilities.is_some() {
        return Err(
            Error::at(NOT_ENCODABLE.error().detail("`capabilities`"), Place::file(input)).into()
        );
    }
    let staging = Staging::beside(output).map_err(Stop::writing(output))?;
    let (staged, progress) = (&staging.path(), Progress::new());
    progress.name(input);
    match format {
        WireFormat::Json => write_json(&mut frames, staged, &progress)?,
        WireFormat::Dvzr => {
            let mut writer = dvzr::Writer::create(staged)?;
            write_native(&mut frames, &progress, |commands, time| {
                writer.write_frame(commands, time)
            })?;
            writer.finish()?;
        }
        WireFormat::Packets => {
            fs::create_dir(staged).map_err(Stop::writing(output))?;
            let mut next_index = 0;
            write_native(&mut frames, &progress, |commands, _| {
                Packet::new(commands, next_index)?.save(staged, next_index)?;
                next_index += 1;
                Ok(())
            })?;
        }
    }
    staging.commit().map_err(Stop::writing(output))?;
    Ok(format!("wrote {} to {}", frames.summary(), shown(output)))
}

fn write_json(frames: &mut Frames, path: &Path, progress: &Progress) -> Result {
    let file = BufWriter::with_capacity(1 << 16, File::create(path).map_err(Stop::writing(path))?);
    let mut writer =
        DocumentWriter::new(file, &frames.input.metadata).map_err(Stop::writing(path))?;
    writer.annotations = frames.input.annotations();
    while let Some((frame, _)) = frames.next()? {
        let written = writer.write_frame(frame.commands(), frame.target, frame.time_seconds);
        written.map_err(Stop::writing(path))?;
        progress.set(frames.input.fraction_read());
    }
    writer.finish().map(drop).map_err(Stop::writing(path))
}

/// Datoviz's formats say nothing of a target, so it becomes a texture, as in its own recordings.
fn write_native(
    frames: &mut Frames,
    progress: &Progress,
    mut write: impl FnMut(&[Command], Option<f64>) -> drp2_wire::Result,
) -> Result {
    let is_datoviz = frames.input.metadata.profile.as_deref() == Some(Profile::Datoviz.name());
    let mut rects = (!is_datoviz).then(Rects::default);
    while let Some((frame, new_target)) = frames.next()? {
        if let Some(rects) = &mut rects {
            require_unmoved(rects, &frame, frames.current)?;
        }
        let mut commands = Cow::Borrowed(frame.commands());
        rename_target(&mut commands);
        let is_greeting = |command: &&Command| command.name().contains("Hello");
        let inserted = new_target.map(|target| {
            let at = commands.iter().take_while(is_greeting).count();
            commands.to_mut().insert(at, create_target(target));
            at
        });
        write(&commands, frame.time_seconds).map_err(|error| in_input(error, &frame, inserted))?;
        progress.set(frames.input.fraction_read());
    }
    Ok(())
}

fn require_unmoved(rects: &mut Rects, frame: &Frame, target: Option<Surface>) -> Result {
    for (index, command) in frame.commands().iter().enumerate() {
        if let Some(what) = rects.moved(command, target.map(|target| target.size)) {
            let error = NOT_ENCODABLE.error().detail(what).at_command(index, Some(command.name()));
            return Err(in_input(Error::Refused { error, place: None }, frame, None).into());
        }
    }
    Ok(())
}

/// Datoviz refuses id 0.
fn rename_target(commands: &mut Cow<[Command]>) {
    for index in 0..commands.len() {
        let Command::BeginRenderPass(pass) = &commands[index] else { continue };
        let mut renamed = pass.clone();
        for color in &mut renamed.color_attachments {
            let ids = color.resolve_target_texture_id.iter_mut().chain([&mut color.texture_id]);
            ids.filter(|id| **id == TARGET_ID).for_each(|id| *id = DATOVIZ_TARGET_ID);
        }
        if renamed != *pass {
            commands.to_mut()[index] = Command::BeginRenderPass(renamed);
        }
    }
}

fn create_target(Surface { size, format }: Surface) -> Command<'static> {
    Command::CreateTexture(Box::new(CreateTexture {
        id: DATOVIZ_TARGET_ID,
        dimension: TextureDimension::D2,
        width: size.width,
        height: size.height,
        depth: 1,
        format,
        usage: TextureUsage::RENDER_ATTACHMENT | TextureUsage::COPY_SRC,
        mip_level_count: 1,
        sample_count: 1,
        color_role: None,
        label: String::new(),
    }))
}

/// Moves a writer's error to the command that the input has, before one was `inserted`.
fn in_input(failure: Error, frame: &Frame, inserted: Option<usize>) -> Error {
    let Error::Refused { mut error, .. } = failure else { return failure };
    let own =
        |index| frame.first_index + index - usize::from(inserted.is_some_and(|at| at < index));
    error.command_index = error.command_index.map(own);
    let place = error.command_index.and_then(|index| frame.place(index));
    Error::Refused { error, place: place.map(Box::new) }
}
