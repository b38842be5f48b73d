//! The elements of a buffer, in little more room than they take on the device.

use std::fmt;

use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::Element;

pub(super) const MAX_ELEMENTS: usize = 1 << 26;

/// The bits of each element. `None` is poison in a result, and anything in an expectation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contents {
    element: Element,
    image: Vec<u8>,
    is_known: Vec<bool>,
}

impl Contents {
    pub(crate) fn with_capacity(element: Element, count: usize) -> Contents {
        let image = Vec::with_capacity(count * element.size());
        Contents { element, image, is_known: Vec::with_capacity(count) }
    }

    #[cfg(feature = "cuda")]
    pub(crate) fn from_image(element: Element, image: Vec<u8>) -> Contents {
        Contents { element, is_known: vec![true; image.len() / element.size()], image }
    }

    /// Reads a JSON list one element at a time, since a [`Value`] is far larger than an element.
    pub(super) fn parse(
        element: Element,
        list: &RawValue,
        allows_null: bool,
    ) -> Result<Contents, String> {
        let reader = ListReader { contents: Contents::with_capacity(element, 0), allows_null };
        list.deserialize_seq(reader).map_err(|error| super::message_of(&error))
    }

    pub(crate) fn push(&mut self, bits: Option<u64>) {
        self.image.extend_from_slice(&bits.unwrap_or(0).to_le_bytes()[..self.element.size()]);
        self.is_known.push(bits.is_some());
    }

    pub fn count(&self) -> usize {
        self.is_known.len()
    }

    /// `None` also past the end.
    pub fn get(&self, at: usize) -> Option<u64> {
        let size = self.element.size();
        self.is_known.get(at)?.then(|| {
            let mut bytes = [0; 8];
            bytes[..size].copy_from_slice(&self.image[at * size..][..size]);
            u64::from_le_bytes(bytes)
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = Option<u64>> {
        (0..self.count()).map(|at| self.get(at))
    }
}

impl Serialize for Contents {
    fn serialize<S: Serializer>(&self, json: S) -> Result<S::Ok, S::Error> {
        json.collect_seq(self.iter().map(|bits| self.element.to_json(bits)))
    }
}

struct ListReader {
    contents: Contents,
    allows_null: bool,
}

impl<'de> Visitor<'de> for ListReader {
    type Value = Contents;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Contents, A::Error> {
        while let Some(value) = list.next_element::<Value>()? {
            check_count(self.contents.count() + 1).map_err(Error::custom)?;
            let is_open = self.allows_null && value.is_null();
            let bits = (!is_open).then(|| self.contents.element.parse(&value));
            self.contents.push(bits.transpose().map_err(Error::custom)?);
        }
        Ok(self.contents)
    }
}

pub(super) fn check_count(count: usize) -> Result<(), String> {
    if count > MAX_ELEMENTS {
        return Err(format!("a buffer has at most {MAX_ELEMENTS} elements"));
    }
    Ok(())
}
