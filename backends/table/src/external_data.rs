//! Weights that a model keeps in other files.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use crate::{Error, Result};

/// Reads a tensor's bytes, given the key and value of each of its `external_data` entries.
pub fn read_external_data(model: Option<&Path>, entries: &[(&str, &str)]) -> Result<Vec<u8>> {
    let entry = |wanted| entries.iter().find(|(key, _)| *key == wanted).map(|(_, value)| *value);
    let location = entry("location").ok_or("a tensor's external data has no location")?;
    let read = || {
        let model = std::path::absolute(model.ok_or("the model is not a file")?)?;
        let folder = model.parent().ok_or("the model has no folder")?;
        let path = folder.join(location).canonicalize()?;
        // In a hub's cache, the model and its data are both links into another folder.
        let beside_target = model.canonicalize()?.parent().is_some_and(|to| path.starts_with(to));
        if !(beside_target || path.starts_with(folder.canonicalize()?)) || !path.is_file() {
            return Err(Error::failed("it is not a file in the model's folder"));
        }

        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        let offset: u64 = entry("offset").map_or(Ok(0), str::parse)?;
        let length = entry("length").map_or(Ok(size.saturating_sub(offset)), str::parse)?;
        if offset.saturating_add(length) > size {
            return Err(format!("it has {size} bytes; expected {length} from {offset}").into());
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(length.try_into()?)?;
        file.seek(SeekFrom::Start(offset))?;
        file.take(length).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().map_err(|error: Error| error.at(format!("the external data {location}")))
}
