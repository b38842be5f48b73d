//! Instructions that are written as an earlier one was, but for the names in them.
//!
//! ```text
//! %7 = load float, ptr %3, align 4, !tbaa !2
//! %9 = load float, ptr %8, align 4, !tbaa !2
//! ```
//!
//! Most lines of a kernel are such repeats. The grammar reads the first, and what it built is kept
//! as a [`Pattern`] for the others. Whatever does not fit one, errors included, is left to the
//! grammar. This rests on the builder asking no more of a named value than its type.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::instructions::opcode;
use super::skeleton::{MOST_NAMES, Skeleton};
use super::{BodyReader, Read};
use crate::text::Result;
use crate::text::lexer::{Kind, Token, token_at};
use crate::{BlockId, Cfg, Id, Inst, InstId, List, Op, SourceLine, Span, Type, Value};

/// A shorter function has too few repeats to pay for its patterns. Tests and fuzzers have short
/// ones, and should still come this way.
const SHORTEST_FUNCTION: usize = if cfg!(debug_assertions) { 1 } else { 3000 };

#[derive(Default)]
pub(super) struct Repeats {
    line: Skeleton,
    /// By the hash of their skeletons.
    patterns: FxHashMap<u64, Pattern>,
    /// What the patterns' ranges refer to.
    skeletons: Vec<u8>,
    holes: Vec<Hole>,
    insts: Vec<Inst>,
    lists: Vec<Value>,
    /// The names in the instruction that the grammar is reading.
    pub(super) mentions: Vec<(Span, Mention)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mention {
    Value(InstId),
    Block(BlockId),
}

/// An operand that is no constant counts the values that the line names, and then the pattern's
/// own instructions. A phi has its operands in the order of the text.
struct Pattern {
    skeleton: Range<usize>,
    holes: Range<usize>,
    insts: Range<usize>,
    /// How many bytes of the line follow the instruction proper.
    trailer: u32,
    source: Option<SourceLine>,
}

/// What a `%` in the line starts.
#[derive(Clone, Copy)]
enum Hole {
    Value(Type),
    Block,
    /// A type's name or a part of a string, which must be as it is here.
    Text(Span),
}

impl Repeats {
    pub(super) fn for_text(text: &[u8]) -> Repeats {
        let expected = if text.len() < SHORTEST_FUNCTION { 0 } else { (text.len() / 128).min(200) };
        Repeats {
            patterns: FxHashMap::with_capacity_and_hasher(expected, FxBuildHasher),
            skeletons: Vec::with_capacity(48 * expected),
            holes: Vec::with_capacity(2 * expected),
            insts: Vec::with_capacity(expected),
            ..Repeats::default()
        }
    }
}

impl BodyReader<'_> {
    /// Reads an instruction with its result's name, if it has one, and its attachments.
    #[inline]
    pub(super) fn line(&mut self, has_result: bool) -> Result<Read> {
        self.repeats.mentions.clear();
        let Some(next) = self.scan_line(has_result) else { return self.spelt_out(has_result) };
        let hash = FxBuildHasher.hash_one(self.repeats.line.bytes());
        if let Some(read) = self.repeat(hash) {
            self.parser.skip_to(self.repeats.line.end, next);
            return Ok(read);
        }
        let first = self.builder.editor.inst_count();
        let read = self.spelt_out(has_result)?;
        if self.parser.previous.end == self.repeats.line.end {
            self.learn(hash, first, read);
        }
        Ok(read)
    }

    /// The token after the rest of the line, if no instruction can go on with that.
    #[inline]
    fn scan_line(&mut self, has_result: bool) -> Option<Token> {
        // A pattern holds no notes.
        if self.builder.notes.is_enabled() {
            return None;
        }
        let text = Some(self.parser.text).filter(|text| text.len() >= SHORTEST_FUNCTION)?;
        let Span { start, end } = self.parser.token.span;
        self.repeats.line.scan(text, if has_result { end } else { start } as usize, has_result)?;
        Some(token_at(text, self.repeats.line.end as usize)).filter(|next| match next.kind {
            Kind::Local | Kind::Label | Kind::Punct(b'}') => true,
            kind => kind == Kind::Word && opcode(&text[next.span.range()]).is_some(),
        })
    }

    #[inline]
    fn repeat(&mut self, hash: u64) -> Option<Read> {
        let BodyReader { repeats, scope, builder, parser, map, .. } = self;
        let pattern = repeats.patterns.get(&hash);
        let pattern =
            pattern.filter(|it| repeats.skeletons[it.skeleton.clone()] == *repeats.line.bytes())?;
        let (mut values, mut value_count) = ([Value::PADDING; 2 * MOST_NAMES], 0);
        let (mut blocks, mut block_count) = ([Cfg::ENTRY; MOST_NAMES], 0);
        for (&hole, &span) in repeats.holes[pattern.holes.clone()].iter().zip(repeats.line.names())
        {
            let name = (span.end > span.start + 1).then_some(Token { kind: Kind::Local, span });
            match hole {
                Hole::Value(ty) => {
                    let id = scope.value(name?, ty, builder)?;
                    values[value_count] = (builder.editor[id].ty == ty).then_some(id)?.into();
                    value_count += 1;
                }
                Hole::Block => {
                    blocks[block_count] = scope.block(name?, builder)?;
                    block_count += 1;
                }
                Hole::Text(own) if parser.text[own.range()] == parser.text[span.range()] => {}
                Hole::Text(_) => return None,
            }
        }
        let mut id = None;
        for &Inst { mut op, ty, flags, .. } in &repeats.insts[pattern.insts.clone()] {
            let fill = |operand: Value| operand.as_inst().map_or(operand, |it| values[it.index()]);
            let is_phi = matches!(op, Op::Phi(_));
            if let Some(list) = op.visit_inline(|operand| *operand = fill(*operand)) {
                let operands = repeats.lists[list.range()].iter().map(|&operand| fill(operand));
                *list = if is_phi {
                    let mut incoming: SmallVec<[_; 8]> = blocks.into_iter().zip(operands).collect();
                    builder.phi_operands(&mut incoming).ok()?
                } else {
                    builder.editor.collect_list(operands)
                };
            }
            let new = match op.is_terminator() {
                true => builder.terminate_with(op, flags, &blocks[..block_count]),
                false => builder.push(op, ty, flags),
            };
            values[value_count] = (*id.insert(new)).into();
            value_count += 1;
        }
        if let Some(line) = &pattern.source {
            map.set_line(builder.origin, line.clone());
        }
        Some(Read { id, end: repeats.line.end - pattern.trailer })
    }

    /// Makes a pattern of the line just read, which added the instructions from `first` on.
    #[inline(never)]
    fn learn(&mut self, hash: u64, first: usize, read: Read) -> Option<()> {
        let (editor, repeats) = (&self.builder.editor, &mut self.repeats);
        let mut holes = SmallVec::<[Hole; MOST_NAMES]>::new();
        let mut values = SmallVec::<[Value; MOST_NAMES]>::new();
        let mut blocks = SmallVec::<[BlockId; MOST_NAMES]>::new();
        let mut mentions = repeats.mentions.iter().peekable();
        for &span in repeats.line.names() {
            holes.push(match mentions.next_if(|mention| mention.0 == span) {
                // There is no telling which operand stems from which of two equal names.
                Some(&(_, Mention::Value(id))) if values.contains(&id.into()) => return None,
                Some(&(_, Mention::Value(id))) => {
                    values.push(id.into());
                    Hole::Value(editor[id].ty)
                }
                Some(&(_, Mention::Block(block))) => {
                    blocks.push(block);
                    Hole::Block
                }
                None => Hole::Text(span),
            });
        }
        let added =
            (first..editor.inst_count()).map(InstId::new).filter(|&id| editor.is_placed(id));
        let is_usual = mentions.next().is_none()
            && added.clone().count() <= MOST_NAMES
            && added.clone().next_back() == read.id
            && !self.builder.has_expression_from(first);
        if !is_usual {
            return None;
        }
        let first_inst = repeats.insts.len();
        for id in added {
            let (mut inst, mut is_known) = (editor[id], true);
            let mut count = |operand: Value| match values.iter().position(|&it| it == operand) {
                Some(position) => InstId::new(position).into(),
                None => {
                    is_known &= operand.is_const();
                    operand
                }
            };
            let is_phi = matches!(inst.op, Op::Phi(_));
            if let Some(list) = inst.op.visit_inline(|operand| *operand = count(*operand)) {
                let (start, operands) = (repeats.lists.len(), editor.list(*list));
                let sources = editor.phi_sources(editor.block_of(id));
                let from = |block| operands[sources.partition_point(|source| source < block)];
                match is_phi {
                    true => repeats.lists.extend(blocks.iter().map(from).map(count)),
                    false => repeats.lists.extend(operands.iter().copied().map(count)),
                }
                *list = List { start: start as u32, len: (repeats.lists.len() - start) as u32 };
            }
            repeats.insts.push(is_known.then_some(inst)?);
            values.push(id.into());
        }
        let skeleton = repeats.line.bytes();
        let pattern = Pattern {
            skeleton: repeats.skeletons.len()..repeats.skeletons.len() + skeleton.len(),
            holes: repeats.holes.len()..repeats.holes.len() + holes.len(),
            insts: first_inst..repeats.insts.len(),
            trailer: repeats.line.end - read.end,
            source: self.map.line(self.builder.origin).cloned(),
        };
        repeats.holes.extend_from_slice(&holes);
        repeats.skeletons.extend_from_slice(skeleton);
        repeats.patterns.insert(hash, pattern);
        Some(())
    }
}
