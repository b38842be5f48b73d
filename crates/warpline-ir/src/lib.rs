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
//! - Metadata is not kept as a graph. What it promises of an instruction becomes [`Facts`].
//! - The only constant expression is a symbol plus an offset; the rest become instructions.

mod attribute;
pub mod bitcode;
mod builder;
mod call;
mod canonical;
mod cfg;
mod constant;
mod dfg;
mod dominators;
mod edit;
mod effects;
mod entities;
mod error;
mod facts;
mod fold;
mod function;
mod hashed;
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
mod scalar;
mod signature;
mod source_annotations;
mod source_map;
mod table;
mod tbaa;
pub mod text;
mod types;
mod unread;
mod verify;

pub use call::{Callee, InlineAsm, Target};
pub use canonical::Origins;
pub use cfg::Cfg;
pub use constant::{ConstKind, Constant, Initializer, Relocation, Symbol, SymbolKind};
pub use dfg::DataFlowGraph;
pub use dominators::DomTree;
pub use edit::{Clones, Editor, Importer, Motion, Place, SsaUpdater};
pub use effects::Effects;
pub use entities::{BlockId, CalleeId, ConstId, Id, IdRange, InstId, Origin, SymbolId, Value};
pub use error::ParseError;
pub use facts::{AliasScope, Facts, FactsId, LoopHints, Range, Unroll};
pub use function::{Block, Function};
pub use hashed::Hashed;
pub use inst::{Access, Flags, Inst, List, Op};
pub use int::Int;
pub use intrinsic::Intrinsic;
pub use layout::{Align, DataLayout, Pointers};
pub use module::{
    Alias, Attributes, Global, Header, Inlining, LaunchBounds, Linkage, Module, Variable,
    VariableKind,
};
pub use name::Name;
pub use operators::{
    Axis, BinOp, CastOp, FloatPredicate, Geometry, IntPredicate, Ordering, RmwOp, Scope,
};
pub use scalar::{AddrSpace, Float};
pub use signature::{Captures, Extension, Param, Signature};
pub use source_map::{LocalNames, SourceLine, SourceMap, Span};
pub use table::{Pool, Table};
pub use tbaa::{TbaaTag, TbaaType};
pub use types::{Aggregate, AggregateId, Field, Lane, Shape, Type, Types};
pub use unread::{AttributeIndex, Unread, UnreadKind, UnreadTable};
pub use verify::{VerifyError, verify};
