//! Recordings that are columns of numbers: text, LabVIEW, NumPy and MATLAB files.
//!
//! Each format describes its [`Column`](column::Column)s and hands over [`Rows`](rows::Rows). Choosing the signal,
//! finding the rate and checking for gaps are the same for all.

mod array;
mod collector;
mod column;
pub(crate) mod mat;
pub(crate) mod npy;
mod place;
mod precision;
mod rate;
mod rows;
pub(crate) mod text;
mod timeline;
mod units;
