//! How precisely numbers were printed.

/// The digits of one number.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Digits {
    /// The power of ten of the last digit.
    place: i32,
    significant: i32,
}

impl Digits {
    #[inline]
    pub fn of(number: &[u8]) -> Self {
        let mut digits = Self { place: 0, significant: 0 };
        let mut in_fraction = false;
        for (index, byte) in number.iter().enumerate() {
            match byte {
                b'0'..=b'9' => {
                    digits.place -= i32::from(in_fraction);
                    digits.significant += i32::from(digits.significant > 0 || *byte != b'0');
                }
                // Of several marks the last is the decimal one.
                b'.' | b',' => (in_fraction, digits.place) = (true, 0),
                b'e' | b'E' | b'D' => {
                    digits.place += fast_float2::parse::<f32, _>(&number[index + 1..]).map_or(0, |e| e as i16 as i32);
                    break;
                }
                _ => {}
            }
        }
        digits
    }

    /// The digits of the number that is printed as `whole` with the last `decimals` of them after the mark.
    #[inline]
    pub fn of_plain(whole: u64, decimals: usize) -> Self {
        Self { place: -(decimals as i32), significant: whole.checked_ilog10().map_or(0, |log| log as i32 + 1) }
    }

    /// The value of one unit in the last digit.
    pub fn last_place(self) -> f64 {
        10f64.powi(self.place)
    }
}

/// The finest digits among a column's numbers so far.
pub(super) struct Precision {
    finest: Digits,
    /// The last answer and its power of ten, which seldom changes and is slow to raise.
    last: (i32, f64),
}

impl Default for Precision {
    fn default() -> Self {
        Self { finest: Digits { place: 300, significant: 0 }, last: (0, 1.0) }
    }
}

impl Precision {
    /// Takes in the next number, and returns the step to which it was rounded.
    ///
    /// Writers drop trailing zeros, so `0.5` among `0.499875` and `0.500125` is as precise as they are. Some keep a
    /// fixed number of decimals, and others of significant digits.
    #[inline]
    pub fn rounding_of(&mut self, number: Digits) -> f64 {
        let finest = &mut self.finest;
        (finest.place, finest.significant) =
            (finest.place.min(number.place), finest.significant.max(number.significant));
        let place = finest.place.max(number.place + number.significant - finest.significant);
        if place != self.last.0 {
            self.last = (place, Digits { place, ..number }.last_place());
        }
        self.last.1
    }
}
