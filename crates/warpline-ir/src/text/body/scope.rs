//! The names of one function's values and blocks, which share a namespace.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use crate::builder::Builder;
use crate::text::lexer::Token;
use crate::text::{ParseError, Result};
use crate::{BlockId, InstId, Span, Type};

#[derive(Clone, Copy, Default)]
pub(super) enum Local {
    #[default]
    Unknown,
    Value(InstId),
    Block(BlockId),
    /// Used, but not yet defined.
    ForwardValue(InstId),
    ForwardBlock(BlockId),
}

pub(super) struct Scope<'a> {
    text: &'a [u8],
    /// Numbers may skip ahead, so one that no text this long needs goes in `sparse`.
    dense: Vec<Local>,
    sparse: FxHashMap<u32, Local>,
    named: FxHashMap<Cow<'a, [u8]>, Local>,
    next_number: u32,
    /// The first use of each name that was not defined by then.
    early_uses: Vec<Token>,
}

impl<'a> Scope<'a> {
    pub(super) fn new(text: &'a [u8]) -> Scope<'a> {
        Scope {
            text,
            dense: vec![Local::Unknown; text.len() / 32],
            sparse: FxHashMap::default(),
            named: FxHashMap::default(),
            next_number: 0,
            early_uses: Vec::new(),
        }
    }

    /// What a name stands for, unless that is a block. A new one is taken to be of type `ty`.
    #[inline(always)]
    pub(super) fn value(&mut self, name: Token, ty: Type, builder: &mut Builder) -> Option<InstId> {
        let local = self.mention(name);
        match *local {
            Local::Value(id) | Local::ForwardValue(id) => Some(id),
            Local::Unknown => {
                let placeholder = builder.placeholder(ty);
                *local = Local::ForwardValue(placeholder);
                Some(placeholder)
            }
            Local::Block(_) | Local::ForwardBlock(_) => None,
        }
    }

    /// What a name stands for, unless that is a value.
    #[inline(always)]
    pub(super) fn block(&mut self, name: Token, builder: &mut Builder) -> Option<BlockId> {
        let local = self.mention(name);
        match *local {
            Local::Block(block) | Local::ForwardBlock(block) => Some(block),
            Local::Unknown => {
                let block = builder.new_block();
                *local = Local::ForwardBlock(block);
                Some(block)
            }
            Local::Value(_) | Local::ForwardValue(_) => None,
        }
    }

    /// The entry for a name that is being used.
    #[inline(always)]
    fn mention(&mut self, token: Token) -> &mut Local {
        let local = match token.number(self.text) {
            Some(number) => numbered(&mut self.dense, &mut self.sparse, number),
            None => named(&mut self.named, token, self.text),
        };
        if let Local::Unknown = local {
            self.early_uses.push(token);
        }
        local
    }

    /// The entry for what is being defined near `place`. Without a name it gets the next number.
    #[inline(always)]
    pub(super) fn definition(&mut self, name: Option<Token>, place: Span) -> Result<&mut Local> {
        let number = match name {
            None => self.next_number,
            Some(token) => match token.number(self.text) {
                Some(number) => number,
                None => return Ok(named(&mut self.named, token, self.text)),
            },
        };
        if number < self.next_number || number == u32::MAX {
            return Err(self.out_of_order(number, name.map_or(place, |name| name.span)));
        }
        self.next_number = number + 1;
        Ok(numbered(&mut self.dense, &mut self.sparse, number))
    }

    #[cold]
    fn out_of_order(&self, number: u32, place: Span) -> Box<ParseError> {
        let next = self.next_number;
        ParseError::new(place, format!("`%{number}` is out of order: the next number is {next}"))
    }

    pub(super) fn first_undefined(&mut self) -> Option<Span> {
        let mut uses = std::mem::take(&mut self.early_uses).into_iter();
        let undefined =
            uses.find(|&token| !matches!(self.mention(token), Local::Value(_) | Local::Block(_)));
        undefined.map(|token| token.span)
    }
}

#[inline(never)]
fn named<'s, 'a>(
    named: &'s mut FxHashMap<Cow<'a, [u8]>, Local>,
    token: Token,
    text: &'a [u8],
) -> &'s mut Local {
    named.entry(token.contents(text)).or_default()
}

#[inline]
fn numbered<'s>(
    dense: &'s mut [Local],
    sparse: &'s mut FxHashMap<u32, Local>,
    number: u32,
) -> &'s mut Local {
    dense.get_mut(number as usize).unwrap_or_else(|| sparse.entry(number).or_default())
}
