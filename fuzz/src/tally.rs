//! Counts what the programs reach, so that a generator that has gone shallow is noticed.

use std::{cell::RefCell, collections::BTreeMap};

thread_local! {
    static COUNTS: RefCell<BTreeMap<&'static str, BTreeMap<&'static str, u64>>> = RefCell::default();
}

/// Counts one `item` under `heading`, and returns its total.
pub fn count(heading: &'static str, item: &'static str) -> u64 {
    COUNTS.with_borrow_mut(|counts| {
        let total = counts.entry(heading).or_default().entry(item).or_default();
        *total += 1;
        *total
    })
}

/// Counts a program, and prints the totals each time that their number has doubled.
pub fn end_program() {
    let programs = count("ran", "programs");
    if programs >= 64 && programs.is_power_of_two() {
        COUNTS.with_borrow(|counts| {
            counts.iter().for_each(|(heading, items)| eprintln!("tally: {heading} {items:?}"));
        });
    }
}
