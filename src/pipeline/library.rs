//! Opens the store of a C library, which need have no findings yet, and reads the library.

use std::path::Path;
use std::sync::Arc;

use super::{Advisor, Emit, Event, Pipeline, PipelineError};
use crate::checkout::Tree;
use crate::domain::Build;
use crate::lang::c::source::Project;
use crate::store::Location;

impl Pipeline {
    /// Nothing is written yet, so a folder that was named by mistake leaves no store.
    pub fn for_library(location: &Location, source: &Path) -> Result<Self, PipelineError> {
        let source = Tree::read(source)?.root;
        let store = location.for_source(&source)?;
        let rows = store.summary()?.findings;
        Ok(Self { store, source, source_warning: None, rows, advisor: Advisor::Unset })
    }

    /// Stores where the source is, and these flags in place of the earlier ones of their kinds.
    pub fn keep_build(&self, build: Build) -> Result<(), PipelineError> {
        let held = self.store.lock()?;
        let mut summary = self.store.summary()?;
        self.store.set_source(&mut summary, &self.source);
        self.store.save_build(&build.or_else(self.store.build()?))?;
        Ok(self.store.save_summary(&summary, &[], &held)?)
    }

    /// This runs the project's own configuration, which may take minutes.
    pub async fn read_library(&self, build: Build, emit: Emit<'_>) -> Result<Arc<Project>, PipelineError> {
        let (tree, build) = (Tree::read(&self.source)?, build.or_else(self.store.build()?));
        let project = Project::read(tree, &build, &|step| emit(Event::SettingUp(step))).await?;
        self.keep_build(build)?;
        project.library.notices.iter().cloned().map(Event::Notice).for_each(emit);
        Ok(Arc::new(project))
    }
}
