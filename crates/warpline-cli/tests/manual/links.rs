//! Each relative link leads to a file, and to a heading if it names one.

use anyhow::ensure;

use crate::page::Page;

pub(crate) fn check(page: &Page) -> anyhow::Result<()> {
    for link in page.links.iter().filter(|link| !link.contains("://")) {
        let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
        let target =
            if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
        ensure!(target.exists(), "{link}: there is no such file");
        ensure!(
            anchor.is_empty() || Page::read(&target)?.anchors.iter().any(|it| it == anchor),
            "{link}: there is no such heading"
        );
    }
    Ok(())
}
