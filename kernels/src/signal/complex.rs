//! Complex numbers in split form, and scratch memory seen as vectors of them.

use std::f64::consts::TAU;
use std::ops::{Add, Sub};

use crate::simd::{Simd, Vector};

/// One complex number in each lane.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Complex<V> {
    pub re: V,
    pub im: V,
}

impl<V: Vector> Complex<V> {
    #[inline(always)]
    pub fn splat<S: Simd<Vector = V>>(simd: S, value: &[f32; 2]) -> Self {
        let [re, im] = simd.splat_pair(value);
        Self { re, im }
    }

    #[inline(always)]
    pub fn zero<S: Simd<Vector = V>>(simd: S) -> Self {
        Self { re: simd.splat(0.0), im: simd.splat(0.0) }
    }

    #[inline(always)]
    pub fn times(self, other: Self) -> Self {
        Self {
            re: self.im.neg_mul_add(other.im, self.re * other.re),
            im: self.im.mul_add(other.re, self.re * other.im),
        }
    }

    #[inline(always)]
    pub fn scaled(self, factor: V) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    /// `self + other * factor`.
    #[inline(always)]
    pub fn plus_scaled(self, other: Self, factor: V) -> Self {
        Self { re: other.re.mul_add(factor, self.re), im: other.im.mul_add(factor, self.im) }
    }

    /// `self − other * factor`.
    #[inline(always)]
    pub fn minus_scaled(self, other: Self, factor: V) -> Self {
        Self { re: other.re.neg_mul_add(factor, self.re), im: other.im.neg_mul_add(factor, self.im) }
    }

    /// `self − i·other` and `self + i·other`.
    #[inline(always)]
    pub fn cross(self, other: Self) -> (Self, Self) {
        (
            Self { re: self.re + other.im, im: self.im - other.re },
            Self { re: self.re - other.im, im: self.im + other.re },
        )
    }

    #[inline(always)]
    pub fn power(self) -> V {
        self.re.mul_add(self.re, self.im * self.im)
    }
}

impl<V: Vector> Add for Complex<V> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<V: Vector> Sub for Complex<V> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

/// e^(−2πi·power/order).
pub(super) fn root_of_unity(power: usize, order: usize) -> [f32; 2] {
    let (sin, cos) = (-TAU * power as f64 / order as f64).sin_cos();
    [cos as f32, sin as f32]
}

/// `floats` as vectors. Panics unless they start on a vector's boundary.
#[inline(always)]
pub(super) fn as_vectors<S: Simd>(_: S, floats: &mut [f32]) -> &mut [S::Vector] {
    // SAFETY: a vector is its floats and an empty token, and the argument proves that such a token exists.
    let (misaligned, vectors, _) = unsafe { floats.align_to_mut() };
    assert!(misaligned.is_empty());
    vectors
}

/// `floats` as complex vectors. Panics unless they start on a vector's boundary.
#[inline(always)]
pub(super) fn as_complex<S: Simd>(simd: S, floats: &mut [f32]) -> &mut [Complex<S::Vector>] {
    // SAFETY: a `Complex` is two vectors and nothing else.
    unsafe { as_vectors(simd, floats).align_to_mut() }.1
}
