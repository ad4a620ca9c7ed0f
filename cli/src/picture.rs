//! A spectrogram or scalogram as a PNG.

use std::collections::HashSet;

use anyhow::{Context, Result, bail};
use corehum_compiler::front_end::Colours;
use corehum_engine::{Plan, Tensors, format::Tensor, operators::Operator};
use png::ColorType;

/// Small pictures are enlarged until their longer side is at least this.
const SMALLEST_SIDE: usize = 256;

/// Draws the network's most picture-like input from one window's `features`.
pub fn of_features(plan: &Plan, features: Tensors) -> Result<Vec<u8>> {
    let input = plan.inputs().iter().min_by_key(|input| input.shape.len() != 3).context("the model has no input")?;
    of_stage(plan, input, features)
}

/// Draws one stage of the front end, with time across and the highest frequency at the top.
///
/// A colour image is drawn as the network sees it. Anything else is coloured from its minimum to its maximum.
/// Several channels lie one below another.
pub fn of_stage(plan: &Plan, stage: &Tensor, features: Tensors) -> Result<Vec<u8>> {
    let values =
        features.get(&stage.name).with_context(|| format!("`{}` is not a stage of the front end", stage.name))?;
    let finite = values.iter().copied().filter(|value| value.is_finite());
    let (low, high) = finite.fold((f32::MAX, f32::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let shade = |index: usize| [byte((values[index] - low) / (high - low))];
    let (channels, (matrices, _)) = (plan.channels(), stage.matrices());
    let plane = stage.shape.last_chunk().copied().unwrap_or([1, stage.size()]);
    // A stage of one row has a row for each channel instead.
    let [rows, columns] = if matrices < channels { [1, stage.size() / channels] } else { plane };
    let start = |channel: usize| channel * values.len() / channels;
    if matrices == 3 * channels {
        let place = |x, y: usize, colour| start(y / rows) + (colour * rows + y % rows) * columns + x;
        encode(columns, channels * rows, |x, y| [0, 1, 2].map(|colour| byte(values[place(x, y, colour)])))
    } else if has_a_row_for_each_frame(plan, stage) {
        encode(rows, channels * columns, |x, y| shade(start(y / columns) + x * columns + (columns - 1 - y % columns)))
    } else if rows > 1 {
        encode(columns, channels * rows, |x, y| shade(y * columns + x))
    } else {
        bail!("`{}` has the shape {:?}, which is not a picture", stage.name, stage.shape)
    }
}

/// Whether `stage` is laid out as a Fourier transform leaves it: frames by bins, from the lowest bin.
fn has_a_row_for_each_frame(plan: &Plan, stage: &Tensor) -> bool {
    let (program, mut by_frame) = (plan.program(), HashSet::<usize>::new());
    for step in &program.steps[program.front_end_steps()] {
        match (&program.layers[step.layer].operator, &step.offsets[..]) {
            (Operator::Stft(_), outputs) => by_frame.extend(outputs),
            (operator, [output, input, ..])
                if by_frame.contains(input) != matches!(operator, Operator::Transpose(_)) =>
            {
                by_frame.insert(*output);
            }
            _ => {}
        }
    }
    by_frame.contains(&stage.offset)
}

/// A share from 0 to 1 as a byte. Beyond those it stays at the end.
pub fn byte(share: f32) -> u8 {
    (255.0 * share).round() as u8
}

/// A pixel is red, green and blue, or one position on the viridis scale.
pub fn encode<const BYTES: usize>(
    width: usize,
    height: usize,
    pixel: impl Fn(usize, usize) -> [u8; BYTES],
) -> Result<Vec<u8>> {
    let zoom = SMALLEST_SIDE.div_ceil(width.max(height));
    let (width, height) = (width * zoom, height * zoom);
    let pixels: Vec<_> = (0..width * height).map(|at| pixel(at % width / zoom, at / width / zoom)).collect();

    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width as u32, height as u32);
    encoder.set_color(if BYTES == 1 { ColorType::Indexed } else { ColorType::Rgb });
    if BYTES == 1 {
        encoder.set_palette(Vec::from_iter(Colours::Viridis.table(3).into_iter().map(byte)));
    }
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels.as_flattened())?;
    writer.finish()?;
    Ok(bytes)
}
