//! The renderer of `examples/deferred`.

#[path = "../../examples/deferred/renderer.rs"]
mod renderer;
#[path = "../../examples/deferred/scene.rs"]
mod scene;

use drp2::*;
use drp2_graph::{Aliasing, Contents, Diagnostics, FrameGraph, Report, Root};

use self::renderer::Renderer;
use crate::{model::check_places, support::*};

struct Rig {
    device: Device,
    graph: FrameGraph,
    renderer: Renderer,
}

impl Rig {
    fn new(mut device: Device) -> Self {
        Self { renderer: Renderer::new(&mut device).unwrap(), graph: FrameGraph::new(), device }
    }

    fn target(&mut self, width: u32, height: u32) -> Texture {
        self.renderer.scene.update(&mut self.device, width as f32 / height as f32, 2.0).unwrap();
        let desc = TextureDesc::d2(
            width,
            height,
            TextureFormat::Rgba8UnormSrgb,
            TextureUsage::RENDER_ATTACHMENT,
        );
        self.device.create_texture("target", &desc).unwrap()
    }

    fn draw(&mut self, target: Texture, shows_debug_view: bool) -> Report {
        let mut frame = self.graph.frame();
        let target = frame.import_texture(&self.device, target, Contents::Undefined);
        self.renderer.declare(&mut frame, target, shows_debug_view);
        frame.keep(target, Root::Readback);
        let execution =
            frame.compile().unwrap().execute_with(&mut self.device, Diagnostics::REPORT);
        execution.unwrap().report.unwrap()
    }

    fn picture(&mut self, target: Texture, shows_debug_view: bool) -> Vec<u8> {
        let report = self.draw(target, shows_debug_view);
        let culled =
            report.passes.iter().filter(|pass| !pass.verdict.is_kept()).map(|pass| &pass.label);
        assert!(culled.eq((!shows_debug_view).then_some("debug view")));
        self.device.read_texture(target).unwrap().texels
    }
}

#[test]
fn it_draws_the_same_on_each_backend_and_with_any_aliasing() {
    let pictures = gpus().map(|kind| {
        let mut rig = Rig::new(open(kind));
        let target = rig.target(160, 90);
        let (aliased, inspected) = (rig.picture(target, false), rig.picture(target, true));
        let half = aliased.len() / 2;
        assert!(aliased[..half] == inspected[..half] && aliased[half..] != inspected[half..]);
        assert!(
            aliased.chunks(4).collect::<std::collections::HashSet<_>>().len() > 2000,
            "it is a picture"
        );
        rig.graph.set_aliasing(Aliasing::Off);
        assert!(rig.picture(target, false) == aliased);
        aliased
    });
    for pair in pictures.collect::<Vec<_>>().windows(2) {
        // Two compilations of a shader may round differently, and move an edge by a pixel.
        let far = pair[0].iter().zip(&pair[1]).filter(|(a, b)| a.abs_diff(**b) > 2).count();
        println!("{} bytes differ", pair[0].iter().zip(&pair[1]).filter(|(a, b)| a != b).count());
        assert!(far <= pair[0].len() / 500, "{far} bytes are far apart");
    }
}

#[test]
fn its_memory_is_within_a_tenth_of_the_lower_bound() {
    for kind in gpus() {
        let mut rig = Rig::new(open(kind));
        for (width, height, shows_debug_view) in [(1280, 720, false), (333, 777, true)] {
            let target = rig.target(width, height);
            let report = rig.draw(target, shows_debug_view);
            let (memory, lower_bound) = (&report.memory, check_places(&report));
            println!("{width}x{height}: {memory}");
            assert_eq!(memory.aliasing == Aliasing::Memory, has_heaps(&rig.device));
            assert!(
                memory.aliasing != Aliasing::Memory
                    || memory.allocated_bytes * 10 <= lower_bound * 11
            );
        }
    }
}

#[test]
fn an_unchanged_frame_creates_nothing() {
    for kind in all() {
        let (device, control) = steered(kind);
        let mut rig = Rig::new(device);
        let target = rig.target(32, 18);
        rig.draw(target, false);
        let frames = if kind.can_draw() { 2 } else { 100 };
        // The backend is asked for one run and one submit in each frame, and would refuse any more.
        control.fail_after(2 * frames, backend::faults::INTERNAL);
        let (live, pool) = (rig.device.counters().live, rig.graph.pool_counters());
        (0..frames).for_each(|_| _ = rig.draw(target, false));
        assert_eq!(
            (rig.device.counters().live, rig.graph.pool_counters().cached),
            (live, pool.cached)
        );
    }
}

#[test]
fn the_pool_levels_off_over_resizes() {
    for kind in all() {
        let mut rig = Rig::new(open(kind));
        // The same sizes come round three times, and by the second the caches have begun to expire.
        let mut peaks = [(0, 0); 3];
        for step in 0..96_u32 {
            let target = rig.target(40 + step % 32, 24);
            let needed_bytes = rig.draw(target, false).memory.allocated_bytes;
            rig.device.release(target).unwrap();
            rig.graph.evict(&mut rig.device, |entry| entry.age > 2);
            let (peak, pool) = (&mut peaks[step as usize / 32], rig.graph.pool_counters());
            *peak =
                (peak.0.max(pool.retained_bytes), peak.1.max(rig.device.counters().live.objects));
            assert!(step % 32 < 2 || pool.retained_bytes <= needed_bytes * 33 / 10);
        }
        let [_, (bytes, objects), last] = peaks;
        assert!(last.0 <= bytes + bytes / 10 && last.1 <= objects + objects / 10, "{peaks:?}");
    }
}
