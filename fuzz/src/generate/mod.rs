//! Makes programs that are mostly valid. It sees null's verdict on each command, so its picture of
//! the session stays true through refusals and damage.
//!
//! Each four bytes of input seed one step, so that the fuzzer's insertions and deletions add and
//! remove whole steps.

mod bindings;
mod dice;
mod passes;
mod pipelines;
mod resources;
mod shaders;
mod transfers;
mod work;

use std::collections::{BTreeMap, VecDeque};

use drp2::{
    BufferDesc, Command, Extent3d, Id, Profile, TextureDesc, TextureFormat, TextureUsage,
    command::{Extension, TARGET_ID},
};
use serde_json::{Value, json};

use self::{
    bindings::{Group, Layout},
    dice::Dice,
    pipelines::Pipeline,
    work::Work,
};
use crate::Lockstep;

pub fn program(bytes: &[u8], sessions: &mut Lockstep) {
    let mut seeds = bytes.as_chunks().0.iter().map(|&seed| Dice::new(u32::from_le_bytes(seed)));
    let Some(mut dice) = seeds.next() else { return };
    let profile = dice.pick(Profile::ALL);
    let damage_odds = dice.pick(&[None, None, Some(100), Some(20)]);
    let mut generator = Generator { sessions, dice, profile, damage_odds, state: State::default() };
    generator.shake_hands();
    for dice in seeds {
        generator.dice = dice;
        generator.step();
    }
    generator.damage_odds = None;
    generator.read_everything();
}

struct Generator<'a> {
    sessions: &'a mut Lockstep,
    dice: Dice,
    profile: Profile,
    /// One command in this many is damaged.
    damage_odds: Option<u32>,
    state: State,
}

#[derive(Default)]
struct State {
    last_id: Id,
    /// The command that created each live object.
    live: BTreeMap<Id, Value>,
    destroyed: Vec<Id>,
    buffers: BTreeMap<Id, BufferDesc>,
    textures: BTreeMap<Id, TextureDesc>,
    pipelines: Vec<Pipeline>,
    shared_layouts: Vec<Layout>,
    groups: Vec<Group>,
    encoders: Vec<Work>,
    command_buffers: Vec<Work>,
    recordings: Vec<Work>,
    submissions: u64,
    /// The submissions that the transcript has not answered, with their readbacks.
    awaited: VecDeque<(u64, Vec<Value>)>,
    /// The commands accepted since this was last taken.
    accepted: Vec<&'static str>,
}

impl Generator<'_> {
    fn shake_hands(&mut self) {
        let extensions = Extension::ALL.iter().filter(|_| !self.dice.one_in(40));
        let features: Vec<_> =
            extensions.map(|extension| extension.token()).chain(self.profile.feature()).collect();
        let version = json!({"major": 2, "minor": 0});
        self.send_intact(
            &json!({"cmd": "HelloRenderer", "version": version, "requested_features": features}),
        );
        self.send_intact(&json!({"cmd": "RendererHelloReply", "version": version, "status": "ok", "enabled_features": features}));
        if !self.dice.one_in(4) {
            self.set_target();
        }
    }

    /// A step gives up, with `None`, when something that it needs is refused.
    fn step(&mut self) -> Option<()> {
        match self.dice.below(32) {
            0..8 => self.record(Self::render_pass),
            8..11 => self.record(Self::compute_pass),
            11..16 => self.record(Self::transfer),
            16 => self.record(Self::query),
            17..20 => self.record(Self::replay),
            20 => self.keep_recording(),
            21 => self.finish(),
            22..25 => self.submit(),
            _ => self.disturb(),
        }
    }

    /// Something that may come at an awkward time.
    fn disturb(&mut self) -> Option<()> {
        match self.dice.below(16) {
            0..3 => self.write_buffer(),
            3..6 => self.write_texture(),
            6..10 => self.destroy(),
            10..12 => self.create_again(),
            12 => self.set_target(),
            13 => self.track(),
            14 => self.submit(),
            _ => self.send_intact(&json!({"flush": true})),
        }
    }

    fn set_target(&mut self) -> Option<()> {
        use TextureFormat::{Bgra8Unorm, Rgba8Unorm, Rgba8UnormSrgb, Rgba16Float};
        let format = self.dice.pick(&[Rgba8Unorm, Rgba8UnormSrgb, Bgra8Unorm, Rgba16Float]);
        let (width, height) = self.dice.area();
        let usage = TextureUsage::all() - TextureUsage::STORAGE_BINDING;
        self.state.textures.insert(TARGET_ID, TextureDesc::d2(width, height, format, usage));
        self.send_intact(&json!({"target": [width, height, format]}))
    }

    fn fresh_id(&mut self) -> Id {
        if self.profile == Profile::Datoviz
            && self.dice.one_in(2)
            && let Some(id) = self.state.destroyed.pop()
        {
            return id;
        }
        self.state.last_id += 1;
        self.state.last_id
            + if self.dice.one_in(30) { self.dice.pick(&[1 << 20, 1 << 63]) } else { 0 }
    }

    /// Sends a command that takes a new `id`.
    fn create(&mut self, mut command: Value) -> Option<Id> {
        let id = self.fresh_id();
        command["id"] = json!(id);
        if self.dice.one_in(20) {
            command["label"] = json!(self.dice.pick(&["", "a\0b", "\x1b[2J", "é\u{202e}", "%s%n"]));
        }
        self.send(command).map(|()| id)
    }

    /// Sends a command, without its null fields, and now and then with damage.
    fn send(&mut self, mut command: Value) -> Option<()> {
        remove_nulls(&mut command);
        if let Some(odds) = self.damage_odds
            && self.dice.one_in(odds)
        {
            let mut damaged = command.clone();
            self.dice.damage(&mut damaged, self.state.last_id);
            // Most often, the program goes on with what it meant to say.
            if self.send_intact(&damaged).is_some() && !self.dice.one_in(4) {
                return Some(());
            }
        }
        self.send_intact(&command)
    }

    fn send_intact(&mut self, command: &Value) -> Option<()> {
        let accepted = self.sessions.line(&command.to_string())?;
        let state = &mut self.state;
        state.accepted.push(accepted.name());
        if accepted.name().starts_with("Create") {
            state.live.insert(command["id"].as_u64()?, command.clone());
        } else if accepted.name().starts_with("Destroy") {
            let id = command.as_object()?.values().find_map(Value::as_u64)?;
            state.live.remove(&id);
            state.buffers.remove(&id);
            state.textures.remove(&id);
            state.pipelines.retain(|pipeline| pipeline.id != id);
            state.groups.retain(|group| !group.objects.contains(&id));
            state.recordings.retain(|recording| recording.id != id);
            state.destroyed.push(id);
        }
        match accepted {
            Command::CreateBuffer(c) => {
                state.buffers.insert(c.id, BufferDesc { size_bytes: c.size, usage: c.usage });
            }
            Command::CreateTexture(c) => {
                let desc = TextureDesc {
                    dimension: c.dimension,
                    size: Extent3d { width: c.width, height: c.height, depth: c.depth },
                    format: c.format,
                    usage: c.usage,
                    mip_level_count: c.mip_level_count,
                    sample_count: c.sample_count,
                };
                state.textures.insert(c.id, desc);
            }
            _ => {}
        }
        Some(())
    }
}

fn remove_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(remove_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        _ => {}
    }
}
