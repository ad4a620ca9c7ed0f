//! Buffers, and the wishes that shape them.
//!
//! A producer should write straight into the padded buffer or the concatenation that its consumer wants, but it is
//! lowered first. So a graph is lowered twice: the first time, consumers copy what they need and leave a wish; the
//! second time, producers follow the wishes and the consumers find nothing left to copy.

use std::collections::BTreeMap;

use corehum_engine::format::Element;
use corehum_engine::operators::{Channels, Operand};

use super::layout::{Axis, BufferId, Layout, Roles};

/// A node's position in its graph.
pub type NodeId = usize;

/// Rows above and below, then columns left and right.
pub type Padding = [usize; 4];

/// Stored padding, and the value in it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Border {
    pub padding: Padding,
    pub fill: f32,
}

impl Border {
    fn covers(self, other: Self) -> bool {
        self.fill == other.fill && self.padding.iter().zip(other.padding).all(|(&has, needs)| has >= needs)
    }
}

/// A channels-last image with a border.
#[derive(Clone, Debug)]
pub struct Buffer {
    pub name: String,
    /// Rows, columns and channels, without the border.
    pub size: [usize; 3],
    pub border: Border,
    /// The node that wishes about it are filed under. Inputs and temporaries have none.
    owner: Option<NodeId>,
}

impl Buffer {
    pub fn row_stride(&self) -> usize {
        (self.border.padding[2] + self.size[1] + self.border.padding[3]) * self.size[2]
    }

    pub fn padded_rows(&self) -> usize {
        self.border.padding[0] + self.size[0] + self.border.padding[1]
    }

    fn origin(&self) -> usize {
        self.border.padding[0] * self.row_stride() + self.border.padding[2] * self.size[2]
    }
}

/// An offset into a buffer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    pub buffer: BufferId,
    pub offset: usize,
}

impl Place {
    pub fn after(self, floats: usize) -> Self {
        Self { offset: self.offset + floats, ..self }
    }
}

/// A tensor as a kernel sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct View {
    pub place: Place,
    pub rows: usize,
    pub operand: Operand,
}

impl View {
    pub fn operand(&self) -> Operand {
        self.operand.clone()
    }

    /// Where one of its rows starts.
    pub fn row(&self, row: usize) -> Place {
        self.place.after(row * self.operand.row_stride)
    }

    /// `size` of its rows and columns, every `step`-th from `corner`.
    pub fn part(&self, corner: [usize; 2], step: [usize; 2], size: [usize; 2]) -> Self {
        let Operand { row_stride, pixel_stride, .. } = self.operand;
        let (place, width) = (self.row(corner[0]).after(corner[1] * pixel_stride), size[1]);
        let (row_stride, pixel_stride) = (row_stride * step[0], pixel_stride * step[1]);
        Self { place, rows: size[0], operand: Operand { width, row_stride, pixel_stride, ..self.operand() } }
    }

    pub fn has_adjacent_channels(&self) -> bool {
        matches!(self.operand.channels, Channels::Run(_))
    }
}

#[derive(Default)]
pub struct Wishes {
    /// Nodes that should lie in a concatenation, and at which channel.
    homes: BTreeMap<NodeId, (NodeId, usize)>,
    /// The size of each such concatenation.
    sizes: BTreeMap<NodeId, [usize; 3]>,
    borders: Vec<(NodeId, Border)>,
}

impl Wishes {
    /// The outermost concatenation that holds `node`, or the node itself, and its first channel there.
    fn home(&self, node: NodeId) -> (NodeId, usize) {
        let homes = std::iter::successors(Some((node, 0)), |(node, at)| {
            self.homes.get(node).map(|(home, first)| (*home, first + at))
        });
        homes.last().unwrap_or((node, 0))
    }
}

#[derive(Default)]
pub struct Storage {
    pub buffers: Vec<Buffer>,
    granted: Wishes,
    granted_borders: BTreeMap<NodeId, Border>,
    owned: BTreeMap<NodeId, BufferId>,
    pub wishes: Wishes,
}

impl Storage {
    pub fn granting(granted: Wishes) -> Self {
        let mut granted_borders = BTreeMap::new();
        for &(node, wish) in &granted.borders {
            let border: &mut Border = granted_borders.entry(granted.home(node).0).or_insert(wish);
            if border.fill == wish.fill {
                border.padding = std::array::from_fn(|side| border.padding[side].max(wish.padding[side]));
            }
        }
        Self { granted, granted_borders, ..Self::default() }
    }

    /// A buffer that no wish can change.
    pub fn temporary(&mut self, name: &str, shape: &[usize], roles: &Roles, border: Border) -> Layout {
        self.buffers.push(Buffer { name: name.to_owned(), size: roles.size(shape), border, owner: None });
        self.layout(self.buffers.len() - 1, 0, shape, roles)
    }

    /// The place for the value of `node`.
    pub fn allocate(&mut self, node: NodeId, name: &str, shape: &[usize], roles: &Roles) -> Layout {
        let ((home, channel), own_size) = (self.granted.home(node), roles.size(shape));
        let size = self.granted.sizes.get(&home).copied().unwrap_or(own_size);
        if size[..2] != own_size[..2] || channel + own_size[2] > size[2] {
            return self.temporary(name, shape, roles, Border::default());
        }
        let buffer = *self.owned.entry(home).or_insert_with(|| {
            let border = self.granted_borders.get(&home).copied().unwrap_or_default();
            self.buffers.push(Buffer { name: name.to_owned(), size, border, owner: Some(home) });
            self.buffers.len() - 1
        });
        self.layout(buffer, channel, shape, roles)
    }

    fn layout(&self, id: BufferId, channel: usize, shape: &[usize], roles: &Roles) -> Layout {
        let buffer = &self.buffers[id];
        Layout {
            buffer: id,
            base: buffer.origin() + channel,
            axes: roles.axes(shape, [buffer.row_stride(), buffer.size[2], 1]),
        }
    }

    /// `layout` as a kernel sees it, unless its rows or columns are unevenly spaced.
    pub fn view(&self, layout: &Layout, roles: &Roles) -> Option<View> {
        let buffer = &self.buffers[layout.buffer];
        let [rows, columns, channels] =
            roles.0.each_ref().map(|role| Axis::merged(role.iter().map(|&axis| &layout.axes[axis])));
        let stride = |axis: &Axis, natural: usize| match *axis {
            Axis::Even { len, stride } => Some(if len == 1 { natural } else { stride }),
            Axis::Table(_) => None,
        };
        let (row_stride, pixel_stride) = (stride(&rows, buffer.row_stride())?, stride(&columns, buffer.size[2])?);
        let (lowest, channels) = if stride(&channels, 1) == Some(1) {
            (0, Channels::Run(channels.len()))
        } else {
            let offsets = (0..channels.len()).map(|channel| channels.at(channel));
            let lowest = offsets.clone().min().unwrap_or(0);
            (lowest, Channels::Scattered(offsets.map(|offset| offset.abs_diff(lowest)).collect()))
        };
        let place = Place { buffer: layout.buffer, offset: layout.base.strict_add_signed(lowest) };
        Some(View {
            place,
            rows: rows.len(),
            operand: Operand { element: Element::F32, width: columns.len(), row_stride, pixel_stride, channels },
        })
    }

    /// The axis along which `layout`'s producer wrote its channels, if that is still one axis.
    pub fn channel_axis(&self, layout: &Layout) -> Option<usize> {
        let buffer = &self.buffers[layout.buffer];
        let is_channels =
            |axis: &Axis| axis.len() > 1 && axis.len() <= buffer.size[2] && axis.at(1).unsigned_abs() < buffer.size[2];
        let is_adjacent = |axis: &Axis| matches!(axis, Axis::Even { len: 2.., stride: 1 });
        let merged = || layout.axes.iter().rposition(is_adjacent).filter(|_| buffer.size[2] > 1);
        buffer.owner.and(layout.axes.iter().rposition(is_channels).or_else(merged))
    }

    /// Whether `view` has all of its buffer's pixels, in their own order.
    fn is_whole_image(&self, view: &View) -> bool {
        let (buffer, operand) = (&self.buffers[view.place.buffer], &view.operand);
        let in_first_pixel = view.place.offset + operand.channels.span() <= buffer.origin() + buffer.size[2];
        in_first_pixel
            && [view.rows, operand.width] == buffer.size[..2]
            && [operand.row_stride, operand.pixel_stride] == [buffer.row_stride(), buffer.size[2]]
    }

    /// `view` with `border` around it, if its buffer has that. If it merely could, this wishes for it.
    pub fn with_border(&mut self, mut view: View, border: Border) -> Option<View> {
        let (buffer, [top, bottom, left, right]) = (&self.buffers[view.place.buffer], border.padding);
        if border.padding == [0; 4] {
            return Some(view);
        } else if !self.is_whole_image(&view) {
            return None;
        } else if !buffer.border.covers(border) {
            self.wishes.borders.extend(buffer.owner.map(|owner| (owner, border)));
            return None;
        }
        view.place.offset -= top * view.operand.row_stride + left * view.operand.pixel_stride;
        view.rows += top + bottom;
        view.operand.width += left + right;
        Some(view)
    }

    /// Wishes that `part` had been written at `channel` of the concatenation `node`, whose size is `size`.
    pub fn wish_for_home(&mut self, part: &View, node: NodeId, size: [usize; 3], channel: usize) {
        let buffer = &self.buffers[part.place.buffer];
        if let Some(owner) = buffer.owner
            && self.is_whole_image(part)
            && part.operand.channels == Channels::Run(buffer.size[2])
        {
            self.wishes.homes.entry(owner).or_insert((node, channel));
            self.wishes.sizes.insert(node, size);
        }
    }
}
