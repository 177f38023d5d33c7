//! The model file: safetensors, with everything needed to use the weights in its metadata.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use safetensors::tensor::TensorView;
use safetensors::{SafeTensorError, SafeTensors};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

use super::layers;
use super::model::Model;
use super::shape::Shape;
use super::storage::{Precision, Stored};
use crate::{Error, Result, limits};

pub const FORMAT: &str = "nutcracker-model";
/// Every model is written at this version. All earlier ones can be read.
const VERSION: u32 = 6;
/// The metadata that the checksum covers, beside the tensors.
const CHECKED: [&str; 8] = [
    "format_version",
    "rules",
    "architecture",
    "feature_groups",
    "storage",
    "training",
    "parents",
    "shapes",
];

type Metadata = HashMap<String, String>;

impl Model {
    /// The content of a model file. Equal models give equal bytes.
    #[doc(hidden)]
    pub fn to_bytes(&self, precision: Precision) -> Result<Vec<u8>> {
        if let Some(name) = self.non_finite_tensor() {
            return Err(Error::failure(format!(
                "tensor `{name}` is not finite, so the model is not saved"
            )));
        }
        let parameters = layers::parameters(&self.shape);
        let mut stored = Vec::new();
        for (parameter, weights) in parameters.iter().zip(self.tensors.iter()) {
            stored.extend(precision.store(parameter, weights));
        }
        let mut metadata = self.file_metadata(precision);
        let contents = stored
            .iter()
            .map(|tensor| (tensor.name.as_str(), tensor.bytes.as_slice()));
        metadata.insert("checksum".to_owned(), checksum(&metadata, contents));
        let mut bytes = serialize(&stored, metadata).map_err(Error::failure)?;
        sort_header(&mut bytes).map_err(Error::failure)?;
        Ok(bytes)
    }

    /// The metadata that does not depend on how the weights are stored.
    #[doc(hidden)]
    pub fn metadata(&self) -> Metadata {
        let mut metadata = Metadata::new();
        let mut add = |key: &str, value: String| metadata.insert(key.to_owned(), value);
        add("format", FORMAT.to_owned());
        add("rules", self.rules.to_json());
        add("architecture", json!(self.shape).to_string());
        add("feature_groups", json!(self.shape.groups).to_string());
        add("training", json!(self.progress).to_string());
        if !self.parents.is_empty() {
            add("parents", json!(self.parents).to_string());
        }
        metadata
    }

    /// All of a file's metadata but its checksum.
    fn file_metadata(&self, precision: Precision) -> Metadata {
        let mut metadata = self.metadata();
        metadata.insert("format_version".to_owned(), VERSION.to_string());
        metadata.insert("storage".to_owned(), precision.name().to_owned());
        // A packed tensor is flat, so other tools need to be told its shape.
        let mut shapes = BTreeMap::new();
        for parameter in layers::parameters(&self.shape).iter() {
            if precision.packs(&parameter.sizes) {
                shapes.insert(parameter.name.clone(), parameter.sizes.clone());
            }
        }
        if !shapes.is_empty() {
            metadata.insert("shapes".to_owned(), json!(shapes).to_string());
        }
        metadata
    }

    /// Reads the content of a model file, and checks all of it.
    #[doc(hidden)]
    pub fn from_bytes(bytes: &[u8]) -> Result<Model> {
        let metadata = read_metadata(bytes)?;
        let shape = Shape {
            groups: field(&metadata, "feature_groups")?,
            ..field(&metadata, "architecture")?
        };
        shape.check().map_err(Error::damaged)?;
        let precision = stored_precision(&metadata)?;
        let file = SafeTensors::deserialize(bytes).map_err(unreadable)?;
        let parameters = layers::parameters(&shape);
        let mut tensors = Vec::new();
        for parameter in parameters.iter() {
            tensors.push(precision.restore(parameter, &file)?);
        }
        let model = Model {
            rules: field(&metadata, "rules")?,
            progress: field(&metadata, "training")?,
            parents: if metadata.contains_key("parents") {
                field(&metadata, "parents")?
            } else {
                Vec::new()
            },
            shape,
            tensors: Arc::new(parameters.with(&mut tensors.into_iter())),
            precision,
        };
        if let Some(name) = model.non_finite_tensor() {
            return Err(Error::damaged(format!(
                "tensor `{name}` holds a NaN or an infinity"
            )));
        }
        let contents = file.iter().map(|(name, view)| (name, view.data()));
        if metadata.get("checksum") != Some(&checksum(&metadata, contents)) {
            return Err(Error::damaged("its checksum does not match"));
        }
        Ok(model)
    }
}

/// Hashes the [`CHECKED`] metadata, and then the tensors' bytes in the order of their names.
fn checksum<'a>(metadata: &Metadata, tensors: impl Iterator<Item = (&'a str, &'a [u8])>) -> String {
    let mut hasher = Xxh3::new();
    for key in CHECKED {
        if let Some(value) = metadata.get(key) {
            hasher.update(value.as_bytes());
        }
    }
    for bytes in BTreeMap::from_iter(tensors).values() {
        hasher.update(bytes);
    }
    format!("{:016x}", hasher.digest())
}

fn serialize(
    tensors: &[Stored],
    metadata: Metadata,
) -> std::result::Result<Vec<u8>, SafeTensorError> {
    let mut views = Vec::new();
    for tensor in tensors {
        let view = TensorView::new(tensor.dtype, tensor.sizes.clone(), &tensor.bytes)?;
        views.push((&tensor.name, view));
    }
    safetensors::serialize(views, Some(metadata))
}

/// The library writes metadata in the order of a hash map. Sorting it makes equal models equal
/// files.
fn sort_header(file: &mut [u8]) -> serde_json::Result<()> {
    let (length, rest) = file
        .split_first_chunk_mut()
        .expect("the header's length comes first");
    let header = &mut rest[..u64::from_le_bytes(*length) as usize];
    let mut sorted: Value = serde_json::from_slice(header)?;
    sorted.sort_all_objects();
    let sorted = serde_json::to_vec(&sorted)?;
    header[..sorted.len()].copy_from_slice(&sorted);
    Ok(())
}

fn unreadable(cause: SafeTensorError) -> Error {
    Error::damaged(format!("it is cut short, or no safetensors file ({cause})"))
}

/// Fails unless the metadata is that of a model, in a version that this program knows.
fn read_metadata(bytes: &[u8]) -> Result<Metadata> {
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(unreadable)?;
    let metadata = header.metadata().clone().unwrap_or_default();
    if metadata.get("format").map(String::as_str) != Some(FORMAT) {
        return Err(Error::damaged(
            "its metadata is not that of a nutcracker model",
        ));
    }
    limits::check_version("model", field(&metadata, "format_version")?, VERSION)?;
    Ok(metadata)
}

fn stored_precision(metadata: &Metadata) -> Result<Precision> {
    metadata
        .get("storage")
        .and_then(|name| Precision::named(name))
        .ok_or_else(|| Error::damaged("its `storage` is no known precision"))
}

fn field<T: DeserializeOwned>(metadata: &Metadata, key: &str) -> Result<T> {
    let text = metadata
        .get(key)
        .ok_or_else(|| Error::damaged(format!("its metadata lacks `{key}`")))?;
    serde_json::from_str(text)
        .map_err(|cause| Error::damaged(format!("its `{key}` cannot be read: {cause}")))
}
