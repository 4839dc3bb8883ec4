//! Every rule has an id of its own, a case that breaks it, and a row in the manual, whose links hold.

mod adoption;
mod api;
mod files;
mod interop;
mod manual;
#[path = "../api/no_window.rs"]
mod no_window;
mod surfaces;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use drp2::Result;

/// The id of a rule that no fixture can reach, and code that breaks it.
type Case = (&'static str, fn() -> Result);

fn cases() -> impl Iterator<Item = &'static Case> {
    [adoption::CASES, api::CASES, files::CASES, interop::CASES, surfaces::CASES]
        .into_iter()
        .flatten()
}

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Each `expected.rule` under `folder`. `drp2 conformance` checks that the fixtures break them.
fn add_fixture_rules(folder: &Path, ids: &mut BTreeSet<String>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            add_fixture_rules(&path, ids);
        } else if path.extension().is_some_and(|extension| extension == "json") {
            let document = drp2::wire::json::Document::open(&path).unwrap();
            let expected: serde_json::Value = document.expected().unwrap().unwrap_or_default();
            ids.extend(expected["rule"].as_str().map(str::to_owned));
        }
    }
}

#[test]
fn ids_are_unique() {
    let mut seen = BTreeSet::new();
    for rule in drp2::rules() {
        assert!(seen.insert(rule.id), "two rules are called {}", rule.id);
    }
}

#[test]
fn each_case_breaks_its_rule() {
    for &(id, case) in cases() {
        let error = case().expect_err(id);
        assert_eq!(error.rule.id, id, "{error}");
    }
}

#[test]
fn each_rule_has_a_case() {
    let mut covered = cases().map(|&(id, _)| id.to_owned()).collect();
    add_fixture_rules(&in_repository("fixtures"), &mut covered);
    let bare: Vec<_> =
        drp2::rules().map(|rule| rule.id).filter(|&id| !covered.remove(id)).collect();
    assert!(bare.is_empty(), "add a fixture, or else a case in this test, for {bare:?}");
    assert!(covered.is_empty(), "drp2::rules() lacks {covered:?}");
}
