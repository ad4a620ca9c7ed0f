//! Choosing an instruction set at run time.

use std::fmt;
use std::str::FromStr;

use crate::simd::{self, Kernel, Simd};

const NAMES: [&str; 4] = ["portable", "avx2", "avx512", "neon"];

/// An instruction set that this CPU is known to have.
#[derive(Clone, Copy, Debug)]
pub struct Isa(Token);

#[derive(Clone, Copy, Debug)]
enum Token {
    Portable(simd::Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(simd::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(simd::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(simd::Neon),
}

macro_rules! with_token {
    ($isa:expr, $simd:ident => $body:expr) => {
        match $isa.0 {
            Token::Portable($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            Token::Avx2($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            Token::Avx512($simd) => $body,
            #[cfg(target_arch = "aarch64")]
            Token::Neon($simd) => $body,
        }
    };
}

/// One of [`Simd`]'s constants, for the set that `$isa` holds.
macro_rules! constant {
    ($isa:expr, $name:ident: $type:ty) => {{
        fn of<S: Simd>(_: S) -> $type {
            S::$name
        }
        with_token!($isa, simd => of(simd))
    }};
}

/// Why a requested instruction set cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum IsaError {
    /// No kernel set has this name.
    #[error("COREHUM_ISA: unknown kernel set `{0}`; expected one of {names}", names = NAMES.join(", "))]
    Unknown(String),
    /// This CPU lacks the instructions.
    #[error("COREHUM_ISA: this CPU cannot run the `{0}` kernels; the best it has is `{best}`", best = Isa::best())]
    Unavailable(String),
}

impl Isa {
    /// Plain Rust, for any CPU.
    pub const PORTABLE: Self = Self(Token::Portable(simd::Portable));

    /// Every set that this CPU can run, slowest first.
    pub fn available() -> impl Iterator<Item = Self> {
        let tokens = [
            Some(Self::PORTABLE.0),
            #[cfg(target_arch = "x86_64")]
            simd::Avx2::try_new().map(Token::Avx2),
            #[cfg(target_arch = "x86_64")]
            simd::Avx512::try_new().map(Token::Avx512),
            #[cfg(target_arch = "aarch64")]
            simd::Neon::try_new().map(Token::Neon),
        ];
        tokens.into_iter().flatten().map(Self)
    }

    /// The fastest set that this CPU can run.
    pub fn best() -> Self {
        Self::available().last().unwrap_or(Self::PORTABLE)
    }

    /// The set that `COREHUM_ISA` names, or the fastest if it is unset or empty.
    pub fn from_environment() -> Result<Self, IsaError> {
        match std::env::var_os("COREHUM_ISA") {
            Some(name) if !name.is_empty() => name.to_string_lossy().parse(),
            _ => Ok(Self::best()),
        }
    }

    /// `portable`, `avx2`, `avx512` or `neon`.
    pub fn name(self) -> &'static str {
        constant!(self, NAME: &'static str)
    }

    /// Floats in a vector.
    pub fn lanes(self) -> usize {
        constant!(self, LANES: usize)
    }

    /// Vector registers that a kernel can count on.
    pub fn registers(self) -> usize {
        constant!(self, REGISTERS: usize)
    }

    /// Runs `kernel`, compiled for this instruction set.
    #[inline]
    pub fn dispatch<K: Kernel>(self, kernel: K) -> K::Output {
        with_token!(self, simd => simd.vectorize(kernel))
    }
}

impl FromStr for Isa {
    type Err = IsaError;

    fn from_str(name: &str) -> Result<Self, IsaError> {
        let error = if NAMES.contains(&name) { IsaError::Unavailable } else { IsaError::Unknown };
        Self::available().find(|isa| isa.name() == name).ok_or_else(|| error(name.to_owned()))
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_is_found_by_name_or_refused_with_the_reason() {
        for isa in Isa::available() {
            assert_eq!(isa.name().parse::<Isa>().unwrap().lanes(), isa.lanes());
        }
        let foreign = if cfg!(target_arch = "aarch64") { "avx2" } else { "neon" };
        assert_eq!(foreign.parse::<Isa>().unwrap_err(), IsaError::Unavailable(foreign.into()));
        assert_eq!("sse".parse::<Isa>().unwrap_err(), IsaError::Unknown("sse".into()));
    }
}
