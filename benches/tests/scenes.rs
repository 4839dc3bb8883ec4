//! Datoviz's recordings, which are not part of this repository.

use std::path::Path;

use drp2_benches::{Scenes, Setup};

#[test]
fn a_recording_with_resizes_plays_and_repeats_on_both_backends() -> anyhow::Result<()> {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/corpus/datoviz-scenes");
    if !corpus.exists() && std::env::var_os("CI").is_none() {
        // Not `eprintln`, which the test harness would swallow.
        let note = format!("skipped: {} is absent\n", corpus.display());
        return Ok(std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes())?);
    }
    let (setup, found) = (Setup::tiny(), Scenes::find(&corpus.join("resize_points"))?);
    let scenes = Scenes::new(&setup);
    assert_eq!((found.len(), scenes.backends().len()), (1, 2));
    for backend in scenes.backends() {
        let row = scenes.measure(&found[0], backend)?;
        assert_eq!(
            (row.scene.as_str(), row.commands, row.is_checked),
            ("resize_points", 237, true)
        );
        assert!(row.steady_commands > 0 && row.steady_ms >= row.steady_submit_ms, "{row:?}");
    }
    Ok(())
}
