//! The manual against the rule table, and against itself.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use drp2::Rule;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::in_repository;

/// The table is the last thing on its page.
const TABLE_HEAD: &str = "| Rule | Code | What is wrong | The way out |\n|---|---|---|---|\n";

#[test]
fn it_lists_each_rule_and_its_way_out() {
    let row = |&Rule { id, code, problem, fix, .. }| {
        let code = code.token().trim_start_matches("DRP2_ERR_");
        let [problem, fix] = [problem, fix].map(|text| text.replace('|', r"\|"));
        format!("| `{id}` | {code} | {problem} | {fix} |\n")
    };
    let mut rules: Vec<_> = drp2::rules().collect();
    rules.sort_by_key(|rule| rule.id);
    let table: String = rules.into_iter().map(row).collect();

    let path = in_repository("docs/errors.md");
    let page = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let (prose, listed) = page.split_once(TABLE_HEAD).unwrap();
    if env::var_os("DRP2_UPDATE").is_some() {
        fs::write(path, [prose, TABLE_HEAD, &table].concat()).unwrap();
    } else {
        assert!(listed == table, "docs/errors.md is out of date: run this test with DRP2_UPDATE=1");
    }
}

fn pages_under(folder: &Path) -> Vec<PathBuf> {
    let mut pages = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap_or_default();
        if entry.file_type().unwrap().is_dir() && name != "target" && !name.starts_with('.') {
            pages.extend(pages_under(&entry.path()));
        } else if name.ends_with(".md") {
            pages.push(entry.path());
        }
    }
    pages
}

#[derive(Default)]
struct Page {
    /// The relative ones, of text and of images.
    links: Vec<String>,
    /// Its headings, as GitHub and rustdoc spell them in a link.
    anchors: Vec<String>,
}

impl Page {
    fn read(path: &Path) -> Self {
        let (mut page, mut words) = (Self::default(), String::new());
        for event in Parser::new_ext(&fs::read_to_string(path).unwrap(), Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Html(html) | Event::InlineHtml(html) => {
                    let sources = html.split("src=\"").skip(1).flat_map(|at| at.split('"').next());
                    page.links.extend(sources.map(str::to_owned));
                }
                Event::Start(Tag::Heading { .. }) => words.clear(),
                Event::Text(text) | Event::Code(text) => words += &text,
                Event::End(TagEnd::Heading(_)) => {
                    words.retain(|letter| letter.is_alphanumeric() || "-_ ".contains(letter));
                    page.anchors.push(words.to_lowercase().replace(' ', "-"));
                }
                _ => {}
            }
        }
        page.links.retain(|link| !link.contains("://"));
        page
    }
}

#[test]
fn no_relative_link_is_broken() {
    let (mut count, mut broken) = (0, Vec::new());
    for path in pages_under(&in_repository("")) {
        for link in Page::read(&path).links {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_anchor = || Page::read(&target).anchors.iter().any(|found| found == anchor);
            if !(target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", path.display()));
            }
            count += 1;
        }
    }
    assert!(count > 100, "only {count} links were found");
    assert!(broken.is_empty(), "these lead nowhere: {broken:#?}");
}

#[test]
fn the_readme_links_each_page() {
    let links = Page::read(&in_repository("README.md")).links;
    for page in pages_under(&in_repository("docs")) {
        let link = format!("docs/{}", page.file_name().unwrap().display());
        assert!(links.contains(&link), "add {link} to the table in README.md");
    }
}
