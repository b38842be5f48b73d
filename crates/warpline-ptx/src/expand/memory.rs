//! Loads and stores, as wide as alignment allows and never wider than what they were asked for.

use smallvec::SmallVec;
use warpline_ir::{AddrSpace, Align, BinOp, Extension, IntPredicate};

use super::{Builder, Scalars, inst};
use crate::Requirement;
use crate::machine::{Address, Base, Braces, Def, InstKind, Joined, Scalar};

/// Up to eight bytes of a value in memory, which travel in one register.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Chunk {
    pub(crate) offset: u32,
    pub(crate) bytes: u16,
}

impl Chunk {
    pub(crate) fn covering(length: u64, align: Align) -> Vec<Chunk> {
        let mut offset = 0;
        let mut chunks = Vec::new();
        while offset < length {
            let bytes = align.bytes().min(4).min(1 << (length - offset).ilog2());
            chunks.push(Chunk { offset: offset as u32, bytes: bytes as u16 });
            offset += bytes;
        }
        chunks
    }
}

/// Where an access goes, and how.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub(crate) space: AddrSpace,
    pub(crate) address: Address,
    pub(crate) align: Align,
    /// `.volatile`, or an ordering with its scope.
    pub(crate) order: [&'static str; 2],
    /// Nothing writes it while the kernel runs.
    pub(crate) is_invariant: bool,
}

/// `None` for a space that loads and stores cannot name.
pub(crate) fn space_suffix(space: AddrSpace) -> Option<&'static str> {
    Some(match space {
        AddrSpace::GENERIC => "",
        AddrSpace::GLOBAL => ".global",
        AddrSpace::SHARED => ".shared",
        AddrSpace::CONSTANT => ".const",
        AddrSpace::LOCAL => ".local",
        AddrSpace::SHARED_CLUSTER => ".shared::cluster",
        AddrSpace::PARAM => ".param",
        _ => return None,
    })
}

impl Place {
    pub(crate) fn new(space: AddrSpace, address: impl Into<Address>, align: Align) -> Place {
        Place { space, address: address.into(), align, order: [""; 2], is_invariant: false }
    }

    pub(crate) fn at(self, offset: u32) -> Place {
        let address = Address { offset: self.address.offset + offset as i32, ..self.address };
        Place { address, align: self.align.at(offset.into()), ..self }
    }
}

/// Copies of up to this many bytes are unrolled.
const MAX_UNROLLED_BYTES: u64 = 128;

impl Builder {
    pub(crate) fn space(&mut self, space: AddrSpace) -> &'static str {
        if space == AddrSpace::SHARED_CLUSTER {
            self.require(Requirement::new(90, 78), "a cluster's shared memory");
        }
        space_suffix(space).unwrap_or_else(|| {
            self.refuse(format!("memory in address space {} cannot be accessed this way", space.0));
            ""
        })
    }

    /// How many chunks from the first one instruction can move; 0 if even that takes several.
    fn run_length(&mut self, place: Place, chunks: &[Chunk]) -> usize {
        let Chunk { offset, bytes } = chunks[0];
        let align = place.at(offset).align.bytes();
        let follows = |(index, chunk): &(usize, &Chunk)| {
            chunk.bytes == bytes && chunk.offset == offset + *index as u32 * u32::from(bytes)
        };
        let adjacent = chunks.iter().take(8).enumerate().take_while(follows).count() as u64;
        let fitting = (align.min(32) / u64::from(bytes)).min(adjacent);
        let mut count =
            if bytes.is_power_of_two() && fitting > 0 { 1 << fitting.ilog2() } else { 0 };
        let is_256_bits = count * bytes == 32 && place.space == AddrSpace::GLOBAL;
        if !(is_256_bits && self.target.ptx.is_some() && self.try_use(Requirement::new(100, 88))) {
            count = count.min(4).min(16 / bytes);
        }
        count.into()
    }

    /// The aligned pieces of a chunk that cannot be moved whole.
    fn fragments(place: Place, chunk: Chunk) -> Vec<Chunk> {
        let mut done = 0;
        let mut fragments = Vec::new();
        while done < chunk.bytes {
            let offset = chunk.offset + u32::from(done);
            let align = place.at(offset).align.bytes().min(8) as u16;
            let bytes = align.min(1 << (chunk.bytes - done).ilog2());
            fragments.push(Chunk { offset, bytes });
            done += bytes;
        }
        fragments
    }

    pub(crate) fn load(&mut self, place: Place, mut chunks: &[Chunk]) -> Scalars {
        let mut values = Scalars::new();
        while let Some(&chunk) = chunks.first() {
            let count = self.run_length(place, chunks);
            if count == 0 {
                let pieces = self.load(place, &Builder::fragments(place, chunk));
                values.push(self.concatenate(&pieces));
            } else {
                let run: Scalars = (0..count).map(|_| self.fresh(chunk.bytes * 8)).collect();
                self.load_into(place.at(chunk.offset), "b", chunk.bytes * 8, &run);
                values.extend(run.into_iter().map(|value| self.extended(value, Extension::Zero)));
            }
            chunks = &chunks[count.max(1)..];
        }
        values
    }

    /// One instruction. With `u` or `s` it extends to registers that are wider than `bits`.
    pub(crate) fn load_into(&mut self, place: Place, letter: &str, bits: u16, results: &[Scalar]) {
        let [order, scope] = place.order;
        let space = self.space(place.space);
        let letter = if letter == "b" && bits == 8 { "u" } else { letter };
        let is_cached = place.is_invariant && place.space == AddrSpace::GLOBAL && order.is_empty();
        let cache = if is_cached && self.try_use(Requirement::new(32, 32)) { ".nc" } else { "" };
        let lanes = vector_suffix(results.len());
        let mut digits = itoa::Buffer::new();
        let opcode =
            Joined(&["ld", order, scope, space, cache, lanes, ".", letter, digits.format(bits)]);

        let kind = if order.is_empty() { InstKind::Pure } else { InstKind::Effect };
        let results: SmallVec<[_; 8]> = results.iter().copied().map(Def).collect();
        self.machine.add(kind, opcode, &[&Braces(&results), &place.address]);
    }

    pub(crate) fn store(&mut self, place: Place, chunks: &[Chunk], values: &[Scalar]) {
        if place.space == AddrSpace::CONSTANT {
            return self.refuse("constant memory (address space 4) cannot be written");
        }
        let [order, scope] = place.order;
        let space = self.space(place.space);
        let mut done = 0;
        while let Some(&chunk) = chunks.get(done) {
            let count = self.run_length(place, &chunks[done..]);
            if count == 0 {
                let fragments = Builder::fragments(place, chunk);
                let piece = |part: &Chunk| {
                    self.field(
                        values[done],
                        (part.offset - chunk.offset) as u16 * 8,
                        part.bytes * 8,
                    )
                };
                let pieces: Scalars = fragments.iter().map(piece).collect();
                self.store(place, &fragments, &pieces);
            } else {
                let lanes = vector_suffix(count);
                let bits = chunk.bytes * 8;
                let address = place.at(chunk.offset).address;
                let run = Braces(&values[done..][..count]);
                inst!(self, Effect, "st{order}{scope}{space}{lanes}.b{bits}", address, run);
            }
            done += count.max(1);
        }
    }

    /// The address as a number.
    pub(crate) fn pointer(&mut self, address: Address, bits: u16) -> Scalar {
        let base = match address.base {
            Base::Pointer(pointer) => pointer,
            name => super::op!(self, bits, "mov.u{bits}", name),
        };
        self.binary_with(BinOp::Add, base, address.offset.into())
    }

    /// `memcpy`, or with `may_overlap` `memmove`; the places' bases are pointers.
    pub(crate) fn copy(&mut self, to: Place, from: Place, length: Scalar, may_overlap: bool) {
        let align = to.align.min(from.align);
        let transfer = |builder: &mut Builder, [to, from]: [Place; 2], chunks: &[Chunk]| {
            let values = builder.load(from, chunks);
            builder.store(to, chunks, &values);
        };
        if !may_overlap || unrolled_chunks(length, align).is_some() {
            return self.for_each_chunk([to, from], length, false, &transfer);
        }
        let [target, source] = [to, from].map(|place| {
            let pointer = self.pointer(place.address, 64);
            self.cast_space(pointer, place.space, AddrSpace::GENERIC, 64)
        });
        let backwards = self.compare(IntPredicate::Ugt, target, source);
        let forwards = self.not(backwards);
        for (test, is_backwards) in [(backwards, true), (forwards, false)] {
            self.if_then(test, [], |builder| {
                builder.for_each_chunk([to, from], length, is_backwards, &transfer);
                []
            });
        }
    }

    /// `memset`.
    pub(crate) fn fill(&mut self, to: Place, byte: Scalar, length: Scalar) {
        let word = self.zero_extend(byte, 32);
        let word = self.binary_with(BinOp::Mul, word, 0x0101_0101);
        self.for_each_chunk([to], length, false, &|builder, [to], chunks| {
            let value = |chunk: &Chunk| builder.any_resize(word, chunk.bytes * 8);
            let values: Scalars = chunks.iter().map(value).collect();
            builder.store(to, chunks, &values);
        });
    }

    /// Runs `step` over `length` bytes of the places: unrolled if they are few, or else in loops.
    fn for_each_chunk<const N: usize>(
        &mut self,
        places: [Place; N],
        length: Scalar,
        is_backwards: bool,
        step: &impl Fn(&mut Builder, [Place; N], &[Chunk]),
    ) {
        let align = places.iter().map(|place| place.align).min().unwrap_or(Align::ONE);
        if let Some(chunks) = unrolled_chunks(length, align) {
            return step(self, places, &chunks);
        }
        let length = self.zero_extend(length, 64);
        let stride = align.bytes().min(16) as i64;
        let bulk = self.binary_with(BinOp::And, length, -stride);
        let mut loops = vec![(length.constant_like(0), bulk, stride)];
        if stride > 1 {
            loops.push((bulk, length, 1));
        }
        if is_backwards {
            loops.reverse();
        }
        for (start, end, stride) in loops {
            let has_bytes = self.compare(IntPredicate::Ne, start, end);
            self.if_then(has_bytes, [], |builder| {
                if is_backwards {
                    builder.strided_loop(places, [end, start], -stride, step);
                } else {
                    builder.strided_loop(places, [start, end], stride, step);
                }
                []
            });
        }
    }

    /// Runs `step` on each `stride` bytes between two distinct offsets, downwards if it is
    /// negative.
    fn strided_loop<const N: usize>(
        &mut self,
        places: [Place; N],
        [first, last]: [Scalar; 2],
        stride: i64,
        step: &impl Fn(&mut Builder, [Place; N], &[Chunk]),
    ) {
        let align = Align::of(stride.unsigned_abs());
        let chunks = Chunk::covering(stride.unsigned_abs(), align);
        self.do_while([first], |builder, [position]| {
            let next = builder.binary_with(BinOp::Add, position, stride);
            let offset = if stride < 0 { next } else { position };
            let places = places.map(|place| {
                let base = builder.pointer(place.address, 64);
                let offset = builder.any_resize(offset, base.bits);
                let pointer = builder.binary(BinOp::Add, base, offset);
                Place { address: Base::Pointer(pointer).into(), align, ..place }
            });
            step(builder, places, &chunks);
            ([next], builder.compare(IntPredicate::Ne, next, last))
        });
    }

    /// `bits` is the width of the resulting pointer.
    pub(crate) fn cast_space(
        &mut self,
        x: Scalar,
        from: AddrSpace,
        to: AddrSpace,
        bits: u16,
    ) -> Scalar {
        let width = x.bits.max(bits);
        let mut x = self.zero_extend(x, width);
        let is_generic = [from, to].contains(&AddrSpace::GENERIC);
        let is_shared = |space| matches!(space, AddrSpace::SHARED | AddrSpace::SHARED_CLUSTER);
        if from != to && (is_generic || is_shared(from) && is_shared(to)) {
            for (space, direction) in [(from, ""), (to, ".to")] {
                if space == AddrSpace::PARAM {
                    self.require(Requirement::new(70, 77), "a generic pointer to a parameter");
                }
                // Outside the windows of the other spaces, a generic address is a global one.
                if space != AddrSpace::GENERIC && space != AddrSpace::GLOBAL {
                    let space = self.space(space);
                    let source = self.in_register(x);
                    x = super::op!(self, width, "cvta{direction}{space}.u{width}", source);
                }
            }
        }
        // Other pairs of spaces have no address in common, so any result will do.
        self.any_resize(x, bits)
    }
}

fn vector_suffix(lanes: usize) -> &'static str {
    ["", ".v2", ".v4", ".v8"][lanes.ilog2() as usize]
}

/// The chunks that cover `length` bytes, if it is a constant and they are few.
fn unrolled_chunks(length: Scalar, align: Align) -> Option<Vec<Chunk>> {
    let length = u64::try_from(length.constant()?).ok()?;
    let is_short = length <= MAX_UNROLLED_BYTES && length / align.bytes() <= MAX_UNROLLED_BYTES / 2;
    is_short.then(|| Chunk::covering(length, align))
}
