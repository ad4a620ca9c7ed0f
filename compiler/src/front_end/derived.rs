//! The stages that make one tensor from another.

use corehum_engine::operators::colour::{Shading, Span};
use corehum_engine::operators::{Colour, Dynamics, MixColumns, MixRows, Operand, Operator, Transpose};

use super::builder::Builder;
use super::colours::Colours;
use super::matrices::{self, Row};
use super::spec::{Dct, Delta, Edges, Image};
use crate::error::{Error, ensure};

impl Builder {
    pub fn dct(&mut self, name: &str, input: usize, dct: Dct) -> Result<usize, Error> {
        let [frames, columns] = self.single_plane(input)?;
        let exist = dct.first.saturating_add(dct.count) <= columns;
        ensure!(exist, "`first` plus `count` may be at most its input's {columns} columns");
        ensure!((0.0..f64::INFINITY).contains(&dct.lifter), "`lifter` must be finite and not negative");
        let matrix = self.matrix(matrices::cosines(dct, columns))?;
        self.derive(name, input, vec![frames, dct.count], |output, input| MixColumns { output, input, matrix })
    }

    pub fn delta(&mut self, name: &str, input: usize, Delta { width, order, edges }: Delta) -> Result<usize, Error> {
        let ([frames, _], order) = (self.plane(input), order.unwrap_or(1));
        ensure!(matches!(order, 1 | 2), "`order` must be 1 or 2");
        ensure!((3..=255).contains(&width) && width % 2 == 1, "`width` must be odd, from 3 to 255");
        ensure!(edges == Edges::Repeat || width <= frames, "`width` exceeds the {frames} frames");
        self.mix_rows(name, input, matrices::derivative(order, width, edges, frames))
    }

    pub fn dynamics(&mut self, name: &str, input: usize) -> Result<usize, Error> {
        let [frames, columns] = self.plane(input);
        self.derive(name, input, self.reshaped(input, [frames, 3 * columns]), |output, input| Dynamics {
            output,
            input,
        })
    }

    pub fn pick(&mut self, name: &str, input: usize, columns: &[usize]) -> Result<usize, Error> {
        let [_, width] = self.plane(input);
        ensure!(columns.iter().all(|&column| column < width), "its input has columns 0 to {}", width - 1);
        self.mix_columns(name, input, columns.iter().map(|&column| (column, vec![1.0])))
    }

    pub fn image(&mut self, name: &str, input: usize, image: Image) -> Result<usize, Error> {
        let [rows, columns] = image.canvas.unwrap_or(self.single_plane(input)?);
        let channels = image.channels.unwrap_or(3);
        ensure!(
            channels == 3 || (channels, image.colours) == (1, Colours::Grey),
            "`channels` must be 3, or 1 for grey"
        );
        let ordered = image.range.is_none_or(|[low, high]| low < high && (high - low).is_finite());
        ensure!(ordered, "`range` must be two finite numbers, the lower first");
        let (table, shading) =
            (self.constants.push(&image.colours.table(channels)), image.shading.unwrap_or(Shading::Smooth));
        let span = image.range.map_or(Span::Of(self.operand(input)), Span::Fixed);
        let plotted = image.canvas.map(|size| self.rescale(&format!("{name}.canvas"), input, size, matrices::plotted));
        let (painted, output) =
            (plotted.transpose()?.unwrap_or(input), self.tensor(name, vec![channels, rows, columns])?);
        let colour = Colour { output: self.operand(output), input: self.operand(painted), span, table, shading };
        self.step(colour, &[output, painted, input][..if image.range.is_some() { 2 } else { 3 }]);
        Ok(output)
    }

    pub fn resize(&mut self, name: &str, input: usize, size: [usize; 2]) -> Result<usize, Error> {
        self.rescale(name, input, size, matrices::antialiased)
    }

    pub fn transpose(&mut self, name: &str, input: usize) -> Result<usize, Error> {
        let [rows, columns] = self.plane(input);
        self.derive(name, input, self.reshaped(input, [columns, rows]), |output, input| Transpose { output, input })
    }

    pub fn flip(&mut self, name: &str, input: usize) -> Result<usize, Error> {
        let [rows, _] = self.plane(input);
        self.mix_rows(name, input, (0..rows).rev().map(|row| (row, vec![1.0])))
    }

    /// Mixing columns costs two transpositions, so it runs on whichever side has fewer rows.
    fn rescale<Rows: Iterator<Item = Row>>(
        &mut self,
        name: &str,
        input: usize,
        size: [usize; 2],
        filter: impl Fn(usize, usize) -> Rows,
    ) -> Result<usize, Error> {
        let ([rows, columns], halfway) = (self.plane(input), format!("{name}.halfway"));
        let (down, across) = (filter(rows, size[0]), filter(columns, size[1]));
        if size[0] < rows {
            let halfway = self.mix_rows(&halfway, input, down)?;
            self.mix_columns(name, halfway, across)
        } else {
            let halfway = self.mix_columns(&halfway, input, across)?;
            self.mix_rows(name, halfway, down)
        }
    }

    fn mix_rows(&mut self, name: &str, input: usize, rows: impl Iterator<Item = Row>) -> Result<usize, Error> {
        let matrix = self.matrix(rows)?;
        let shape = self.reshaped(input, [matrix.runs.len(), self.plane(input)[1]]);
        self.derive(name, input, shape, |output, input| MixRows { output, input, matrix })
    }

    fn mix_columns(&mut self, name: &str, input: usize, columns: impl Iterator<Item = Row>) -> Result<usize, Error> {
        let matrix = self.matrix(columns)?;
        let shape = self.reshaped(input, [self.plane(input)[0], matrix.runs.len()]);
        self.derive(name, input, shape, |output, input| MixColumns { output, input, matrix })
    }

    /// Adds a stage of `shape`. `operator` is given its output and its input.
    pub fn derive<O: Into<Operator>>(
        &mut self,
        name: &str,
        input: usize,
        shape: Vec<usize>,
        operator: impl FnOnce(Operand, Operand) -> O,
    ) -> Result<usize, Error> {
        let output = self.tensor(name, shape)?;
        self.step(operator(self.operand(output), self.operand(input)), &[output, input]);
        Ok(output)
    }

    fn split_shape(&self, tensor: usize) -> (&[usize], &[usize; 2]) {
        self.front_end.stages[tensor].shape.split_last_chunk().expect("every stage has rows and columns")
    }

    pub fn plane(&self, tensor: usize) -> [usize; 2] {
        *self.split_shape(tensor).1
    }

    fn single_plane(&self, tensor: usize) -> Result<[usize; 2], Error> {
        let (channels, &plane) = self.split_shape(tensor);
        ensure!(channels.iter().all(|&count| count == 1), "its input must have one channel");
        Ok(plane)
    }

    /// The shape of `tensor` with other rows and columns.
    fn reshaped(&self, tensor: usize, plane: [usize; 2]) -> Vec<usize> {
        [self.split_shape(tensor).0, &plane].concat()
    }
}
