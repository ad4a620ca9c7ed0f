//! The chain of scales that turns a channel's counts into volts, g or pascals.

use super::fields::Properties;

const MOST_SCALES: f64 = 64.0;

/// The polynomials of the first of `holders` that has scales, in the order in which they apply.
pub(super) fn find<'a>(mut holders: impl Iterator<Item = &'a Properties>) -> Result<Vec<Vec<f64>>, String> {
    let Some((properties, last)) = holders.find_map(|properties| Some((properties, last_scale(properties)?))) else {
        return Ok(Vec::new());
    };
    let (mut scales, mut next) = (Vec::new(), Some(last));
    // Each scale names the one before it. The first names the raw data, or DAQmx's own entry, which has no type.
    while let Some((index, kind)) = next.and_then(|index| Some((index, properties.text(&type_key(index))?))) {
        let number = |key: &str| properties.number(&format!("NI_Scale[{index}]_{kind}_{key}"));
        let terms = match kind {
            "Linear" => ["Y_Intercept", "Slope"].into_iter().map(number).collect(),
            "Polynomial" => {
                let count = number("Coefficients_Size").unwrap_or(4.0).min(MOST_SCALES) as u32;
                (0..count).map(|power| number(&format!("Coefficients[{power}]"))).collect()
            }
            "AdvancedAPI" => Some(vec![0.0, 1.0]),
            _ => None,
        };
        scales.insert(0, terms.ok_or_else(|| format!("its scale is of the kind {kind:?}; save the scaled values"))?);
        next = number("Input_Source").map(|source| source as u32).filter(|source| *source < index);
    }
    Ok(scales)
}

fn type_key(index: u32) -> String {
    format!("NI_Scale[{index}]_Scale_Type")
}

fn last_scale(properties: &Properties) -> Option<u32> {
    (properties.text("NI_Scaling_Status") != Some("scaled")).then_some(())?;
    match properties.number("NI_Number_Of_Scales") {
        Some(count) => (count.min(MOST_SCALES) as u32).checked_sub(1),
        None => (0..MOST_SCALES as u32).rfind(|index| properties.text(&type_key(*index)).is_some()),
    }
}
