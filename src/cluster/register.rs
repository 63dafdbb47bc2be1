//! Which runs a checkout has left open, and which of their jobs nobody awaits any more.

use std::collections::HashSet;
use std::path::Path;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::artifacts::{Artifacts, REQUESTS_AT_ONCE};
use crate::config::user_name;
use crate::domain::digest_of;

pub struct Register<'a> {
    artifacts: &'a Artifacts,
    folder: String,
}

impl<'a> Register<'a> {
    pub fn new(artifacts: &'a Artifacts, namespace: &str, source: &Path) -> Self {
        Self { artifacts, folder: format!("open/{}", digest_of(&(user_name(), namespace, source.to_string_lossy()))) }
    }

    pub async fn runs(&self) -> Result<Vec<String>, String> {
        self.artifacts.list(&self.folder).await
    }

    pub async fn add(&self, run: &str) -> Result<(), String> {
        self.artifacts.write(&format!("{}/{run}", self.folder), Vec::new()).await
    }

    pub async fn remove(&self, run: &str) -> Result<(), String> {
        self.artifacts.remove(&format!("{}/{run}", self.folder)).await
    }

    /// These jobs were delivered or given up, so to ask for one again is to run it again.
    pub async fn close(&self, run: &str, identities: &[String]) -> Result<(), String> {
        let key = format!("runs/{run}/closed/{}", digest_of(&identities));
        self.artifacts.write(&key, identities.join("\n").into()).await
    }

    pub async fn closed(&self, run: &str) -> Result<HashSet<String>, String> {
        let folder = format!("runs/{run}/closed");
        let read = async |name: String| self.artifacts.read(&format!("{folder}/{name}")).await;
        let lists = stream::iter(self.artifacts.list(&folder).await?).map(read).buffer_unordered(REQUESTS_AT_ONCE);
        let lists: Vec<_> = lists.try_collect().await?;
        let identities = lists.iter().flatten().flat_map(|list| list.split(|byte| *byte == b'\n'));
        Ok(identities.map(|identity| String::from_utf8_lossy(identity).into_owned()).collect())
    }
}
