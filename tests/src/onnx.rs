//! Writing and damaging ONNX files, with nothing of the compiler's parser.

use fastrand::Rng;

/// A Protocol Buffers message, which is just its fields one after another.
#[derive(Clone, Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    /// Adds a field of an integer.
    pub fn integer(self, field: u64, value: i64) -> Self {
        self.varint(field << 3).varint(value.cast_unsigned())
    }

    /// Adds a field of text, bytes or another message.
    pub fn bytes(self, field: u64, value: impl AsRef<[u8]>) -> Self {
        let head = self.varint(field << 3 | 2).varint(value.as_ref().len() as u64);
        Self([&head.0, value.as_ref()].concat())
    }

    /// Adds a field for each of `values`.
    pub fn each(self, field: u64, values: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        values.into_iter().fold(self, |message, value| message.bytes(field, value))
    }

    /// Adds integers as one packed field, as proto3 writers do.
    fn packed(self, field: u64, values: &[i64]) -> Self {
        self.bytes(field, values.iter().fold(Self::default(), |list, value| list.varint(value.cast_unsigned())))
    }

    fn varint(mut self, mut value: u64) -> Self {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
        self
    }

    /// Gives a node an attribute of one integer, or of a list of them.
    pub fn with(self, name: &str, values: &[i64]) -> Self {
        self.bytes(5, Self::default().bytes(1, name).integer(3, values[0]).packed(8, values))
    }

    /// Gives a node an attribute of text.
    pub fn with_text(self, name: &str, text: &str) -> Self {
        self.bytes(5, Self::default().bytes(1, name).bytes(4, text))
    }

    /// Gives a node a subgraph.
    pub fn with_graph(self, name: &str, graph: Self) -> Self {
        self.bytes(5, Self::default().bytes(1, name).bytes(6, graph))
    }

    /// Gives a graph an input of floats. A length such as `"batch"` is open.
    pub fn input(self, name: &str, shape: &str) -> Self {
        let axis = |length: &str| match length.parse() {
            Ok(length) => Self::default().integer(1, length),
            Err(_) => Self::default().bytes(2, length),
        };
        let tensor =
            Self::default().integer(1, 1).bytes(2, Self::default().each(1, shape.split_whitespace().map(axis)));
        self.bytes(11, Self::default().bytes(1, name).bytes(2, Self::default().bytes(1, tensor)))
    }

    /// Gives a graph its outputs.
    pub fn outputs(self, names: &str) -> Self {
        self.each(12, names.split(' ').map(|name| Self::default().bytes(1, name)))
    }

    /// Gives a graph a stored tensor of floats.
    pub fn floats(self, name: &str, shape: &[i64], values: &[f32]) -> Self {
        self.bytes(5, tensor(name, shape, 1).bytes(9, bytemuck::cast_slice(values)))
    }

    /// Gives a graph a stored tensor of values between −1 and 1.
    pub fn weights(self, name: &str, shape: &[i64]) -> Self {
        self.floats(name, shape, &wave(shape.iter().product::<i64>() as usize))
    }

    /// Gives a graph a stored list of 64-bit integers.
    pub fn integers(self, name: &str, values: &[i64]) -> Self {
        self.bytes(5, tensor(name, &[values.len() as i64], 7).packed(7, values))
    }

    /// The file of a graph, in opset 18.
    pub fn file(self) -> Self {
        Self::default().integer(1, 8).bytes(7, self).bytes(8, Self::default().integer(2, 18))
    }
}

impl AsRef<[u8]> for Message {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// A tensor without its values.
pub fn tensor(name: &str, shape: &[i64], element: i64) -> Message {
    Message::default().packed(1, shape).integer(2, element).bytes(8, name)
}

/// The node that `text` spells as `"outputs = Operator inputs"`. An input `_` is left out.
pub fn node(text: &str) -> Message {
    let (outputs, call) = text.split_once(" = ").expect("a node has outputs");
    let mut words = call.split(' ').map(|word| if word == "_" { "" } else { word });
    Message::default().each(4, words.next()).each(1, words).each(2, outputs.split(' '))
}

/// A graph of `nodes`.
pub fn graph(nodes: impl IntoIterator<Item = Message>) -> Message {
    Message::default().each(1, nodes)
}

/// Values between −1 and 1 without a short period.
pub fn wave(len: usize) -> Vec<f32> {
    (1..=len).map(|index| ((index * index % 1009) as f32).sin()).collect()
}

/// `message` with one field dropped, repeated or changed, at any depth. The lengths around it stay right.
pub fn with_another_field(message: &[u8], random: &mut Rng) -> Vec<u8> {
    const EDGES: [i64; 12] = [0, 1, 2, 3, 7, -1, -2, 300, i32::MAX as i64, 1 << 32, i64::MAX, i64::MIN];
    let Some(fields) = fields(message).filter(|fields| !fields.is_empty()) else {
        // Text or numbers. A small change to one byte makes another name, size or axis.
        let mut bytes = message.to_vec();
        if let Some(byte) = random.choice(&mut bytes) {
            *byte = [0, byte.wrapping_add(1), byte.wrapping_sub(1), random.u8(..)][random.usize(..4)];
        }
        return bytes;
    };
    // A long field is likelier, since more can go wrong in it.
    let position = random.usize(..message.len());
    let index = fields.partition_point(|field| field.span.end <= position);
    let Field { number, span, content } =
        &fields[if random.u8(..4) == 0 { random.usize(..fields.len()) } else { index }];
    let changed = match (random.u8(..16), content) {
        (0, _) => Vec::new(),
        (1, _) => message[span.clone()].repeat(2),
        (2, Some(_)) => {
            Message::default()
                .packed(*number, &[0; 4].map(|_| EDGES[random.usize(..EDGES.len())])[random.usize(..4)..])
                .0
        }
        (_, Some(content)) => Message::default().bytes(*number, with_another_field(content, random)).0,
        (_, None) => Message::default().integer(*number, EDGES[random.usize(..EDGES.len())]).0,
    };
    [&message[..span.start], &changed, &message[span.end..]].concat()
}

struct Field<'a> {
    number: u64,
    span: std::ops::Range<usize>,
    /// `None` for a number.
    content: Option<&'a [u8]>,
}

/// The fields of `message`, if it is one.
fn fields(message: &[u8]) -> Option<Vec<Field<'_>>> {
    let varint = |rest: &mut &[u8]| {
        let bytes = rest.split_off(..=rest.iter().take(10).position(|&byte| byte < 0x80)?)?;
        Some(bytes.iter().rev().fold(0, |value: u64, byte| value << 7 | u64::from(byte & 0x7f)))
    };
    let (mut rest, mut fields) = (message, Vec::new());
    while !rest.is_empty() {
        let (start, key) = (message.len() - rest.len(), varint(&mut rest).filter(|&key| key >= 8)?);
        let content = match key & 7 {
            0 => varint(&mut rest).map(|_| None)?,
            2 => Some(varint(&mut rest).and_then(|len| rest.split_off(..len as usize))?),
            5 => rest.split_off(..4).map(|_| None)?,
            _ => return None,
        };
        fields.push(Field { number: key >> 3, span: start..message.len() - rest.len(), content });
    }
    Some(fields)
}
