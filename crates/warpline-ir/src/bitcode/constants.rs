//! Constants. They are kept as records, which refer to one another by number and in any order, and
//! become [`Literal`]s when they are used.

use super::codes::{self, Predicate, constant as code};
use super::record::{Record, Records, bytes, integer, string};
use super::stream::Block;
use super::types::TypeTable;
use super::{DecodeResult, Result, damaged, unknown};
use crate::builder::{AddressWalk, GlobalRef, Literal, LiteralKind};
use crate::limits::{self, MAX_CONSTANT_PARTS, MAX_NESTING};
use crate::{AddrSpace, ConstKind, Float, InlineAsm, Int, Name, Span, Type, Types};

/// The constants of the module or of one function, which have consecutive numbers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Constants {
    first: u64,
    records: Records,
    type_ids: Vec<u64>,
}

/// All values that a constant can refer to. The globals have the first numbers.
#[derive(Clone, Copy)]
pub(super) struct Values<'a> {
    pub(super) table: &'a TypeTable,
    pub(super) globals: &'a [(Name, AddrSpace)],
    pub(super) constants: [&'a Constants; 2],
}

impl Constants {
    pub(super) const NONE: &Constants =
        &Constants { first: 0, records: Records::NONE, type_ids: Vec::new() };

    pub(super) fn starting_at(first: u64) -> Constants {
        Constants { first, ..Constants::default() }
    }

    pub(super) fn read(&mut self, block: Block<'_>) -> Result<()> {
        let mut type_id = None;
        block.for_each(|mut record| {
            if record.code == code::SET_TYPE {
                type_id = Some(record.next()?);
                return Ok(());
            }
            self.type_ids.push(type_id.unwrap_or(IMPLIED_TYPE));
            self.records.push(record);
            Ok(())
        })
    }

    /// The number after the last one.
    pub(super) fn end(&self) -> u64 {
        self.first + self.records.len() as u64
    }

    fn get(&self, id: u64) -> Option<(u64, Record<'_>)> {
        let index = usize::try_from(id.checked_sub(self.first)?).ok()?;
        Some((*self.type_ids.get(index)?, self.records.get(index)))
    }
}

/// Until a block sets a type, its constants are `i32`.
const IMPLIED_TYPE: u64 = u64::MAX;

impl<'a> Values<'a> {
    /// The constant's type in the module's table, and its record.
    pub(super) fn record(&self, id: u64) -> Option<(DecodeResult<Type>, Record<'a>)> {
        let (type_id, record) = self.constants.iter().find_map(|constants| constants.get(id))?;
        Some((
            if type_id == IMPLIED_TYPE { Ok(Type::I32) } else { self.table.get(type_id) },
            record,
        ))
    }

    /// The constant with its aggregates in `types`.
    pub(super) fn literal(&self, id: u64, types: &mut Types) -> DecodeResult<Literal<'a>> {
        ConstantReader { values: *self, types, parts_left: MAX_CONSTANT_PARTS, depth: 0 }
            .literal(id)
    }

    /// `None` for any other value.
    pub(super) fn assembly(&self, id: u64) -> DecodeResult<Option<InlineAsm>> {
        let Some((_, mut record)) = self.record(id) else { return Ok(None) };
        match record.code {
            code::ASM => drop(record.next()?),
            code::ASM_UNTIL_12 | code::ASM_OF_13 => {}
            _ => return Ok(None),
        }
        let side_effects = record.next()? & 1 == 1;
        let mut counted = || record.next().and_then(|len| record.take(len));
        let template = bytes(counted()?).into();
        let constraints = string(counted()?).into();
        Ok(Some(InlineAsm { template, constraints, side_effects }))
    }
}

/// The elements that a record holds as plain numbers, with their type.
pub(super) fn numbers<'r>(
    record: Record<'r>,
    ty: Type,
    types: &Types,
) -> DecodeResult<(Type, impl Iterator<Item = u64> + use<'r>)> {
    let element = types.member(ty, 0).map_or(ty.scalar(), |first| first.ty);
    let terminator = (record.code == code::C_STRING).then_some(0);
    let count = record.rest.len() + terminator.iter().len();
    let bits = types.bits_of(element);
    let is_number = matches!(element, Type::Int(_) | Type::Float(_)) && bits <= 64;
    if !is_number || types.is_struct(ty) || types.member_count(ty) != count as u64 {
        return Err(mismatch(types, ty));
    }
    let elements = record.rest.iter().map(move |&number| number & u64::MAX >> (64 - bits));
    Ok((element, elements.chain(terminator)))
}

#[cold]
pub(super) fn mismatch(types: &Types, ty: Type) -> String {
    damaged(&format!("a constant is not a value of type `{}`", types.display(ty)))
}

/// Records share their operands and literals do not, so the size of the result is counted.
struct ConstantReader<'a, 't> {
    values: Values<'a>,
    types: &'t mut Types,
    parts_left: u32,
    depth: u16,
}

impl<'a> ConstantReader<'a, '_> {
    fn literal(&mut self, id: u64) -> DecodeResult<Literal<'a>> {
        self.spend(1)?;
        if let Some(&(ref name, space)) = self.values.globals.get(id as usize) {
            let reference = GlobalRef {
                name: name.as_bytes().into(),
                space,
                span: Span::default(),
                has_flags: false,
            };
            return Ok(Literal { ty: Type::Ptr(space), kind: LiteralKind::Address(reference, 0) });
        }
        let (ty, record) =
            self.values.record(id).ok_or_else(|| damaged("a constant is missing"))?;
        let ty = self.types.import(&self.values.table.types, ty?)?;
        if self.depth == MAX_NESTING {
            return Err(limits::too_deep());
        }
        self.depth += 1;
        let literal = self.decode(record, ty)?;
        self.depth -= 1;
        if literal.ty == ty && ty.is_sized() { Ok(literal) } else { Err(mismatch(self.types, ty)) }
    }

    fn spend(&mut self, parts: u64) -> DecodeResult<()> {
        let left = u64::from(self.parts_left).checked_sub(parts);
        self.parts_left = left.ok_or_else(limits::constant_too_large)? as u32;
        Ok(())
    }

    fn decode(&mut self, mut record: Record<'_>, ty: Type) -> DecodeResult<Literal<'a>> {
        let unsupported = |name| Err(format!("`{name}` constants are not supported"));
        let kind = match record.code {
            code::UNDEF => LiteralKind::Plain(ConstKind::Undef),
            code::POISON => LiteralKind::Plain(ConstKind::Poison),
            code::ZERO => LiteralKind::Plain(match ty {
                Type::Int(width) => integer(width, &[]),
                Type::Float(_) | Type::Ptr(_) => ConstKind::Bits(0),
                _ => ConstKind::Zero,
            }),
            code::INTEGER | code::WIDE_INTEGER | code::FLOAT => self.number(record, ty)?,
            code::NUMBERS | code::STRING | code::C_STRING | code::MEMBERS
                if !matches!(ty, Type::Aggregate(_) | Type::Vector(..)) =>
            {
                return Err(mismatch(self.types, ty));
            }
            code::NUMBERS | code::STRING | code::C_STRING => {
                self.spend(record.rest.len() as u64)?;
                let (element, numbers) = numbers(record, ty, self.types)?;
                LiteralKind::Members(
                    numbers.map(|bits| Literal::bits(element, bits.into())).collect(),
                )
            }
            code::MEMBERS => LiteralKind::Members(self.members(record.rest, ty)?),
            code::CAST => {
                let [op, _type, from] = record.array()?;
                return Ok(self.literal(from)?.cast(codes::cast_op(op)?, ty));
            }
            code::BINARY => {
                let [op, a, b] = record.array()?;
                LiteralKind::Binary(codes::binary_op(op, ty)?, self.pair(a, b)?)
            }
            code::COMPARE => {
                let [_type, a, b, predicate] = record.array()?;
                match codes::predicate(predicate)? {
                    Predicate::Int(predicate) => LiteralKind::Compare(predicate, self.pair(a, b)?),
                    Predicate::Float(_) => return unsupported("fcmp"),
                }
            }
            code::SELECT => {
                let [condition, a, b] = record.array()?;
                let condition = self.literal(condition)?;
                let [a, b] = *self.pair(a, b)?;
                LiteralKind::Select(Box::new([condition, a, b]))
            }
            code::GEP
            | code::GEP_WITHOUT_FLAGS
            | code::GEP_IN_BOUNDS
            | code::GEP_WITH_MARKED_INDEX
            | code::GEP_WITH_RANGE => return self.address(record),
            code::UNARY => return unsupported("fneg"),
            code::EXTRACT_ELEMENT => return unsupported("extractelement"),
            code::INSERT_ELEMENT => return unsupported("insertelement"),
            code::SHUFFLE | code::RESIZING_SHUFFLE => return unsupported("shufflevector"),
            code::BLOCK_ADDRESS => return unsupported("blockaddress"),
            code::DSO_LOCAL_EQUIVALENT => return unsupported("dso_local_equivalent"),
            code::NO_CFI => return unsupported("no_cfi"),
            code::ASM | code::ASM_UNTIL_12 | code::ASM_OF_13 => {
                return Err("inline assembly can only be called".into());
            }
            code => return Err(unknown("kind of constant", code)),
        };
        Ok(Literal { ty, kind })
    }

    fn pair(&mut self, a: u64, b: u64) -> DecodeResult<Box<[Literal<'a>; 2]>> {
        Ok(Box::new([self.literal(a)?, self.literal(b)?]))
    }

    /// A number that has the type of a vector stands for each lane.
    fn number(&self, record: Record<'_>, ty: Type) -> DecodeResult<LiteralKind<'a>> {
        let kind = match (record.code, ty.scalar(), record.rest) {
            (code::INTEGER, Type::Int(width @ ..=64), words @ [_])
            | (code::WIDE_INTEGER, Type::Int(width), words) => integer(width, words),
            (code::FLOAT, Type::Float(Float::Quad), &[low, high]) => {
                ConstKind::Bits(u128::from(high) << 64 | u128::from(low))
            }
            (code::FLOAT, Type::Float(float), &[bits]) => {
                ConstKind::Bits(Int::new(float.bits(), bits.into()).unsigned())
            }
            _ => return Err(mismatch(self.types, ty)),
        };
        let Type::Vector(lane, _) = ty else { return Ok(LiteralKind::Plain(kind)) };
        Ok(LiteralKind::Splat(Box::new(Literal {
            ty: lane.into(),
            kind: LiteralKind::Plain(kind),
        })))
    }

    fn members(&mut self, ids: &[u64], ty: Type) -> DecodeResult<Vec<Literal<'a>>> {
        let members = ids.iter().map(|&id| self.literal(id)).collect::<DecodeResult<Vec<_>>>()?;
        let expected = (0..self.types.member_count(ty))
            .map(|index| self.types.member(ty, index).map_or(ty.scalar(), |field| field.ty));
        let has_members = matches!(ty, Type::Aggregate(_) | Type::Vector(..));
        if has_members && expected.eq(members.iter().map(|member| member.ty)) {
            Ok(members)
        } else {
            Err(mismatch(self.types, ty))
        }
    }

    /// Flags are dropped: without them a constant is only more defined.
    fn address(&mut self, mut record: Record<'_>) -> DecodeResult<Literal<'a>> {
        let table = self.values.table;
        let mut walk = AddressWalk::new(table.get(record.next()?)?);
        let has_flags = match record.code {
            code::GEP_WITHOUT_FLAGS => false,
            code::GEP_IN_BOUNDS => true,
            code => record.next()? != 0 || code != code::GEP,
        };
        if record.code == code::GEP_WITH_RANGE {
            record.next().and_then(|width| record.range(width))?;
        }
        let [_type, base] = record.array()?;
        let mut address = self.literal(base)?;
        while !record.rest.is_empty() {
            let [_type, index] = record.array()?;
            address = address.indexed(&mut walk, self.literal(index)?, &table.types)?;
        }
        Ok(address.with_flags(has_flags))
    }
}
