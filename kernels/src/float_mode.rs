//! The thread's floating-point control register.

use std::marker::PhantomData;

/// Treats denormals as zero on this thread until dropped, then restores the caller's mode.
///
/// Some CPUs take a hundred times longer over a denormal, and a fading signal is full of them.
#[derive(Debug)]
pub struct FlushDenormals {
    saved: control::Word,
    this_thread_only: PhantomData<*const ()>,
}

impl FlushDenormals {
    /// Turns flushing on.
    #[must_use]
    pub fn enable() -> Self {
        let saved = control::read();
        control::write(control::flushing(saved));
        Self { saved, this_thread_only: PhantomData }
    }
}

impl Drop for FlushDenormals {
    fn drop(&mut self) {
        control::write(self.saved);
    }
}

#[cfg(target_arch = "x86_64")]
mod control {
    use std::arch::asm;

    pub type Word = u32;

    /// Flush-to-zero and denormals-are-zero, with rounding to nearest and every exception masked.
    pub fn flushing(_: Word) -> Word {
        0x9fc0
    }

    pub fn read() -> Word {
        let mut word = 0;
        // SAFETY: stores MXCSR into a local.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack, preserves_flags)) };
        word
    }

    pub fn write(word: Word) {
        // SAFETY: the word is a valid MXCSR value, and no memory access depends on how a denormal rounds.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack)) };
    }
}

#[cfg(target_arch = "aarch64")]
mod control {
    use std::arch::asm;

    pub type Word = u64;

    /// Flush-to-zero, with rounding to nearest.
    pub fn flushing(word: Word) -> Word {
        (word | 1 << 24) & !(0b11 << 22)
    }

    pub fn read() -> Word {
        let word;
        // SAFETY: reads FPCR, which user code may do.
        unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nostack, preserves_flags)) };
        word
    }

    pub fn write(word: Word) {
        // SAFETY: the word is a valid FPCR value, and no memory access depends on how a denormal rounds.
        unsafe { asm!("msr fpcr, {}", in(reg) word, options(nostack)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod control {
    pub type Word = u8;

    pub fn flushing(word: Word) -> Word {
        word
    }

    pub fn read() -> Word {
        0
    }

    pub fn write(_: Word) {}
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests {
    use super::*;
    use std::hint::black_box;

    #[test]
    fn flushes_while_held_and_restores_afterwards() {
        let halved = || black_box(black_box(f32::MIN_POSITIVE) * black_box(0.5)).to_bits();
        let guard = FlushDenormals::enable();
        assert_eq!(halved(), 0);
        drop(guard);
        assert_eq!(halved(), 0x0040_0000);
    }
}
