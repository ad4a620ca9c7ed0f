//! Recordings that are columns of numbers: text, LabVIEW, NumPy and MATLAB files.
//!
//! Each format describes its [`Column`](column::Column)s and hands over [`Rows`](rows::Rows). Choosing the signal,
//! finding the rate and checking for gaps are the same for all.

mod array;
mod collector;
mod column;
mod gaps;
pub(crate) mod mat;
pub(crate) mod npy;
mod pace;
mod place;
mod precision;
mod rate;
mod rows;
mod selection;
pub(crate) mod text;
mod timeline;
mod units;
