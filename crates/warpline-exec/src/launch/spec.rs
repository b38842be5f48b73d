//! The JSON form of a launch. Everything is checked while it is read, so errors have a place.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use serde::Deserialize;
use serde::de::value::StrDeserializer;
use serde_json::Value;
use serde_json::value::RawValue;

use super::contents::{MAX_ELEMENTS, check_count};
use super::element::{float_of, integer_of};
use super::{Argument, Buffer, Contents, Element, Launch};
use crate::Random;

const MAX_THREADS: u128 = 1024;

#[derive(Deserialize)]
pub(super) struct File {
    #[serde(deserialize_with = "launches")]
    pub(super) launches: Vec<LaunchSpec>,
}

#[derive(Deserialize)]
pub(super) struct LaunchSpec {
    kernel: String,
    #[serde(default)]
    grid: Size,
    #[serde(default, deserialize_with = "block_size")]
    block: Size,
    #[serde(default)]
    shared: u32,
    rtol: Option<f64>,
    #[serde(default)]
    args: Vec<ArgumentSpec>,
    #[serde(flatten)]
    unknown: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct Size([u32; 3]);

struct ArgumentSpec {
    kind: Kind,
    unknown_keys: Vec<String>,
}

enum Kind {
    Scalar(Element, u64),
    Buffer { element: Element, count: usize, fill: Fill, expected: Option<Contents> },
    Struct(Vec<ArgumentSpec>),
}

#[derive(Clone, Debug)]
pub(super) enum Fill {
    /// Followed by zeros.
    Values(Contents),
    Iota,
    Integers {
        least: i128,
        span: u128,
    },
    Floats {
        least: f64,
        span: f64,
    },
}

#[derive(Deserialize)]
struct Fields<'a> {
    buffer: Option<Element>,
    count: Option<usize>,
    fill: Option<FillName>,
    min: Option<Value>,
    max: Option<Value>,
    #[serde(borrow)]
    values: Option<&'a RawValue>,
    #[serde(borrow)]
    expect: Option<&'a RawValue>,
    #[serde(rename = "struct")]
    fields: Option<Vec<ArgumentSpec>>,
    #[serde(default)]
    null: bool,
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum FillName {
    Zero,
    Iota,
    Random,
}

impl Default for Size {
    fn default() -> Size {
        Size([1; 3])
    }
}

impl TryFrom<Value> for Size {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Size, &'static str> {
        let list = if value.is_array() { value } else { Value::Array(vec![value]) };
        let sizes = Vec::<NonZeroU32>::deserialize(list).ok();
        let sizes = sizes.filter(|sizes| (1..=3).contains(&sizes.len()));
        let sizes = sizes.ok_or("a size is one to three whole numbers above zero")?;
        Ok(Size(std::array::from_fn(|axis| sizes.get(axis).map_or(1, |size| size.get()))))
    }
}

fn block_size<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Size, D::Error> {
    let size = Size::deserialize(json)?;
    match size.0.map(u128::from).into_iter().product::<u128>() {
        ..=MAX_THREADS => Ok(size),
        _ => Err(serde::de::Error::custom(format!("a block has at most {MAX_THREADS} threads"))),
    }
}

fn launches<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Vec<LaunchSpec>, D::Error> {
    let launches = Vec::<LaunchSpec>::deserialize(json)?;
    match launches.iter().map(|launch| element_count(&launch.args)).sum::<usize>() {
        ..=MAX_ELEMENTS => Ok(launches),
        _ => Err(serde::de::Error::custom(format!(
            "the buffers of a launch file have at most {MAX_ELEMENTS} elements together"
        ))),
    }
}

fn element_count(arguments: &[ArgumentSpec]) -> usize {
    let count = |argument: &ArgumentSpec| match &argument.kind {
        Kind::Scalar(..) => 0,
        Kind::Buffer { count, .. } => *count,
        Kind::Struct(fields) => element_count(fields),
    };
    arguments.iter().map(count).sum()
}

impl<'de> Deserialize<'de> for ArgumentSpec {
    fn deserialize<D: serde::Deserializer<'de>>(json: D) -> Result<ArgumentSpec, D::Error> {
        Fields::deserialize(json)?.try_into().map_err(serde::de::Error::custom)
    }
}

impl TryFrom<Fields<'_>> for ArgumentSpec {
    type Error = String;

    fn try_from(mut fields: Fields) -> Result<ArgumentSpec, String> {
        let mut kinds = Vec::new();
        let mut unknown_keys = Vec::new();
        for (key, value) in std::mem::take(&mut fields.rest) {
            match Element::deserialize(StrDeserializer::<serde_json::Error>::new(&key)) {
                Ok(element) => kinds.push(Kind::Scalar(element, element.parse(&value)?)),
                Err(_) => unknown_keys.push(key),
            }
        }
        kinds.extend(fields.null.then_some(Kind::Scalar(Element::I64, 0)));
        kinds.extend(fields.fields.take().map(Kind::Struct));
        match fields.buffer {
            Some(element) => kinds.push(fields.buffer_of(element)?),
            None if fields.expect.is_some() => return Err("only a buffer can have `expect`".into()),
            None => {}
        }
        let [kind] = kinds.try_into().map_err(|_| {
            "an argument has exactly one of the keys `buffer`, `struct`, `null` and a type's name"
        })?;
        Ok(ArgumentSpec { kind, unknown_keys })
    }
}

impl Fields<'_> {
    fn buffer_of(&self, element: Element) -> Result<Kind, String> {
        let values = self.values.map(|list| Contents::parse(element, list, false)).transpose()?;
        let listed = values.as_ref().map(Contents::count);
        let count = self.count.max(listed).ok_or("a buffer needs `count` or `values`")?;
        check_count(count)?;
        let fill = match (values, &self.fill) {
            (Some(values), _) => Fill::Values(values),
            (None, None | Some(FillName::Zero)) => {
                Fill::Values(Contents::with_capacity(element, 0))
            }
            (None, Some(FillName::Iota)) => Fill::Iota,
            (None, Some(FillName::Random)) => {
                self.random(element).ok_or("`min` and `max` must be numbers, `min` the smaller")?
            }
        };
        let expected = self.expect.map(|list| Contents::parse(element, list, true)).transpose()?;
        if let Some(listed) = expected.as_ref().map(Contents::count).filter(|&it| it != count) {
            return Err(format!("`expect` has {listed} elements, but the buffer has {count}"));
        }
        Ok(Kind::Buffer { element, count, fill, expected })
    }

    fn random(&self, element: Element) -> Option<Fill> {
        if element.arithmetic().is_some() {
            let least = self.min.as_ref().map_or(Some(-1.0), float_of)?;
            let span = self.max.as_ref().map_or(Some(1.0), float_of)? - least;
            return (span >= 0.0).then_some(Fill::Floats { least, span });
        }
        let least = self.min.as_ref().map_or(Some(0), integer_of)?;
        let usual_end = 1 << (element.width() - u16::from(self.min.is_some()));
        let span = self.max.as_ref().map_or(Some(usual_end), integer_of)?.checked_sub(least)?;
        (1..=1 << 64).contains(&span).then_some(Fill::Integers { least, span: span as u128 })
    }
}

impl LaunchSpec {
    pub(super) fn build(self, unknown_keys: &mut Vec<String>) -> Launch {
        unknown_keys.extend(self.unknown.into_keys());
        let mut buffers = Vec::new();
        Launch {
            kernel: self.kernel,
            grid: self.grid.0,
            block: self.block.0,
            shared: self.shared,
            tolerance: self.rtol.unwrap_or(1e-5),
            arguments: build_arguments(self.args, &[], &mut buffers, unknown_keys),
            buffers,
        }
    }
}

fn build_arguments(
    specs: Vec<ArgumentSpec>,
    outer: &[usize],
    buffers: &mut Vec<Buffer>,
    unknown_keys: &mut Vec<String>,
) -> Vec<Argument> {
    let build = |(index, spec): (usize, ArgumentSpec)| {
        let path = [outer, &[index]].concat();
        unknown_keys.extend(spec.unknown_keys);
        match spec.kind {
            Kind::Scalar(element, bits) => Argument::Scalar(element, bits),
            Kind::Struct(fields) => {
                Argument::Struct(build_arguments(fields, &path, buffers, unknown_keys))
            }
            Kind::Buffer { element, count, fill, expected } => {
                let seed = Random::new(buffers.len() as u64).bits();
                buffers.push(Buffer { path, element, count, expected, fill, seed });
                Argument::Buffer(buffers.len() - 1)
            }
        }
    };
    specs.into_iter().enumerate().map(build).collect()
}

impl Fill {
    pub(super) fn value(&self, element: Element, at: usize, random: &mut Random) -> u64 {
        match *self {
            Fill::Values(ref values) => values.get(at).unwrap_or(0),
            Fill::Iota => element.of_integer(at as i128),
            Fill::Integers { least, span } => {
                element.of_integer(least.wrapping_add(random.below(span).into()))
            }
            Fill::Floats { least, span } => {
                let value = least + span * random.fraction();
                element.arithmetic().map_or(0, |arithmetic| arithmetic.encode(value) as u64)
            }
        }
    }
}
