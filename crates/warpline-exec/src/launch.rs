//! Launch files: which kernels to run, on what, and what they should leave behind.

mod contents;
mod element;
mod save;
mod spec;

use serde_json::value::RawValue;

pub use self::contents::Contents;
pub use self::element::Element;
use self::spec::Fill;
use crate::Random;

/// A launch file, read.
#[derive(Clone, Debug)]
pub struct LaunchFile {
    pub launches: Vec<Launch>,
    /// Keys that mean nothing here, which may be typos.
    pub unknown_keys: Vec<String>,
    json: Box<RawValue>,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared: u32,
    /// How far a float may be from what is expected, as a share of the largest one expected.
    pub tolerance: f64,
    pub arguments: Vec<Argument>,
    pub buffers: Vec<Buffer>,
}

#[derive(Clone, Debug)]
pub enum Argument {
    Scalar(Element, u64),
    /// The address of one of the launch's buffers.
    Buffer(usize),
    Struct(Vec<Argument>),
}

#[derive(Clone, Debug)]
pub struct Buffer {
    /// Its position among the arguments, and then among the fields of structs.
    pub path: Vec<usize>,
    pub element: Element,
    pub count: usize,
    pub expected: Option<Contents>,
    fill: Fill,
    /// Of a random fill.
    seed: u64,
}

/// What a launch left behind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// In the order of the launch's buffers.
    pub buffers: Vec<Contents>,
    /// The instructions that all threads executed.
    pub steps: u64,
}

/// What is wrong with a launch file, and at which byte.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchFileError {
    pub message: String,
    pub position: usize,
}

impl LaunchFile {
    pub fn parse(text: &[u8]) -> Result<LaunchFile, LaunchFileError> {
        let json = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        let locate = |error: serde_json::Error| {
            let lines = json.split_inclusive(|&byte| byte == b'\n');
            let line_start: usize =
                lines.take(error.line().saturating_sub(1)).map(<[_]>::len).sum();
            LaunchFileError {
                message: message_of(&error),
                position: text.len() - json.len() + line_start + error.column().saturating_sub(1),
            }
        };
        let file: spec::File = serde_json::from_slice(json).map_err(locate)?;
        let mut unknown_keys = Vec::new();
        let launches = file.launches.into_iter().map(|launch| launch.build(&mut unknown_keys));
        let launches = launches.collect();
        unknown_keys.sort();
        unknown_keys.dedup();
        Ok(LaunchFile {
            launches,
            unknown_keys,
            json: serde_json::from_slice(json).map_err(locate)?,
        })
    }
}

/// Without the line and the column.
fn message_of(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message.rsplit_once(" at line ").map_or(&*message, |parts| parts.0).into()
}

impl Buffer {
    pub fn name(&self) -> String {
        let steps: Vec<_> = self.path.iter().map(ToString::to_string).collect();
        format!("arg{}", steps.join("."))
    }

    /// What it holds before the launch, as it lies in memory.
    pub(crate) fn image(&self) -> Vec<u8> {
        let mut random = Random::new(self.seed);
        let mut image = Vec::with_capacity(self.count * self.element.size());
        for at in 0..self.count {
            let bits = self.fill.value(self.element, at, &mut random);
            image.extend_from_slice(&bits.to_le_bytes()[..self.element.size()]);
        }
        image
    }

    /// The positions at which `actual` is not what is `expected`.
    pub fn differences(
        &self,
        expected: &Contents,
        actual: &Contents,
        tolerance: f64,
    ) -> impl Iterator<Item = usize> {
        let floats = expected.iter().filter_map(|bits| self.element.float(bits?));
        let largest = floats.filter(|x| x.is_finite()).fold(0.0, |a: f64, b| a.max(b.abs()));
        let is_close =
            move |wanted, got| match (self.element.float(wanted), self.element.float(got)) {
                (Some(a), Some(b)) if a.is_nan() => b.is_nan(),
                (Some(a), Some(b)) if tolerance > 0.0 => (a - b).abs() <= tolerance * largest,
                _ => false,
            };
        (0..expected.count()).filter(move |&at| {
            expected
                .get(at)
                .is_some_and(|a| actual.get(at).is_none_or(|b| a != b && !is_close(a, b)))
        })
    }
}

impl Argument {
    /// Its bytes under C's rules of layout, and their alignment.
    pub(crate) fn lay_out(&self, addresses: &[u64]) -> (Vec<u8>, usize) {
        match *self {
            Argument::Scalar(element, bits) => {
                (bits.to_le_bytes()[..element.size()].to_vec(), element.size())
            }
            Argument::Buffer(index) => {
                Argument::Scalar(Element::I64, addresses[index]).lay_out(&[])
            }
            Argument::Struct(ref fields) => {
                let mut whole = Vec::new();
                let mut largest = 1;
                for (bytes, align) in fields.iter().map(|field| field.lay_out(addresses)) {
                    whole.resize(whole.len().next_multiple_of(align), 0);
                    whole.extend(bytes);
                    largest = largest.max(align);
                }
                whole.resize(whole.len().next_multiple_of(largest), 0);
                (whole, largest)
            }
        }
    }
}
