//! A deferred renderer as a frame graph: shadows, a G-buffer, ambient occlusion, lighting, bloom and
//! tone mapping. `renderer.rs` declares the frame.

#[path = "../../../drp2/examples/common/mod.rs"]
mod common;
mod renderer;
mod scene;

use std::path::PathBuf;

use drp2_graph::{Contents, Diagnostics, FrameGraph, Root};

#[derive(clap::Args)]
struct Extras {
    /// Show the G-buffer, whose pass is otherwise culled
    #[arg(long)]
    debug_view: bool,
    /// Save the first frame's graph here, for `drp2 graph`
    #[arg(long)]
    snapshot: Option<PathBuf>,
}

fn main() -> common::Outcome {
    let (mut app, options) = common::App::with::<Extras>("deferred")?;
    let renderer = renderer::Renderer::new(&mut app.device)?;
    let mut graph = FrameGraph::new();
    let mut wanted = Diagnostics::all();

    app.run(|device, view| {
        renderer.scene.update(device, view.aspect(), view.seconds)?;
        let mut frame = graph.frame();
        let (target, reason) = match view.is_surface {
            true => (frame.import_surface(device, view.target), Root::Present),
            false => {
                (frame.import_texture(device, view.target, Contents::Undefined), Root::Readback)
            }
        };
        renderer.declare(&mut frame, target, options.debug_view);
        frame.keep(target, reason);
        let mut execution = frame.compile()?.execute_with(device, std::mem::take(&mut wanted))?;
        // What a resize left behind goes after a few frames.
        graph.evict(device, |entry| entry.age > 2);

        if let Some(report) = &execution.report {
            println!("{report}");
        }
        if let (Some(path), Some(gpu)) = (&options.snapshot, &mut execution.gpu) {
            device.wait(execution.serial)?;
            gpu.poll(device)?;
            std::fs::write(path, execution.snapshot().unwrap_or_default())?;
        }
        Ok(())
    })
}
