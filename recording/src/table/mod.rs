//! Recordings that are columns of numbers, in text or in binary arrays.
//!
//! Each format describes its [`Column`](column::Column)s and hands over [`Rows`](rows::Rows). Choosing the signal,
//! finding the rate and checking for gaps are the same for all. Binary formats only say where each
//! [`Series`](series::Series) lies.

mod array;
mod collector;
mod column;
pub(crate) mod comtrade;
pub(crate) mod edge_impulse;
mod gaps;
pub(crate) mod hdf5;
pub(crate) mod mat4;
pub(crate) mod mat5;
pub(crate) mod npy;
mod pace;
mod place;
mod precision;
mod rate;
mod rows;
mod selection;
mod series;
pub(crate) mod tdms;
pub(crate) mod text;
mod timeline;
pub(crate) mod uff;
mod units;
mod variables;
pub(crate) mod workbook;
