//! Replays a corpus under llvm-cov.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

use super::build_dir::first_errors;
use super::builds::{Binary, Builds, Purpose};
use crate::domain::{Count, Coverage, FunctionCoverage};

const MAX_REPLAY_TIME: Duration = Duration::from_secs(600);

/// What one harness's corpus has run.
pub struct Profile {
    binary: Binary,
    counts: TempDir,
}

impl Builds {
    pub async fn profile(&self, harness: &str, corpus: &[Vec<u8>]) -> Result<Profile, String> {
        let binary = self.link(harness, Purpose::Counted).await.map_err(|why| first_errors(&why))?;
        let (inputs, folder) = (self.build_dir.folder_of(corpus)?, self.build_dir.empty_folder()?);
        let program = self
            .build_dir
            .program(&binary.path, [inputs.path()], folder.path())
            .variable("LLVM_PROFILE_FILE", "%m.profraw");
        let replayed =
            program.run(MAX_REPLAY_TIME).await.map_err(|cause| format!("cannot replay the corpus: {cause}"))?;
        if !replayed.succeeded {
            return Err(format!("cannot replay the corpus: {}", first_errors(&replayed.errors)));
        }
        let written = self.build_dir.collect(folder.path(), "", u64::MAX);
        let counts =
            written.iter().filter(|(name, _)| name.ends_with(".profraw")).map(|(name, counts)| (name, &counts[..]));
        Ok(Profile { binary, counts: self.build_dir.folder(counts)? })
    }

    /// Runs llvm-cov on what these have run together.
    async fn llvm_cov(&self, profiles: &[&Profile], command: &[&str], files: Vec<String>) -> Result<String, String> {
        let (first, folder) = (profiles.first().ok_or("no harness was kept")?, self.build_dir.empty_folder()?);
        let (merged, tool) =
            (folder.path().join("merged").display().to_string(), |name| self.build_dir.toolchain.tool(name));
        let counts = profiles.iter().map(|profile| profile.counts.path().display().to_string());
        let merging = ["merge".into(), "-sparse".into(), format!("-o={merged}")].into_iter().chain(counts).collect();
        self.build_dir.run(&tool("llvm-profdata")?, merging, folder.path()).await?;
        let given = [format!("-instr-profile={merged}"), first.binary.path.display().to_string()];
        let arguments = command.iter().map(|word| (*word).to_owned()).chain(given).chain(files).collect();
        self.build_dir.run(&tool("llvm-cov")?, arguments, folder.path()).await
    }

    /// Over the library's own .c files. If those only include its code, over the files that hold it.
    pub async fn coverage(&self, profiles: &[&Profile]) -> Result<Coverage, String> {
        let holding = self.library.definitions.iter().filter(|one| one.is_function).map(|one| &one.file);
        let is_unit = |file: &&String| self.library.recipe.units.iter().any(|unit| unit.file == **file);
        let (units, others): (BTreeSet<_>, BTreeSet<_>) = holding.partition(is_unit);
        let files = if units.is_empty() { others } else { units };
        let files = files.into_iter().map(|file| self.build_dir.root().join(file).display().to_string());
        let table = self.llvm_cov(profiles, &["report", "-show-functions"], files.collect()).await;
        let (mut coverage, mut file) = (Coverage::default(), String::new());
        for line in table.map_err(|why| format!("llvm-cov failed: {}", first_errors(&why)))?.lines() {
            if let Some(path) = line.strip_prefix("File '").and_then(|rest| rest.strip_suffix("':")) {
                file = self.build_dir.place(path).unwrap_or_default();
            } else if let Some((name, regions, branches)) = row(line) {
                let defined = self.library.definitions.iter().position(|one| one.name == name && one.file == file);
                coverage.functions.push(FunctionCoverage {
                    name: name.to_owned(),
                    file: file.clone(),
                    line: defined.map_or(0, |index| self.library.definitions[index].lines.0),
                    is_public: self.library.functions.iter().any(|function| Some(function.definition) == defined),
                    has_run: regions.covered > 0,
                    branches,
                });
            }
        }
        // A header's static function has a copy in each file that includes it. The one that has run most counts.
        let mut best: BTreeMap<_, usize> = BTreeMap::new();
        let reach = |index: usize| (coverage.functions[index].has_run, coverage.functions[index].branches.covered);
        for (index, function) in coverage.functions.iter().enumerate() {
            let known = best.entry((&function.file, &function.name)).or_insert(index);
            *known = if reach(index) > reach(*known) { index } else { *known };
        }
        let kept: BTreeSet<_> = best.into_values().collect();
        coverage.functions = kept.into_iter().map(|index| coverage.functions[index].clone()).collect();
        let sum = |part: fn(&Count) -> u64| coverage.functions.iter().map(|one| part(&one.branches)).sum();
        coverage.branches = Count { covered: sum(|one| one.covered), total: sum(|one| one.total) };
        Ok(coverage)
    }

    /// In a file of the library, or with none in the harness itself.
    pub async fn lines_run(&self, profile: &Profile, file: Option<&str>) -> Result<BTreeSet<u32>, String> {
        let path = file
            .map_or(profile.binary.folder.path().join("harness.c"), |file| self.build_dir.root().join(Path::new(file)));
        let listed = self
            .llvm_cov(&[profile], &["export", "-format=lcov", "-skip-functions"], vec![path.display().to_string()])
            .await;
        let has_run =
            |line: &str| line.strip_prefix("DA:")?.split_once(',').filter(|(_, count)| *count != "0")?.0.parse().ok();
        Ok(listed
            .map_err(|why| format!("llvm-cov failed: {}", first_errors(&why)))?
            .lines()
            .filter_map(has_run)
            .collect())
    }
}

/// A function's name, regions and branches. A static one has its file's name before its own.
fn row(line: &str) -> Option<(&str, Count, Count)> {
    let [.., name, regions, missed_regions, _, _, _, _, branches, missed_branches, _] =
        line.split_whitespace().collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let count = |total: &str, missed: &str| {
        let total: u64 = total.parse().ok()?;
        Some(Count { covered: total.checked_sub(missed.parse().ok()?)?, total })
    };
    let name = name.rsplit([':', ';']).next().filter(|name| *name != "TOTAL")?;
    Some((name, count(regions, missed_regions)?, count(branches, missed_branches)?))
}
