//! The module's table of types. One that we do not support is an error only where it is used.

use smallvec::SmallVec;

use super::codes::ty;
use super::record::{Record, Records, address_space, lookup};
use super::{DecodeResult, damaged, unknown};
use crate::limits::{self, MAX_NESTING};
use crate::{Float, Type, Types};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct TypeTable {
    entries: Vec<DecodeResult<Entry>>,
    /// Holds the aggregates among the entries.
    pub(super) types: Types,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Entry {
    Plain(Type),
    /// With the number of the type that it points to.
    TypedPointer(Type, u64),
    Function(FunctionType),
}

/// Its parts are numbers of types, so that a typed pointer among them keeps its target.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct FunctionType {
    pub(super) result: u64,
    pub(super) params: Box<[u64]>,
    pub(super) variadic: bool,
}

impl TypeTable {
    pub(super) fn new(records: &Records, types: Types) -> TypeTable {
        let defining = records.iter().filter(|record| !matches!(record.code, ty::COUNT | ty::NAME));
        let records: Vec<_> = defining.collect();
        let mut resolver =
            Resolver { entries: vec![None; records.len()], records: &records, types };
        for index in 0..records.len() {
            resolver.entry(index, 0);
        }
        let entries = resolver.entries.into_iter().flatten().collect();
        TypeTable { entries, types: resolver.types }
    }

    /// The type as [`types`](Self::types) knows it.
    #[inline]
    pub(super) fn get(&self, id: u64) -> DecodeResult<Type> {
        self.entry(id).map(Entry::ty)
    }

    pub(super) fn function(&self, id: u64) -> DecodeResult<&FunctionType> {
        match self.entry(id)? {
            Entry::Function(function) => Ok(function),
            _ => Err(damaged("a function's type is not a function type")),
        }
    }

    pub(super) fn pointee(&self, id: u64) -> Option<u64> {
        match self.entry(id) {
            Ok(&Entry::TypedPointer(_, pointee)) => Some(pointee),
            _ => None,
        }
    }

    #[inline]
    fn entry(&self, id: u64) -> DecodeResult<&Entry> {
        lookup(&self.entries, id, "type")?.as_ref().map_err(Clone::clone)
    }
}

impl Entry {
    fn ty(&self) -> Type {
        match *self {
            Entry::Plain(ty) | Entry::TypedPointer(ty, _) => ty,
            Entry::Function(_) => Type::Opaque,
        }
    }
}

/// Where structs point to one another, one may contain another that comes later in the table.
struct Resolver<'a> {
    records: &'a [Record<'a>],
    entries: Vec<Option<DecodeResult<Entry>>>,
    types: Types,
}

impl Resolver<'_> {
    fn entry(&mut self, index: usize, depth: u16) -> &DecodeResult<Entry> {
        let entry = match self.entries[index].take() {
            Some(known) => known,
            None => self.decode(self.records[index], depth),
        };
        self.entries[index].insert(entry)
    }

    fn part(&mut self, id: u64, depth: u16) -> DecodeResult<Type> {
        lookup(self.records, id, "type")?;
        if depth == MAX_NESTING {
            return Err(limits::too_deep());
        }
        self.entry(id as usize, depth + 1).as_ref().map(Entry::ty).map_err(Clone::clone)
    }

    fn decode(&mut self, mut record: Record<'_>, depth: u16) -> DecodeResult<Entry> {
        let unsupported = |name| Err(format!("the type `{name}` is not supported"));
        let ty = match record.code {
            ty::VOID => Type::Void,
            ty::HALF => Type::Float(Float::Half),
            ty::BFLOAT => Type::Float(Float::BFloat),
            ty::FLOAT => Type::F32,
            ty::DOUBLE => Type::F64,
            ty::FP128 => Type::Float(Float::Quad),
            ty::METADATA => Type::Metadata,
            ty::OPAQUE => Type::Opaque,
            ty::INTEGER => Type::integer(record.next()?)?,
            ty::POINTER => self.types.pointer(address_space(record.next()?)?)?,
            ty::TYPED_POINTER => {
                let pointee = record.next()?;
                let space = address_space(record.peek(0))?;
                return Ok(Entry::TypedPointer(self.types.pointer(space)?, pointee));
            }
            ty::FUNCTION => {
                let [variadic, result] = record.array()?;
                let params = record.rest.into();
                let variadic = variadic != 0;
                return Ok(Entry::Function(FunctionType { result, params, variadic }));
            }
            ty::VECTOR if record.peek(2) != 0 => {
                return Err("scalable vectors are not supported".into());
            }
            ty::VECTOR | ty::ARRAY => {
                let [len, element] = record.array()?;
                let element = self.part(element, depth)?;
                match record.code {
                    ty::VECTOR => Type::vector(element, len)?,
                    _ => self.types.array(element, len)?,
                }
            }
            ty::STRUCT | ty::NAMED_STRUCT => {
                let packed = record.next()? != 0;
                let fields = record.rest.iter().map(|&field| self.part(field, depth));
                let fields = fields.collect::<DecodeResult<SmallVec<[Type; 8]>>>()?;
                self.types.structure(&fields, packed)?
            }
            ty::LABEL => return unsupported("label"),
            ty::TOKEN => return unsupported("token"),
            ty::TARGET => return unsupported("target"),
            ty::X86_FP80 => return unsupported("x86_fp80"),
            ty::X86_MMX => return unsupported("x86_mmx"),
            ty::X86_AMX => return unsupported("x86_amx"),
            ty::PPC_FP128 => return unsupported("ppc_fp128"),
            code => return Err(unknown("kind of type", code)),
        };
        Ok(Entry::Plain(ty))
    }
}
