//! Declares and compiles a chain of passes, each with three reads, a new transient and a callback.

use std::{hint::black_box, time::Instant};

use drp2::{BufferDesc, BufferUsage};
use drp2_graph::{Contents, FrameGraph, Root, Write};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Reads {
    LastThreeOutputs,
    LastOutputAndTwoImports,
}

fn frame(graph: &mut FrameGraph, passes: usize, reads: Reads) -> usize {
    let mut frame = graph.frame();
    let mut sources = [None; 3];
    if reads == Reads::LastOutputAndTwoImports {
        let desc = BufferDesc { size_bytes: 1024, usage: BufferUsage::STORAGE };
        sources[1..].fill_with(|| Some(frame.stand_in_buffer("input", desc, Contents::Defined)));
    }
    for _ in 0..passes {
        let output = frame.create_buffer("values", 1024);
        let mut pass = frame.compute_pass("step");
        let inputs = sources.map(|buffer| buffer.map(|buffer| pass.read(buffer)));
        let written = pass.write(output, Write::Overwrite);
        pass.run(move |_| {
            black_box((&inputs, &written));
            Ok(())
        });
        sources = match reads {
            Reads::LastThreeOutputs => [Some(output), sources[0], sources[1]],
            Reads::LastOutputAndTwoImports => [Some(output), sources[1], sources[2]],
        };
    }
    frame.keep(sources[0].unwrap(), Root::Output);
    frame.compile().unwrap().retained().len()
}

fn main() {
    for reads in [Reads::LastThreeOutputs, Reads::LastOutputAndTwoImports] {
        println!("{reads:?}");
        for passes in [100, 1_000, 10_000] {
            let mut graph = FrameGraph::new();
            let time = |_| {
                let start = Instant::now();
                assert_eq!(frame(&mut graph, black_box(passes), reads), passes);
                start.elapsed()
            };
            let mut times: Vec<_> = (0..500_000 / passes).map(time).collect();
            times.sort();
            let (median, least) = (times[times.len() / 2], times[0]);
            println!("{passes:>6} passes: median {median:>9.1?}, least {least:>9.1?}");
        }
    }
}
