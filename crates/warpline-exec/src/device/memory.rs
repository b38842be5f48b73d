//! Memory as separate allocations with gaps between them, so that a stray access is noticed.
//!
//! Addresses here are generic. Each space has a window in the generic space and uses numbers of its
//! own within it, so an address that is used in the wrong space finds nothing there.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use warpline_ir::AddrSpace;

use super::{Result, fault, unsupported};
use crate::launch::Launch;

/// What memory and registers hold before they are written.
const UNSET: u8 = 0xcd;
const GAP: u64 = 256;
const DYNAMIC_SHARED: Range<u64> = 0x0180_0000..0x0190_0000;
const FIRST_FUNCTION: u64 = 0x6000_0000_0000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Space {
    Global,
    Shared,
    Constant,
    Param,
    Local,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Memory {
    /// By [`Space`].
    regions: [Region; 5],
}

/// One thread's local memory.
pub(crate) type Stack = Region;

/// In ascending order of address.
#[derive(Clone, Debug, Default)]
pub(crate) struct Region(Vec<Allocation>);

#[derive(Clone, Debug)]
struct Allocation {
    start: u64,
    name: Arc<str>,
    bytes: Vec<Byte>,
    status: Status,
    /// What each byte of shared memory is when a block starts.
    fill: u8,
}

#[derive(Clone, Copy, Debug)]
enum Status {
    Writable,
    Constant,
    /// A stack slot after the end of its lifetime.
    Dead,
}

#[derive(Clone, Copy, Debug)]
struct Byte {
    value: u8,
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    /// As it was before the launch.
    Preset,
    Written,
    Poison,
}

impl Space {
    const ALL: [Space; 5] =
        [Space::Global, Space::Shared, Space::Constant, Space::Param, Space::Local];
    const FIRST_WINDOW: u64 = 0x7f00_0000_0000;

    /// `None` for the generic space, and for those that we do not model.
    pub(crate) fn of_ir(space: AddrSpace) -> Option<Space> {
        match space {
            AddrSpace::GLOBAL => Some(Space::Global),
            AddrSpace::SHARED => Some(Space::Shared),
            AddrSpace::CONSTANT => Some(Space::Constant),
            AddrSpace::PARAM => Some(Space::Param),
            AddrSpace::LOCAL => Some(Space::Local),
            _ => None,
        }
    }

    /// The generic address of this space's address zero.
    pub(crate) fn window(self) -> u64 {
        if self == Space::Global { 0 } else { Self::FIRST_WINDOW + ((self as u64) << 32) }
    }

    pub(crate) fn containing(generic: u64) -> Space {
        let window = generic.wrapping_sub(Self::FIRST_WINDOW) >> 32;
        Self::ALL.get(window as usize).copied().unwrap_or(Space::Global)
    }

    /// The generic form of an address that claims to be in this space.
    pub(crate) fn generic(self, address: u64) -> Result<u64> {
        let generic = self.window().wrapping_add(address);
        let is_in_use = |space: &Space| space.addresses().contains(&address);
        let actual = Self::ALL.into_iter().find(is_in_use).unwrap_or(Space::containing(address));
        match actual {
            _ if self.addresses().contains(&address) => Ok(generic),
            Space::Global if !is_in_use(&actual) => {
                Err(fault!("out of bounds: there is no {self} memory at {address:#x}"))
            }
            _ if !is_in_use(&actual) => {
                Err(fault!("wrong space: a generic address is used as a {self} one"))
            }
            _ => Err(fault!("wrong space: a {actual} address is used as a {self} one")),
        }
    }

    /// Global memory starts just below a multiple of 2^32, which exposes 32-bit address arithmetic.
    fn addresses(self) -> Range<u64> {
        match self {
            Space::Global => 0x2_ffff_fe00..0x3_8000_0000,
            Space::Shared => 0x0100_0000..DYNAMIC_SHARED.end,
            Space::Constant => 0x0200_0000..0x0300_0000,
            Space::Param => 0x0400_0000..0x0500_0000,
            Space::Local => 0x0600_0000..0x0700_0000,
        }
    }
}

impl fmt::Display for Space {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Memory {
    /// Where all shared arrays of no stated size start.
    pub(crate) fn dynamic_shared() -> u64 {
        Space::Shared.window() + DYNAMIC_SHARED.start
    }

    pub(crate) fn function_address(index: usize) -> u64 {
        FIRST_FUNCTION + 16 * index as u64
    }

    pub(crate) fn function_at(address: u64) -> Option<usize> {
        let offset = address.checked_sub(FIRST_FUNCTION)?;
        offset.is_multiple_of(16).then_some(offset as usize / 16)
    }

    /// A few bytes can declare a variable of any size, and each launch starts from a copy of all.
    pub(crate) fn allocate_variable(
        &mut self,
        space: Space,
        name: Arc<str>,
        size: u64,
        align: u64,
    ) -> Result<u64> {
        const MAX_BYTES: u64 = 1 << 28;
        let region = &self.regions[space as usize].0;
        let used =
            region.first().zip(region.last()).map_or(0, |(first, last)| last.end() - first.start);
        if used.saturating_add(size) > MAX_BYTES {
            return Err(unsupported!("{name}, with which the variables pass the limit of 256 MiB"));
        }
        self.allocate(space, name, size, align)
    }

    /// Aligns no better than it is asked to, so that nothing works by luck.
    pub(crate) fn allocate(
        &mut self,
        space: Space,
        name: Arc<str>,
        size: u64,
        align: u64,
    ) -> Result<u64> {
        let region = &mut self.regions[space as usize].0;
        let addresses = space.addresses();
        let free = region.last().map_or(space.window() + addresses.start, Allocation::end);
        let start = (free + GAP).next_multiple_of(2 * align) - if align < GAP { align } else { 0 };
        let limit = if space == Space::Shared { DYNAMIC_SHARED.start } else { addresses.end };
        if start.saturating_add(size) >= space.window() + limit {
            return Err(match space {
                Space::Local => fault!("the stack overflows"),
                _ => unsupported!("as much {space} memory as {name} needs"),
            });
        }
        let value = if matches!(space, Space::Global | Space::Constant) { 0 } else { UNSET };
        let bytes = vec![Byte::preset(value); size as usize];
        region.push(Allocation { start, name, bytes, status: Status::Writable, fill: value });
        Ok(start)
    }

    /// Adds a launch's shared memory and its buffers, and gives the addresses of those.
    pub(super) fn add_launch(&mut self, launch: &Launch) -> Result<Vec<u64>> {
        if u64::from(launch.shared) > DYNAMIC_SHARED.end - DYNAMIC_SHARED.start {
            return Err(fault!("no GPU has {} bytes of shared memory for a block", launch.shared));
        }
        self.regions[Space::Shared as usize].0.push(Allocation {
            start: Memory::dynamic_shared(),
            name: "the dynamic shared memory".into(),
            bytes: vec![Byte::preset(UNSET); launch.shared as usize],
            status: Status::Writable,
            fill: UNSET,
        });
        let add = |buffer: &crate::launch::Buffer| {
            let name = format!("`{}`", buffer.name());
            let bytes = buffer.image();
            let start = self.allocate(Space::Global, name.into(), bytes.len() as u64, GAP)?;
            self.preset(start, &bytes).map(|()| start)
        };
        launch.buffers.iter().map(add).collect()
    }

    /// Sets what memory holds when the launch begins.
    pub(crate) fn preset(&mut self, address: u64, values: &[u8]) -> Result<()> {
        let (allocation, range) = self.find_mut(address, values.len() as u64)?;
        let bytes = allocation.bytes[range].iter_mut();
        for (byte, &value) in bytes.zip(values) {
            *byte = Byte::preset(value);
        }
        Ok(())
    }

    /// Has a shared variable start as zero in each block.
    pub(crate) fn zero_shared(&mut self, start: u64) -> Result<()> {
        self.find_mut(start, 0)?.0.fill = 0;
        Ok(())
    }

    pub(crate) fn forbid_writes(&mut self, start: u64) -> Result<()> {
        let (allocation, _) = self.find_mut(start, 0)?;
        allocation.status = Status::Constant;
        Ok(())
    }

    /// Starts or ends the lifetime of a stack slot. Either way it loses its contents.
    pub(crate) fn set_alive(&mut self, start: u64, is_alive: bool) -> Result<()> {
        let (allocation, _) = self.find_mut(start, 0)?;
        allocation.status = if is_alive { Status::Writable } else { Status::Dead };
        let state = if is_alive { State::Preset } else { State::Poison };
        allocation.bytes.fill(Byte { value: UNSET, state });
        Ok(())
    }

    /// Leaves a stub, so that the address is not given out again.
    pub(crate) fn free(&mut self, start: u64) -> Result<()> {
        match self.find_mut(start, 0) {
            Ok((allocation, Range { start: 0, .. })) if *allocation.name == *Memory::HEAP => {
                allocation.name = "freed memory".into();
                allocation.bytes = Vec::new();
                Ok(())
            }
            _ => Err(fault!("`free` is given {start:#x}, which is not a live result of `malloc`")),
        }
    }

    pub(crate) const HEAP: &str = "memory from `malloc`";

    pub(super) fn clear_shared(&mut self) {
        for allocation in &mut self.regions[Space::Shared as usize].0 {
            allocation.bytes.fill(Byte::preset(allocation.fill));
        }
    }

    pub(super) fn stack(&mut self) -> &mut Stack {
        &mut self.regions[Space::Local as usize]
    }

    /// The generic address above all that is on the stack.
    pub(crate) fn stack_top(&self) -> u64 {
        let last = self.regions[Space::Local as usize].0.last();
        last.map_or(Space::Local.window() + Space::Local.addresses().start, Allocation::end)
    }

    /// Frees what was put on the stack since `top` was its top.
    pub(crate) fn pop_stack(&mut self, top: u64) {
        let stack = &mut self.stack().0;
        stack.truncate(stack.partition_point(|allocation| allocation.start <= top));
    }

    /// The allocation that an address is in, or just past.
    pub(crate) fn extent(&self, address: u64) -> Option<Range<u64>> {
        self.find(address, 0).ok().map(|(allocation, _)| allocation.start..allocation.end())
    }

    /// Up to 16 bytes, and whether any of them is poison.
    pub(crate) fn read(&self, address: u64, size: u64) -> Result<(u128, bool)> {
        let (allocation, range) = self.find(address, size)?;
        let bytes = allocation.bytes[range].iter().rev();
        Ok(bytes.fold((0, false), |(bits, is_poison), byte| {
            (bits << 8 | u128::from(byte.value), is_poison | (byte.state == State::Poison))
        }))
    }

    pub(crate) fn write(
        &mut self,
        address: u64,
        size: u64,
        bits: u128,
        is_poison: bool,
    ) -> Result<()> {
        let state = if is_poison { State::Poison } else { State::Written };
        for (byte, value) in self.writable(address, size)?.iter_mut().zip(bits.to_le_bytes()) {
            *byte = Byte { value, state };
        }
        Ok(())
    }

    pub(crate) fn copy(&mut self, to: u64, from: u64, size: u64) -> Result<()> {
        let (source, range) = self.find(from, size)?;
        let copied = source.bytes[range].iter().map(|&byte| match byte.state {
            State::Preset => Byte { state: State::Written, ..byte },
            State::Written | State::Poison => byte,
        });
        let copied: Vec<_> = copied.collect();
        self.writable(to, size)?.copy_from_slice(&copied);
        Ok(())
    }

    /// For a load that takes memory to be constant, as one through the read-only cache does.
    pub(crate) fn check_unwritten(&self, address: u64, size: u64) -> Result<()> {
        let (allocation, range) = self.find(address, size)?;
        if allocation.bytes[range].iter().any(|byte| byte.state != State::Preset) {
            Err(fault!("{} is read as constant after it was written", allocation.name))
        } else {
            Ok(())
        }
    }

    fn writable(&mut self, address: u64, size: u64) -> Result<&mut [Byte]> {
        let (Allocation { name, bytes, status, .. }, range) = self.find_mut(address, size)?;
        match status {
            Status::Writable => Ok(&mut bytes[range]),
            Status::Constant => Err(fault!("{name} is constant, but is written")),
            Status::Dead => Err(fault!("{name} is written after the end of its lifetime")),
        }
    }

    fn find(&self, address: u64, size: u64) -> Result<(&Allocation, Range<usize>)> {
        let region = &self.regions[Space::containing(address) as usize];
        region.locate(address, size).map(|(index, range)| (&region.0[index], range))
    }

    fn find_mut(&mut self, address: u64, size: u64) -> Result<(&mut Allocation, Range<usize>)> {
        let region = &mut self.regions[Space::containing(address) as usize];
        region.locate(address, size).map(|(index, range)| (&mut region.0[index], range))
    }
}

impl Region {
    fn locate(&self, address: u64, size: u64) -> Result<(usize, Range<usize>)> {
        let after = self.0.partition_point(|allocation| allocation.start <= address);
        if let Some(index) = after.checked_sub(1)
            && address.saturating_add(size) <= self.0[index].end()
        {
            let offset = (address - self.0[index].start) as usize;
            return Ok((index, offset..offset + size as usize));
        }
        Err(self.out_of_bounds(address, size))
    }

    #[cold]
    fn out_of_bounds(&self, address: u64, size: u64) -> super::ExecErrorKind {
        const MAX_NEIGHBOUR_DISTANCE: u64 = 1 << 20;
        let distance =
            |to: &&Allocation| to.start.abs_diff(address).min(to.end().abs_diff(address));
        match self.0.iter().min_by_key(distance).filter(|to| distance(to) < MAX_NEIGHBOUR_DISTANCE)
        {
            Some(Allocation { start, name, bytes, .. }) => fault!(
                "out of bounds: {size} bytes at offset {} of {name}, which has {}",
                address.wrapping_sub(*start) as i64,
                bytes.len()
            ),
            None => fault!("out of bounds: there is no memory at {address:#x}"),
        }
    }
}

impl Allocation {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl Byte {
    fn preset(value: u8) -> Byte {
        Byte { value, state: State::Preset }
    }
}
