//! Results of many inputs: a tally for the terminal, and JUnit XML for CI.

use std::time::Duration;

use crate::{
    markup::Escaped,
    outcome::{Result, Status},
    output::{Kind, Output},
    terminal,
};

const OPENING: &str = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"drp2\"";
pub(crate) const XML: Kind = Kind { name: "JUnit XML from drp2", signature: OPENING.as_bytes() };

pub(crate) struct Case {
    pub(crate) name: String,
    pub(crate) duration: Duration,
    /// What is wrong, with a summary on the first line. `None` if it passed.
    pub(crate) failure: Option<String>,
}

/// Saves the XML if there is a path for it, and prints the tally as the last line.
pub(crate) fn conclude(
    suite: &str,
    cases: &[Case],
    junit: Option<Output>,
    is_json: bool,
) -> Result<Status> {
    let failed = cases.iter().filter(|case| case.failure.is_some()).count();
    if let Some(output) = junit {
        output.save(xml(suite, cases, failed))?;
    }
    let tally = format!("{} passed, {failed} failed", cases.len() - failed);
    if is_json {
        terminal::note(tally);
    } else {
        terminal::say(tally)?;
    }
    Ok(if failed == 0 { Status::Success } else { Status::Failure })
}

fn xml(suite: &str, cases: &[Case], failed: usize) -> String {
    let (suite, tests) = (Escaped(suite), cases.len());
    let seconds = cases.iter().map(|case| case.duration.as_secs_f64()).sum::<f64>();
    let counts = format!(r#"tests="{tests}" failures="{failed}" errors="0" time="{seconds:.3}""#);
    let mut lines =
        vec![format!("{OPENING} {counts}>"), format!(r#"  <testsuite name="{suite}" {counts}>"#)];
    for Case { name, duration, failure } in cases {
        let (name, seconds) = (Escaped(name), duration.as_secs_f64());
        let failure = failure.as_ref().map_or_else(String::new, |text| {
            let summary = Escaped(text.lines().next().unwrap_or_default());
            format!(r#"<failure message="{summary}">{}</failure>"#, Escaped(text))
        });
        lines.push(format!(
            r#"    <testcase classname="{suite}" name="{name}" time="{seconds:.3}">{failure}</testcase>"#
        ));
    }
    lines.join("\n") + "\n  </testsuite>\n</testsuites>\n"
}
