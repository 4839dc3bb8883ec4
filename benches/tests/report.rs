//! The table and the chart, from made-up figures.

use drp2_benches::Report;

const GPU: &str = r#"
{"workload":"churn","adapter":"A <b>|","is_software":false,"ours_ms":2,"session_ms":3,"wgpu_ms":10,"tuned_wgpu_ms":1}
{"workload":"frame-100","adapter":"no GPU","is_software":false,"ours_ms":0.01234}
{"workload":"draws-10k","adapter":"A <b>|","is_software":false,"ours_ms":1,"on_wgpu_ms":5.5,"wgpu_ms":5}"#;
const SOFTWARE: &str = r#"{"workload":"churn","adapter":"B","is_software":true,"ours_ms":2,"wgpu_ms":10,"floor_ms":null}"#;

fn report() -> Report {
    let mut report = Report::default();
    [GPU, SOFTWARE, GPU].iter().for_each(|lines| report.add(lines).unwrap());
    report
}

#[test]
fn each_adapter_is_judged_by_its_own_targets() {
    let expected = [
        "| **A &#60;b&#62;&#124;** |",
        "| `draws-10k` | 1.00 |  | 5.50 | 5.00 |  |  |  | **5.00x** | 4x |  |",
        "| `churn` | 2.00 | 3.00 |  | 10.0 | 1.00 |  |  | **5.00x** | 8x | \
         under the target; ours is 2.00x tuned wgpu; session is 1.50x ours |",
        "| `frame-100` | 0.0123 |  |  |  |  |  |  |  |  |  |",
        "| **B** |",
        "| `churn` | 2.00 |  |  | 10.0 |  |  |  | **5.00x** | 3x |  |",
    ];
    assert_eq!(report().table().lines().skip(2).collect::<Vec<_>>(), expected);
}

#[test]
fn the_manual_takes_the_table_and_keeps_its_text() {
    let (report, manual) = (report(), include_str!("../../docs/performance.md"));
    let page = report.page(manual).unwrap();
    assert!(
        page.contains(&report.table())
            && page.ends_with(manual.split_once("## Targets").unwrap().1)
    );
    assert_eq!(report.page(&page).unwrap(), page);
    assert!(report.page("# No marks").is_err());
}

#[test]
fn a_miss_needs_a_reason() {
    assert_eq!(report().unexplained("#\n## Misses\n\n## Workloads\n`churn`"), ["churn"]);
    assert!(report().unexplained("#\n## Misses\n| `churn` | Because |").is_empty());
}

#[test]
fn the_chart_has_the_first_adapters_speedups() {
    let chart = report().chart().unwrap();
    assert_eq!(chart.matches(">5.0×<").count(), 2);
    assert!(!chart.contains("<b>") && !chart.contains("NaN"));
}

#[test]
fn bad_lines_are_refused() {
    for lines in ["", "{", &GPU.replace("churn", "other"), &GPU.replace(":2,", ":0,")] {
        assert!(Report::default().add(lines).is_err(), "{lines}");
    }
}
