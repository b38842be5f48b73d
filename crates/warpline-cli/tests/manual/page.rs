//! What there is to test in a page of Markdown.

use std::fs;

use camino::{Utf8Path, Utf8PathBuf};
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd, TextMergeStream};

#[derive(Clone, Default)]
pub(crate) struct Page {
    pub(crate) path: Utf8PathBuf,
    pub(crate) blocks: Vec<Block>,
    /// The code within sentences and tables.
    pub(crate) spans: Vec<String>,
    pub(crate) links: Vec<String>,
    pub(crate) anchors: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Block {
    /// The language, and the words after it.
    info: String,
    pub(crate) text: String,
}

impl Page {
    pub(crate) fn read(path: &Utf8Path) -> anyhow::Result<Page> {
        let source = fs::read_to_string(path)?;
        let mut page = Page { path: path.to_owned(), ..Page::default() };
        // Since the start of the last heading or block.
        let mut text = String::new();
        let mut info = String::new();
        for event in TextMergeStream::new(Parser::new_ext(&source, Options::ENABLE_TABLES)) {
            match event {
                Event::Text(more) => text += &more,
                Event::Code(span) => {
                    text += &span;
                    page.spans.push(span.into_string());
                }
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.into_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::End(TagEnd::Heading(_)) => page.anchors.push(anchor(&text)),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    info = match kind {
                        CodeBlockKind::Fenced(info) => info.into_string(),
                        CodeBlockKind::Indented => "sh no_run".into(),
                    };
                }
                Event::End(TagEnd::CodeBlock) => {
                    page.blocks.push(Block { info: info.clone(), text: text.clone() });
                }
                _ => {}
            }
        }
        Ok(page)
    }
}

impl Block {
    pub(crate) fn has(&self, word: &str) -> bool {
        self.info.split(' ').any(|it| it == word)
    }

    /// What follows a prefix such as `file=`.
    pub(crate) fn value(&self, prefix: &str) -> Option<&str> {
        self.info.split(' ').find_map(|it| it.strip_prefix(prefix))
    }
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let is_kept = |c: &char| c.is_alphanumeric() || matches!(c, '-' | '_');
    heading.to_lowercase().replace(' ', "-").chars().filter(is_kept).collect()
}
