//! What pointers are based on: where each object lies, and which objects may overlap.

use std::cell::RefCell;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use warpline_ir::{AddrSpace, Align, Extension, Function, Name, Symbol, SymbolKind};

use super::escape::Escapes;
use super::term::{Input, Region, Term, Terms, Unknown};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct ObjectId(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Object {
    /// Of what is not a pointer.
    None,
    Param(u32),
    Symbol(Name, AddrSpace, SymbolKind),
    /// The `nth` that is alike.
    StackSlot {
        size: Term,
        align: Align,
        escapes: bool,
        nth: u32,
    },
    /// Whatever is at this generic address, which was loaded, returned or made from an integer.
    Found(Term, AddrSpace),
    Either(Term, ObjectId, ObjectId),
    /// Stands for every object in a region, or only for those that outlive the call.
    Any {
        region: Region,
        outlives_call: bool,
    },
}

/// An object that is not [`Object::Either`].
#[derive(Clone, Copy)]
pub(super) struct Extent {
    /// The generic address by which it is known, which need not be its start.
    pub(super) anchor: Term,
    pub(super) start: Term,
    pub(super) size: Term,
    /// The generic space, if its own is not known.
    pub(super) space: AddrSpace,
    pub(super) region: Region,
    pub(super) provenance: Provenance,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Provenance {
    /// It exists only during this call.
    Stack,
    /// A variable that shares its memory with no other.
    Variable,
    /// A parameter, or a variable that is defined elsewhere.
    Outside,
    Unknown,
}

pub(super) struct Objects<'a> {
    terms: &'a Terms,
    before: &'a Function,
    sizes: &'a FxHashMap<Name, u64>,
    /// By parameter.
    regions: Vec<Region>,
    table: RefCell<IndexSet<Object, FxBuildHasher>>,
    extents: RefCell<Vec<Option<Extent>>>,
}

impl ObjectId {
    pub(super) const NONE: ObjectId = ObjectId(0);
}

impl<'a> Objects<'a> {
    pub(super) fn new(
        terms: &'a Terms,
        before: &'a Function,
        escapes: &[Escapes; 2],
        sizes: &'a FxHashMap<Name, u64>,
    ) -> Objects<'a> {
        let region = |(index, param): (usize, &warpline_ir::Param)| {
            let is_kept = !escapes.iter().any(|it| it.param_escapes(index));
            let is_written = escapes.iter().any(|it| it.param_is_written(index));
            match param.noalias {
                _ if param.byval.is_some() && is_kept => Region::ByValue(index as u32),
                true if param.readonly || is_kept && !is_written => Region::ReadOnly(index as u32),
                true if is_kept => Region::Exclusive(index as u32),
                _ => Region::World,
            }
        };
        let regions = before.header.signature.params.iter().enumerate().map(region).collect();
        let objects = Objects {
            terms,
            before,
            sizes,
            regions,
            table: RefCell::default(),
            extents: RefCell::default(),
        };
        objects.add(Object::None);
        objects
    }

    pub(super) fn add(&self, object: Object) -> ObjectId {
        let (index, is_new) = self.table.borrow_mut().insert_full(object.clone());
        if is_new {
            let extent = self.new_extent(index, object);
            self.extents.borrow_mut().push(extent);
        }
        ObjectId(index as u32)
    }

    pub(super) fn of_symbol(&self, symbol: &Symbol) -> ObjectId {
        self.add(Object::Symbol(symbol.name.clone(), symbol.space, symbol.kind))
    }

    pub(super) fn get(&self, id: ObjectId) -> Object {
        self.table.borrow()[id.0 as usize].clone()
    }

    pub(super) fn extent(&self, id: ObjectId) -> Extent {
        self.extents.borrow()[id.0 as usize].expect("a choice of objects is taken apart first")
    }

    pub(super) fn all(&self) -> Vec<(Object, Extent)> {
        let table = self.table.borrow();
        let extents = self.extents.borrow();
        table
            .iter()
            .zip(&*extents)
            .filter_map(|(object, extent)| Some((object.clone(), (*extent)?)))
            .collect()
    }

    pub(super) fn shared_regions(&self) -> impl Iterator<Item = Region> {
        let exclusive = self.regions.iter().filter(|region| matches!(region, Region::Exclusive(_)));
        exclusive.copied().chain([Region::World])
    }

    pub(super) fn window(&self, space: AddrSpace) -> Term {
        let terms = self.terms;
        match space {
            AddrSpace::GENERIC | AddrSpace::GLOBAL => terms.number(64, 0),
            _ => terms.linear(1 << 32, terms.unknown(Unknown::Window(space), &[], 64), 0),
        }
    }

    pub(super) fn generic(&self, space: AddrSpace, address: Term) -> Term {
        self.terms.add(self.window(space), self.terms.resize(Extension::Zero, address, 64))
    }

    /// `condition` of whichever object it is.
    pub(super) fn test(&self, id: ObjectId, condition: &impl Fn(Extent) -> Term) -> Term {
        fn test(
            objects: &Objects,
            id: ObjectId,
            condition: &impl Fn(Extent) -> Term,
            known: &mut FxHashMap<ObjectId, Term>,
        ) -> Term {
            if let Some(&result) = known.get(&id) {
                return result;
            }
            let result = match objects.get(id) {
                Object::Either(which, a, b) => {
                    let [a, b] = [a, b].map(|each| test(objects, each, condition, known));
                    objects.terms.select(which, a, b)
                }
                _ => condition(objects.extent(id)),
            };
            *known.entry(id).or_insert(result)
        }
        test(self, id, condition, &mut FxHashMap::default())
    }

    /// The end of an object counts as inside it.
    pub(super) fn is_outside(&self, extent: Extent, address: Term) -> Term {
        self.terms.less(Extension::Zero, extent.size, self.terms.subtract(address, extent.start))
    }

    /// For two objects of one region.
    pub(super) fn are_apart(&self, a: ObjectId, b: ObjectId) -> bool {
        let excludes =
            |a: ObjectId, b: ObjectId| match (self.extent(a).provenance, self.extent(b).provenance)
            {
                (Provenance::Stack, Provenance::Unknown) => {
                    matches!(self.get(b), Object::Any { outlives_call: true, .. })
                }
                (Provenance::Stack, _) | (Provenance::Variable, Provenance::Variable) => true,
                _ => false,
            };
        a != b && (excludes(a, b) || excludes(b, a))
    }

    fn new_extent(&self, index: usize, object: Object) -> Option<Extent> {
        let terms = self.terms;
        let nowhere = terms.number(64, 0);
        Some(match object {
            Object::Either(..) => return None,
            Object::None => {
                self.around(nowhere, AddrSpace::GENERIC, Region::World, Provenance::Unknown)
            }
            Object::Any { region, .. } => {
                self.around(nowhere, AddrSpace::GENERIC, region, Provenance::Unknown)
            }
            Object::Found(address, space) if address == nowhere => Extent {
                start: nowhere,
                size: nowhere,
                ..self.around(nowhere, space, Region::World, Provenance::Unknown)
            },
            Object::Found(address, space) => {
                self.around(address, space, Region::World, Provenance::Unknown)
            }
            Object::StackSlot { size, align, escapes, nth } => {
                let region = if escapes { Region::World } else { Region::StackSlot { size, nth } };
                self.placed(index, AddrSpace::LOCAL, align, Some(size), region, Provenance::Stack)
            }
            Object::Symbol(_, _, SymbolKind::Function) => self.placed(
                index,
                AddrSpace::GLOBAL,
                Align::ONE,
                Some(nowhere),
                Region::Constant,
                Provenance::Variable,
            ),
            Object::Symbol(name, space, SymbolKind::Variable { align, constant, distinct }) => {
                let space = if space == AddrSpace::GENERIC { AddrSpace::GLOBAL } else { space };
                let region = match space {
                    _ if constant => Region::Initialised,
                    AddrSpace::CONSTANT => Region::Constant,
                    _ => Region::World,
                };
                let size = self.sizes.get(&name).map(|&size| terms.number(64, size.into()));
                self.placed(
                    index,
                    space,
                    align,
                    size,
                    region,
                    if distinct { Provenance::Variable } else { Provenance::Outside },
                )
            }
            Object::Param(number) => self.param_extent(index, number)?,
        })
    }

    fn param_extent(&self, index: usize, number: u32) -> Option<Extent> {
        let terms = self.terms;
        let header = &self.before.header;
        let types = &self.before.types;
        let param = &header.signature.params[number as usize];
        let region = self.regions[number as usize];
        let space = param.ty.space()?;
        if let Some(ty) = param.byval {
            let size = terms.number(64, types.size_of(ty).into());
            let stated = param.align.max(param.stack_align).unwrap_or(Align::ONE);
            let align = types.align_of(ty).max(stated);
            let extent =
                self.placed(index, AddrSpace::LOCAL, align, Some(size), region, Provenance::Stack);
            // It may be read where it was passed, as well as from a copy.
            return Some(Extent { space: AddrSpace::PARAM, ..extent });
        }
        let input = Input::Param { index: number, lane: 0, is_pointer: true };
        let bits = terms.unknown(Unknown::Bits(input), &[], types.bits_of(param.ty) as u16);
        let is_from_host = header.is_kernel && space == AddrSpace::GENERIC;
        let known = if is_from_host { AddrSpace::GLOBAL } else { space };
        Some(self.around(self.generic(space, bits), known, region, Provenance::Outside))
    }

    /// An object of unknown start and size that holds the address `anchor`.
    fn around(
        &self,
        anchor: Term,
        space: AddrSpace,
        region: Region,
        provenance: Provenance,
    ) -> Extent {
        let terms = self.terms;
        let start = terms.subtract(anchor, terms.unknown(Unknown::Offset, &[anchor], 64));
        let size = terms.unknown(Unknown::Size, &[anchor], 64);
        Extent { anchor, start, size, space, region, provenance }
    }

    /// The object numbered `index`, at an unknown aligned address in `space`.
    fn placed(
        &self,
        index: usize,
        space: AddrSpace,
        align: Align,
        size: Option<Term>,
        region: Region,
        provenance: Provenance,
    ) -> Extent {
        let terms = self.terms;
        let (width, end) = if space == AddrSpace::GLOBAL { (64, 1 << 43) } else { (32, 1 << 30) };
        let max = (end / i128::from(align.bytes())).max(2);
        let units = terms.unknown(Unknown::Placement { object: index, max }, &[], width);
        let units = terms.extend(Extension::Sign, units, 64);
        let start = terms.add(self.window(space), terms.linear(align.bytes().into(), units, 0));
        let size = size.unwrap_or_else(|| {
            let size = terms.unknown(Unknown::Size, &[start], 64);
            // Outside global memory, an object ends within the window of its space.
            let bits = if space == AddrSpace::GLOBAL { 64 } else { 30 };
            terms.resize(Extension::Zero, terms.resize(Extension::Zero, size, bits), 64)
        });
        Extent { anchor: start, start, size, space, region, provenance }
    }
}
