//! Vectors as plain arrays, which the compiler maps to whatever baseline SIMD the target has.

use half::f16;

use super::{Kernel, ROOT_HALF_BITS, SIGN_AND_EXPONENT, Simd, Vector};

#[derive(Clone, Copy, Debug)]
pub struct Portable;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct F32x4([f32; 4]);

impl F32x4 {
    #[inline(always)]
    fn map(self, f: impl Fn(f32) -> f32) -> Self {
        self.zip(self, |a, _| f(a))
    }

    #[inline(always)]
    fn zip(self, other: Self, f: impl Fn(f32, f32) -> f32) -> Self {
        let (a, b) = (self.0, other.0);
        Self([f(a[0], b[0]), f(a[1], b[1]), f(a[2], b[2]), f(a[3], b[3])])
    }
}

arithmetic!(
    F32x4,
    Add add |a, b| a.zip(b, |a, b| a + b),
    Sub sub |a, b| a.zip(b, |a, b| a - b),
    Mul mul |a, b| a.zip(b, |a, b| a * b),
);

impl super::sealed::Sealed for Portable {}

impl Simd for Portable {
    type Vector = F32x4;
    const NAME: &'static str = "portable";
    const LANES: usize = F32x4::LANES;
    const REGISTERS: usize = 16;

    #[inline(always)]
    fn vectorize<K: Kernel>(self, kernel: K) -> K::Output {
        kernel.run(self)
    }

    #[inline(always)]
    fn splat(self, value: f32) -> F32x4 {
        F32x4([value; 4])
    }

    #[inline(always)]
    unsafe fn read(self, source: *const f32) -> F32x4 {
        // SAFETY: passed on from the caller.
        F32x4(unsafe { source.cast::<[f32; 4]>().read() })
    }

    #[inline(always)]
    unsafe fn read_pair(self, source: *const f32) -> F32x4 {
        // SAFETY: passed on from the caller.
        let [a, b] = unsafe { source.cast::<[f32; 2]>().read() };
        F32x4([a, b, a, b])
    }

    #[inline(always)]
    unsafe fn read_f16(self, source: *const f16) -> F32x4 {
        // SAFETY: passed on from the caller.
        F32x4(unsafe { source.cast::<[f16; 4]>().read() }.map(f16::to_f32_const))
    }
}

impl super::sealed::Sealed for F32x4 {}

impl Vector for F32x4 {
    const LANES: usize = 4;

    #[inline(always)]
    unsafe fn write(self, target: *mut f32) {
        // SAFETY: passed on from the caller.
        unsafe { target.cast::<[f32; 4]>().write(self.0) }
    }

    #[inline(always)]
    unsafe fn write_first(self, target: *mut f32, count: usize) {
        for lane in 0..3 {
            if lane < count {
                // SAFETY: passed on from the caller.
                unsafe { target.add(lane).write(self.0[lane]) }
            }
        }
    }

    // Without hardware support `f32::mul_add` is a slow library call.
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        self * factor + addend
    }

    #[inline(always)]
    fn neg_mul_add(self, factor: Self, minuend: Self) -> Self {
        minuend - self * factor
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        self.zip(other, |a, b| if b > a { b } else { a })
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        self.zip(other, |a, b| if b < a { b } else { a })
    }

    #[inline(always)]
    fn recip(self) -> Self {
        self.map(f32::recip)
    }

    #[inline(always)]
    fn divide(self, divisor: Self) -> Self {
        self.zip(divisor, |a, b| a / b)
    }

    #[inline(always)]
    fn exact_sqrt(self) -> Self {
        self.sqrt()
    }

    #[inline(always)]
    fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(std::array::from_fn(|lane| if self.0[lane] < other.0[lane] { then.0[lane] } else { otherwise.0[lane] }))
    }

    #[inline(always)]
    fn biased_exp2(self) -> Self {
        self.map(|a| f32::from_bits(a.to_bits() << 23))
    }

    #[inline(always)]
    fn sqrt(self) -> Self {
        self.map(f32::sqrt)
    }

    #[inline(always)]
    fn split_exponent(self) -> (Self, Self) {
        let exponent = |a: f32| (a.to_bits() as i32).wrapping_sub(ROOT_HALF_BITS) & SIGN_AND_EXPONENT;
        (self.map(|a| exponent(a) as f32), self.map(|a| f32::from_bits(a.to_bits().wrapping_sub(exponent(a) as u32))))
    }

    #[inline(always)]
    fn transpose(square: &mut [Self]) {
        let (w, x, y, z) = (square[0].0, square[1].0, square[2].0, square[3].0);
        for lane in 0..4 {
            square[lane].0 = [w[lane], x[lane], y[lane], z[lane]];
        }
    }

    #[inline(always)]
    fn add_pairs(self, other: Self) -> Self {
        let (a, b) = (self.0, other.0);
        Self([a[0], a[2], b[0], b[2]]) + Self([a[1], a[3], b[1], b[3]])
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        (self.0[0] + self.0[2]) + (self.0[1] + self.0[3])
    }

    #[inline(always)]
    fn largest(self) -> f32 {
        self.0[0].max(self.0[2]).max(self.0[1].max(self.0[3]))
    }
}
