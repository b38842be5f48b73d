//! Types. Scalars and vectors describe themselves; structs and arrays are entries of a table.

use std::ops::Index;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::limits::{
    self, MAX_INTEGER_WIDTH, MAX_LANES, MAX_NESTING, MAX_TYPE_PARTS, MAX_TYPE_SIZE,
};
use crate::{AddrSpace, Align, DataLayout, Float, Id, Pool};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Void,
    Int(u16),
    Float(Float),
    Ptr(AddrSpace),
    Vector(Lane, u16),
    Aggregate(AggregateId),
    /// Of the strings that some intrinsics take, such as a rounding mode.
    Metadata,
    /// Has no size and no values: a struct with no body, or a function.
    Opaque,
}

/// The element type of a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lane {
    Int(u16),
    Float(Float),
    Ptr(AddrSpace),
}

impl From<Lane> for Type {
    fn from(lane: Lane) -> Type {
        match lane {
            Lane::Int(bits) => Type::Int(bits),
            Lane::Float(float) => Type::Float(float),
            Lane::Ptr(space) => Type::Ptr(space),
        }
    }
}

impl Type {
    pub const I1: Type = Type::Int(1);
    pub const I8: Type = Type::Int(8);
    pub const I16: Type = Type::Int(16);
    pub const I32: Type = Type::Int(32);
    pub const I64: Type = Type::Int(64);
    pub const F32: Type = Type::Float(Float::Single);
    pub const F64: Type = Type::Float(Float::Double);
    pub const PTR: Type = Type::Ptr(AddrSpace::GENERIC);

    pub(crate) fn integer(bits: u64) -> Result<Type, String> {
        match u16::try_from(bits) {
            Ok(bits @ 1..=MAX_INTEGER_WIDTH) => Ok(Type::Int(bits)),
            _ => Err(format!("an integer has from 1 bit up to the limit of {MAX_INTEGER_WIDTH}")),
        }
    }

    pub(crate) fn vector(element: Type, len: u64) -> Result<Type, String> {
        match (element.lane().filter(|_| element.lane_count().is_none()), u16::try_from(len)) {
            (Some(lane), Ok(len @ 1..=MAX_LANES)) => Ok(Type::Vector(lane, len)),
            (Some(_), _) => Err(format!("a vector has from 1 lane up to the limit of {MAX_LANES}")),
            (None, _) => Err("a vector holds integers, floats or pointers".into()),
        }
    }

    /// The type itself if it is a scalar, or its element if it is a vector.
    pub fn lane(self) -> Option<Lane> {
        match self {
            Type::Int(bits) => Some(Lane::Int(bits)),
            Type::Float(float) => Some(Lane::Float(float)),
            Type::Ptr(space) => Some(Lane::Ptr(space)),
            Type::Vector(lane, _) => Some(lane),
            Type::Void | Type::Aggregate(_) | Type::Metadata | Type::Opaque => None,
        }
    }

    /// The element of a vector; any other type as it is.
    pub fn scalar(self) -> Type {
        match self {
            Type::Vector(lane, _) => lane.into(),
            other => other,
        }
    }

    pub fn lane_count(self) -> Option<u16> {
        match self {
            Type::Vector(_, count) => Some(count),
            _ => None,
        }
    }

    /// A type made of `lane`, which is a vector of the same length if this one is a vector.
    pub fn with_lane(self, lane: Lane) -> Type {
        self.lane_count().map_or(lane.into(), |count| Type::Vector(lane, count))
    }

    pub fn int_bits(self) -> Option<u16> {
        match self {
            Type::Int(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn space(self) -> Option<AddrSpace> {
        match self {
            Type::Ptr(space) => Some(space),
            _ => None,
        }
    }

    /// Whether values of this type can be held in memory.
    pub fn is_sized(self) -> bool {
        !matches!(self, Type::Void | Type::Metadata | Type::Opaque)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AggregateId(u16);

/// A struct or an array, laid out. Structs are told apart by their fields, never by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Aggregate {
    pub shape: Shape,
    size: u64,
    align: Align,
    leaves: u64,
    /// The type of all its leaves, if they have just one.
    only_leaf: Option<Type>,
    has_vector: bool,
    depth: u16,
    /// The types in it, itself included, with the element of an array counted once.
    parts: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    Struct { fields: Box<[Field]>, packed: bool },
    Array { element: Type, len: u64 },
}

/// A member of an aggregate.
///
/// The *leaves* of a type are the scalars and vectors in it, in order. `extractvalue` and
/// `insertvalue` name a member by its first leaf.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub ty: Type,
    pub offset: u64,
    pub first_leaf: u64,
}

/// The aggregates of one function or one module, and the layout that sizes them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Types {
    layout: Arc<DataLayout>,
    aggregates: Pool<usize, Aggregate>,
}

impl Types {
    pub fn new(layout: Arc<DataLayout>) -> Types {
        Types { layout, aggregates: Pool::default() }
    }

    pub fn layout(&self) -> &Arc<DataLayout> {
        &self.layout
    }

    /// The aggregates so far keep their offsets.
    pub(crate) fn set_layout(&mut self, layout: Arc<DataLayout>) {
        self.layout = layout;
    }

    /// Fails if the layout makes such pointers other than plain integers.
    pub(crate) fn pointer(&self, space: AddrSpace) -> Result<Type, String> {
        self.layout.check_pointer(space).map(|()| Type::Ptr(space))
    }

    /// The struct with these fields, which is opaque if one of them is.
    pub fn structure(&mut self, types: &[Type], packed: bool) -> Result<Type, String> {
        if types.iter().any(|ty| !ty.is_sized()) {
            return Ok(Type::Opaque);
        }
        let mut size = 0;
        let mut align = Align::ONE;
        let mut leaves = 0u64;
        let mut depth = 0;
        let mut fields = Vec::with_capacity(types.len());
        for &ty in types {
            let field_align = if packed { Align::ONE } else { self.align_of(ty) };
            let offset = field_align.round_up(size);
            fields.push(Field { ty, offset, first_leaf: leaves });
            size = (offset + self.size_of(ty)).min(MAX_TYPE_SIZE + 1);
            align = align.max(field_align);
            leaves = leaves.saturating_add(self.leaf_count(ty));
            depth = depth.max(self.depth(ty));
        }
        let shape = Shape::Struct { fields: fields.into(), packed };
        let parts = types.iter().map(|&ty| self.parts(ty)).fold(1, u32::saturating_add);
        let size = align.round_up(size);
        let only_leaf = types
            .iter()
            .map(|&ty| self.only_leaf(ty))
            .reduce(|a, b| a.filter(|_| a == b))
            .flatten();
        let has_vector = types.iter().any(|&ty| self.has_vector(ty));
        let depth = depth + 1;
        self.add(Aggregate { shape, size, align, leaves, only_leaf, has_vector, depth, parts })
    }

    pub fn array(&mut self, element: Type, len: u64) -> Result<Type, String> {
        if !element.is_sized() {
            return Ok(Type::Opaque);
        }
        self.add(Aggregate {
            shape: Shape::Array { element, len },
            size: self.size_of(element).saturating_mul(len),
            align: self.align_of(element),
            leaves: self.leaf_count(element).saturating_mul(len),
            only_leaf: self.only_leaf(element),
            has_vector: self.has_vector(element),
            depth: self.depth(element) + 1,
            parts: self.parts(element) + 1,
        })
    }

    fn add(&mut self, aggregate: Aggregate) -> Result<Type, String> {
        if aggregate.size > MAX_TYPE_SIZE {
            return Err("this type is larger than the limit of 2^48 bytes".into());
        }
        if aggregate.depth > MAX_NESTING {
            return Err(limits::too_deep());
        }
        if aggregate.parts > MAX_TYPE_PARTS {
            return Err(format!("this type has more parts than the limit of {MAX_TYPE_PARTS}"));
        }
        let id = u16::try_from(self.aggregates.intern(aggregate).index())
            .map_err(|_| "there are more struct and array types than the limit of 65536")?;
        Ok(Type::Aggregate(AggregateId(id)))
    }

    /// Whether all of another table's types can be [imported](Self::import).
    pub fn has_room_for(&self, other: &Types) -> bool {
        self.aggregates.len() + other.aggregates.len() <= u16::MAX.into()
    }

    /// This table's id for a type of another table with the same layout.
    pub fn import(&mut self, from: &Types, ty: Type) -> Result<Type, String> {
        TypeImporter::new(from, self).import(ty)
    }

    /// The width of a scalar or a vector, and 0 for any other type.
    #[inline]
    pub fn bits_of(&self, ty: Type) -> u32 {
        let lane = match ty.lane() {
            Some(Lane::Int(bits)) => bits,
            Some(Lane::Float(float)) => float.bits(),
            Some(Lane::Ptr(space)) => self.layout.pointer_bits(space),
            None => 0,
        };
        u32::from(lane) * u32::from(ty.lane_count().unwrap_or(1))
    }

    /// The bytes that a store may overwrite.
    pub fn store_size(&self, ty: Type) -> u64 {
        match ty {
            Type::Aggregate(id) => self[id].size,
            _ => self.bits_of(ty).div_ceil(8).into(),
        }
    }

    /// The distance between elements of an array.
    pub fn size_of(&self, ty: Type) -> u64 {
        self.align_of(ty).round_up(self.store_size(ty))
    }

    pub fn align_of(&self, ty: Type) -> Align {
        match ty {
            Type::Int(bits) => self.layout.integer_align(bits),
            Type::Float(float) => self.layout.float_align(float),
            Type::Ptr(_) => Align::covering(self.store_size(ty)),
            Type::Vector(..) => self.layout.vector_align(self.bits_of(ty)),
            Type::Aggregate(id) => self[id].align,
            Type::Void | Type::Metadata | Type::Opaque => Align::ONE,
        }
    }

    /// The integer type in which offsets from a pointer into `space` are computed.
    pub fn index_type(&self, space: AddrSpace) -> Type {
        Type::Int(self.layout.index_bits(space))
    }

    fn depth(&self, ty: Type) -> u16 {
        match ty {
            Type::Aggregate(id) => self[id].depth,
            _ => 0,
        }
    }

    fn parts(&self, ty: Type) -> u32 {
        match ty {
            Type::Aggregate(id) => self[id].parts,
            _ => 1,
        }
    }

    pub(crate) fn is_struct(&self, ty: Type) -> bool {
        matches!(ty, Type::Aggregate(id) if matches!(self[id].shape, Shape::Struct { .. }))
    }

    pub fn leaf_count(&self, ty: Type) -> u64 {
        match ty {
            Type::Aggregate(id) => self[id].leaves,
            _ => ty.is_sized().into(),
        }
    }

    /// The type of all leaves, where they are known to have the same. Such a type, like Triton's
    /// structs of 64 floats, need not be looked at leaf by leaf.
    pub fn only_leaf(&self, ty: Type) -> Option<Type> {
        match ty {
            Type::Aggregate(id) => self[id].only_leaf,
            _ => Some(ty),
        }
    }

    /// How many members an aggregate has, or lanes a vector.
    pub fn member_count(&self, ty: Type) -> u64 {
        match ty {
            Type::Aggregate(id) => match &self[id].shape {
                Shape::Struct { fields, .. } => fields.len() as u64,
                Shape::Array { len, .. } => *len,
            },
            _ => ty.lane_count().unwrap_or(0).into(),
        }
    }

    pub fn member(&self, ty: Type, index: u64) -> Option<Field> {
        let Type::Aggregate(id) = ty else { return None };
        match self[id].shape {
            Shape::Struct { ref fields, .. } => fields.get(usize::try_from(index).ok()?).copied(),
            Shape::Array { element, len } => (index < len).then(|| Field {
                ty: element,
                offset: index * self.size_of(element),
                first_leaf: index * self.leaf_count(element),
            }),
        }
    }

    /// The leaves of a type, with their offsets from its start.
    pub fn leaves(&self, ty: Type) -> Vec<Field> {
        let mut leaves = Vec::with_capacity(self.leaf_count(ty) as usize);
        self.collect_leaves(ty, 0, &mut leaves);
        leaves
    }

    /// Those of the leaves that are vectors.
    pub fn vector_leaves(&self, ty: Type) -> impl Iterator<Item = Field> + use<> {
        let leaves = if self.has_vector(ty) { self.leaves(ty) } else { Vec::new() };
        leaves.into_iter().filter(|leaf| matches!(leaf.ty, Type::Vector(..)))
    }

    fn has_vector(&self, ty: Type) -> bool {
        match ty {
            Type::Aggregate(id) => self[id].has_vector,
            _ => matches!(ty, Type::Vector(..)),
        }
    }

    fn collect_leaves(&self, ty: Type, offset: u64, leaves: &mut Vec<Field>) {
        if self.leaf_count(ty) == 0 {
            return;
        }
        if !matches!(ty, Type::Aggregate(_)) {
            return leaves.push(Field { ty, offset, first_leaf: leaves.len() as u64 });
        }
        for member in (0..).map_while(|index| self.member(ty, index)) {
            self.collect_leaves(member.ty, offset + member.offset, leaves);
        }
    }

    /// The indices that lead from `outer` to the member of type `inner` that starts at `leaf`.
    pub fn path_to(&self, outer: Type, leaf: u64, inner: Type) -> Option<Vec<u64>> {
        let Type::Aggregate(id) = outer else { return None };
        let candidates = match self[id].shape {
            Shape::Struct { ref fields, .. } => {
                let end = fields.partition_point(|field| field.first_leaf <= leaf);
                let start = fields.partition_point(|field| field.first_leaf < leaf);
                start.saturating_sub(1) as u64..end as u64
            }
            Shape::Array { element, .. } => {
                let index = leaf.checked_div(self.leaf_count(element)).unwrap_or(0);
                index.saturating_sub(1)..index + 1
            }
        };
        // Members without leaves share their position with a neighbour.
        candidates.rev().find_map(|index| {
            let member = self.member(outer, index)?;
            let mut path = match leaf - member.first_leaf {
                0 if member.ty == inner => Vec::new(),
                rest => self.path_to(member.ty, rest, inner)?,
            };
            path.insert(0, index);
            Some(path)
        })
    }
}

impl Index<AggregateId> for Types {
    type Output = Aggregate;

    fn index(&self, id: AggregateId) -> &Aggregate {
        &self.aggregates[Id::new(id.0.into())]
    }
}

/// Copies types from one table to another, each aggregate once.
pub(crate) struct TypeImporter<'a> {
    from: &'a Types,
    into: &'a mut Types,
    imported: FxHashMap<AggregateId, Type>,
}

impl<'a> TypeImporter<'a> {
    pub(crate) fn new(from: &'a Types, into: &'a mut Types) -> TypeImporter<'a> {
        TypeImporter { from, into, imported: FxHashMap::default() }
    }

    pub(crate) fn import(&mut self, ty: Type) -> Result<Type, String> {
        let Type::Aggregate(id) = ty else { return Ok(ty) };
        if let Some(&imported) = self.imported.get(&id) {
            return Ok(imported);
        }
        let mut aggregate = self.from[id].clone();
        match &mut aggregate.shape {
            Shape::Array { element, .. } => *element = self.import(*element)?,
            Shape::Struct { fields, .. } => {
                for field in fields {
                    field.ty = self.import(field.ty)?;
                }
            }
        }
        let imported = self.into.add(aggregate)?;
        self.imported.insert(id, imported);
        Ok(imported)
    }
}
