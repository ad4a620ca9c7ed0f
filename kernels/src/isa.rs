//! Choosing an instruction set at run time.

use std::fmt;
use std::str::FromStr;

use crate::dot::{self, Dot, DotKernel, Multiplier};
use crate::simd::{self, Kernel, Simd};

const NAMES: [&str; 4] = ["portable", "avx2", "avx512", "neon"];

/// An instruction set that this CPU is known to have.
#[derive(Clone, Copy, Debug)]
pub struct Isa {
    floats: Token,
    integers: DotToken,
    always_uses_integers: bool,
}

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

#[derive(Clone, Copy, Debug)]
enum DotToken {
    Portable(dot::PortableDot),
    #[cfg(target_arch = "x86_64")]
    Avx2(dot::Avx2Dot<false>),
    #[cfg(target_arch = "x86_64")]
    Avx2Vnni(dot::Avx2Dot<true>),
    #[cfg(target_arch = "x86_64")]
    Avx512Vnni(dot::Avx512Dot),
    #[cfg(target_arch = "aarch64")]
    Neon(dot::NeonDot<false>),
    #[cfg(target_arch = "aarch64")]
    Sdot(dot::NeonDot<true>),
}

macro_rules! with_token {
    ($isa:expr, $simd:ident => $body:expr) => {
        match $isa.floats {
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

macro_rules! with_dot {
    ($isa:expr, $dot:ident => $body:expr) => {
        match $isa.integers {
            DotToken::Portable($dot) => $body,
            #[cfg(target_arch = "x86_64")]
            DotToken::Avx2($dot) => $body,
            #[cfg(target_arch = "x86_64")]
            DotToken::Avx2Vnni($dot) => $body,
            #[cfg(target_arch = "x86_64")]
            DotToken::Avx512Vnni($dot) => $body,
            #[cfg(target_arch = "aarch64")]
            DotToken::Neon($dot) => $body,
            #[cfg(target_arch = "aarch64")]
            DotToken::Sdot($dot) => $body,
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
    pub const PORTABLE: Self = Self::new(Token::Portable(simd::Portable), DotToken::Portable(dot::PortableDot));

    const fn new(floats: Token, integers: DotToken) -> Self {
        Self { floats, integers, always_uses_integers: false }
    }

    /// Every set that this CPU can run, slowest first. A name comes twice if there are two ways to multiply integers.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        let native = {
            let (avx2, avx512) = (simd::Avx2::try_new(), simd::Avx512::try_new());
            let plain = avx2.map(dot::Avx2Dot::new).map(DotToken::Avx2);
            let vnni = avx2.and_then(dot::Avx2Dot::try_new).map(DotToken::Avx2Vnni);
            let wide = avx512.and_then(dot::Avx512Dot::try_new).map(DotToken::Avx512Vnni);
            let (avx2, avx512) = (avx2.map(Token::Avx2), avx512.map(Token::Avx512));
            [avx2.zip(plain), avx2.zip(vnni), avx512.zip(wide.or(plain))]
        };
        #[cfg(target_arch = "aarch64")]
        let native = {
            let neon = simd::Neon::try_new();
            let plain = neon.map(dot::NeonDot::new).map(DotToken::Neon);
            let sdot = neon.and_then(dot::NeonDot::try_new).map(DotToken::Sdot);
            [plain, sdot].map(|integers| neon.map(Token::Neon).zip(integers))
        };
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        let native = [];
        let native = native.into_iter().flatten().map(|(floats, integers)| Self::new(floats, integers));
        std::iter::once(Self::PORTABLE).chain(native)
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

    /// The same set, but it runs every int8 layer in integers, even one that it would run faster in floats.
    ///
    /// That gives the most rounding that any CPU can give.
    pub fn always_in_integers(self) -> Self {
        Self { always_uses_integers: true, ..self }
    }

    pub(crate) fn always_uses_integers(self) -> bool {
        self.always_uses_integers
    }

    pub(crate) fn multiplier(self) -> Multiplier {
        fn of<D: Dot>(_: D) -> Multiplier {
            D::MULTIPLIER
        }
        with_dot!(self, dot => of(dot))
    }

    /// Runs `kernel`, compiled for this set's multiplier.
    ///
    /// # Safety
    /// As for [`DotKernel::run`].
    #[inline]
    pub(crate) unsafe fn dispatch_dot<K: DotKernel>(self, kernel: K) -> K::Output {
        // SAFETY: passed on from the caller.
        unsafe { with_dot!(self, dot => dot.call(kernel)) }
    }

    /// Like [`Self::dispatch_dot`], for a kernel that only chooses others to [`call`](Dot::call).
    ///
    /// # Safety
    /// As for [`DotKernel::run`].
    #[inline(always)]
    pub(crate) unsafe fn choose_dot<K: DotKernel>(self, kernel: K) -> K::Output {
        // SAFETY: passed on from the caller.
        unsafe { with_dot!(self, dot => kernel.run(dot)) }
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
        Self::available().filter(|isa| isa.name() == name).last().ok_or_else(|| error(name.to_owned()))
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
