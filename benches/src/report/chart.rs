//! A bar for each row that has a target, on a logarithmic axis.
//!
//! An image cannot know the colour of its page, so the background is clear, and each colour has a
//! contrast of about 4 to 1 with both white and near black.

use super::{Run, escaped, targets};
use crate::{Contender, Figures};

const INK: &str = "#767d86";
const BAR: &str = "#2f7fe0";
const PEER: &str = "#d1620a";

const WIDTH: f64 = 760.0;
const PLOT: std::ops::Range<f64> = 200.0..690.0;
const TOP: f64 = 66.0;
const ROW_HEIGHT: f64 = 24.0;
const TICKS: [f64; 9] = [1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0, 500.0];

/// Speeds, as multiples of wgpu's.
struct Bar<'a> {
    name: &'a str,
    ours: f64,
    best_peer: Option<f64>,
    floor: Option<f64>,
}

impl<'a> Bar<'a> {
    fn of(row: &'a Figures) -> Option<Self> {
        let speed = |contender| row.ratio(Contender::Wgpu, contender);
        let peers = [Contender::TunedWgpu, Contender::Blade].into_iter().filter_map(speed);
        let (best_peer, floor) = (peers.reduce(f64::max), speed(Contender::Floor));
        Some(Self { name: &row.workload, ours: speed(Contender::Ours)?, best_peer, floor })
    }

    fn speeds(&self) -> impl Iterator<Item = f64> {
        [self.ours].into_iter().chain(self.best_peer).chain(self.floor)
    }
}

pub(super) fn draw(run: &Run) -> Option<String> {
    let rows = run.rows.iter().filter(|row| targets::is_charted(&row.workload));
    let bars: Vec<_> = rows.filter_map(Bar::of).collect();
    let speeds = || bars.iter().flat_map(Bar::speeds);
    let (least, most) = (speeds().fold(1.0, f64::min), speeds().reduce(f64::max)?.max(2.0));
    let x = |speed: f64| PLOT.start + (PLOT.end - PLOT.start) * (speed / least).log(most / least);
    let bottom = TOP + ROW_HEIGHT * bars.len() as f64;

    let title = format!("Speed as a multiple of wgpu's, on {}", escaped(&run.adapter));
    let mut parts = vec![
        format!("<title>{title}</title>"),
        text([8.0, 16.0], r#"font-size="15" font-weight="600""#, &title),
        bar([8.0, 30.0], 44.0),
        text([36.0, 44.0], "", "drp2, with every check on"),
        diamond([240.0, 44.0]),
        text([252.0, 44.0], "", "the faster of tuned wgpu and blade"),
        ring([520.0, 44.0]),
        text([532.0, 44.0], "", "plain Vulkan, with no checks"),
    ];
    for tick in TICKS.into_iter().filter(|&tick| tick <= most) {
        let (x, opacity) = (x(tick), if tick == 1.0 { 1.0 } else { 0.25 });
        parts.push(format!(
            r#"<path d="M{x:.1} {TOP}V{bottom}" stroke="{INK}" opacity="{opacity}"/>"#
        ));
        let label = if tick == 1.0 { "wgpu".to_owned() } else { format!("{tick}×") };
        parts.push(text([x, bottom + 12.0], r#"text-anchor="middle""#, &label));
    }
    for (index, row) in bars.iter().enumerate() {
        let y = TOP + ROW_HEIGHT * (index as f64 + 0.5);
        parts.push(text([PLOT.start - 12.0, y], r#"text-anchor="end""#, row.name));
        parts.push(bar([x(row.ours.min(1.0)), x(row.ours.max(1.0))], y));
        parts.extend(row.floor.map(|speed| ring([x(speed), y])));
        parts.extend(row.best_peer.map(|speed| diamond([x(speed), y])));
        let style = format!(r#"text-anchor="end" font-weight="700" fill="{BAR}""#);
        let decimals = usize::from(row.ours < 9.95);
        parts.push(text([WIDTH - 8.0, y], &style, &format!("{:.decimals$}×", row.ours)));
    }
    let height = bottom + 26.0;
    Some(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" font-family=\"Helvetica, Arial, sans-serif\" \
         font-size=\"13\" fill=\"{INK}\">\n{}\n</svg>\n",
        parts.join("\n")
    ))
}

fn text([x, y]: [f64; 2], attributes: &str, words: &str) -> String {
    format!(r#"<text x="{x:.1}" y="{:.1}" {attributes}>{words}</text>"#, y + 4.5)
}

fn bar([from, to]: [f64; 2], y: f64) -> String {
    format!(r#"<path d="M{from:.1} {y}H{to:.1}" stroke="{BAR}" stroke-width="14"/>"#)
}

// The marks have a white rim or heart, so that they show on a bar too.

fn diamond([x, y]: [f64; 2]) -> String {
    format!(r#"<path d="M{x:.1} {y}m-6 0l6-6 6 6-6 6z" fill="{PEER}" stroke="white"/>"#)
}

fn ring([x, y]: [f64; 2]) -> String {
    format!(r#"<circle cx="{x:.1}" cy="{y}" r="4" fill="white" stroke="{INK}" stroke-width="2"/>"#)
}
