//! Declares and compiles a chain of passes, each with three reads, a new transient and a callback.

use std::{hint::black_box, time::Instant};

use drp2_graph::{FrameGraph, Root, Write};

fn frame(graph: &mut FrameGraph, passes: usize) -> usize {
    let mut frame = graph.frame();
    let mut recent = [None; 3];
    for _ in 0..passes {
        let output = frame.create_buffer("values", 1024);
        let mut pass = frame.compute_pass("step");
        let inputs = recent.map(|buffer| buffer.map(|buffer| pass.read(buffer)));
        let written = pass.write(output, Write::Overwrite);
        pass.run(move |_| {
            black_box((&inputs, &written));
            Ok(())
        });
        recent = [Some(output), recent[0], recent[1]];
    }
    frame.keep(recent[0].unwrap(), Root::Output);
    frame.compile().unwrap().retained().len()
}

fn main() {
    for passes in [100, 1_000, 10_000] {
        let mut graph = FrameGraph::new();
        let time = |_| {
            let start = Instant::now();
            assert_eq!(frame(&mut graph, black_box(passes)), passes);
            start.elapsed()
        };
        let mut times: Vec<_> = (0..500_000 / passes).map(time).collect();
        times.sort();
        println!(
            "{passes:>6} passes: median {:>9.1?}, least {:>9.1?}",
            times[times.len() / 2],
            times[0]
        );
    }
}
