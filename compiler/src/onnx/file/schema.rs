//! The fields of ONNX's messages that the importer reads, under their numbers in `onnx.proto`.

use prost::Message;

/// Whether `domain` is that of ONNX's standard operators.
pub fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

#[derive(Message)]
pub struct Model {
    #[prost(message, tag = 7)]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = 8)]
    pub opsets: Vec<Opset>,
    #[prost(message, repeated, tag = 14)]
    pub metadata: Vec<Entry>,
    #[prost(message, repeated, tag = 25)]
    pub functions: Vec<Function>,
}

#[derive(Message)]
pub struct Opset {
    #[prost(string, tag = 1)]
    pub domain: String,
    #[prost(int64, tag = 2)]
    pub version: i64,
}

#[derive(Message)]
pub struct Graph {
    #[prost(message, repeated, tag = 1)]
    pub nodes: Vec<Node>,
    #[prost(message, repeated, tag = 5)]
    pub initializers: Vec<Tensor>,
    #[prost(message, repeated, tag = 11)]
    pub inputs: Vec<Port>,
    #[prost(message, repeated, tag = 12)]
    pub outputs: Vec<Port>,
}

/// An operator that the file itself defines.
#[derive(Message)]
pub struct Function {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(string, repeated, tag = 4)]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = 5)]
    pub outputs: Vec<String>,
    #[prost(message, repeated, tag = 7)]
    pub nodes: Vec<Node>,
    #[prost(string, tag = 10)]
    pub domain: String,
    #[prost(message, repeated, tag = 11)]
    pub defaults: Vec<Attribute>,
    #[prost(string, tag = 13)]
    pub overload: String,
}

#[derive(Message)]
pub struct Node {
    /// An empty name stands for an optional input that is left out.
    #[prost(string, repeated, tag = 1)]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = 2)]
    pub outputs: Vec<String>,
    #[prost(string, tag = 3)]
    pub name: String,
    #[prost(string, tag = 4)]
    pub op: String,
    #[prost(message, repeated, tag = 5)]
    pub attributes: Vec<Attribute>,
    #[prost(string, tag = 7)]
    pub domain: String,
    #[prost(string, tag = 8)]
    pub overload: String,
}

impl Node {
    /// Its name, which is optional, or else that of its first output.
    pub fn title(&self) -> &str {
        std::iter::once(&self.name).chain(&self.outputs).find(|name| !name.is_empty()).unwrap_or(&self.op)
    }
}

#[derive(Message)]
pub struct Attribute {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(float, tag = 2)]
    pub float: f32,
    #[prost(int64, tag = 3)]
    pub integer: i64,
    #[prost(bytes, tag = 4)]
    pub text: Vec<u8>,
    #[prost(message, boxed, tag = 5)]
    pub tensor: Option<Box<Tensor>>,
    #[prost(message, boxed, tag = 6)]
    pub graph: Option<Box<Graph>>,
    #[prost(float, repeated, tag = 7)]
    pub floats: Vec<f32>,
    #[prost(int64, repeated, tag = 8)]
    pub integers: Vec<i64>,
    #[prost(bytes, repeated, tag = 9)]
    pub texts: Vec<Vec<u8>>,
    /// Within a function, the caller's attribute that this one stands for.
    #[prost(string, tag = 21)]
    pub reference: String,
}

#[derive(Message)]
pub struct Tensor {
    #[prost(int64, repeated, tag = 1)]
    pub shape: Vec<i64>,
    #[prost(int32, tag = 2)]
    pub element: i32,
    #[prost(float, repeated, tag = 4)]
    pub floats: Vec<f32>,
    /// Also the narrower integers, and the bits of half-precision floats.
    #[prost(int32, repeated, tag = 5)]
    pub int32s: Vec<i32>,
    #[prost(int64, repeated, tag = 7)]
    pub int64s: Vec<i64>,
    #[prost(string, tag = 8)]
    pub name: String,
    #[prost(bytes, tag = 9)]
    pub raw: Vec<u8>,
    #[prost(double, repeated, tag = 10)]
    pub doubles: Vec<f64>,
    #[prost(uint64, repeated, tag = 11)]
    pub uint64s: Vec<u64>,
    #[prost(message, repeated, tag = 13)]
    pub external: Vec<Entry>,
    #[prost(bool, tag = 14)]
    pub is_external: bool,
}

#[derive(Message)]
pub struct Entry {
    #[prost(string, tag = 1)]
    pub key: String,
    #[prost(string, tag = 2)]
    pub value: String,
}

impl Entry {
    pub fn find<'a>(entries: &'a [Self], key: &str) -> Option<&'a str> {
        entries.iter().find(|entry| entry.key == key).map(|entry| entry.value.as_str())
    }
}

/// An input or output of a graph.
#[derive(Message)]
pub struct Port {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(message, tag = 2)]
    declared: Option<Type>,
}

impl Port {
    /// Its type, if it is a tensor.
    pub fn tensor(&self) -> Option<&TensorType> {
        self.declared.as_ref()?.tensor.as_ref()
    }
}

#[derive(Message)]
struct Type {
    #[prost(message, tag = 1)]
    tensor: Option<TensorType>,
}

#[derive(Message)]
pub struct TensorType {
    #[prost(int32, tag = 1)]
    pub element: i32,
    #[prost(message, tag = 2)]
    pub shape: Option<Shape>,
}

#[derive(Message)]
pub struct Shape {
    #[prost(message, repeated, tag = 1)]
    pub axes: Vec<Axis>,
}

#[derive(Message)]
pub struct Axis {
    /// Zero or negative if the axis is open.
    #[prost(int64, tag = 1)]
    pub length: i64,
    #[prost(string, tag = 2)]
    pub name: String,
}
