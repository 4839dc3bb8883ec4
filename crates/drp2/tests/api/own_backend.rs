//! A backend from outside the workspace needs nothing but the public trait.

use std::{
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

use drp2::{
    backend::custom::{
        Object, Slot, Table,
        list::{CommandList, TextureBox},
    },
    wire::{Input, json::Document},
    *,
};
use serde_json::{Value, json};

use crate::support::{TRANSFER, replay};

/// Keeps the bytes that the host writes to buffers, and runs nothing.
struct Ledger {
    adapter: AdapterInfo,
    capabilities: Capabilities,
    buffers: Table<kind::Buffer, Vec<u8>>,
    readbacks: Table<kind::Readback, Vec<u8>>,
    completed: Serial,
}

impl Ledger {
    fn new() -> Self {
        let (name, driver) = ("paper".to_owned(), String::new());
        let support = FormatSupport { features: FormatFeatures::all(), sample_counts: 1 | 4 };
        Self {
            adapter: AdapterInfo { backend: "ledger", name, kind: AdapterKind::Other, driver },
            capabilities: Capabilities::new(Limits::default(), |_| support),
            buffers: Table::default(),
            readbacks: Table::default(),
            completed: Serial::default(),
        }
    }
}

macro_rules! ignore {
    ($($name:ident($($type:ty),*);)*) => {$(
        unsafe fn $name(&mut self, $(_: $type),*) -> Result {
            Ok(())
        }
    )*};
}

impl Backend for Ledger {
    ignore! {
        create_texture(&Object<kind::Texture>);
        create_sampler(&Object<kind::Sampler>);
        create_shader_module(&Object<kind::ShaderModule>);
        create_bind_group_layout(&Object<kind::BindGroupLayout>);
        create_bind_group(&Object<kind::BindGroup>);
        create_render_pipeline(&Object<kind::RenderPipeline>);
        create_compute_pipeline(&Object<kind::ComputePipeline>);
        write_texture(TextureBox, TexelLayout, &[u8]);
        run(&CommandList);
    }

    fn adapter(&self) -> &AdapterInfo {
        &self.adapter
    }

    fn capabilities(&self) -> &Capabilities {
        &self.capabilities
    }

    unsafe fn create_buffer(&mut self, buffer: &Object<kind::Buffer>) -> Result {
        self.buffers.insert(buffer.slot(), vec![0; buffer.size_bytes as usize]);
        Ok(())
    }

    unsafe fn destroy(&mut self, object: AnyHandle) {
        self.buffers.remove_any(object);
        self.readbacks.remove_any(object);
    }

    unsafe fn write_buffer(&mut self, buffer: Slot<kind::Buffer>, at: u64, data: &[u8]) -> Result {
        self.buffers[buffer][at as usize..][..data.len()].copy_from_slice(data);
        Ok(())
    }

    unsafe fn read_buffer(
        &mut self,
        readback: &Object<kind::Readback>,
        buffer: Slot<kind::Buffer>,
        at: u64,
    ) -> Result {
        let bytes = &self.buffers[buffer][at as usize..][..readback.size_bytes as usize];
        self.readbacks.insert(readback.slot(), bytes.to_vec());
        Ok(())
    }

    unsafe fn read_texture(&mut self, readback: &Object<kind::Readback>, _: TextureBox) -> Result {
        self.readbacks.insert(readback.slot(), vec![0; readback.size_bytes as usize]);
        Ok(())
    }

    unsafe fn readback_bytes(&mut self, readback: Slot<kind::Readback>) -> Result<&[u8]> {
        Ok(&self.readbacks[readback])
    }

    unsafe fn submit(&mut self, serial: Serial) -> Result {
        self.completed = serial;
        Ok(())
    }

    fn poll(&mut self) -> Result<Serial> {
        Ok(self.completed)
    }

    unsafe fn wait(&mut self, _: Serial, _: Duration) -> Result<Serial> {
        self.poll()
    }
}

fn json_files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.flat_map(|path| if path.is_dir() { json_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect()
}

#[test]
fn it_drives_the_typed_api() -> Result {
    let mut device = Device::new(Ledger::new());
    let buffer = device.create_buffer_with("", TRANSFER, &[1, 2, 3])?;
    assert_eq!(device.read_buffer(buffer.slice(1, 2))?, [2, 3]);
    Ok(())
}

#[test]
fn it_passes_the_conformance_suite() {
    let suite =
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/corpus/drp2-upstream/fixtures");
    if !Path::new(suite).is_dir() {
        assert!(std::env::var_os("CI").is_none(), "CI needs the corpus at {suite}");
        let note = format!("skipped: no corpus at {suite}\n");
        return std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
    }
    let mut passed = 0;
    for path in json_files(Path::new(suite)) {
        let Ok(document) = Document::open(&path) else { continue };
        let Some(expected) = document.expected::<Value>().unwrap() else { continue };
        let actual =
            match replay(Ledger::new(), Input::from_document(document, &Default::default())) {
                Ok(_) => json!({"outcome": "success"}),
                Err(wire::Error::Refused { error, .. }) => json!({
                    "outcome": "error",
                    "phase": error.rule.phase,
                    "code": error.code().token(),
                    "command_index": error.command_index,
                }),
                Err(error) => panic!("{error}"),
            };
        for (key, value) in actual.as_object().unwrap() {
            assert_eq!(expected[key], *value, "{key} of {}", path.display());
        }
        passed += 1;
    }
    assert_eq!(passed, 125);
}
