//! Turns saved JSON lines into the table and the chart of the manual.

mod chart;
mod targets;

use anyhow::{Context, Result, ensure};

use crate::{BENCHMARKS, Contender, Figures, rounded};

const START: &str = "<!-- The table is written by `drp2-bench report`. -->\n";
const END: &str = "<!-- The table ends here. -->\n";

/// The figures of one run on each adapter.
#[derive(Default)]
pub struct Report {
    /// In the order in which their adapters came, and each in the order of [`BENCHMARKS`].
    runs: Vec<Run>,
}

struct Run {
    adapter: String,
    rows: Vec<Figures>,
}

impl Report {
    /// Adds the output of `drp2-bench --json`. A row replaces any earlier one for its adapter.
    pub fn add(&mut self, json_lines: &str) -> Result<()> {
        let rows = serde_json::Deserializer::from_str(json_lines).into_iter::<Figures>();
        let rows = rows.collect::<Result<Vec<_>, _>>()?;
        let place = |row: &Figures| BENCHMARKS.iter().position(|it| it.name == row.workload);
        for row in &rows {
            place(row).with_context(|| format!("no workload is called {:?}", row.workload))?;
            let mut times = Contender::ALL.into_iter().filter_map(|contender| row.ms(contender));
            ensure!(times.all(|ms| ms > 0.0), "{} has a time that is not positive", row.workload);
        }
        // Rows that need no GPU go with the machine's others.
        let named = rows.iter().find(|row| row.adapter != Figures::NO_ADAPTER).or(rows.first());
        let machine = named.context("there are no figures")?.adapter.clone();
        for row in rows {
            let adapter = if row.adapter == Figures::NO_ADAPTER { &machine } else { &row.adapter };
            let run = match self.runs.iter().position(|run| run.adapter == *adapter) {
                Some(known) => &mut self.runs[known],
                None => self.runs.push_mut(Run { adapter: adapter.clone(), rows: Vec::new() }),
            };
            run.rows.retain(|old| old.workload != row.workload);
            run.rows.push(row);
            run.rows.sort_by_key(place);
        }
        Ok(())
    }

    /// One Markdown table, with a part for each adapter.
    pub fn table(&self) -> String {
        let times = Contender::ALL.map(Contender::heading).join(" | ");
        let mut table = format!("| Workload | {times} | wgpu / ours | Target | Misses |\n");
        table += &format!("|---|{}---|\n", "--:|".repeat(Contender::ALL.len() + 2));
        for run in &self.runs {
            table += &format!("| **{}** |\n", escaped(&run.adapter));
            table.extend(run.rows.iter().map(table_row));
        }
        table
    }

    /// `page`, with the table in place of the one that it had.
    pub fn page(&self, page: &str) -> Result<String> {
        let lacks = |mark: &str| format!("the page lacks the line {}", mark.trim_end());
        let (before, rest) = page.split_once(START).with_context(|| lacks(START))?;
        let (_, after) = rest.split_once(END).with_context(|| lacks(END))?;
        Ok(format!("{before}{START}\n{}\n{END}{after}", self.table()))
    }

    /// The rows that miss a target, and that the page's section of reasons does not name.
    pub fn unexplained(&self, page: &str) -> Vec<&str> {
        let section = page.split("\n## ").find(|section| section.starts_with("Misses\n"));
        let is_named = |name| section.is_some_and(|text| text.contains(&format!("`{name}`")));
        let rows = || self.runs.iter().flat_map(|run| &run.rows);
        let misses =
            |name| rows().any(|row| row.workload == name && !targets::misses(row).is_empty());
        let names = BENCHMARKS.iter().map(|benchmark| benchmark.name);
        names.filter(|&name| misses(name) && !is_named(name)).collect()
    }

    /// An SVG of the first adapter's rows, as multiples of wgpu's speed.
    pub fn chart(&self) -> Result<String> {
        self.runs.first().and_then(chart::draw).context("no row has both `ours` and `wgpu`")
    }
}

fn table_row(row: &Figures) -> String {
    let times = Contender::ALL.map(|it| row.ms(it).map(rounded).unwrap_or_default()).join(" | ");
    let speedup = row.ratio(Contender::Wgpu, Contender::Ours);
    let speedup = speedup.map(|ratio| format!("**{}x**", rounded(ratio))).unwrap_or_default();
    let target = targets::against_wgpu(row).map(|least| format!("{least}x")).unwrap_or_default();
    let misses = targets::misses(row).join("; ");
    format!("| `{}` | {times} | {speedup} | {target} | {misses} |\n", row.workload)
}

/// Text that means only itself, in Markdown and in SVG.
fn escaped(text: &str) -> String {
    let escape = |letter: char| match letter {
        _ if letter.is_control() => " ".to_owned(),
        _ if "<>&\"|*_`[]\\~".contains(letter) => format!("&#{};", u32::from(letter)),
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}
