//! What pointers are based on: where each object lies, and which objects may overlap.

use std::cell::RefCell;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use warpline_ir::{AddrSpace, Align, Extension, Function, Name, Symbol, SymbolKind};

use super::escape::Escapes;
use super::term::{Input, Realm, Term, Terms, Unknown};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct ObjectId(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Object {
    /// Of what is not a pointer.
    None,
    Param(u32),
    Symbol(Name, AddrSpace, SymbolKind),
    /// The `nth` that is alike.
    Slot {
        size: Term,
        align: Align,
        escapes: bool,
        nth: u32,
    },
    /// Whatever is at this generic address, which was loaded, returned or made from an integer.
    Found(Term, AddrSpace),
    Either(Term, ObjectId, ObjectId),
    /// Stands for every object in a realm, or only for those that outlive the call.
    Any {
        realm: Realm,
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
    pub(super) realm: Realm,
    pub(super) origin: Origin,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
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
    realms: Vec<Realm>,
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
        let realm = |(index, param): (usize, &warpline_ir::Param)| {
            let is_kept = !escapes.iter().any(|it| it.param_escapes(index));
            let is_written = escapes.iter().any(|it| it.param_is_written(index));
            match param.noalias {
                _ if param.byval.is_some() && is_kept => Realm::ByValue(index as u32),
                true if param.readonly || is_kept && !is_written => Realm::ReadOnly(index as u32),
                true if is_kept => Realm::Exclusive(index as u32),
                _ => Realm::World,
            }
        };
        let realms = before.header.signature.params.iter().enumerate().map(realm).collect();
        let objects = Objects {
            terms,
            before,
            sizes,
            realms,
            table: RefCell::default(),
            extents: RefCell::default(),
        };
        objects.add(Object::None);
        objects
    }

    pub(super) fn add(&self, object: Object) -> ObjectId {
        let (index, is_new) = self.table.borrow_mut().insert_full(object.clone());
        if is_new {
            let extent = self.measure(index, object);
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
        let (table, extents) = (self.table.borrow(), self.extents.borrow());
        table
            .iter()
            .zip(&*extents)
            .filter_map(|(object, extent)| Some((object.clone(), (*extent)?)))
            .collect()
    }

    pub(super) fn shared_realms(&self) -> impl Iterator<Item = Realm> {
        let exclusive = self.realms.iter().filter(|realm| matches!(realm, Realm::Exclusive(_)));
        exclusive.copied().chain([Realm::World])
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

    /// For two objects of one realm.
    pub(super) fn are_apart(&self, a: ObjectId, b: ObjectId) -> bool {
        let excludes =
            |a: ObjectId, b: ObjectId| match (self.extent(a).origin, self.extent(b).origin) {
                (Origin::Stack, Origin::Unknown) => {
                    matches!(self.get(b), Object::Any { outlives_call: true, .. })
                }
                (Origin::Stack, _) | (Origin::Variable, Origin::Variable) => true,
                _ => false,
            };
        a != b && (excludes(a, b) || excludes(b, a))
    }

    fn measure(&self, index: usize, object: Object) -> Option<Extent> {
        let terms = self.terms;
        let around = |anchor, space, realm, origin| Extent {
            anchor,
            start: terms.subtract(anchor, terms.unknown(Unknown::Offset, &[anchor], 64)),
            size: terms.unknown(Unknown::Size, &[anchor], 64),
            space,
            realm,
            origin,
        };
        let placed = |space, align: Align, size: Option<Term>, realm, origin| {
            let (width, end) =
                if space == AddrSpace::GLOBAL { (64, 1 << 43) } else { (32, 1 << 30) };
            let most = (end / i128::from(align.bytes())).max(2);
            let units = terms.unknown(Unknown::Placement { object: index, most }, &[], width);
            let units = terms.extend(Extension::Sign, units, 64);
            let start = terms.add(self.window(space), terms.linear(align.bytes().into(), units, 0));
            let size = size.unwrap_or_else(|| terms.unknown(Unknown::Size, &[start], 64));
            Extent { anchor: start, start, size, space, realm, origin }
        };
        let nowhere = terms.number(64, 0);
        Some(match object {
            Object::Either(..) => return None,
            Object::None => around(nowhere, AddrSpace::GENERIC, Realm::World, Origin::Unknown),
            Object::Any { realm, .. } => {
                around(nowhere, AddrSpace::GENERIC, realm, Origin::Unknown)
            }
            Object::Found(address, space) if address == nowhere => Extent {
                start: nowhere,
                size: nowhere,
                ..around(nowhere, space, Realm::World, Origin::Unknown)
            },
            Object::Found(address, space) => around(address, space, Realm::World, Origin::Unknown),
            Object::Slot { size, align, escapes, nth } => {
                let realm = if escapes { Realm::World } else { Realm::Slot { size, nth } };
                placed(AddrSpace::LOCAL, align, Some(size), realm, Origin::Stack)
            }
            Object::Symbol(_, _, SymbolKind::Function) => placed(
                AddrSpace::GLOBAL,
                Align::ONE,
                Some(nowhere),
                Realm::Constant,
                Origin::Variable,
            ),
            Object::Symbol(name, space, SymbolKind::Variable { align, constant, distinct }) => {
                let space = if space == AddrSpace::GENERIC { AddrSpace::GLOBAL } else { space };
                let realm = match space {
                    _ if constant => Realm::Initialised,
                    AddrSpace::CONSTANT => Realm::Constant,
                    _ => Realm::World,
                };
                let size = self.sizes.get(&name).map(|&size| terms.number(64, size.into()));
                placed(
                    space,
                    align,
                    size,
                    realm,
                    if distinct { Origin::Variable } else { Origin::Outside },
                )
            }
            Object::Param(number) => {
                let (header, types) = (&self.before.header, &self.before.types);
                let (param, realm) =
                    (&header.signature.params[number as usize], self.realms[number as usize]);
                let space = param.ty.space()?;
                if let Some(ty) = param.byval {
                    let size = terms.number(64, types.size_of(ty).into());
                    let align = types
                        .align_of(ty)
                        .max(param.align.max(param.slot_align).unwrap_or(Align::ONE));
                    let extent = placed(AddrSpace::LOCAL, align, Some(size), realm, Origin::Stack);
                    // It may be read where it was passed, as well as from a copy.
                    return Some(Extent { space: AddrSpace::PARAM, ..extent });
                }
                let input = Input::Param { index: number, lane: 0, is_pointer: true };
                let bits = terms.unknown(Unknown::Bits(input), &[], types.bits_of(param.ty) as u16);
                let known = if header.is_kernel && space == AddrSpace::GENERIC {
                    AddrSpace::GLOBAL
                } else {
                    space
                };
                around(self.generic(space, bits), known, realm, Origin::Outside)
            }
        })
    }
}
