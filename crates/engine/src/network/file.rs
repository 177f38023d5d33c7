//! The model file: safetensors, with everything needed to use the weights in its metadata.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use xxhash_rust::xxh3::Xxh3;

use super::layers;
use super::model::Model;
use super::shape::Shape;
use super::storage::{self, Precision};
use super::weights::Weights;
use crate::{Error, Result, limits};

pub const FORMAT: &str = "nutcracker-model";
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

fn checksum<'a>(
    metadata: &HashMap<String, String>,
    tensors: impl IntoIterator<Item = (&'a str, &'a [u8])>,
) -> String {
    let mut hasher = Xxh3::new();
    CHECKED
        .iter()
        .filter_map(|&key| metadata.get(key))
        .for_each(|value| hasher.update(value.as_bytes()));
    BTreeMap::from_iter(tensors)
        .values()
        .for_each(|bytes| hasher.update(bytes));
    format!("{:016x}", hasher.digest())
}

impl Model {
    pub fn to_bytes(&self, precision: Precision) -> Result<Vec<u8>> {
        if let Some(name) = self.non_finite_tensor() {
            return Err(Error::failure(format!(
                "tensor `{name}` is not finite, so the model is not saved"
            )));
        }
        let mut stored = Vec::new();
        // A packed table is flat, so other tools need to be told its shape.
        let mut shapes = BTreeMap::new();
        for (parameter, weights) in layers::parameters(&self.shape)
            .iter()
            .zip(self.tensors.iter())
        {
            let (mut tensor, scales) = precision.store(&parameter.name, &parameter.sizes, weights);
            if precision == Precision::Int6 && scales.is_some() {
                shapes.insert(parameter.name.clone(), parameter.sizes.clone());
                tensor = tensor.packed();
            }
            stored.extend(scales.into_iter().chain([tensor]));
        }
        let mut metadata = self.metadata();
        if precision == Precision::Int6 {
            metadata.insert("shapes".to_owned(), json!(shapes).to_string());
        }
        metadata.insert("storage".to_owned(), precision.name().to_owned());
        metadata.insert("format_version".to_owned(), VERSION.to_string());
        let sum = checksum(
            &metadata,
            stored
                .iter()
                .map(|tensor| (&tensor.name[..], &tensor.bytes[..])),
        );
        metadata.insert("checksum".to_owned(), sum);
        let views = stored.iter().map(|tensor| {
            Ok((
                &tensor.name,
                TensorView::new(tensor.dtype, tensor.sizes.clone(), &tensor.bytes)?,
            ))
        });
        let views = views
            .collect::<Result<Vec<_>, safetensors::SafeTensorError>>()
            .map_err(Error::failure)?;
        let mut bytes = safetensors::serialize(views, Some(metadata)).map_err(Error::failure)?;
        sort_header(&mut bytes).map_err(Error::failure)?;
        Ok(bytes)
    }

    /// All that does not depend on how the weights are stored.
    pub fn metadata(&self) -> HashMap<String, String> {
        let entries = [
            ("format", FORMAT.to_owned()),
            ("rules", self.rules.to_json()),
            ("architecture", json!(self.shape).to_string()),
            ("feature_groups", json!(self.shape.groups).to_string()),
            ("training", json!(self.progress).to_string()),
        ];
        let parents =
            (!self.parents.is_empty()).then(|| ("parents", json!(self.parents).to_string()));
        entries
            .into_iter()
            .chain(parents)
            .map(|(key, value)| (key.to_owned(), value))
            .collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Model> {
        let unreadable =
            |cause| Error::damaged(format!("it is cut short, or no safetensors file ({cause})"));
        let metadata = SafeTensors::read_metadata(bytes)
            .map_err(unreadable)?
            .1
            .metadata()
            .clone()
            .unwrap_or_default();
        if metadata.get("format").is_none_or(|format| format != FORMAT) {
            return Err(Error::damaged(
                "its metadata is not that of a nutcracker model",
            ));
        }
        limits::check_version("model", field(&metadata, "format_version")?, VERSION)?;
        let shape = Shape {
            groups: field(&metadata, "feature_groups")?,
            ..field(&metadata, "architecture")?
        };
        shape.check().map_err(Error::damaged)?;
        let is_stored = |precision: &Precision| {
            metadata
                .get("storage")
                .is_some_and(|name| name == precision.name())
        };
        let precision = Precision::ALL.into_iter().find(is_stored);
        let precision =
            precision.ok_or_else(|| Error::damaged("its `storage` is no known precision"))?;
        let file = SafeTensors::deserialize(bytes).map_err(unreadable)?;
        let parameters = layers::parameters(&shape);
        let tensors = parameters
            .iter()
            .map(|parameter| restore(&file, &parameter.name, &parameter.sizes, precision));
        let tensors =
            Arc::new(parameters.with(&mut tensors.collect::<Result<Vec<_>>>()?.into_iter()));
        let model = Model {
            rules: field(&metadata, "rules")?,
            progress: field(&metadata, "training")?,
            parents: if metadata.contains_key("parents") {
                field(&metadata, "parents")?
            } else {
                Vec::new()
            },
            shape,
            tensors,
            precision,
        };
        if let Some(name) = model.non_finite_tensor() {
            return Err(Error::damaged(format!(
                "tensor `{name}` holds a NaN or an infinity"
            )));
        }
        if metadata.get("checksum")
            != Some(&checksum(
                &metadata,
                file.iter().map(|(name, view)| (name, view.data())),
            ))
        {
            return Err(Error::damaged("its checksum does not match"));
        }
        Ok(model)
    }
}

fn field<T: DeserializeOwned>(metadata: &HashMap<String, String>, key: &str) -> Result<T> {
    let text = metadata
        .get(key)
        .ok_or_else(|| Error::damaged(format!("its metadata lacks `{key}`")))?;
    serde_json::from_str(text)
        .map_err(|cause| Error::damaged(format!("its `{key}` cannot be read: {cause}")))
}

fn restore(
    file: &SafeTensors,
    name: &str,
    sizes: &[usize],
    precision: Precision,
) -> Result<Weights> {
    let read = |name: &str, sizes: &[usize], dtype: Dtype| {
        let view = file
            .tensor(name)
            .ok()
            .filter(|view| view.shape() == sizes && view.dtype() == dtype);
        let view = view.ok_or_else(|| {
            Error::damaged(format!(
                "it has no {dtype} tensor `{name}` of shape {sizes:?}"
            ))
        })?;
        Ok::<_, Error>(view.data())
    };
    let dtype = precision.dtype(sizes);
    let count = sizes.iter().product();
    let mut weights = match (precision, dtype) {
        (Precision::Int6, Dtype::I8) => storage::restore(
            dtype,
            &storage::unpack(
                read(name, &[storage::packed_bytes(count)], Dtype::U8)?,
                count,
            ),
        ),
        _ => storage::restore(dtype, read(name, sizes, dtype)?),
    };
    if dtype == Dtype::I8 {
        let scales = storage::restore(
            Dtype::F32,
            read(&storage::scale_name(name), &sizes[..1], Dtype::F32)?,
        );
        for (row, scale) in weights
            .chunks_mut(sizes[1..].iter().product())
            .zip(scales.iter())
        {
            row.iter_mut().for_each(|weight| *weight *= scale);
        }
    }
    Ok(weights)
}

/// The library writes metadata in the order of a hash map. Sorted, equal models are equal files.
fn sort_header(file: &mut [u8]) -> serde_json::Result<()> {
    let length = u64::from_le_bytes(std::array::from_fn(|index| file[index])) as usize;
    let header = &mut file[8..8 + length];
    let mut sorted: Value = serde_json::from_slice(header)?;
    sorted.sort_all_objects();
    let sorted = serde_json::to_vec(&sorted)?;
    header[..sorted.len()].copy_from_slice(&sorted);
    Ok(())
}
