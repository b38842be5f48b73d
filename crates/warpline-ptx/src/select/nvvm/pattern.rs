//! Matches an intrinsic's name against a row.

use crate::{Arch, Requirement};

pub(super) struct Row {
    name: &'static str,
    template: &'static str,
    needs: Requirement,
}

/// A row for every GPU from `sm` and every version from `ptx` on.
pub(super) const fn row(sm: u8, ptx: u8, name: &'static str, template: &'static str) -> Row {
    Row { name, template, needs: Requirement::new(sm, ptx) }
}

pub(super) const fn only(
    archs: &'static [Arch],
    ptx: u8,
    name: &'static str,
    template: &'static str,
) -> Row {
    Row { name, template, needs: Requirement::only(archs, ptx) }
}

/// For the warp operations that have no `.sync`.
pub(super) const fn lockstep(sm: u8, name: &'static str, template: &'static str) -> Row {
    Row { name, template, needs: Requirement::lockstep(sm) }
}

impl Row {
    /// The template with the name's choices filled in, and what those need.
    pub(super) fn instantiate(&self, name: &str) -> Option<(String, Requirement)> {
        let mut choices = Vec::new();
        if !matches(self.name, name, &mut choices) {
            return None;
        }
        let (mut template, mut needs) = (self.template.to_owned(), self.needs);
        for (index, choice) in choices.into_iter().enumerate() {
            let (choice, since) = choice.split_once('@').unwrap_or((choice, ""));
            if let Some((sm, ptx)) = since.split_once('.') {
                needs = needs.and(Requirement::new(sm.parse().ok()?, ptx.parse().ok()?));
            }
            let text = choice.split_once('=').map_or(choice, |(_, text)| text);
            let (first, second) = text.split_once('/').unwrap_or((text, ""));
            let place = format!("${}", index + 1);
            template = template.replace(&format!("{place}'"), second).replace(&place, first);
        }
        Some((template, needs))
    }
}

fn matches(pattern: &'static str, name: &str, choices: &mut Vec<&'static str>) -> bool {
    if pattern
        .as_bytes()
        .first()
        .is_some_and(|first| first.is_ascii_alphabetic() && Some(first) != name.as_bytes().first())
    {
        return false;
    }
    let Some((literal, rest)) = pattern.split_once('{') else {
        return match pattern.strip_suffix('*').and_then(|stem| name.strip_prefix(stem)) {
            Some(overloads) => {
                overloads.split('.').skip(1).all(is_type)
                    && (overloads.is_empty() || overloads.starts_with('.'))
            }
            None => pattern == name,
        };
    };
    let (Some(name), Some((options, rest))) = (name.strip_prefix(literal), rest.split_once('}'))
    else {
        return false;
    };
    options.split('|').any(|option| {
        let spelling = option.split(['=', '@']).next().unwrap_or_default();
        choices.push(option);
        let is_match = name.strip_prefix(spelling).is_some_and(|name| matches(rest, name, choices));
        if !is_match {
            choices.pop();
        }
        is_match
    })
}

/// `i32`, `p3`, `v2f16` and the like.
fn is_type(word: &str) -> bool {
    word.trim_start_matches(['i', 'f', 'p', 'v', 'b']).starts_with(|c: char| c.is_ascii_digit())
}
