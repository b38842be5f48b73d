//! The choices of a user that passes follow.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PassOptions {
    /// How much work one branch may have hoisted above it.
    pub max_speculation_cost: u32,
    /// With more instructions left behind than this, a block stays a block anyway.
    pub max_not_hoisted: u32,
    pub float_modes: FloatModes,
}

impl Default for PassOptions {
    fn default() -> PassOptions {
        PassOptions {
            max_speculation_cost: 7,
            max_not_hoisted: 5,
            float_modes: FloatModes::default(),
        }
    }
}

/// `None` leaves a choice to each instruction's own flags.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FloatModes {
    pub contracts: Option<bool>,
    pub division: Option<Division>,
    pub approximates_sqrt: Option<bool>,
    pub approximates_log2: bool,
    pub flushes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Division {
    Approximate,
    FullRange,
    Rounded,
}
