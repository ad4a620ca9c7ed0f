//! Tables of numbers.

pub(crate) mod npy {
    pub(crate) fn open(
        _: crate::recording::Stream,
        _: Option<std::fs::File>,
        _: &crate::ReadOptions,
    ) -> crate::Result<crate::Recording> {
        crate::error::invalid!("NumPy files are not read yet")
    }
}
pub(crate) mod mat {
    pub(crate) fn open(_: crate::recording::Stream, _: &crate::ReadOptions) -> crate::Result<crate::Recording> {
        crate::error::invalid!("MATLAB files are not read yet")
    }
}
pub(crate) mod text {
    pub(crate) fn open(_: crate::recording::Stream, _: &crate::ReadOptions) -> crate::Result<crate::Recording> {
        crate::error::invalid!("tables are not read yet")
    }
}
