//! warpline's IR, with its editor, verifier, reader and printer. Internal: no stable API.
//!
//! The IR has LLVM's semantics, poison included, in a shape that is cheaper to analyse:
//!
//! - A [`Function`] is a plain value that holds all it refers to, so it can be compared, hashed
//!   and compiled with no module at hand.
//! - Its blocks are all reachable and in reverse post-order, and its instructions are numbered in
//!   that order. A forward sweep meets every definition before its uses, phis aside.
//! - Parameters are the first instructions of the entry block.
//! - An address is computed one scaled index at a time, and a stack slot is a number of bytes.
//! - The only constant expression is a symbol plus an offset; the rest become instructions.

mod attribute;
pub mod bitcode;
mod builder;
mod call;
mod cfg;
mod constant;
mod dominators;
mod edit;
mod effects;
mod error;
mod facts;
mod function;
mod inst;
mod int;
mod intrinsic;
mod layout;
pub mod limits;
pub mod link;
mod metadata;
mod module;
mod name;
mod operators;
pub mod print;
mod source_map;
mod table;
pub mod text;
mod types;
mod unread;
mod value;
mod verify;

pub use call::{Callee, CalleeId, Extension, InlineAsm, Param, Signature, Target};
pub use cfg::Cfg;
pub use constant::{ConstId, ConstKind, Constant, Symbol, SymbolId, SymbolKind};
pub use dominators::DomTree;
pub use edit::{Editor, Importer, Place};
pub use effects::Effects;
pub use facts::{AliasScope, Facts, FactsId, Range};
pub use function::{Block, BlockId, Function};
pub use inst::{Access, Flags, Inst, InstId, List, Op, Origin};
pub use int::Int;
pub use intrinsic::Intrinsic;
pub use layout::{Align, DataLayout, Pointers};
pub use module::{
    Alias, Attributes, Global, Header, Initializer, Inlining, LaunchBounds, Linkage, Module,
    Relocation, Variable, VariableKind,
};
pub use name::Name;
pub use operators::{
    Axis, BinOp, CastOp, FloatPredicate, Geometry, IntPredicate, Ordering, RmwOp, Scope,
};
pub use source_map::{LocalNames, SourceLine, SourceMap, Span};
pub use table::{Id, Pool, Table};
pub use types::{AddrSpace, Aggregate, AggregateId, Field, Float, Lane, Shape, Type, Types};
pub use unread::{Slot, Unread, UnreadKind, UnreadTable};
pub use value::Value;
pub use verify::{Violation, verify};
