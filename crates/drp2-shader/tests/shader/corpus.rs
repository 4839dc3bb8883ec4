//! Every shader that Datoviz's recordings, streams and fixtures hold.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use drp2_core::{ShaderDesc, ShaderSource, ShaderStage, shader::ShaderInterface};
use drp2_shader::SpirvOptions;
use serde_json::Value;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Found {
    format: String,
    stage: String,
    entry_point: String,
    code: Vec<u8>,
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn commands(path: &Path) -> Vec<Value> {
    let text = || fs::read_to_string(path).unwrap();
    if path.ends_with("stream.jsonl") {
        let shaders = |line: &&str| line.contains("CreateShaderModule");
        return text().lines().filter(shaders).map(|line| line.parse().unwrap()).collect();
    }
    let stream = path.extension().filter(|&end| end == "json").map(|_| text().parse::<Value>());
    let stream = stream.map(Result::unwrap).filter(|json| json["expected"]["outcome"] != "error");
    stream.and_then(|json| json["commands"].as_array().cloned()).unwrap_or_default()
}

fn shader(command: &Value, file: &Path) -> Option<Found> {
    let text = |key| command[key].as_str();
    let blob = || fs::read(file.with_file_name(text("payload_blob")?)).ok();
    Some(Found {
        format: text("format")?.to_owned(),
        stage: text("stage")?.to_uppercase(),
        entry_point: text("entry_point").unwrap_or("main").to_owned(),
        code: text("code").map(|code| code.as_bytes().to_vec()).or_else(blob)?,
    })
}

#[test]
fn every_corpus_shader_checks_and_becomes_spirv() {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/corpus");
    if !corpus.is_dir() {
        assert!(std::env::var_os("CI").is_none(), "the corpus is missing");
        let notice = b"skipped: there is no corpus at ../shared/corpus\n";
        return std::io::Write::write_all(&mut std::io::stderr(), notice).unwrap();
    }
    let mut shaders = BTreeSet::new();
    for file in files(&corpus) {
        shaders.extend(commands(&file).iter().filter_map(|command| shader(command, &file)));
    }
    let count = |format| shaders.iter().filter(|found| found.format == format).count();
    assert!(count("spirv") >= 43 && count("glsl") >= 5 && count("wgsl") >= 14);

    let mut undeclared = 0;
    for Found { format, stage, entry_point, code } in &shaders {
        let stage = *ShaderStage::ALL.iter().find(|known| known.token() == stage).unwrap();
        let source = match &**format {
            "spirv" => ShaderSource::Spirv(code),
            "glsl" => ShaderSource::Glsl(str::from_utf8(code).unwrap()),
            _ => ShaderSource::Wgsl(str::from_utf8(code).unwrap()),
        };
        match drp2_shader::check(&ShaderDesc { stage, source, entry_point }) {
            Ok(shader) => {
                let words = drp2_shader::spirv(&shader, &SpirvOptions::default()).unwrap();
                assert_eq!(words[0], spirv::MAGIC_NUMBER);
                let ShaderInterface { outputs, writes_depth, workgroup_size, .. } =
                    shader.interface;
                assert_eq!(stage == ShaderStage::Compute, workgroup_size != [0; 3]);
                assert!(stage != ShaderStage::Fragment || writes_depth || !outputs.is_empty());
            }
            // One upstream stream uses a constant that it never declares.
            Err(error) => {
                let at = error.shader_location.as_ref().unwrap_or_else(|| panic!("{error}"));
                let name = &at.text[at.column as usize - 1..][..at.length as usize];
                assert_eq!(name, "DVZ_LEGACY_SRGB_BLEND", "{error}");
                undeclared += 1;
            }
        }
    }
    assert!(undeclared > 0);
}
