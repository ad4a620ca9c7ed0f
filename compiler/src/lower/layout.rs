//! Where each value of a tensor lies in its buffer.
//!
//! An address is a base plus one offset for each axis. Slicing, shuffling, transposing and nearly all reshaping only
//! rewrite those offsets, so they cost nothing when the plan runs.

use std::rc::Rc;

/// A buffer's position among those of a plan.
pub type BufferId = usize;

/// The offset of each index of one axis from its first.
#[derive(Clone, Debug, PartialEq)]
pub enum Axis {
    Even { len: usize, stride: usize },
    Table(Rc<[isize]>),
}

impl Axis {
    /// The axis through `offsets`, and the first of them, which the axis counts from.
    fn through(offsets: impl Iterator<Item = isize>) -> (Self, isize) {
        let offsets: Vec<_> = offsets.collect();
        let (first, stride) = (offsets[0], offsets.get(1).map_or(0, |second| second - offsets[0]));
        let axis = match usize::try_from(stride) {
            Ok(even) if offsets.windows(2).all(|pair| pair[1] - pair[0] == stride) => {
                Self::Even { len: offsets.len(), stride: even }
            }
            _ => Self::Table(offsets.iter().map(|offset| offset - first).collect()),
        };
        (axis, first)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Even { len, .. } => *len,
            Self::Table(offsets) => offsets.len(),
        }
    }

    pub fn at(&self, index: usize) -> isize {
        match self {
            Self::Even { stride, .. } => (index * stride) as isize,
            Self::Table(offsets) => offsets[index],
        }
    }

    /// One axis that runs through all of `axes`, the last fastest.
    pub fn merged<'a>(axes: impl IntoIterator<Item = &'a Self>) -> Self {
        let long_axes = axes.into_iter().filter(|axis| axis.len() > 1);
        let merged = long_axes.cloned().reduce(|outer, inner| match (&outer, &inner) {
            (&Self::Even { len: runs, stride: pitch }, &Self::Even { len, stride }) if pitch == len * stride => {
                Self::Even { len: runs * len, stride }
            }
            _ => {
                Self::through(
                    (0..outer.len() * inner.len()).map(|i| outer.at(i / inner.len()) + inner.at(i % inner.len())),
                )
                .0
            }
        });
        merged.unwrap_or(Self::Even { len: 1, stride: 0 })
    }

    /// The outer and the inner axis that merge into this one, if there are such.
    fn split(&self, inner_len: usize) -> Option<(Self, Self)> {
        let outer_len = self.len() / inner_len;
        if let Self::Even { stride, .. } = *self {
            return Some((
                Self::Even { len: outer_len, stride: stride * inner_len },
                Self::Even { len: inner_len, stride },
            ));
        }
        let outer = Self::through((0..outer_len).map(|index| self.at(index * inner_len))).0;
        let inner = Self::through((0..inner_len).map(|index| self.at(index))).0;
        let separable = (0..self.len()).all(|i| self.at(i) == outer.at(i / inner_len) + inner.at(i % inner_len));
        separable.then_some((outer, inner))
    }
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub buffer: BufferId,
    /// The offset of the value whose indices are all zero.
    pub base: usize,
    pub axes: Vec<Axis>,
}

impl Layout {
    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(Axis::len).collect()
    }

    /// Entries in its tables, which bounds the compiler's time and memory.
    pub fn table_len(&self) -> usize {
        self.axes.iter().map(|axis| if let Axis::Table(offsets) = axis { offsets.len() } else { 0 }).sum()
    }

    /// How many values it has, without the repeats of a broadcast.
    pub fn distinct_values(&self) -> usize {
        self.axes.iter().filter(|axis| !matches!(axis, Axis::Even { stride: 0, .. })).map(Axis::len).product()
    }

    /// The tensor with only `indices` of `axis`, in that order.
    pub fn pick(&self, axis: usize, indices: impl Iterator<Item = usize>) -> Self {
        let mut picked = self.clone();
        let (offsets, first) = Axis::through(indices.map(|index| self.axes[axis].at(index)));
        (picked.axes[axis], picked.base) = (offsets, self.base.strict_add_signed(first));
        picked
    }

    /// The tensor with `len` indices of `axis`, every `step`-th from `start`.
    pub fn sliced(&self, axis: usize, start: usize, step: usize, len: usize) -> Self {
        let Axis::Even { stride, .. } = self.axes[axis] else {
            return self.pick(axis, (start..).step_by(step).take(len));
        };
        let mut sliced = Self { base: self.base + start * stride, ..self.clone() };
        sliced.axes[axis] = Axis::Even { len, stride: step * stride };
        sliced
    }

    pub fn transposed(&self, order: &[usize]) -> Self {
        Self { axes: order.iter().map(|&axis| self.axes[axis].clone()).collect(), ..*self }
    }

    /// The same values in `shape`, unless that scatters them in a way that no offset for each axis can express.
    pub fn reshaped(&self, shape: &[usize]) -> Option<Self> {
        let (mut remaining, mut axes) = (self.axes.clone(), Vec::new());
        for &len in shape.iter().rev() {
            let mut taken = Axis::merged([]);
            while !taken.len().is_multiple_of(len) {
                taken = Axis::merged([&remaining.pop()?, &taken]);
            }
            let (outer, inner) = taken.split(len)?;
            remaining.push(outer);
            axes.insert(0, inner);
        }
        Some(Self { axes, ..*self })
    }

    /// The tensor repeated to fill `shape`, as NumPy broadcasts.
    pub fn broadcast(&self, shape: &[usize]) -> Self {
        let added = shape.len() - self.axes.len();
        let axis = |(axis, &len): (usize, &usize)| {
            let own = axis.checked_sub(added).map(|axis| &self.axes[axis]).filter(|own| own.len() == len);
            own.cloned().unwrap_or(Axis::Even { len, stride: 0 })
        };
        Self { axes: shape.iter().enumerate().map(axis).collect(), ..*self }
    }
}

/// Which axes of a tensor a kernel sees as its rows, its columns and its channels.
#[derive(Clone)]
pub struct Roles(pub [Vec<usize>; 3]);

impl Roles {
    /// Channels on `axis`, rows on the first other axis, and columns on the rest.
    pub fn around(axis: usize, rank: usize) -> Self {
        let mut others = (0..rank).filter(|&other| other != axis);
        Self([others.next().into_iter().collect(), others.collect(), vec![axis]])
    }

    /// All axes as the channels of one pixel.
    pub fn flat(rank: usize) -> Self {
        Self([Vec::new(), Vec::new(), (0..rank).collect()])
    }

    /// Rows, columns and channels.
    pub fn size(&self, shape: &[usize]) -> [usize; 3] {
        self.0.each_ref().map(|axes| axes.iter().map(|&axis| shape[axis]).product())
    }

    /// The axes of a tensor of `shape` whose rows, columns and channels are `strides` apart.
    pub fn axes(&self, shape: &[usize], strides: [usize; 3]) -> Vec<Axis> {
        let mut axes = vec![Axis::merged([]); shape.len()];
        for (role, mut stride) in self.0.iter().zip(strides) {
            for &axis in role.iter().rev() {
                axes[axis] = Axis::Even { len: shape[axis], stride };
                stride *= shape[axis];
            }
        }
        axes
    }
}
