//! Floating-point formats and address spaces, which both types and data layouts are made of.

// It is as wide as what the other scalars hold, so all three are compared alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u16)]
pub enum Float {
    Half,
    BFloat,
    Single,
    Double,
    Quad,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AddrSpace(pub u16);

impl AddrSpace {
    pub const GENERIC: AddrSpace = AddrSpace(0);
    pub const GLOBAL: AddrSpace = AddrSpace(1);
    pub const SHARED: AddrSpace = AddrSpace(3);
    pub const CONSTANT: AddrSpace = AddrSpace(4);
    pub const LOCAL: AddrSpace = AddrSpace(5);
    pub const TENSOR: AddrSpace = AddrSpace(6);
    pub const SHARED_CLUSTER: AddrSpace = AddrSpace(7);
    pub const PARAM: AddrSpace = AddrSpace(101);
}

impl From<u8> for AddrSpace {
    fn from(number: u8) -> AddrSpace {
        AddrSpace(number.into())
    }
}

impl Float {
    pub fn bits(self) -> u16 {
        match self {
            Float::Half | Float::BFloat => 16,
            Float::Single => 32,
            Float::Double => 64,
            Float::Quad => 128,
        }
    }
}
