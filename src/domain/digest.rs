//! Content hashes, by which stored results know whether they are stale.

use serde::Serialize;
use sha2::{Digest, Sha256};

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes.as_ref())[..12].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn digest_of(value: &impl Serialize) -> String {
    digest(serde_json::to_vec(value).unwrap_or_default())
}
