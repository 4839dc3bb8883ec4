//! Results of many inputs: a tally for the terminal, and JUnit XML for CI.

use std::{fs, path::Path, time::Duration};

use crate::{
    markup::Escaped,
    outcome::{Result, Status, Stop},
    terminal,
};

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
    junit: Option<&Path>,
    is_json: bool,
) -> Result<Status> {
    let failed = cases.iter().filter(|case| case.failure.is_some()).count();
    if let Some(path) = junit {
        fs::write(path, xml(suite, cases, failed)).map_err(Stop::writing(path))?;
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
    let mut lines = vec![
        r#"<?xml version="1.0" encoding="UTF-8"?>"#.to_owned(),
        format!("<testsuites {counts}>"),
        format!(r#"  <testsuite name="{suite}" {counts}>"#),
    ];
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
