//! The GPU and the PTX version that code is written for, and what a feature asks of them.

use std::fmt;
use std::str::FromStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    pub arch: Arch,
    /// `None` stands for the lowest version that serves the module.
    pub ptx: Option<PtxVersion>,
}

/// A name such as `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arch {
    sm: u8,
    variant: Variant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Variant {
    /// The features that all later GPUs have too.
    Portable,
    /// `f`: also those that only later GPUs of the same family have.
    Family,
    /// `a`: all the features of this one GPU.
    Exact,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct PtxVersion(u8);

/// The targets that have some feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Requirement {
    archs: Archs,
    ptx: PtxVersion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Archs {
    From(u8),
    /// From this one, until PTX 6.4 took the feature from GPUs whose threads run independently.
    Lockstep(u8),
    AnyOf(&'static [Arch]),
}

/// A requirement that a target does not meet. It prints as the rest of a sentence about the
/// feature: "needs sm_80 and PTX 7.0 or later, but the target is sm_75".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unmet {
    requirement: Requirement,
    target: Target,
}

/// Each GPU, with the PTX version that brought it.
#[rustfmt::skip]
const GPUS: &[(u8, u8)] = &[
    (20, 32), (21, 32), (30, 32), (32, 40), (35, 32), (37, 41), (50, 40), (52, 41), (53, 42),
    (60, 50), (61, 50), (62, 50), (70, 60), (72, 61), (75, 63), (80, 70), (86, 71), (87, 74),
    (88, 90), (89, 78), (90, 78), (100, 86), (101, 86), (103, 88), (107, 94), (110, 90), (120, 87),
    (121, 88),
];

impl Target {
    /// Fails if the PTX version is older than the GPU.
    pub fn new(arch: Arch, ptx: Option<PtxVersion>) -> Result<Target, String> {
        match ptx {
            Some(ptx) if ptx < arch.lowest_ptx() => {
                Err(format!("{arch} needs PTX {} or later, not {ptx}", arch.lowest_ptx()))
            }
            _ => Ok(Target { arch, ptx }),
        }
    }

    /// The version to declare for a module whose features need `needed`.
    pub fn version(self, needed: PtxVersion) -> PtxVersion {
        self.ptx.unwrap_or(needed.max(self.arch.lowest_ptx()))
    }

    /// The PTX version that a module must declare to use the feature.
    pub fn check(self, requirement: Requirement) -> Result<PtxVersion, Unmet> {
        let has_gpu = match requirement.archs {
            Archs::From(sm) => self.arch.sm >= sm,
            Archs::Lockstep(sm) => self.arch.sm >= sm && !self.has_dropped_lockstep(),
            Archs::AnyOf(archs) => archs.iter().any(|&arch| self.arch.includes(arch)),
        };
        if has_gpu && self.ptx.is_none_or(|ptx| ptx >= requirement.ptx) {
            Ok(requirement.ptx)
        } else {
            Err(Unmet { requirement, target: self })
        }
    }

    fn has_dropped_lockstep(self) -> bool {
        self.arch.sm >= 70 && self.ptx.is_none_or(|ptx| ptx >= PtxVersion(64))
    }
}

impl Arch {
    pub const DEFAULT: Arch = Arch::portable(75);

    pub const fn portable(sm: u8) -> Arch {
        Arch { sm, variant: Variant::Portable }
    }

    pub const fn family(sm: u8) -> Arch {
        Arch { sm, variant: Variant::Family }
    }

    pub const fn exact(sm: u8) -> Arch {
        Arch { sm, variant: Variant::Exact }
    }

    pub fn all() -> impl Iterator<Item = Arch> {
        GPUS.iter().flat_map(|&(sm, _)| {
            let variants =
                [(0, Arch::portable(sm)), (90, Arch::exact(sm)), (100, Arch::family(sm))];
            variants.into_iter().filter(move |&(first, _)| sm >= first).map(|(_, arch)| arch)
        })
    }

    /// The number in its name.
    pub fn sm(self) -> u8 {
        self.sm
    }

    pub fn lowest_ptx(self) -> PtxVersion {
        let gpu = GPUS.iter().find(|gpu| gpu.0 == self.sm).map_or(0, |gpu| gpu.1);
        PtxVersion(gpu.max(match self.variant {
            Variant::Portable => 0,
            Variant::Exact => 80,
            Variant::Family => 88,
        }))
    }

    /// Whether it has every feature of `other`.
    fn includes(self, other: Arch) -> bool {
        // PTX 9.0 renamed sm_101 to sm_110.
        let [this, that] = [self.sm, other.sm].map(|sm| if sm == 101 { 110 } else { sm });
        match other.variant {
            Variant::Portable => this >= that,
            Variant::Family => {
                self.variant != Variant::Portable && this / 10 == that / 10 && this >= that
            }
            Variant::Exact => self.variant == Variant::Exact && this == that,
        }
    }
}

impl PtxVersion {
    pub const OLDEST: PtxVersion = PtxVersion(32);

    /// From both digits: 87 is 8.7.
    pub const fn new(digits: u8) -> PtxVersion {
        PtxVersion(digits)
    }

    fn exists(self) -> bool {
        matches!(self.0, 32 | 40..=43 | 50 | 60..=65 | 70..=78 | 80..=88 | 90..=95)
    }
}

impl Requirement {
    pub const NONE: Requirement = Requirement::new(20, 32);

    /// From this GPU and this PTX version on: `new(80, 70)` is sm_80 and PTX 7.0.
    pub const fn new(sm: u8, ptx: u8) -> Requirement {
        Requirement { archs: Archs::From(sm), ptx: PtxVersion(ptx) }
    }

    /// For what later GPUs need not have. A family stands for its `f` and `a` targets.
    pub const fn only(archs: &'static [Arch], ptx: u8) -> Requirement {
        Requirement { archs: Archs::AnyOf(archs), ptx: PtxVersion(ptx) }
    }

    /// For the warp operations that have no `.sync`.
    pub const fn lockstep(sm: u8) -> Requirement {
        Requirement { archs: Archs::Lockstep(sm), ptx: PtxVersion::OLDEST }
    }

    /// Adds what a refinement of the feature needs. If both list GPUs, its list must be the
    /// narrower.
    pub fn and(self, refinement: Requirement) -> Requirement {
        let archs = match (self.archs, refinement.archs) {
            (Archs::From(first), Archs::From(second)) => Archs::From(first.max(second)),
            (archs, Archs::From(_)) | (_, archs) => archs,
        };
        Requirement { archs, ptx: self.ptx.max(refinement.ptx) }
    }
}

impl FromStr for Arch {
    type Err = String;

    fn from_str(name: &str) -> Result<Arch, String> {
        let digits = name.trim_end_matches(['a', 'f']).strip_prefix("sm_");
        let sm = digits.and_then(|digits| digits.parse().ok());
        Arch::all().find(|arch| Some(arch.sm) == sm && arch.to_string() == name).ok_or_else(|| {
            let names: Vec<_> = Arch::all().map(|arch| arch.to_string()).collect();
            format!("there is no architecture `{name}`; there are {}", names.join(", "))
        })
    }
}

impl FromStr for PtxVersion {
    type Err = String;

    /// From `87` or `8.7`.
    fn from_str(text: &str) -> Result<PtxVersion, String> {
        let version = match *text.as_bytes() {
            [major @ b'0'..=b'9', minor @ b'0'..=b'9']
            | [major @ b'0'..=b'9', b'.', minor @ b'0'..=b'9'] => {
                Some(PtxVersion((major - b'0') * 10 + (minor - b'0')))
            }
            _ => None,
        };
        version.filter(|version| version.exists()).ok_or_else(|| {
            format!("there is no PTX version `{text}`; versions go from 32 (3.2) to 95 (9.5)")
        })
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.variant {
            Variant::Portable => "",
            Variant::Family => "f",
            Variant::Exact => "a",
        };
        write!(f, "sm_{}{suffix}", self.sm)
    }
}

impl fmt::Display for PtxVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0 / 10, self.0 % 10)
    }
}

impl fmt::Display for Unmet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Unmet { requirement: Requirement { archs, ptx }, target } = *self;
        match archs {
            Archs::Lockstep(_) if target.has_dropped_lockstep() => {
                write!(f, "was replaced by its `.sync` form on sm_70 and later in PTX 6.4")?;
            }
            Archs::From(sm) | Archs::Lockstep(sm) => {
                let ptx = ptx.max(Arch::portable(sm).lowest_ptx());
                write!(f, "needs sm_{sm} and PTX {ptx} or later")?;
            }
            Archs::AnyOf(archs) => {
                let has_it = |arch: &Arch| archs.iter().any(|&listed| arch.includes(listed));
                let names: Vec<_> = Arch::all().filter(has_it).map(|a| a.to_string()).collect();
                let choice = if names.len() > 1 { "one of " } else { "" };
                write!(f, "needs PTX {ptx} or later and {choice}{}", names.join(", "))?;
            }
        }
        write!(f, ", but the target is {}", target.arch)?;
        target.ptx.map_or(Ok(()), |ptx| write!(f, " with PTX {ptx}"))
    }
}

#[cfg(test)]
mod tests {
    use expect_test::{Expect, expect};

    use super::*;

    fn check(requirement: Requirement, expected: Expect) {
        let has_it = |&arch: &Arch| Target { arch, ptx: None }.check(requirement).is_ok();
        let names: Vec<_> = Arch::all().filter(has_it).map(|arch| arch.to_string()).collect();
        expected.assert_eq(&names.join(" "));
    }

    #[test]
    fn a_family_feature_stays_in_its_family() {
        const ARCHS: &[Arch] = &[Arch::family(100), Arch::exact(110)];
        check(
            Requirement::only(ARCHS, 86),
            expect!["sm_100a sm_100f sm_101a sm_103a sm_103f sm_107a sm_107f sm_110a"],
        );
    }

    #[test]
    fn lockstep_operations_end_at_sm_70() {
        check(Requirement::lockstep(53), expect!["sm_53 sm_60 sm_61 sm_62"]);
    }

    #[test]
    fn names_are_exact() {
        assert!(Arch::all().all(|arch| arch.to_string().parse() == Ok(arch)));
        for name in ["sm_80a", "sm_90f", "sm_090", "sm_+90", "sm_90aa", "sm_91", "90"] {
            assert!(name.parse::<Arch>().is_err(), "{name}");
        }
    }
}
