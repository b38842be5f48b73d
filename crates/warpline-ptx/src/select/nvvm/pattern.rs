//! Matches an intrinsic's name against a row.

use smallvec::SmallVec;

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
        let mut choices = Choices::new();
        if !matches(self.name.as_bytes(), name.as_bytes(), &mut choices) {
            return None;
        }
        let mut needs = self.needs;
        let mut texts = SmallVec::<[_; 8]>::new();
        for choice in choices {
            let (choice, since) = split_once(choice, b'@');
            if let Some((sm, ptx)) = str::from_utf8(since).ok()?.split_once('.') {
                needs = needs.and(Requirement::new(sm.parse().ok()?, ptx.parse().ok()?));
            }
            let text = if choice.contains(&b'=') { split_once(choice, b'=').1 } else { choice };
            texts.push(split_once(text, b'/'));
        }
        let mut pieces = self.template.as_bytes().split(|&byte| byte == b'$');
        let mut template = Vec::with_capacity(2 * self.template.len());
        template.extend_from_slice(pieces.next()?);
        for piece in pieces {
            let (digit, rest) = piece.split_first()?;
            let &(first, second) = texts.get(usize::from(digit - b'1'))?;
            let (text, rest) = rest.strip_prefix(b"'").map_or((first, rest), |rest| (second, rest));
            template.extend_from_slice(text);
            template.extend_from_slice(rest);
        }
        Some((String::from_utf8(template).ok()?, needs))
    }
}

type Choices = SmallVec<[&'static [u8]; 8]>;

/// What is before the first `separator`, and what is after it.
fn split_once(text: &[u8], separator: u8) -> (&[u8], &[u8]) {
    let at = text.iter().position(|&byte| byte == separator);
    at.map_or((text, &[]), |at| (&text[..at], &text[at + 1..]))
}

/// Every call is tried against every row, so this works on bytes and stops at a mismatch.
fn matches(pattern: &'static [u8], name: &[u8], choices: &mut Choices) -> bool {
    let common = std::iter::zip(pattern, name).take_while(|(a, b)| a == b && **a != b'{').count();
    match (&pattern[common..], &name[common..]) {
        ([] | b"*", []) => true,
        (b"*", [b'.', overloads @ ..]) => overloads.split(|&byte| byte == b'.').all(is_type),
        ([b'{', rest @ ..], name) => {
            let (options, rest) = split_once(rest, b'}');
            options.split(|&byte| byte == b'|').any(|option| {
                let common = std::iter::zip(option, name).take_while(|(a, b)| a == b).count();
                if !matches!(option.get(common), None | Some(b'=' | b'@')) {
                    return false;
                }
                choices.push(option);
                let is_match = matches(rest, &name[common..], choices);
                if !is_match {
                    choices.pop();
                }
                is_match
            })
        }
        _ => false,
    }
}

/// `i32`, `p3`, `v2f16` and the like.
fn is_type(word: &[u8]) -> bool {
    word.iter().find(|letter| !b"ifpvb".contains(letter)).is_some_and(u8::is_ascii_digit)
}
