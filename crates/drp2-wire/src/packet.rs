//! DRP2's binary packets: a header and C structs, with the bulk data in an arena beside them.

use std::{
    borrow::Cow,
    collections::VecDeque,
    fs,
    path::{Path, PathBuf},
};

use drp2_core::{Command, require};

use crate::{
    Error, Frame, Place, Result,
    datoviz::{
        self,
        bytes::ByteReader,
        field::{Cursor, Field},
    },
    error::{FORMAT_VERSION, PACKET_FRAMING},
    frame::Origins,
    input::FrameSource,
    source::{FileReader, Source, within_limit},
};

pub(crate) const EXTENSION: &str = "packet";
const ARENA_EXTENSION: &str = "arena";

const MAGIC: u64 = u64::from_le_bytes(*b"DVP2PKT\0");
const HEADER_BYTES: u16 = 56;
const RECORD_BYTES: usize = 32;
const MAJOR_VERSION: u16 = 2;
const NO_PAYLOAD: u64 = u64::MAX;
/// Records and payloads start at multiples of this.
const ALIGNMENT: usize = 8;

/// The kind of packet that ends a frame. Kinds 1 and 2, set-up and update, may come before it.
const FRAME_KIND: u16 = 3;

structs! {
    Header, align 8 {
        magic: u64,
        header_bytes: u16,
        major: u16,
        minor: u16,
        kind: u16,
        flags: u32,
        command_count: u32,
        command_bytes: u64,
        arena_bytes: u64,
        resource_version: u64,
        frame_index: u64,
    };
    Record, align 8 { opcode: u32, flags: u32, body_bytes: u32, payload_offset: u64, payload_bytes: u64 };
}

#[inline]
fn framing(holds: bool, part: &str, expected: u64, actual: u64) -> drp2_core::Result {
    require!(holds, PACKET_FRAMING.error().detail(part).expected(expected, actual));
    Ok(())
}

#[inline]
fn exactly(part: &str, expected: impl Into<u64>, actual: impl Into<u64>) -> drp2_core::Result {
    let (expected, actual) = (expected.into(), actual.into());
    framing(expected == actual, part, expected, actual)
}

impl Header {
    fn of(packet: &[u8]) -> drp2_core::Result<Self> {
        let header = Self::read(&mut ByteReader::new(packet))?;
        require!(
            header.magic == MAGIC,
            PACKET_FRAMING.error().detail("it does not start with DVP2PKT")
        );
        require!(
            header.major == MAJOR_VERSION,
            FORMAT_VERSION.error().expected(MAJOR_VERSION, header.major)
        );
        exactly("the header's size", HEADER_BYTES, header.header_bytes)?;
        exactly("the header's flags", 0_u32, header.flags)?;
        require!(
            (1..=FRAME_KIND).contains(&header.kind),
            PACKET_FRAMING.error().detail("its kind").expected("1 to 3", header.kind)
        );
        let size_bytes = header.command_bytes.saturating_add(HEADER_BYTES.into());
        exactly("its size in bytes", size_bytes, packet.len() as u64)?;
        Ok(header)
    }
}

#[inline(always)]
fn read_record<'a>(
    records: &mut ByteReader,
    arena: &'a [u8],
    commands: &mut Vec<Command<'a>>,
) -> drp2_core::Result {
    let record = Record::read(&mut ByteReader::new(records.take(RECORD_BYTES)?))?;
    exactly("a record's flags", 0_u32, record.flags)?;
    let mut body = ByteReader::new(records.take(record.body_bytes as usize)?);
    records.align(ALIGNMENT);
    let start = if record.payload_offset == NO_PAYLOAD {
        arena.len() as u64
    } else {
        record.payload_offset
    };
    let end = start.saturating_add(record.payload_bytes);
    framing(end <= arena.len() as u64, "the arena's size in bytes", end, arena.len() as u64)?;
    let payload = Cow::Borrowed(&arena[start as usize..end as usize]);
    datoviz::read_command(record.opcode, &mut body, payload, commands)?;
    exactly("a record's size in bytes", body.offset as u64, record.body_bytes)
}

/// Appends a packet's commands, and returns where each starts. `first_index` is that of
/// `commands[0]` in the whole input.
fn read_into<'a>(
    commands: &mut Vec<Command<'a>>,
    first_index: usize,
    source: &Source,
    packet: &[u8],
    arena: &'a [u8],
) -> Result<Vec<usize>> {
    let header = Header::of(packet).map_err(|error| source.refuse(error, 0))?;
    let (needed, present) = (header.arena_bytes, arena.len() as u64);
    framing(needed <= present, "the arena's size in bytes", needed, present)
        .map_err(|error| source.refuse(error, 0))?;
    let mut records = ByteReader::new(packet);
    records.offset = HEADER_BYTES.into();
    let mut offsets =
        Vec::with_capacity((header.command_count as usize).min(packet.len() / RECORD_BYTES));
    commands.reserve(offsets.capacity());
    for index in (first_index + commands.len()..).take(header.command_count as usize) {
        let offset = records.offset;
        read_record(&mut records, &arena[..needed as usize], commands).map_err(|mut error| {
            error.command_index = Some(index);
            source.refuse(error, offset)
        })?;
        offsets.push(offset);
    }
    exactly("the size of its records", records.offset as u64, packet.len() as u64)
        .map_err(|error| source.refuse(error, records.offset))?;
    Ok(offsets)
}

/// Decodes a packet. The commands borrow their payloads from `arena`.
pub fn read<'a>(packet: &[u8], arena: &'a [u8]) -> Result<Vec<Command<'a>>> {
    let mut commands = Vec::new();
    read_into(&mut commands, 0, &Source::binary(Path::new("")), packet, arena)?;
    Ok(commands)
}

/// An encoded packet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Packet {
    /// The header and the records: a `.packet` file.
    pub bytes: Vec<u8>,
    /// The payloads that the records point into: an `.arena` file.
    pub arena: Vec<u8>,
}

impl Packet {
    /// Encodes one frame, in order. Splitting it into set-up, update and frame packets would move
    /// every destroy ahead of the draws. An error counts commands from the start of the frame.
    pub fn new(commands: &[Command], frame_index: u64) -> drp2_core::Result<Self> {
        let (mut records, mut arena) = (Vec::new(), Vec::new());
        for (index, command) in commands.iter().enumerate() {
            write_record(command, &mut records, &mut arena)
                .map_err(|error| error.at_command(index, Some(command.name())))?;
        }
        let header = Header {
            magic: MAGIC,
            header_bytes: HEADER_BYTES,
            major: MAJOR_VERSION,
            minor: 0,
            kind: FRAME_KIND,
            flags: 0,
            command_count: commands.len() as u32,
            command_bytes: records.len() as u64,
            arena_bytes: arena.len() as u64,
            resource_version: frame_index + 1,
            frame_index,
        };
        let mut bytes = Vec::new();
        header.write(&mut bytes)?;
        bytes.append(&mut records);
        Ok(Self { bytes, arena })
    }

    /// Saves it in `folder`, under a name that sorts by `frame_index`.
    pub fn save(&self, folder: &Path, frame_index: u64) -> Result {
        let stem = folder.join(format!("{frame_index:08}-{FRAME_KIND}-frame"));
        for (extension, bytes) in [(EXTENSION, &self.bytes), (ARENA_EXTENSION, &self.arena)] {
            let path = stem.with_extension(extension);
            if !bytes.is_empty() {
                fs::write(&path, bytes).map_err(Error::io(&path))?;
            }
        }
        Ok(())
    }
}

fn write_record(
    command: &Command,
    records: &mut Vec<u8>,
    arena: &mut Vec<u8>,
) -> drp2_core::Result {
    let (opcode, mut body) = (datoviz::opcode_of(command)?, Vec::new());
    let payload = datoviz::write_command(command, &mut body)?;
    let (mut payload_offset, mut payload_bytes) = (NO_PAYLOAD, 0);
    if let Some(payload) = payload {
        arena.align(ALIGNMENT);
        (payload_offset, payload_bytes) = (arena.len() as u64, payload.len() as u64);
        arena.extend_from_slice(&payload);
    }
    let body_bytes = body.len() as u32;
    Record { opcode, flags: 0, body_bytes, payload_offset, payload_bytes }.write(records)?;
    records.append(&mut body);
    records.align(ALIGNMENT);
    Ok(())
}

/// Packet files in the order that they run.
pub(crate) struct Files {
    unread: VecDeque<PathBuf>,
    count: usize,
    limit_bytes: u64,
}

impl Files {
    pub(crate) fn new(paths: Vec<PathBuf>, limit_bytes: u64) -> Self {
        Self { count: paths.len(), unread: paths.into(), limit_bytes }
    }
}

impl FrameSource for Files {
    fn next_frame(&mut self, first_index: usize) -> Result<Option<Frame>> {
        let (mut packets, mut arenas, mut size_bytes) = (Vec::new(), Vec::new(), 0);
        let read = |path: &Path| {
            let mut file = FileReader::open(path, self.limit_bytes)?;
            file.require_contents(PACKET_FRAMING).and_then(|()| file.read_all())
        };
        while let Some(path) = self.unread.pop_front() {
            let (source, packet) = (Source::binary(&path), read(&path)?);
            let header = Header::of(&packet).map_err(|error| source.refuse(error, 0))?;
            let arena_path = path.with_extension(ARENA_EXTENSION);
            let has_arena = header.arena_bytes > 0;
            if has_arena && !arena_path.is_file() {
                let detail = format_args!("{} is missing", Place::file(&arena_path));
                return Err(source.refuse(PACKET_FRAMING.error().detail(detail), 0));
            }
            let arena = if has_arena { read(&arena_path)? } else { Vec::new() };
            size_bytes += (packet.len() + arena.len()) as u64;
            within_limit(&path, size_bytes, self.limit_bytes)?;
            packets.push((source, packet));
            arenas.push(arena);
            if header.kind == FRAME_KIND {
                break;
            }
        }
        if packets.is_empty() {
            return Ok(None);
        }
        let frame = Frame::borrowing(first_index, arenas, |arenas, origins: &mut Origins| {
            let mut commands = Vec::new();
            for ((source, packet), arena) in packets.into_iter().zip(arenas) {
                let offsets = read_into(&mut commands, first_index, &source, &packet, arena)?;
                origins.extend(source, offsets);
            }
            Ok(commands)
        });
        frame.map(Some)
    }

    fn fraction_read(&self) -> f64 {
        1.0 - self.unread.len() as f64 / self.count as f64
    }
}
