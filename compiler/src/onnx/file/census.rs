//! Counting a file's fields before it is decoded. Two bytes of a file can become hundreds in memory, so its size alone
//! does not bound that.

use corehum_engine::limits::Limit;

use super::damaged;
use crate::error::Error;

const FIELDS: Limit = Limit::new("the number of fields in the ONNX file", 1 << 22);

#[derive(Clone, Copy)]
enum Message {
    Model,
    Function,
    Graph,
    Node,
    Attribute,
    Tensor,
    Port,
    Type,
    TensorType,
    Shape,
}

impl Message {
    /// The message in the field with this number, if it can hold a list of messages or strings.
    fn field(self, number: usize) -> Option<Self> {
        match (self, number) {
            (Self::Model, 7) | (Self::Attribute, 6) => Some(Self::Graph),
            (Self::Model, 25) => Some(Self::Function),
            (Self::Graph, 1) | (Self::Function, 7) => Some(Self::Node),
            (Self::Graph | Self::Attribute, 5) => Some(Self::Tensor),
            (Self::Graph, 11 | 12) => Some(Self::Port),
            (Self::Node, 5) | (Self::Function, 11) => Some(Self::Attribute),
            (Self::Port, 2) => Some(Self::Type),
            (Self::Type, 1) => Some(Self::TensorType),
            (Self::TensorType, 2) => Some(Self::Shape),
            _ => None,
        }
    }
}

/// Refuses a file with more fields than any real model has.
pub fn check(file: &[u8]) -> Result<(), Error> {
    let (mut pending, mut fields) = (vec![(Message::Model, file)], 0);
    while let Some((message, mut bytes)) = pending.pop() {
        while !bytes.is_empty() {
            let (number, content) = next_field(&mut bytes).ok_or_else(|| damaged("it is cut short or damaged"))?;
            pending.extend(message.field(number).map(|inner| (inner, content)));
            fields += 1;
            FIELDS.check(fields)?;
        }
    }
    Ok(())
}

/// Takes one field, and returns its number and its content.
fn next_field<'a>(bytes: &mut &'a [u8]) -> Option<(usize, &'a [u8])> {
    let mut varint = || prost::decode_length_delimiter(&mut *bytes).ok();
    let key = varint()?;
    let len = match key & 7 {
        0 => varint().map(|_| 0)?,
        1 => 8,
        2 => varint()?,
        5 => 4,
        _ => return None,
    };
    Some((key >> 3, bytes.split_off(..len)?))
}
