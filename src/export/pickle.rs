//! Writes Python's pickle protocol 2, as far as a TorchScript module of tensors needs it.
//!
//! A pickle is a program for a stack machine. The opcodes have the names that Python gives them.

use nutcracker_engine::network::Stored;
use safetensors::Dtype;

const PROTO_2: &[u8] = b"\x80\x02";
const STOP: &[u8] = b".";
const MARK: &[u8] = b"(";
const GLOBAL: &[u8] = b"c";
const BININT: &[u8] = b"J";
const BINUNICODE: &[u8] = b"X";
const NEWFALSE: &[u8] = b"\x89";
const EMPTY_TUPLE: &[u8] = b")";
const EMPTY_DICT: &[u8] = b"}";
/// Makes a tuple of all that was pushed since the last `MARK`.
const TUPLE: &[u8] = b"t";
/// Adds the keys and values since the last `MARK` to the dictionary below them.
const SETITEMS: &[u8] = b"u";
/// Calls a function with a tuple of arguments.
const REDUCE: &[u8] = b"R";
/// Makes an object of a class.
const NEWOBJ: &[u8] = b"\x81";
/// Sets an object's fields from a dictionary.
const BUILD: &[u8] = b"b";
/// Refers to data outside the pickle.
const BINPERSID: &[u8] = b"Q";

pub fn empty_tuple() -> Vec<u8> {
    [PROTO_2, EMPTY_TUPLE, STOP].concat()
}

/// An object of the class `Network`, with a field for each tensor. The numbers of tensor `N` must
/// be in the archive's file `data/N`.
pub fn module(tensors: &[Stored]) -> Vec<u8> {
    let mut pickle = Pickle(PROTO_2.to_vec());
    pickle.global("__torch__", "Network");
    pickle.codes(&[EMPTY_TUPLE, NEWOBJ, EMPTY_DICT, MARK]);
    pickle.text("training");
    pickle.codes(&[NEWFALSE]);
    for (number, tensor) in tensors.iter().enumerate() {
        pickle.text(&tensor.name);
        pickle.tensor(number, tensor);
    }
    pickle.codes(&[SETITEMS, BUILD, STOP]);
    pickle.0
}

struct Pickle(Vec<u8>);

impl Pickle {
    fn codes(&mut self, codes: &[&[u8]]) {
        self.0.extend(codes.concat());
    }

    fn global(&mut self, module: &str, name: &str) {
        self.codes(&[GLOBAL, format!("{module}\n{name}\n").as_bytes()]);
    }

    fn text(&mut self, text: &str) {
        self.codes(&[
            BINUNICODE,
            &(text.len() as u32).to_le_bytes(),
            text.as_bytes(),
        ]);
    }

    fn integer(&mut self, number: usize) {
        self.codes(&[BININT, &(number as u32).to_le_bytes()]);
    }

    fn tuple(&mut self, numbers: &[usize]) {
        self.codes(&[MARK]);
        for &number in numbers {
            self.integer(number);
        }
        self.codes(&[TUPLE]);
    }

    /// The call `_rebuild_tensor_v2(storage, offset, sizes, strides, requires_grad, hooks)`.
    fn tensor(&mut self, number: usize, tensor: &Stored) {
        let sizes = &tensor.sizes;
        let stride = |axis: usize| sizes[axis + 1..].iter().product();
        let strides: Vec<usize> = (0..sizes.len()).map(stride).collect();
        self.global("torch._utils", "_rebuild_tensor_v2");
        self.codes(&[MARK]);
        self.storage(number, tensor);
        self.integer(0);
        self.tuple(sizes);
        self.tuple(&strides);
        self.codes(&[NEWFALSE]);
        self.global("collections", "OrderedDict");
        self.codes(&[EMPTY_TUPLE, REDUCE]);
        self.codes(&[TUPLE, REDUCE]);
    }

    /// The reference `("storage", class, file, device, length)`.
    fn storage(&mut self, number: usize, tensor: &Stored) {
        let class = match tensor.dtype {
            Dtype::F16 => "HalfStorage",
            Dtype::I8 => "CharStorage",
            Dtype::I64 => "LongStorage",
            _ => "FloatStorage",
        };
        self.codes(&[MARK]);
        self.text("storage");
        self.global("torch", class);
        self.text(&number.to_string());
        self.text("cpu");
        self.integer(tensor.sizes.iter().product());
        self.codes(&[TUPLE, BINPERSID]);
    }
}
