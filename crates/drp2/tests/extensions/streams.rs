//! Short streams, written as JSON.

use drp2::{
    command::Extension,
    session::GuestSession,
    wire::json::{Dialect, read_command},
    *,
};
use serde_json::{Value, json};

pub(crate) const RED: [u8; 4] = [255, 0, 0, 255];

pub(crate) fn decode(command: &Value) -> Command<'static> {
    read_command(&command.to_string(), Dialect::Standard, None).unwrap()
}

pub(crate) fn hello(extensions: impl IntoIterator<Item = Extension>) -> Value {
    let names: Vec<_> = extensions.into_iter().map(Extension::token).collect();
    json!({"cmd": "HelloRenderer", "version": {"major": 2, "minor": 0}, "requested_features": names})
}

/// A guest that has been granted every extension, and counts its ids upwards from 100.
pub(crate) struct Client {
    pub(crate) guest: GuestSession,
    last_id: Id,
}

impl Client {
    pub(crate) fn new(device: &mut Device, profile: Profile) -> Result<Self> {
        let options = SessionOptions { profile: Some(profile), peer: Peer::Live };
        let mut client = Self { guest: GuestSession::new(device, options), last_id: 100 };
        client.send(device, hello(Extension::ALL.iter().copied()))?;
        Ok(client)
    }

    /// Runs a command, or an array of them.
    pub(crate) fn send(&mut self, device: &mut Device, commands: Value) -> Result {
        let commands = commands.as_array().map_or(std::slice::from_ref(&commands), Vec::as_slice);
        self.guest.enqueue_batch(device, &commands.iter().map(decode).collect::<Vec<_>>())
    }

    /// Encodes what `work` gives for the ids of an encoder and a pass. Returns the command buffer.
    pub(crate) fn encode(
        &mut self,
        device: &mut Device,
        work: impl FnOnce(Id, Id) -> Value,
    ) -> Result<Id> {
        let [encoder, pass, id] = [1, 2, 3].map(|step| self.last_id + step);
        self.last_id = id;
        self.send(device, json!({"cmd": "BeginCommandEncoder", "id": encoder}))?;
        self.send(device, work(encoder, pass))?;
        let finish =
            json!({"cmd": "FinishCommandEncoder", "encoder_id": encoder, "command_buffer_id": id});
        self.send(device, finish).map(|()| id)
    }

    pub(crate) fn submit(
        &mut self,
        device: &mut Device,
        work: impl FnOnce(Id, Id) -> Value,
    ) -> Result {
        let id = self.encode(device, work)?;
        self.send(device, queue_submit(id))
    }

    pub(crate) fn record(
        &mut self,
        device: &mut Device,
        id: Id,
        work: impl FnOnce(Id, Id) -> Value,
    ) -> Result {
        let work = self.encode(device, work)?;
        self.send(device, json!({"cmd": "CreateRecording", "id": id, "command_buffer_id": work}))
    }
}

pub(crate) fn queue_submit(id: Id) -> Value {
    json!({"cmd": "QueueSubmit", "command_buffer_ids": [id]})
}

/// Clears a texture or view to red, with the runtime's depth.
pub(crate) fn clear(texture: Id) -> impl Fn(Id, Id) -> Value {
    move |encoder, pass| {
        let color = json!({"texture_id": texture, "load_op": "clear", "store_op": "store",
            "clear_value": {"r": 1, "g": 0, "b": 0, "a": 1}});
        json!([
            {"cmd": "BeginRenderPass", "id": pass, "encoder_id": encoder, "color_attachments": [color],
                "depth_stencil_attachment": {"texture_id": 0}},
            {"cmd": "EndRenderPass", "pass_id": pass},
        ])
    }
}

pub(crate) fn replaying(recording: Id) -> impl Fn(Id, Id) -> Value {
    move |encoder, _| json!({"cmd": "ReplayRecording", "encoder_id": encoder, "recording_id": recording})
}

pub(crate) fn view(id: Id, texture: Id, format: TextureFormat) -> Value {
    json!({"cmd": "CreateTextureView", "id": id, "texture_id": texture, "format": format,
        "dimension": "2d", "aspect": "all"})
}

pub(crate) fn live_objects(device: &Device) -> usize {
    device.counters().live.objects
}
